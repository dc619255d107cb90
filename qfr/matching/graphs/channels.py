"""Adjacency channels: ways to describe each pair of keypoints by a number.

A *family* of channels is a function that maps (n, 2) or (n, 3) points to an (n, n) matrix or a
stack of them. The points are centred and at *unit spread*: their mean squared norm is 1. Arrays of
vectors in this module have the coordinate as their first axis.

The numbers in these formulas define the channels, and a saved model's weights and scales hold only
for them. The small ones that are added to a length or a variance keep a quotient or a log finite.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

Family = Callable[[np.ndarray], np.ndarray]
Families = Mapping[str, Family]
# Two points d apart have the *closeness* exp(-d / r) at each of these ranges r. At the infinite
# range it is 1 for every pair.
_RANGES = np.array([np.inf, 0.35, 0.8, 1.8])[:, None, None]
# The closeness of a point's k-th nearest neighbour is exp(-k / this).
_RANK_RANGE = 2.5
# How sharply `orders` goes from -1 to 1, per standard deviation.
_ORDER_STEEPNESS = 2.5


def distances(points: np.ndarray) -> np.ndarray:
    """The distance, its log, and the closeness at each finite range."""
    length = cdist(points, points)
    return np.concatenate([[length, np.log(length + 0.1)], np.exp(-length / _RANGES[1:])])


def directions(points: np.ndarray) -> np.ndarray:
    """For each axis: the offset between two points, and its direction times each closeness."""
    headings, length = _headings(points)
    weighted = _times_closeness(headings, length).reshape(len(headings), -1, *length.shape)
    return np.concatenate([(headings * length)[:, None], weighted], axis=1).reshape(
        -1, *length.shape
    )


def bearings(points: np.ndarray) -> np.ndarray:
    """Directions from a point, measured from its line to the centre, so no rotation alters them."""
    headings, length = _headings(points)
    outward = points.T / (np.linalg.norm(points, axis=1) + 0.15)
    return _times_closeness(_along_and_across(headings, outward[:, :, None]), length)


def views(points: np.ndarray) -> np.ndarray:
    """Directions measured from the mean direction in which a point sees all the others."""
    headings, length = _headings(points)
    return _times_closeness(
        _along_and_across(headings, headings.mean(axis=2, keepdims=True)), length
    )


def polar(points: np.ndarray) -> np.ndarray:
    """The angle about the centre from one point to the other, and the change in radius.

    The angle is given by the points' dot and cross products, with and without their radii.
    """
    along, across = _along_and_across(points.T[:, None], points.T[:, :, None])
    radius = np.linalg.norm(points, axis=1)
    radii = radius * radius[:, None] + 0.1
    return np.array([along, along / radii, across, across / radii, radius - radius[:, None]])


def sides(points: np.ndarray) -> np.ndarray:
    """How the other points fall either side of the line through two, which no affine map alters.

    A line has no sides in three dimensions, where the stack is empty.
    """
    count = len(points)
    if points.shape[1] > 2:
        return np.zeros((0, count, count))
    dx, dy = _offsets(points)
    distinct = (dx != 0) | (dy != 0)
    # The points on the left of the line from i to j lie within half a turn after j, as seen from i.
    # Counting them by sorted angle takes n^2 log n, where testing every triple would take n^3.
    # The rows are shifted apart by more than the two turns that each fills, so that one sorted
    # array serves them all.
    row_shift = 16
    angles = np.arctan2(dy, dx) + row_shift * np.arange(count)[:, None]
    ordered = np.sort(np.concatenate([angles[distinct], angles[distinct] + 2 * np.pi]))
    left = np.searchsorted(ordered, angles + np.pi - 1e-9) - np.searchsorted(ordered, angles + 1e-9)
    right = distinct.sum(axis=1, keepdims=True) - 1 - left
    balance = distinct * (left - right) / count
    return (balance - balance.T) / 2


def neighbours(points: np.ndarray) -> np.ndarray:
    """Nearness by rank, and the edges of the Delaunay triangulation."""
    length = cdist(points, points)
    rank = length.argsort(axis=1).argsort(axis=1)
    near = np.exp(-rank / _RANK_RANGE)
    edges = np.ones_like(length)
    if len(points) > points.shape[1] + 1 and length.any():
        # The option QJ perturbs the input, so that Qhull accepts duplicate and collinear points.
        cells = Delaunay(points, qhull_options="QJ").simplices
        edges[:] = 0
        edges[cells[:, :, None], cells[:, None, :]] = 1
    return np.array([near + near.T, edges])


def orders(points: np.ndarray) -> np.ndarray:
    """Which of two points is further along each axis, as a smooth sign."""
    return np.tanh(_ORDER_STEEPNESS * _offsets(points / (points.std(axis=0) + 0.01)))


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


def _offsets(points: np.ndarray) -> np.ndarray:
    """Entry (axis, i, j): the offset from point i to point j."""
    coordinates = np.ascontiguousarray(points.T)
    return coordinates[:, None] - coordinates[:, :, None]


def _headings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets as unit vectors, and their lengths."""
    length = cdist(points, points)
    return _offsets(points) / np.maximum(length, 1e-300), length


def _along_and_across(vectors: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The dot product and the cross product. In three dimensions the second has only a size."""
    if len(axis) == 2:
        across = axis[0] * vectors[1] - axis[1] * vectors[0]
    else:
        across = np.linalg.norm(np.cross(axis, vectors, axis=0), axis=0)
    return np.array([(vectors * axis).sum(axis=0), across])


def _times_closeness(values: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Each (n, n) matrix of `values`, multiplied by the closeness at each range."""
    return (values[:, None] * np.exp(-length / _RANGES)).reshape(-1, *length.shape)
