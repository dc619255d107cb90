"""The search for each interest point's most similar partner in the other picture.

`pairing.py` ranks a partner by how far it stands out from the *runner-up*: the most similar point
at another place.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qfr.matching.images.geometry import inverses
from qfr.matching.images.labelled import LabelledGraph
from qfr.matching.images.points import InterestPoints

# One blob is found many times, in other views and with other orientations. Two points are such
# *copies* if they are within this many working pixels, or this many scales, of each other.
_SAME_PLACE_PIXELS, _SAME_PLACE_SCALES = 10.0, 2.5
# The most copies that the search for a runner-up passes over. Of the 39 views, few see one blob.
_MAX_COPIES = 30
# How far the frames of a guided pair may be from the guide's: about 35 degrees, or 1.6 in scale.
_MAX_GUIDE_ERROR = 0.6
# Rows of similarities held at once, which bounds the memory.
_ROWS = 256
# From this many pairs of points on, cutting the features down saves more time than it takes.
_MANY_PAIRS, _DIMENSIONS = 2e7, 64


def compressed(first: LabelledGraph, second: LabelledGraph) -> tuple[LabelledGraph, LabelledGraph]:
    """Large graphs with their features cut to the principal components, for a quicker search.

    The strongest components, which are plain edges, are damped so that little is lost.
    """
    if first.points.is_external or len(first.points) * len(second.points) < _MANY_PAIRS:
        return first, second
    # Every eighth point is enough to estimate the components.
    sample = np.vstack([first.features[::8], second.features[::8]])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    # The fourth root is halfway between no damping and whitening.
    basis = (axes / np.maximum(variances, 1e-9) ** 0.25)[:, -_DIMENSIONS:].astype(np.float32)

    def projected(graph: LabelledGraph) -> LabelledGraph:
        rows = (graph.features - sample.mean(axis=0)) @ basis
        return replace(graph, features=rows / (np.linalg.norm(rows, axis=1)[:, None] + 1e-20))

    return projected(first), projected(second)


def similarities(
    first: LabelledGraph, second: LabelledGraph, rows: np.ndarray, guide: np.ndarray | None = None
) -> Iterator[tuple[slice, np.ndarray]]:
    """The scalar products of some `rows` of `first` with all of `second`, a block at a time.

    With a `guide`, a 2 x 2 map from the first picture to the second, they are -1 for two points
    whose frames that map does not take to one another.
    """
    if guide is not None:
        # The guide G takes frame A to frame B with the squared error |B^-1 G A - I|^2. That is 2
        # plus the scalar product of a row of `left`, made from A, and one of `right`, made from B.
        carried, inverse = guide @ first.points.frames, inverses(second.points.frames)
        left = np.dstack([carried @ carried.mT, -2 * carried.mT]).reshape(-1, 8)
        right = np.dstack([inverse.mT @ inverse, inverse]).reshape(-1, 8)
    for start in range(0, len(rows), _ROWS):
        part = slice(start, start + _ROWS)
        products = first.features[rows[part]] @ second.features.T
        if guide is not None:
            # The error is summed over a frame's two axes, and the limit is for one.
            np.putmask(products, left[rows[part]] @ right.T + 2 > 2 * _MAX_GUIDE_ERROR**2, -1)
        yield part, products


def two_nearest(
    first: LabelledGraph,
    second: LabelledGraph,
    rows: np.ndarray,
    guide: np.ndarray | None = None,
    partners: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The best partner in `second`, and the runner-up, for these `rows` of `first`.

    If the best `partners` are given, only their runners-up are sought. Returns the indices and the
    similarities, each with a row for the best partners and a row for the runners-up.
    """
    indices, values = np.zeros((2, len(rows)), int), np.zeros((2, len(rows)))
    inverse_frames = inverses(second.points.frames)
    for part, products in similarities(first, second, rows, guide):
        best = products.argmax(axis=1) if partners is None else partners[part]
        indices[0, part], values[0, part] = best, products[np.arange(len(best)), best]
        indices[1, part], values[1, part] = _runners_up(
            products, best, second.points, inverse_frames
        )
    return indices, values


def _runners_up(
    products: np.ndarray, best: np.ndarray, points: InterestPoints, inverse_frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The index and similarity of each row's most similar point that is not a copy of `best`.

    Copies are struck out of `products`, one at a time, by setting them to -1.
    """
    found, values = best.copy(), np.zeros(len(best))
    # `products` keeps only the rows that are still being searched.
    rows = np.arange(len(best))
    for _ in range(_MAX_COPIES):
        each = np.arange(len(rows))
        products[each, found[rows]] = -1
        found[rows] = products.argmax(axis=1)
        values[rows] = products[each, found[rows]]
        offsets = points.positions[found[rows]] - points.positions[best[rows]]
        is_copy = np.hypot(*offsets.T) < _SAME_PLACE_PIXELS * points.pixel
        if not points.is_external:  # other libraries' scales are not comparable
            in_frame = np.einsum("kab,kb->ak", inverse_frames[best[rows]], offsets)
            is_copy |= np.hypot(*in_frame) < _SAME_PLACE_SCALES
        is_copy &= values[rows] > -1
        if not is_copy.any():
            break
        products, rows = products[is_copy], rows[is_copy]
    return found, values
