"""Adjacency channels: ways to describe each pair of keypoints by a number.

A family maps (n, 2) points, centred and at unit spread, to an (n, n) matrix or a stack of them.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.spatial import Delaunay

Family = Callable[[np.ndarray], np.ndarray]
Bank = Mapping[str, Family]
_RANGES = np.array([0.35, 0.8, 1.8])[:, None, None]


def distances(points: np.ndarray) -> np.ndarray:
    """The distance, its log, and closeness at three ranges."""
    length = np.abs(_steps(points))
    return np.array([length, np.log(length + 0.1), *_closeness(length)])


def directions(points: np.ndarray) -> np.ndarray:
    """The step in x and y, and its direction over all pairs and at three ranges."""
    steps = _steps(points)
    return _parts(np.array([steps, *_at_ranges(np.sign(steps), steps)]))


def bearings(points: np.ndarray) -> np.ndarray:
    """Directions measured from the line to the centre, which turns with the picture."""
    steps, places = _steps(points), points @ [1, 1j]
    outward = places / (np.abs(places) + 0.15)
    return _parts(_at_ranges(np.sign(steps) * outward.conj()[:, None], steps))


def views(points: np.ndarray) -> np.ndarray:
    """Directions measured from the mean direction in which a point sees all the others."""
    steps = _steps(points)
    inward = np.sign(steps).mean(axis=1, keepdims=True)
    return _parts(_at_ranges(np.sign(steps) * inward.conj(), steps))


def polar(points: np.ndarray) -> np.ndarray:
    """The turn about the centre from one point to the other, and the change in radius."""
    places = points @ [1, 1j]
    turn = places * places.conj()[:, None]
    radius = np.abs(places)
    return np.array(
        [*_parts(np.array([turn, turn / (np.abs(turn) + 0.1)])), radius - radius[:, None]]
    )


def sides(points: np.ndarray) -> np.ndarray:
    """How the other points fall either side of the line through two, which no affine map alters."""
    steps = _steps(points)
    angles = np.angle(steps)
    ordered = np.sort(np.where(steps == 0, np.inf, angles), axis=1)
    # Counting by sorted angle takes n^2 log n, where testing every triple would take n^3.
    balance = np.zeros(steps.shape)
    for row, (known, asked) in enumerate(zip(ordered, angles, strict=True)):
        known = known[np.isfinite(known)]
        turn = np.concatenate([known, known + 2 * np.pi])
        left = np.searchsorted(turn, asked + np.pi - 1e-9) - np.searchsorted(turn, asked + 1e-9)
        balance[row] = (2 * left - len(known) + 1) / len(points)
    balance[steps == 0] = 0
    return (balance - balance.T) / 2


def neighbours(points: np.ndarray) -> np.ndarray:
    """Nearness by rank, and the edges of the Delaunay triangulation."""
    length = np.abs(_steps(points))
    rank = length.argsort(axis=1).argsort(axis=1)
    near = np.exp(-rank / 2.5)
    edges = np.ones_like(length)
    if len(points) > 3 and length.any():
        # Joggling lets Qhull triangulate duplicate and collinear points.
        triangles = Delaunay(points, qhull_options="QJ").simplices
        edges[:] = 0
        edges[triangles[:, :, None], triangles[:, None, :]] = 1
    return np.array([near + near.T, edges])


def orders(points: np.ndarray) -> np.ndarray:
    """Which of two points is further right, and which further down, for each axis's spread."""
    return np.tanh(2.5 * _parts(_steps(points / (points.std(axis=0) + 0.01))[None]))


def whitened(family: Family) -> Family:
    """The family on points stretched to equal spread in all directions, which undoes a slant."""

    def on_whitened(points: np.ndarray) -> np.ndarray:
        spread, axes = np.linalg.eigh(points.T @ points / len(points))
        return family(points @ (axes / np.sqrt(2 * spread + 0.01)) @ axes.T)

    return on_whitened


INVARIANT_CHANNELS: Bank = {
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
CHANNELS: Bank = {
    **INVARIANT_CHANNELS,
    "directions": directions,
    "orders": orders,
}


def _steps(points: np.ndarray) -> np.ndarray:
    """Entry (i, j): the step from point i to point j, as x + iy."""
    places = points @ [1, 1j]
    return places - places[:, None]


def _closeness(length: np.ndarray) -> np.ndarray:
    return np.exp(-length / _RANGES)


def _at_ranges(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.array([values, *values * _closeness(np.abs(steps))])


def _parts(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.real, values.imag])
