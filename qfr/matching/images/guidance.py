"""The guided search: more candidates, from a closer look where the first ones promise a match.

A consistent set, the *guide*, says where to look and how the frames must turn. It does not say
which point goes where, so the new candidates' agreement about places is still evidence. They
come from a *close-up* of each picture: an enlarged view of the guide's region alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qfr.matching.images.conflicts import ConflictGraph
from qfr.matching.images.geometry import Poses
from qfr.matching.images.labelled import LabelledGraph, Picture, graph_of, merged
from qfr.matching.images.pairing import Candidates, without_copies
from qfr.matching.images.significance import PROMISING_FALSE_ALARMS, odds
from qfr.matching.images.views import MAX_ZOOM, View
from qfr.optimize.restarts import distinct_sets

# The largest consistent sets are ranked by their odds, and the best few become guides. On a
# building, the largest few and the most promising one can all be wrong ways to match its windows.
_RANKED_SETS, _MAX_GUIDES = 8, 3
# These bound a close-up's time and memory: its blobs, and its pixels after and before the squeeze.
_MAX_BLOBS, _MAX_PIXELS, _MAX_UNSQUEEZED_PIXELS = 6000, 1.2e6, 3e6
# In a guide's fit, each frame's two axes count as two more matches, this many scales from its
# point. With less weight, the hardest pairs lose a few matches.
_FRAME_REACH = 3.0
# Pixels around a region, so that the patches at its edge are whole.
_MARGIN = 20


def guided_candidates(
    graph: ConflictGraph,
    first: Picture,
    second: Picture,
    pair: Callable[..., Candidates],
    limit: int,
) -> Candidates | None:
    """The graph's candidates, with more from a guided search; None if no set is fit to guide one.

    The guides come first, then the new candidates, and then as many old ones as `limit` allows.
    `pair` is the function `candidates`, with the user's settings.
    """
    sets = distinct_sets(graph.adjacency, _RANKED_SETS)
    ranked = [(odds(graph, members), members) for members in sets]
    ranked.sort(key=lambda entry: entry[0].log_false_alarms)
    guides = [
        members
        for its_odds, members in ranked[:_MAX_GUIDES]
        if its_odds.is_significant(PROMISING_FALSE_ALARMS)
    ]
    if not guides:
        return None
    before = graph.candidates
    parts = [before.subset(np.concatenate(guides))]
    for members in guides:
        poses = before.poses.take(members)
        guide = _fitted_map(poses)
        one = _close_up(first, guide, poses.starts)
        other = _close_up(second, np.linalg.inv(guide), poses.ends)
        # The guides share half of the limit.
        found = pair(one, other, limit=max(1, limit // (2 * len(guides))), guide=guide)
        if len(found):
            parts.append(found)
    pooled = without_copies(_pooled([*parts, before]))
    return pooled.subset(np.arange(min(len(pooled), limit)))


def _fitted_map(poses: Poses) -> np.ndarray:
    """The linear map that best fits a set's places, and the axes of its frames."""
    start_axes, end_axes = _FRAME_REACH * poses.start_frames.mT, _FRAME_REACH * poses.end_frames.mT
    starts = np.vstack([poses.starts - poses.starts.mean(axis=0), *start_axes])
    ends = np.vstack([poses.ends - poses.ends.mean(axis=0), *end_axes])
    fitted = np.linalg.lstsq(starts, ends)[0].T
    # Places along one line can suggest a mirror, which no frame does.
    if np.linalg.det(fitted) <= 0:
        return poses.maps[0]
    return fitted


def _close_up(picture: Picture, to_other: np.ndarray, places: np.ndarray) -> LabelledGraph:
    """The graph of the region around some places, made to look like the other picture.

    The region is shrunk in each direction that the linear map `to_other` shrinks, and then enlarged
    to show its finest blobs.
    """
    if isinstance(picture.source, LabelledGraph):
        return picture.source
    # The region is twice as wide as the middle 80% of the places, which leaves a stray one out.
    low, high = np.percentile(places, [10, 90], axis=0)
    margin = (high - low) / 2 + _MARGIN
    (left, top), (right, bottom) = np.maximum([low - margin, high + margin], 0).astype(int)
    region = picture.source[top:bottom, left:right]
    _, stretches, directions = np.linalg.svd(to_other)
    larger, smaller = np.minimum(stretches, 1)
    x, y = directions[1]  # the direction that is shrunk most
    tilt, degrees = larger / smaller, np.degrees(np.arctan2(y, x)) % 180
    pixels = min(region.size * (MAX_ZOOM * larger) ** 2, tilt * _MAX_PIXELS, _MAX_UNSQUEEZED_PIXELS)
    graph = graph_of(region, [View(_MAX_BLOBS, tilt, degrees, pixels)], picture.descriptor)
    points = replace(graph.points, positions=graph.points.positions + np.array([left, top]))
    return LabelledGraph(points, graph.features, picture.source)


def _pooled(parts: Sequence[Candidates]) -> Candidates:
    """One list of candidates from several, whose graphs are of the same two pictures."""
    first, first_starts = _merged_once([part.first for part in parts])
    second, second_starts = _merged_once([part.second for part in parts])
    pairs, corrections, choices = [], [], []
    for part in parts:
        start = second_starts[part.second]
        pairs.append(part.pairs + np.array([first_starts[part.first], start]))
        choices += [(start, start + len(part.second.points))] * len(part)
        if part.corrections is None:
            corrections += [np.eye(2, 3)] * len(part)  # the identity
        else:
            corrections.extend(part.corrections)
    similarities = np.hstack([part.similarities for part in parts])
    return Candidates(
        first, second, np.vstack(pairs), similarities, np.array(corrections), np.array(choices)
    )


def _merged_once(graphs: list[LabelledGraph]) -> tuple[LabelledGraph, dict[LabelledGraph, int]]:
    """One graph that holds each of these once, and the vertex at which each starts in it."""
    distinct = list(dict.fromkeys(graphs))
    starts = np.cumsum([0, *(len(graph.points) for graph in distinct[:-1])])
    return merged(distinct), dict(zip(distinct, starts, strict=True))
