"""Faces as vectors, and the linear filters that act on them.

Throughout the package a face is one row: a square picture, flattened. It is a row of intensities,
or of amplitudes, which are the roots of the intensities at unit length.
"""

from collections.abc import Iterable, Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.fft import dct

from qfr.errors import InputError
from qfr.imaging.pictures import as_picture, resize

#: The width of the blur that the descriptors "weights" and "image" and the classical baselines
#: apply, as a share of the picture's side.
SMOOTHING = 0.025


class Pictures(NamedTuple):
    """Faces as rows of `intensities`, and the index of each one's person, counted from 0."""

    intensities: np.ndarray
    owners: np.ndarray

    @property
    def size(self) -> int:
        """The pixels along a picture's side."""
        return isqrt(self.intensities.shape[1])

    @property
    def people(self) -> int:
        """How many people there are."""
        return int(self.owners.max()) + 1

    def of(self, person: int) -> np.ndarray:
        """The amplitudes of one person's pictures."""
        return to_amplitudes(self.intensities[self.owners == person])

    def take(self, chosen: np.ndarray | slice) -> "Pictures":
        """The pictures at these indices."""
        return Pictures(self.intensities[chosen], self.owners[chosen])


def as_pictures(images: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
    """Each of a user's pictures as a grey array. One that is unfit is refused by its index."""
    if isinstance(images, np.ndarray) and images.dtype.kind != "O":
        shape = images.shape
        # A last axis of 3 or 4 holds colours, unless it is the width of a stack of tiny pictures.
        one_in_colour = len(shape) == 3 and shape[2] in (3, 4) and shape[1] > 8
        if len(shape) != 3 or one_in_colour:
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
    rows = [resize(picture / picture.max(), size, size).ravel() for picture in as_pictures(images)]
    return np.array(rows)


def to_amplitudes(intensities: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
    """The unit amplitude vectors of rows of intensities."""
    # Smoothing comes before the root, where it averages photon noise without bias.
    return unit_rows(np.sqrt(smooth(intensities, smoothing)))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row at unit length. A row of zeros stays as it is."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.finfo(float).tiny)


def smooth(rows: np.ndarray, width: float) -> np.ndarray:
    """Blur each row as a square picture. The `width` is a share of its side."""
    if not width:
        return rows
    blur = blur_matrix(isqrt(rows.shape[-1]), width)
    return separable(blur, blur, rows)


def blur_matrix(size: int, width: float) -> np.ndarray:
    """A Gaussian blur along one axis, as a matrix."""
    return ndimage.gaussian_filter(np.eye(size), (width * size, 0))


def cosine_matrix(size: int, count: int) -> np.ndarray:
    """The `count` lowest frequencies of the cosine transform along one axis, as a matrix."""
    return dct(np.eye(size), axis=0, norm="ortho")[:count]


def separable(down: np.ndarray, across: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A separable filter: each row, as a square picture P, becomes `down @ P @ across.T`."""
    size = down.shape[1]
    # One product filters the lines of all the pictures, which is faster than one for each.
    lines = rows.reshape(-1, size) @ across.T
    pictures = down @ lines.reshape(-1, size, len(across))
    return pictures.reshape(*rows.shape[:-1], -1)
