"""Products of complex amplitudes with a matrix that is often real."""

import numpy as np


def times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix, over the last axis. NumPy would make a real matrix complex: twice the work."""
    flat = rows.reshape(int(np.prod(rows.shape[:-1])), len(matrix))
    if np.isrealobj(flat) or (np.iscomplexobj(matrix) and matrix.imag.any()):
        product = flat @ matrix
    else:
        parts = np.concatenate([flat.real, flat.imag]) @ matrix.real.copy("K")
        product = np.empty((len(flat), matrix.shape[1]), complex)
        product.real, product.imag = parts[: len(flat)], parts[len(flat) :]
    return product.reshape(*rows.shape[:-1], matrix.shape[1])
