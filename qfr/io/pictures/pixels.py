"""The limit on a picture's size, and the conversion of colour to grey, for files and arrays."""

import numpy as np

from qfr._util.limits import require_memory
from qfr._util.validation import MAX_ENTRIES
from qfr.errors import InputError

MAX_PIXELS = MAX_ENTRIES
# A picture as floats, and the copies that using it takes.
_BYTES_PER_PIXEL = 40


def require_pixels(count: int) -> None:
    """Refuse a picture that is past the limit or would not fit, before it is decoded."""
    if count > MAX_PIXELS:
        raise InputError(f"has {count:,} pixels, more than the limit of {MAX_PIXELS:,}")
    require_memory(count * _BYTES_PER_PIXEL, f"a picture of {count:,} pixels")


def is_colour(array: np.ndarray) -> bool:
    return array.ndim == 3 and array.shape[2] in (3, 4)


def luma(values: np.ndarray) -> np.ndarray:
    """The brightness of an RGB or RGBA picture as the eye sees it (ITU-R BT.601)."""
    # Whole-number weights keep grey pixels exact. einsum spares a copy of the colours as floats.
    return np.einsum("ijk,k->ij", values[..., :3], [299.0, 587, 114]) / 1000
