"""From one smooth surface to the whole scene.

A consistent set is one smooth surface. Things at other depths, and objects that moved separately,
conflict with it although they are right. So a candidate is also *supported* if it belongs to
another surface that chance cannot explain, or fits an epipolar geometry that chance cannot explain.
Two supported candidates then conflict only where their patches overlap.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qfr.matching.images import two_view
from qfr.matching.images.conflicts import ConflictGraph, Poses
from qfr.matching.images.pairing import Candidates
from qfr.matching.images.significance import epipolar_false_alarms, odds
from qfr.optimize.restarts import restarts

# Any two candidates may agree by chance, so a set has more. The cap only bounds the time.
_MIN_SET, _MAX_SETS = 3, 12
# A real scene keeps over 80% of a match's nearest neighbours beside it in the other picture. Wrong
# matches along a row of windows fit an epipolar geometry too, but keep about half.
_NEIGHBOURS, _MIN_NEIGHBOURS_KEPT = 4, 0.65
# Fewer matches than this lie off a true plane too, by being poorly placed.
_MIN_OFF_PLANE = 15


class Scene(NamedTuple):
    """The parts of a scene that a conflict graph shows.

    Attributes:
        graph: The graph for the solver. Supported candidates conflict with all that are not.
        supported: The indices of those candidates.
        greedy: The largest independent set that a greedy search finds in that graph.
        surfaces: How many smooth surfaces chance cannot explain; at least 1.
        epipolar: Whether an epipolar geometry supports candidates too.
    """

    graph: ConflictGraph
    supported: np.ndarray
    greedy: np.ndarray
    surfaces: int = 1
    epipolar: bool = False

    @property
    def has_parts(self) -> bool:
        return self.surfaces > 1 or self.epipolar


def one_surface(graph: ConflictGraph, main: np.ndarray) -> Scene:
    """The scene that is only the consistent set `main`. Its graph is unchanged."""
    return Scene(graph, main, main)


def whole_scene(graph: ConflictGraph, main: np.ndarray, false_alarms: float) -> Scene:
    """The scene of which the consistent set `main` is the largest surface."""
    found = graph.candidates
    # No edge in depth excuses a conflict between patches that overlap, or share their point.
    local = graph.adjacency & np.logical_or.reduce([*found.overlaps, *found.coincide()])
    free = np.flatnonzero(~local[main].any(axis=0))
    sets, supported, surfaces = [main], main, 1
    others = np.setdiff1d(free, main)
    while len(others) >= _MIN_SET and len(sets) < _MAX_SETS:
        rest = graph.subgraph(others)
        chosen = greedy_set(rest.adjacency)
        if len(chosen) < _MIN_SET:
            break
        members = others[chosen]
        sets.append(members)
        if odds(rest, chosen).beat(false_alarms) and _keep_neighbours(found, members, supported):
            supported, surfaces = np.union1d(supported, members), surfaces + 1
        others = np.setdiff1d(others[~local[members].any(axis=0)[others]], members)

    fitting = _epipolar_matches(found, sets, free, false_alarms)
    supported = np.union1d(supported, fitting)
    repeated_pattern = len(fitting) > 0 and not _keep_neighbours(found, supported, supported)
    if repeated_pattern or (surfaces == 1 and not len(fitting)):
        return one_surface(graph, main)
    among, adjacency = local[supported][:, supported], graph.adjacency.copy()
    adjacency[supported] = adjacency[:, supported] = True
    adjacency[np.ix_(supported, supported)] = among
    greedy = supported[greedy_set(among)]
    lifted = replace(graph, adjacency=adjacency)
    return Scene(lifted, supported, greedy, surfaces, len(fitting) > 0)


def dominant_plane(scene: Scene) -> tuple[int, float]:
    """How many of a scene's matches lie off its dominant plane, and that plane's coverage.

    Coverage is the share of the interest points that the plane puts in both pictures which have a
    match as near as evenly spread matches would be, in the picture where it is lower.
    """
    found = scene.graph.candidates
    poses = Poses.in_working_pixels(found).take(scene.greedy)
    plane = two_view.homography(poses)
    if plane is None:
        return 0, 0.0
    first, second = (g.points.positions / g.points.pixel for g in (found.first, found.second))
    forward = _coverage(poses.starts, first, second, plane)
    backward = _coverage(poses.ends, second, first, np.linalg.inv(plane))
    return int(two_view.off_plane(plane, poses).sum()), min(forward, backward)


def _coverage(
    matched: np.ndarray, points: np.ndarray, other_points: np.ndarray, plane: np.ndarray
) -> float:
    moved = two_view.transfer(plane, points)
    inside = (moved >= other_points.min(axis=0)) & (moved <= other_points.max(axis=0))
    distances = KDTree(matched).query(points[inside.all(axis=1)])[0]
    even_spacing = np.ptp(points, axis=0).max() / np.sqrt(len(matched))
    return np.count_nonzero(distances < even_spacing) / max(len(distances), 1)


def greedy_set(adjacency: np.ndarray) -> np.ndarray:
    """The independent set around the most promising vertex."""
    return next(iter(restarts(adjacency, 1).values()), np.zeros(0, int))


def _keep_neighbours(found: Candidates, members: np.ndarray, others: np.ndarray) -> bool:
    """Whether these matches have much the same nearest matches in both pictures."""
    everyone = np.union1d(members, others)
    first, second = (
        KDTree(places[everyone]).query(places[members], _NEIGHBOURS + 1)[1][:, 1:]
        for places in np.hsplit(found.coordinates, 2)
    )
    return bool((first[:, :, None] == second[:, None]).any(axis=2).mean() >= _MIN_NEIGHBOURS_KEPT)


def _epipolar_matches(
    found: Candidates, sets: list[np.ndarray], free: np.ndarray, false_alarms: float
) -> np.ndarray:
    """The `free` candidates that fit one epipolar geometry; none if chance could explain it.

    A plane fits many geometries, so only candidates off the first set's plane are evidence.
    """
    poses, nothing = Poses.in_working_pixels(found), free[:0]
    plane = two_view.homography(poses.take(sets[0]))
    if plane is None:
        return nothing
    off_plane = free[two_view.off_plane(plane, poses.take(free))]
    if len(off_plane) < _MIN_OFF_PLANE:
        return nothing
    # Far more of the sets' members are right than of all the candidates.
    matrix = two_view.fundamental_matrix(poses.take(np.hstack(sets)))
    if matrix is None:
        return nothing
    if epipolar_false_alarms(matrix, poses, off_plane) > np.log10(false_alarms):
        return nothing
    return free[two_view.on_epipolar_lines(matrix, poses.take(free))]
