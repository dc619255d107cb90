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

# Views and orientations find one blob many times. Points are at one place if they are within so
# many working pixels, or so many scales.
_SAME_PLACE_PIXELS, _SAME_PLACE_SCALES = 10.0, 2.5
# Bounds the search for a runner-up. There are 39 views, and few see the same blob.
_MAX_COPIES = 30
# How far the frames of a guided pair may be from the guide's: about 35 degrees, or 1.6 in scale.
_MAX_GUIDE_ERROR = 0.6
# Rows of similarities held at once, which bounds the memory.
_ROWS = 256
# From so many pairs on, halving the features saves more time than it takes.
_MANY_PAIRS, _DIMENSIONS = 2e7, 64


def compressed(first: LabelledGraph, second: LabelledGraph) -> tuple[LabelledGraph, LabelledGraph]:
    """Large graphs with their features cut to the principal components, for a quicker search.

    The strongest components, which are plain edges, are damped so that little is lost.
    """
    if first.points.patches is None or len(first.points) * len(second.points) < _MANY_PAIRS:
        return first, second
    sample = np.vstack([first.features[::8], second.features[::8]])
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    basis = (axes / np.maximum(variances, 1e-9) ** 0.25)[:, -_DIMENSIONS:].astype(np.float32)

    def short(graph: LabelledGraph) -> LabelledGraph:
        rows = (graph.features - sample.mean(axis=0)) @ basis
        return replace(graph, features=rows / (np.linalg.norm(rows, axis=1)[:, None] + 1e-20))

    return short(first), short(second)


def similarities(
    first: LabelledGraph, second: LabelledGraph, rows: np.ndarray, guide: np.ndarray | None = None
) -> Iterator[tuple[slice, np.ndarray]]:
    """The scalar products of some `rows` of `first` with all of `second`, a block at a time.

    With a `guide`, a 2 x 2 map from the first picture to the second, they are -1 for two points
    whose frames that map does not take to one another.
    """
    if guide is not None:
        # For frames A and B, |B^-1 G A - I|^2 - 2 is the scalar product of a vector made from A
        # with one made from B.
        carried, inverse = guide @ first.points.frames, inverses(second.points.frames)
        left = np.dstack([carried @ carried.mT, -2 * carried.mT]).reshape(-1, 8)
        right = np.dstack([inverse.mT @ inverse, inverse]).reshape(-1, 8)
    for start in range(0, len(rows), _ROWS):
        part = slice(start, start + _ROWS)
        products = first.features[rows[part]] @ second.features.T
        if guide is not None:
            np.putmask(products, left[rows[part]] @ right.T + 2 > 2 * _MAX_GUIDE_ERROR**2, -1)
        yield part, products


def two_nearest(
    first: LabelledGraph,
    second: LabelledGraph,
    rows: np.ndarray,
    guide: np.ndarray | None = None,
    partners: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For `rows` of `first`: the best partner, unless given, and the runner-up.

    Returns their indices and their similarities, each as two rows.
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
    """Strike out each row's highest entry until it is at another place than `best`."""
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
        if points.patches is not None:  # other libraries' scales are not comparable
            in_frame = np.einsum("kab,kb->ak", inverse_frames[best[rows]], offsets)
            is_copy |= np.hypot(*in_frame) < _SAME_PLACE_SCALES
        is_copy &= values[rows] > -1
        if not is_copy.any():
            break
        products, rows = products[is_copy], rows[is_copy]
    return found, values
