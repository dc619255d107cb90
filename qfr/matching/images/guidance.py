"""A second round of candidates, guided by the consistent sets of a first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from qfr.matching.images.conflicts import Poses
from qfr.matching.images.labelled import LabelledGraph, graph_of
from qfr.matching.images.pairing import Candidates, pooled
from qfr.matching.images.views import View

# A region is enlarged to find its finest blobs. The limits on pixels bound time and memory.
_POINTS, _ZOOM = 6000, 2.0
_MAX_PIXELS, _MAX_TURNED_PIXELS = 1.2e6, 3e6
# A frame counts in a fit as two more matches this many scales away, about where it was aligned.
_FRAME_REACH = 3.0
# Pixels around a region, so that the patches at its edge are whole.
_MARGIN = 20

#: From a linear map to the other picture, and a set's places in this one, to a graph.
CloseUp = Callable[[np.ndarray, np.ndarray], LabelledGraph]


def guided_candidates(
    before: Candidates,
    guides: Sequence[np.ndarray],
    close_ups: tuple[CloseUp, CloseUp],
    pair: Callable[..., Candidates],
    limit: int,
) -> Candidates:
    """The candidates from `before`, with more from a closer look at each of the sets `guides`.

    A set says where to look and how the frames must turn, but not which point goes where, so that
    agreement about places is still evidence. The earlier candidates fill what room is left.
    """
    parts = [before.subset(np.concatenate(guides))]
    for members in guides:
        poses = Poses.of(before).take(members)
        guide = _fitted_map(poses)
        first = close_ups[0](guide, poses.starts)
        second = close_ups[1](np.linalg.inv(guide), poses.ends)
        parts.append(pair(first, second, limit=max(1, limit // (2 * len(guides))), guide=guide))
    return pooled([*filter(len, parts), before], limit)


def close_up(
    picture: np.ndarray, descriptor: str, local: np.ndarray, places: np.ndarray
) -> LabelledGraph:
    """The graph of the region around some places, seen as the other picture can see it.

    The region is shrunk wherever the `local` map to the other picture shrinks, and then enlarged.
    """
    low, high = np.percentile(places, [10, 90], axis=0)
    margin = (high - low) / 2 + _MARGIN
    (left, top), (right, bottom) = np.maximum([low - margin, high + margin], 0).astype(int)
    region = picture[top:bottom, left:right]
    _, stretches, directions = np.linalg.svd(local)
    (most, least), (x, y) = np.minimum(stretches, 1), directions[1]
    tilt, degrees = most / least, np.degrees(np.arctan2(y, x)) % 180
    pixels = min(region.size * (_ZOOM * most) ** 2, tilt * _MAX_PIXELS, _MAX_TURNED_PIXELS)
    graph = graph_of(region, [View(_POINTS, tilt, degrees, pixels)], descriptor)
    points = replace(graph.points, positions=graph.points.positions + np.array([left, top]))
    return LabelledGraph(points, graph.features, picture)


def _fitted_map(poses: Poses) -> np.ndarray:
    """The linear map that best fits a set's places, and the axes of its frames."""
    start, end = (
        np.vstack([places - places.mean(axis=0), *(_FRAME_REACH * frames.mT)])
        for places, frames in ((poses.starts, poses.start_frames), (poses.ends, poses.end_frames))
    )
    fitted = np.linalg.lstsq(start, end)[0].T
    # Places along one line can suggest a mirror, which no frame does.
    return fitted if np.linalg.det(fitted) > 0 else poses.maps[0]
