"""Small changes of a face that should not alter whom it shows: data augmentation.

A pose is a copy that is mirrored, shifted, tilted, zoomed or turned. Enrolling the poses of a
picture beside it makes a gallery tolerate crops that are not quite aligned.
"""

from collections.abc import Iterator
from functools import cache
from math import isqrt

import numpy as np
from scipy import sparse

from qfr.faces.pictures.amplitudes import unit_rows

# How far a pose moves a face: about as far as two crops of one person differ. A shift and a turn
# are shares of the picture's side, a tilt is in radians, and a zoom is the log of its factor.
_SHIFT, _TILT, _ZOOM, _TURN = 0.05, 0.1, 0.06, 0.06


def poses(faces: np.ndarray) -> Iterator[np.ndarray]:
    """Rows of amplitudes in each pose: as they are, mirrored, and under each of `warps`."""
    yield unit_rows(faces)
    yield unit_rows(mirrored(faces))
    yield from moved(faces)


def mirrored(rows: np.ndarray) -> np.ndarray:
    """Each row, as a square picture, flipped from left to right."""
    size = isqrt(rows.shape[-1])
    return rows.reshape(-1, size, size)[:, :, ::-1].reshape(rows.shape)


def moved(faces: np.ndarray, reach: float = 1.0, turns: bool = False) -> Iterator[np.ndarray]:
    """Rows of amplitudes under each of `warps`, at unit length."""
    for warp in warps(isqrt(faces.shape[1]), reach, turns):
        yield unit_rows((warp @ faces.T).T)


@cache
def warps(size: int, reach: float = 1.0, turns: bool = False) -> list[sparse.csr_array]:
    """Matrices that shift a face four ways, tilt it two ways, and zoom in and out.

    Each goes `reach` times the usual distance. `turns` adds a turn of the head to each side.
    """
    y, x = np.indices((size, size)).reshape(2, -1) - (size - 1) / 2
    # As complex numbers, points are tilted and zoomed by one multiplication. Each
    # entry of `sources` says, for every pixel of a moved face, where in the original it comes from.
    points = x + 1j * y
    sources = [points + reach * _SHIFT * size * step for step in (1, -1, 1j, -1j)]
    sources += [points * np.exp(reach * log) for log in (1j * _TILT, -1j * _TILT, _ZOOM, -_ZOOM)]
    if turns:
        # When a head turns, the middle of the face moves sideways and its outline does not.
        # The brow and the chin move about half as far as the nose.
        bulge = reach * _TURN * size * np.cos(np.pi * x / size) * np.cos(0.7 * np.pi * y / size)
        sources += [points + bulge, points - bulge]
    return [_bilinear(source, size) for source in sources]


def interpolation(offsets: np.ndarray, size: int) -> np.ndarray:
    """A matrix that interpolates linearly along an axis of `size` pixels.

    Row i reads the axis at offsets[i] from its middle. Past an end it reads that end.
    """
    where = np.clip(offsets + (size - 1) / 2, 0, size - 1)
    return np.maximum(1 - np.abs(where[:, None] - np.arange(size)), 0)


def _bilinear(points: np.ndarray, size: int) -> sparse.csr_array:
    """A matrix whose row i interpolates a flattened picture at points[i], x + iy from centre."""
    down = sparse.csr_array(interpolation(points.imag, size))
    across = sparse.csr_array(interpolation(points.real, size))
    # A pixel's weight is that of its row times that of its column.
    ones = np.ones((1, size))
    weights = sparse.kron(down, ones, "csr").multiply(sparse.kron(ones, across, "csr"))
    return sparse.csr_array(weights)
