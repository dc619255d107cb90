"""Plane geometry on many points at once, for all the stages of image matching.

A point's *frame* is the 2 x 2 map from its own axes, which follow its size and orientation, to
offsets in the picture. A length in those axes is said to be in *scales*.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# The side of the grid of `grid_cells`. A cell is then about as wide as a window or a word, within
# which matches often err together.
_CELLS_ACROSS = 16


class Poses(NamedTuple):
    """Where candidate matches start in the first picture and end in the second, with frames."""

    starts: np.ndarray
    ends: np.ndarray
    start_frames: np.ndarray
    end_frames: np.ndarray

    @property
    def maps(self) -> np.ndarray:
        """The linear map from the first picture to the second that each candidate implies."""
        return self.end_frames @ inverses(self.start_frames)

    def take(self, chosen: np.ndarray) -> Poses:
        return Poses(*(column[chosen] for column in self))


def rotations(angles: np.ndarray) -> np.ndarray:
    """A 2 x 2 matrix for each angle."""
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)


def inverses(matrices: np.ndarray) -> np.ndarray:
    """The inverse of each 2 x 2 matrix, some ten times faster than by LAPACK."""
    a, b, c, d = matrices.reshape(-1, 4).T
    return (np.array([d, -b, -c, a]) / (a * d - b * c)).T.reshape(-1, 2, 2)


def edge_labels(origins: np.ndarray, frames: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Entry [axis, i, j]: where target j lies, in the frame at origin i."""
    # Single precision halves the time. It is ample once places are measured from the first origin.
    reference = origins[0] if len(origins) else np.zeros(2)
    inverse = inverses(frames).transpose(1, 0, 2)
    maps = np.dstack([inverse, -np.sum(inverse * (origins - reference), axis=2)])
    places = np.vstack([(targets - reference).T, np.ones(len(targets))])
    return maps.astype(np.float32) @ places.astype(np.float32)


def grid_cells(places: np.ndarray) -> np.ndarray:
    """The number of each place's cell, in a square grid over them all."""
    side = np.ptp(places, axis=0).max() / _CELLS_ACROSS
    if side == 0:
        return np.zeros(len(places), int)
    columns, rows = ((places - places.min(axis=0)) / side).astype(int).T
    return rows * (_CELLS_ACROSS + 1) + columns
