"""Array operations that several packages need, and that NumPy lacks or does badly."""

from typing import Any

import numpy as np


def norm(array: np.ndarray, axis: int | None = None) -> Any:
    """The Euclidean norm, safe where squaring would overflow or underflow."""
    magnitudes = np.abs(array).astype(float)
    if axis is None:
        return np.hypot.reduce(magnitudes.ravel())
    return np.hypot.reduce(magnitudes, axis=axis)


def times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, in half of NumPy's work where the rows are complex and the matrix real."""
    flat = rows.reshape(int(np.prod(rows.shape[:-1])), len(matrix))
    if np.isrealobj(flat) or (np.iscomplexobj(matrix) and matrix.imag.any()):
        product = flat @ matrix
    else:
        # NumPy would make the matrix complex. The copy makes its real part contiguous for BLAS.
        parts = np.concatenate([flat.real, flat.imag]) @ matrix.real.copy("K")
        product = np.empty((len(flat), matrix.shape[1]), complex)
        product.real, product.imag = parts[: len(flat)], parts[len(flat) :]
    return product.reshape(*rows.shape[:-1], matrix.shape[1])


def walsh(values: np.ndarray) -> np.ndarray:
    """The fast Walsh-Hadamard transform, unnormalised.

    Entry s is the sum over k of values[k] (-1)^(the number of bits that s and k share).
    """
    result = np.array(values, dtype=float)
    for bit in range(len(result).bit_length() - 1):
        low, high = np.moveaxis(result.reshape(-1, 2, 2**bit), 1, 0)
        low[:], high[:] = low + high, low - high
    return result
