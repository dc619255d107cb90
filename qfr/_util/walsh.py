"""The fast Walsh-Hadamard transform."""

import numpy as np


def walsh(values: np.ndarray) -> np.ndarray:
    """Entry s: the sum over k of values[k] (-1)^(bits that s and k share)."""
    result = np.array(values, dtype=float)
    for bit in range(len(result).bit_length() - 1):
        low, high = np.moveaxis(result.reshape(-1, 2, 2**bit), 1, 0)
        low[:], high[:] = low + high, low - high
    return result
