"""Each interest point's most similar partner in the other picture, and its nearest rival."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qfr.matching.images.labelled import LabelledGraph
from qfr.matching.images.points import InterestPoints
from qfr.matching.images.views import inverses

# Views and orientations find one blob many times. A rival lies further off than these, in working
# pixels and in scales.
_RIVAL_PIXELS, _RIVAL_SCALES = 10.0, 2.5
# Bounds the search for a rival. There are 39 views, and few see the same blob.
_MAX_COPIES = 30
# How far the frames of a guided pair may be from the guide's: about 35 degrees, or 1.6 in scale.
_GUIDED_SLACK = 0.6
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
        # |B^-1 G A - I|^2 is a scalar product of a vector made from A with one made from B.
        carried, inverse = guide @ first.points.frames, inverses(second.points.frames)
        left = np.dstack([carried @ carried.mT, -2 * carried.mT]).reshape(-1, 8)
        right = np.dstack([inverse.mT @ inverse, inverse]).reshape(-1, 8)
    for start in range(0, len(rows), _ROWS):
        part = slice(start, start + _ROWS)
        products = first.features[rows[part]] @ second.features.T
        if guide is not None:
            np.putmask(products, left[rows[part]] @ right.T + 2 > 2 * _GUIDED_SLACK**2, -1)
        yield part, products


def two_nearest(
    first: LabelledGraph,
    second: LabelledGraph,
    rows: np.ndarray,
    guide: np.ndarray | None = None,
    partners: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For `rows` of `first`: the best partner, unless given, and the best one elsewhere.

    Returns their indices and their similarities, each as two rows.
    """
    indices, values = np.zeros((2, len(rows)), int), np.zeros((2, len(rows)))
    unframe = inverses(second.points.frames)
    for part, products in similarities(first, second, rows, guide):
        best = products.argmax(axis=1) if partners is None else partners[part]
        indices[0, part], values[0, part] = best, products[np.arange(len(best)), best]
        indices[1, part], values[1, part] = _rivals(products, best, second.points, unframe)
    return indices, values


def _rivals(
    products: np.ndarray, best: np.ndarray, points: InterestPoints, unframe: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Strike out each row's highest entry until it is at another place than `best`."""
    rows, rivals, values = np.arange(len(best)), best.copy(), np.zeros(len(best))
    for _ in range(_MAX_COPIES):
        within = np.arange(len(rows))
        products[within, rivals[rows]] = -1
        rivals[rows] = products.argmax(axis=1)
        values[rows] = products[within, rivals[rows]]
        offsets = points.positions[rivals[rows]] - points.positions[best[rows]]
        again = np.hypot(*offsets.T) < _RIVAL_PIXELS * points.pixel
        if points.patches is not None:
            again |= (
                np.hypot(*np.einsum("kab,kb->ak", unframe[best[rows]], offsets)) < _RIVAL_SCALES
            )
        again &= values[rows] > -1
        if not again.any():
            break
        products, rows = products[again], rows[again]
    return rivals, values
