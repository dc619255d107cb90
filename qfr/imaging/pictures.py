"""Checking and resizing pictures."""

import math

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.pictures.pixels import is_colour, luma, require_pixels


def as_picture(image: ArrayLike, name: str, *, lit: bool = False) -> np.ndarray:
    """A 2-D array of non-negative intensities or counts; with `lit`, not all of them zero."""
    picture = as_array(image, name, real=True)
    if picture.ndim != 2:
        raise InputError(f"{name} must be a 2-D grey picture, not of shape {picture.shape}")
    if picture.min() < 0:
        raise InputError(f"{name} has negative values, which are neither intensities nor counts")
    if lit and not picture.any():
        raise InputError(f"{name} is all black")
    return picture


def as_grey(image: ArrayLike, name: str) -> np.ndarray:
    """A grey picture, or the luma of an RGB or RGBA one."""
    # An array's size is checked before it is copied. A list has no shape.
    require_pixels(math.prod(getattr(image, "shape", ())[:2]))
    array = as_array(image, name, real=True)
    return as_picture(luma(array) if is_colour(array) else array, name)


def resize(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample by area, so that every photon counts once whatever the two sizes are.

    Args:
        picture: A 2-D array.
        height: The new number of rows.
        width: The new number of columns.

    Returns:
        A picture with the same mean.

    Examples:
        >>> resize(np.array([[1, 3, 5, 7]]), 1, 2).tolist()
        [[2.0, 6.0]]
    """
    down, across = _area_weights(picture.shape[0], height), _area_weights(picture.shape[1], width)
    return down @ picture @ across.T


def _area_weights(old: int, new: int) -> np.ndarray:
    """Entry (i, j): the share of new pixel i that old pixel j covers."""
    edges, pixels = np.linspace(0, old, new + 1), np.arange(old)
    overlap = np.minimum(edges[1:, None], pixels + 1) - np.maximum(edges[:-1, None], pixels)
    return np.maximum(overlap, 0) * new / old
