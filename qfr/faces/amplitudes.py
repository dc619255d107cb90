"""Faces as unit amplitude vectors, and the small changes that should not alter who they show."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, sparse

from qfr.errors import InputError
from qfr.imaging.pictures import as_picture, resize

# Lengths are fractions of the picture's side, so they hold at any size.
_SMOOTHING = 0.025
_SHIFT = 0.05
_TILT = 0.1
_ZOOM = 0.06
_LIGHT_SLOPE = 0.08


def as_pictures(images: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Each of a sequence of pictures, checked."""
    if isinstance(images, np.ndarray) and images.dtype.kind != "O":
        shape = images.shape
        colour = len(shape) == 3 and shape[2] in (3, 4) and shape[1] > 8
        if len(shape) != 3 or colour:
            raise InputError(
                f"images must be a sequence of 2-D grey pictures, not one array of shape {shape}; "
                "for a single picture, pass [picture]"
            )
    if isinstance(images, str) or not isinstance(images, Iterable):
        raise InputError("images must be a sequence of 2-D arrays; read_image reads files")
    for index, image in enumerate(images):
        yield as_picture(image, f"picture {index}", lit=True)


def to_amplitudes(images: Iterable[ArrayLike], size: int) -> np.ndarray:
    """One unit row for each picture: the root of its smoothed intensity at size x size."""
    small = [resize(picture / picture.max(), size, size).ravel() for picture in as_pictures(images)]
    if not small:
        raise InputError("there are no pictures")
    # Smoothing comes before the root, where it averages photon noise without bias.
    return unit_rows(np.sqrt(smooth(np.array(small))))


def smooth(rows: np.ndarray) -> np.ndarray:
    """Blur each row as a square picture."""
    size = isqrt(rows.shape[1])
    squares = rows.reshape(-1, size, size)
    return ndimage.gaussian_filter(squares, _SMOOTHING * size, axes=(1, 2)).reshape(rows.shape)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.finfo(float).tiny)


def poses(rows: np.ndarray) -> Iterator[np.ndarray]:
    """The faces as they are, then mirrored, shifted, tilted and zoomed."""
    for warp in _warps(isqrt(rows.shape[1])):
        yield unit_rows((warp @ rows.T).T)


def lightings(rows: np.ndarray) -> Iterator[np.ndarray]:
    """The faces lit more from each of the four sides."""
    size = isqrt(rows.shape[1])
    for ramp in np.indices((size, size)).reshape(2, -1) / (size - 1) - 0.5:
        for sign in (1, -1):
            yield unit_rows(rows * np.exp(sign * _LIGHT_SLOPE * ramp))


@cache
def _warps(size: int) -> list[sparse.csr_array]:
    centre = (size - 1) / 2
    y, x = np.indices((size, size)).reshape(2, -1) - centre
    points = x + 1j * y
    moved = [points, -points.conj()]
    moved += [points + _SHIFT * size * step for step in (1, -1, 1j, -1j)]
    moved += [points * np.exp(change) for change in (1j * _TILT, -1j * _TILT, _ZOOM, -_ZOOM)]

    def interpolation(where: np.ndarray) -> sparse.csr_array:
        distance = np.abs(np.clip(where + centre, 0, size - 1)[:, None] - np.arange(size))
        return sparse.csr_array(np.maximum(1 - distance, 0))

    ones = np.ones((1, size))
    return [
        sparse.csr_array(
            sparse.kron(interpolation(to.imag), ones, "csr").multiply(
                sparse.kron(ones, interpolation(to.real), "csr")
            )
        )
        for to in moved
    ]
