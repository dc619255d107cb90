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
SMOOTHING = 0.025
_SHIFT = 0.05
# The other changes of pose: a rotation in radians, the log of a zoom, how far the middle of a
# turned face moves, and the slope of the log of the amplitude under side lighting.
_TILT, _ZOOM, _TURN, _LIGHT_SLOPE = 0.1, 0.06, 0.06, 0.08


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


def to_intensities(images: Iterable[ArrayLike], size: int) -> np.ndarray:
    """One row for each picture: its intensity at size x size."""
    small = [resize(picture / picture.max(), size, size).ravel() for picture in as_pictures(images)]
    if not small:
        raise InputError("there are no pictures")
    return np.array(small)


def roots(intensities: np.ndarray, smoothing: float = SMOOTHING) -> np.ndarray:
    """The unit amplitude vectors of rows of intensities."""
    # Smoothing comes before the root, where it averages photon noise without bias.
    return unit_rows(np.sqrt(smooth(intensities, smoothing)))


def smooth(rows: np.ndarray, width: float = SMOOTHING) -> np.ndarray:
    """Blur each row as a square picture."""
    blur = blur_matrix(isqrt(rows.shape[-1]), width)
    return separable(blur, blur, rows) if width else rows


def blur_matrix(size: int, width: float) -> np.ndarray:
    """A Gaussian blur along one axis, as a matrix."""
    return ndimage.gaussian_filter(np.eye(size), (width * size, 0))


def separable(down: np.ndarray, across: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each row as a square picture, with one matrix applied to its columns and one to its rows."""
    size = down.shape[1]
    pictures = down @ (rows.reshape(-1, size) @ across.T).reshape(-1, size, len(across))
    return pictures.reshape(*rows.shape[:-1], -1)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.finfo(float).tiny)


def poses(rows: np.ndarray) -> Iterator[np.ndarray]:
    """The faces as they are, then mirrored, shifted, tilted and zoomed."""
    for warp in warps(isqrt(rows.shape[1])):
        yield warped(warp, rows)


def warped(warp: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return unit_rows((warp @ rows.T).T)


def mirrored(rows: np.ndarray) -> np.ndarray:
    size = isqrt(rows.shape[-1])
    return rows.reshape(-1, size, size)[:, :, ::-1].reshape(rows.shape)


def lightings(rows: np.ndarray) -> Iterator[np.ndarray]:
    """The faces lit more from each of the four sides."""
    size = isqrt(rows.shape[1])
    for ramp in np.indices((size, size)).reshape(2, -1) / (size - 1) - 0.5:
        for sign in (1, -1):
            yield unit_rows(rows * np.exp(sign * _LIGHT_SLOPE * ramp))


@cache
def warps(size: int, reach: float = 1.0, turns: bool = False) -> list[sparse.csr_array]:
    """The matrices of `poses`, each move `reach` times as far. `turns` adds turns of the head."""
    y, x = np.indices((size, size)).reshape(2, -1) - (size - 1) / 2
    points = x + 1j * y
    moved = [points, -points.conj()]
    moved += [points + reach * _SHIFT * size * step for step in (1, -1, 1j, -1j)]
    changes = 1j * _TILT, -1j * _TILT, _ZOOM, -_ZOOM
    moved += [points * np.exp(reach * change) for change in changes]
    # When a head turns, the middle of the face moves sideways and its outline does not.
    bulge = _TURN * size * np.cos(np.pi * x / size) * np.cos(0.7 * np.pi * y / size)
    if turns:
        moved += [points + reach * bulge, points - reach * bulge]
    ones = np.ones((1, size))
    return [
        sparse.csr_array(
            sparse.kron(sparse.csr_array(interpolation(to.imag, size)), ones, "csr").multiply(
                sparse.kron(ones, sparse.csr_array(interpolation(to.real, size)), "csr")
            )
        )
        for to in moved
    ]


def interpolation(offsets: np.ndarray, size: int) -> np.ndarray:
    """Row i reads an axis at offsets[i] from its middle. Past an end it reads that end."""
    where = np.clip(offsets + (size - 1) / 2, 0, size - 1)
    return np.maximum(1 - np.abs(where[:, None] - np.arange(size)), 0)
