"""Cues: costs for pairing one keypoint with another, from the geometry of the whole pair.

A channel describes one graph alone, and no such description survives a wide turn in depth. A cue
looks further, at the other graph or at the training graphs, and is silent where it does not apply.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from qfr.matching.graphs.inputs import Graph
from qfr.matching.graphs.learning import Example, spread_out
from qfr.matching.graphs.shapes import Shape
from qfr.matching.graphs.two_views import depth_costs
from qfr.optimize.assignment.problem import nearest_permutation

DEPTH, SHAPE = "turn in depth", "known shape"
STEPS = {
    DEPTH: "fit the geometry of two views to the keypoints, which gives each pairing a cost",
    SHAPE: "label each graph's keypoints by the learned shape, which gives each pairing a cost",
}
_FEWEST_POINTS, _MOST_POINTS = 6, 100
_MOST_PAIRS, _MOST_SHAPES, _MOST_GUESSES = 40, 40, 20
# A few large pairs test as many nodes, and each costs far more.
_LARGE, _MOST_LARGE_PAIRS = 36, 12
# The weights that are tried, against the channels' total of 1. Ties go to the earlier.
_WEIGHTS = (30.0, 3.0, 0.3, 0.0)


class Cued(NamedTuple):
    """The cost of each pairing, and the cues that had a part in it."""

    costs: np.ndarray
    used: list[str]


@dataclass(frozen=True, eq=False)
class Cues:
    """Each cue's weight, and the shape if one was learned."""

    weights: dict[str, float]
    shape: Shape | None = None

    def __call__(self, first: Graph, second: Graph) -> Cued:
        costs, used, trust = np.zeros((first.size, second.size)), list[str](), 0.0
        if not _applies(first, second):
            return Cued(costs, used)
        if self.shape and self.weights.get(SHAPE):
            trust, apart = _shape_costs(self.shape, self.shape, first, second)
            costs, used = self.weights[SHAPE] * apart, [SHAPE] * bool(trust)
        # Many views of a shape say more than two, so the depth cue has the trust that is left.
        if trust < 0.99 and first.size == second.size and self.weights.get(DEPTH):
            apart = depth_costs(first.points, second.points)
            costs = costs + (1 - trust) * self.weights[DEPTH] * apart
            used += [DEPTH] * bool(apart.any())
        return Cued(costs, used)


def learn_cues(
    examples: Sequence[Example], solve: Callable[[Example, np.ndarray], np.ndarray], upright: bool
) -> Cues:
    """The weights that get the most training nodes right. `solve` matches with these costs added.

    A training graph is labelled by a shape that was learned without it.
    """
    examples = [e for e in examples if _applies(*e[:2]) and e.first.size == e.second.size]
    large = any(example.first.size > _LARGE for example in examples)
    tried = spread_out(examples, _MOST_LARGE_PAIRS if large else _MOST_PAIRS)
    depth = [depth_costs(e.first.points, e.second.points) for e in tried]
    weights = {DEPTH: _best_weight(tried, depth, [0 * costs for costs in depth], solve), SHAPE: 0.0}
    views = spread_out(_labelled_views(examples, upright), _MOST_SHAPES)
    without = {}
    for group in {group for example in tried for group in example.groups}:
        others = [points for points, own in views if own != group]
        if len(others) < 2:
            return Cues(weights)
        without[group] = Shape(np.array(others), upright)
    found = [_shape_costs(without[e.groups[0]], without[e.groups[1]], *e[:2]) for e in tried]
    rest = [(1 - trust) * weights[DEPTH] * d for (trust, _), d in zip(found, depth, strict=True)]
    weights[SHAPE] = _best_weight(tried, [costs for _, costs in found], rest, solve)
    shape = Shape(np.array([points for points, _ in views]), upright) if weights[SHAPE] else None
    return Cues(weights, shape)


def _applies(first: Graph, second: Graph) -> bool:
    return all(
        g.points is not None and g.points.shape[1] == 2 and _FEWEST_POINTS <= g.size <= _MOST_POINTS
        for g in (first, second)
    )


def _shape_costs(one: Shape, other: Shape, first: Graph, second: Graph) -> tuple[float, np.ndarray]:
    """How likely both graphs are the shape, and that times the chance that two points differ."""
    a = one.label(first.points)
    b = a and other.label(second.points)
    # The two show one kind of thing, so a clear specimen vouches for an odd one.
    if not a or not b or a.evidence + b.evidence < 0:
        return 0.0, np.zeros((first.size, second.size))
    trust = expit(a.evidence + b.evidence)
    return trust, trust * np.maximum(1 - a.chances.T @ b.chances, 0)


def _best_weight(
    examples: Sequence[Example],
    cue: Sequence[np.ndarray],
    rest: Sequence[np.ndarray],
    solve: Callable[[Example, np.ndarray], np.ndarray],
) -> float:
    speaks = [i for i, costs in enumerate(cue) if costs.max() > 0.5]
    if 4 * len(speaks) <= len(examples):
        return 0.0
    errors = np.zeros(len(_WEIGHTS))
    for i in speaks:
        # Once the cue has its own way, more weight changes nothing.
        alone, found = nearest_permutation(-cue[i]), dict[float, np.ndarray]()
        for weight in sorted(_WEIGHTS):
            reached = any((matching == alone).all() for matching in found.values())
            found[weight] = alone if reached else solve(examples[i], rest[i] + weight * cue[i])
        errors += [np.mean(found[weight] != examples[i].matching) for weight in _WEIGHTS]
    return _WEIGHTS[int(errors.round(9).argmin())]


def _labelled_views(examples: Sequence[Example], upright: bool) -> list[tuple[np.ndarray, int]]:
    """Graphs' points with row i always one part, and their groups.

    Labels spread from the first pair through shared graphs or, failing that, by the shape so far.
    """
    views: dict[int, tuple[np.ndarray, int]] = {}
    waiting = [example for example in examples if example.first.size == examples[0].first.size]

    def adopt(example: Example, order: np.ndarray) -> None:
        orders = order, example.matching[order]
        for side, key in enumerate(example.keys):
            views.setdefault(key, (example[:2][side].points[orders[side]], example.groups[side]))

    def linked(example: Example) -> np.ndarray | None:
        for side, key in enumerate(example.keys):
            if key in views:
                order = cdist(views[key][0], example[:2][side].points).argmin(axis=1)
                return np.argsort(example.matching)[order] if side else order
        return None if views else np.arange(example.first.size)

    while waiting:
        left = []
        for example in waiting:
            if (order := linked(example)) is None:
                left.append(example)
            else:
                adopt(example, order)
        if len(left) == len(waiting):
            known = len(views)
            if not 2 <= known < _MOST_SHAPES:
                break
            shape = Shape(np.array([points for points, _ in views.values()]), upright)
            for example in left[:_MOST_GUESSES]:
                if (labels := shape.label(example.first.points)) and labels.evidence > 5:
                    adopt(example, labels.order)
            if len(views) == known:
                break
        waiting = left
    return list(views.values())
