"""Adjacency channels: ways to describe each pair of keypoints by a number.

A family maps (n, 2) or (n, 3) points, centred and at unit spread, to an (n, n) matrix or a stack of
them. Inside this module a vector's coordinates lie along the first axis.

The numbers in these formulas define the channels, and a saved model's weights and scales hold only
for them. Those that are added to a length keep a quotient or a log finite where it is 0.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

Family = Callable[[np.ndarray], np.ndarray]
Families = Mapping[str, Family]
# Closeness at an infinite range is 1, and so stands for all pairs alike.
_RANGES = np.array([np.inf, 0.35, 0.8, 1.8])[:, None, None]


def distances(points: np.ndarray) -> np.ndarray:
    """The distance, its log, and closeness at three ranges."""
    length = cdist(points, points)
    return np.concatenate([[length, np.log(length + 0.1)], np.exp(-length / _RANGES[1:])])


def directions(points: np.ndarray) -> np.ndarray:
    """The step along each axis, and its direction over all pairs and at three ranges."""
    headings, length = _headings(points)
    ranged = _at_ranges(headings, length).reshape(len(headings), -1, *length.shape)
    return np.concatenate([(headings * length)[:, None], ranged], axis=1).reshape(-1, *length.shape)


def bearings(points: np.ndarray) -> np.ndarray:
    """Directions measured from the line to the centre, which turns with the picture."""
    headings, length = _headings(points)
    outward = points.T / (np.linalg.norm(points, axis=1) + 0.15)
    return _at_ranges(_along_and_across(headings, outward[:, :, None]), length)


def views(points: np.ndarray) -> np.ndarray:
    """Directions measured from the mean direction in which a point sees all the others."""
    headings, length = _headings(points)
    return _at_ranges(_along_and_across(headings, headings.mean(axis=2, keepdims=True)), length)


def polar(points: np.ndarray) -> np.ndarray:
    """The turn about the centre from one point to the other, and the change in radius."""
    along, across = _along_and_across(points.T[:, None], points.T[:, :, None])
    radius = np.linalg.norm(points, axis=1)
    size = radius * radius[:, None] + 0.1
    return np.array([along, along / size, across, across / size, radius - radius[:, None]])


def sides(points: np.ndarray) -> np.ndarray:
    """How the other points fall either side of the line through two, which no affine map alters.

    A line has no sides in three dimensions, where the stack is empty.
    """
    count = len(points)
    if points.shape[1] > 2:
        return np.zeros((0, count, count))
    across, down = _steps(points)
    apart = (across != 0) | (down != 0)
    # Counting by sorted angle takes n^2 log n, where testing every triple would take n^3. Each row
    # gets a stretch of the number line to itself, so that one search serves them all.
    angles = np.arctan2(down, across) + 16 * np.arange(count)[:, None]
    turn = np.sort(np.concatenate([angles[apart], angles[apart] + 2 * np.pi]))
    left = np.searchsorted(turn, angles + np.pi - 1e-9) - np.searchsorted(turn, angles + 1e-9)
    balance = apart * (2 * left - apart.sum(axis=1, keepdims=True) + 1) / count
    return (balance - balance.T) / 2


def neighbours(points: np.ndarray) -> np.ndarray:
    """Nearness by rank, and the edges of the Delaunay triangulation."""
    length = cdist(points, points)
    rank = length.argsort(axis=1).argsort(axis=1)
    near = np.exp(-rank / 2.5)
    edges = np.ones_like(length)
    if len(points) > points.shape[1] + 1 and length.any():
        # Joggling lets Qhull triangulate duplicate and collinear points.
        cells = Delaunay(points, qhull_options="QJ").simplices
        edges[:] = 0
        edges[cells[:, :, None], cells[:, None, :]] = 1
    return np.array([near + near.T, edges])


def orders(points: np.ndarray) -> np.ndarray:
    """Which of two points is further along each axis, for that axis's spread."""
    return np.tanh(2.5 * _steps(points / (points.std(axis=0) + 0.01)))


def whitened(family: Family) -> Family:
    """The family on points stretched to equal spread in all directions, which undoes a slant."""

    def on_whitened(points: np.ndarray) -> np.ndarray:
        spread, axes = np.linalg.eigh(points.T @ points / len(points))
        return family(points @ (axes / np.sqrt(len(axes) * spread + 0.01)) @ axes.T)

    return on_whitened


#: The channel families that a rotation does not change, by name.
INVARIANT_CHANNELS: Families = {
    "distances": distances,
    "bearings": bearings,
    "views": views,
    "polar": polar,
    "sides": sides,
    "neighbours": neighbours,
    "whitened distances": whitened(distances),
    "whitened bearings": whitened(bearings),
    "whitened polar": whitened(polar),
}
#: All the built-in channel families, by name.
CHANNELS: Families = {
    **INVARIANT_CHANNELS,
    "directions": directions,
    "orders": orders,
}


def _steps(points: np.ndarray) -> np.ndarray:
    """Entry (axis, i, j): the step from point i to point j."""
    places = np.ascontiguousarray(points.T)
    return places[:, None] - places[:, :, None]


def _headings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps as unit vectors, and their lengths."""
    length = cdist(points, points)
    return _steps(points) / np.maximum(length, 1e-300), length


def _along_and_across(vectors: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The dot product and the cross product. In three dimensions the second has only a size."""
    if len(axis) == 2:
        across = axis[0] * vectors[1] - axis[1] * vectors[0]
    else:
        across = np.linalg.norm(np.cross(axis, vectors, axis=0), axis=0)
    return np.array([(vectors * axis).sum(axis=0), across])


def _at_ranges(values: np.ndarray, length: np.ndarray) -> np.ndarray:
    return (values[:, None] * np.exp(-length / _RANGES)).reshape(-1, *length.shape)
