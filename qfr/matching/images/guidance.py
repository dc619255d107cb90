"""The guided round: more candidates, from a closer look where the first ones promise a match.

A consistent set, the *guide*, says where to look and how the frames must turn. It does not say
which point goes where, so the new candidates' agreement about places is still evidence.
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

# Of so many of the largest sets, so many of the most promising guide. On a building, the largest
# few and the most promising one can all be wrong ways to match its windows.
_SETS, _GUIDES = 8, 3
# These bound a close-up's time and memory: its blobs, and its pixels after and before the squeeze.
_MAX_BLOBS, _MAX_PIXELS, _MAX_UNSQUEEZED_PIXELS = 6000, 1.2e6, 3e6
# A frame counts in a guide's fit as two more matches this many scales away, about where it was
# aligned. With less weight, the hardest pairs lose a few matches.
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
    """The guides, then the candidates that they lead to, then the graph's others; None if no guide.

    `pair` is `candidates`, with the user's settings.
    """
    ranked = [(odds(graph, members), members) for members in distinct_sets(graph.adjacency, _SETS)]
    ranked.sort(key=lambda entry: entry[0].log_false_alarms)
    guides = [
        members for chance, members in ranked[:_GUIDES] if chance.beat(PROMISING_FALSE_ALARMS)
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
    return fitted if np.linalg.det(fitted) > 0 else poses.maps[0]


def _close_up(picture: Picture, to_other: np.ndarray, places: np.ndarray) -> LabelledGraph:
    """The graph of the region around some places, seen as the other picture can see it.

    The region is shrunk in each direction that the linear map `to_other` shrinks, and then enlarged
    to show its finest blobs.
    """
    if isinstance(picture.source, LabelledGraph):
        return picture.source
    # The region is twice as wide as most of the places, which leaves a stray one out.
    low, high = np.percentile(places, [10, 90], axis=0)
    margin = (high - low) / 2 + _MARGIN
    (left, top), (right, bottom) = np.maximum([low - margin, high + margin], 0).astype(int)
    region = picture.source[top:bottom, left:right]
    _, stretches, directions = np.linalg.svd(to_other)
    (most, least), (x, y) = np.minimum(stretches, 1), directions[1]
    tilt, degrees = most / least, np.degrees(np.arctan2(y, x)) % 180
    pixels = min(region.size * (MAX_ZOOM * most) ** 2, tilt * _MAX_PIXELS, _MAX_UNSQUEEZED_PIXELS)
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
            corrections += [np.eye(2, 3)] * len(part)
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
