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

from qfr.matching.images.conflicts import ConflictGraph
from qfr.matching.images.epipolar import epipolar_matches, homography, off_plane, transfer
from qfr.matching.images.pairing import Candidates
from qfr.matching.images.significance import greedy_set, odds

# The most consistent sets that are sought in one graph, which bounds the time.
_MAX_SETS = 12
# A real scene keeps over 80% of a match's nearest neighbours beside it in the other picture. Wrong
# matches along a row of windows fit an epipolar geometry too, but keep about half.
_NEIGHBOURS, _MIN_NEIGHBOURS_KEPT = 4, 0.65


class Scene(NamedTuple):
    """The parts of a scene that a conflict graph shows.

    Attributes:
        graph: The graph for the solver. If there are parts, supported candidates conflict with all
            that are not.
        supported: The indices of the supported candidates.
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


def whole_scene(graph: ConflictGraph, main: np.ndarray, false_alarms: float) -> Scene:
    """The scene of which the consistent set `main` is the largest surface."""
    found = graph.candidates
    # A jump in depth can explain any conflict but one between patches that overlap, or share their
    # point. Candidates that have such a local conflict with the main set are not allowed.
    local = graph.adjacency & np.logical_or.reduce([*found.overlaps, *found.coincide()])
    allowed = np.flatnonzero(~local[main].any(axis=0))

    # Take one consistent set after another from the rest. Some are surfaces, and all of them go
    # into the fit of the epipolar geometry.
    sets, supported, surfaces = [main], main, 1
    rest = np.setdiff1d(allowed, main)
    while len(sets) < _MAX_SETS:
        subgraph = graph.subgraph(rest)
        chosen = greedy_set(subgraph.adjacency)
        if len(chosen) < 3:  # any two may agree by chance
            break
        members = rest[chosen]
        sets.append(members)
        is_significant = odds(subgraph, chosen).is_significant(false_alarms)
        if is_significant and _neighbours_agree(found, members, supported):
            supported, surfaces = np.union1d(supported, members), surfaces + 1
        clashes = local[np.ix_(members, rest)].any(axis=0)
        rest = np.setdiff1d(rest[~clashes], members)

    fitting = epipolar_matches(found.working_poses, sets, allowed, false_alarms)
    supported, epipolar = np.union1d(supported, fitting), len(fitting) > 0
    is_repeated_pattern = epipolar and not _neighbours_agree(found, supported, supported)
    if is_repeated_pattern or (surfaces == 1 and not epipolar):
        return Scene(graph, supported=main, greedy=main)
    # Supported candidates keep only their local conflicts, and conflict with all the others.
    among_supported, adjacency = local[supported][:, supported], graph.adjacency.copy()
    adjacency[supported] = adjacency[:, supported] = True
    adjacency[np.ix_(supported, supported)] = among_supported
    greedy = supported[greedy_set(among_supported)]
    return Scene(replace(graph, adjacency=adjacency), supported, greedy, surfaces, epipolar)


def dominant_plane(scene: Scene) -> tuple[int, float]:
    """How many of a scene's matches lie off its dominant plane, and that plane's coverage.

    The plane's homography takes some of one picture's interest points into the other picture. The
    coverage is the share of those that have a match nearby, in the picture where that is lower.
    """
    found = scene.graph.candidates
    poses = found.working_poses.take(scene.greedy)
    plane = homography(poses)
    if plane is None:
        return 0, 0.0
    first, second = (g.points.positions / g.points.pixel for g in (found.first, found.second))
    forward = _coverage(poses.starts, first, second, plane)
    backward = _coverage(poses.ends, second, first, np.linalg.inv(plane))
    return int(off_plane(plane, poses).sum()), min(forward, backward)


def _coverage(
    matched: np.ndarray, points: np.ndarray, other_points: np.ndarray, plane: np.ndarray
) -> float:
    """One picture's coverage. A match is nearby within the spacing of evenly spread matches."""
    moved = transfer(plane, points)
    inside = (moved >= other_points.min(axis=0)) & (moved <= other_points.max(axis=0))
    distances = KDTree(matched).query(points[inside.all(axis=1)])[0]
    even_spacing = np.ptp(points, axis=0).max() / np.sqrt(len(matched))
    return np.count_nonzero(distances < even_spacing) / max(len(distances), 1)


def _neighbours_agree(found: Candidates, members: np.ndarray, others: np.ndarray) -> bool:
    """Whether `members` have much the same nearest matches, `others` included, in both pictures."""
    everyone = np.union1d(members, others)
    first, second = (
        KDTree(places[everyone]).query(places[members], _NEIGHBOURS + 1)[1][:, 1:]
        for places in np.hsplit(found.coordinates, 2)
    )
    is_kept = (first[:, :, None] == second[:, None]).any(axis=2)
    return bool(is_kept.mean() >= _MIN_NEIGHBOURS_KEPT)
