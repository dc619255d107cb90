"""What training does apart from the SVM: dropping outliers, and weighing them and the cues."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from qfr.matching.graphs.builder import ProblemBuilder, region_pair
from qfr.matching.graphs.channels import Bank
from qfr.matching.graphs.cues import DEPTH, SHAPE, Cues, cues_apply, shape_costs
from qfr.matching.graphs.depth_cue import depth_costs
from qfr.matching.graphs.examples import Example, evenly_spaced, trial_examples
from qfr.matching.graphs.objective import mean_cost
from qfr.matching.graphs.shape_cue import Shape
from qfr.optimize.assignment.problem import nearest_permutation

# A handful of numbers are chosen, so more pairs or shapes than this only cost time.
_MAX_PAIRS = _MAX_SHAPES = 40
# The multiples of the true matchings' own cost that are tried as the outlier cost.
_OUTLIER_FACTORS = 1.4 ** np.arange(7)
# The cues' weights that are tried, against the channels' total of 1. Ties go to the earlier.
_CUE_WEIGHTS = (30.0, 3.0, 0.3, 0.0)
# A cue must apply to this share of the pairs, or its weight would be fitted to a few.
_MIN_SHARE_CUED = 0.25
# A graph that the shape labels with these log odds, 150 to 1, joins the shape's examples.
_MIN_LOG_ODDS_TO_ADOPT = 5


def without_outliers(example: Example, bank: Bank) -> Example:
    """The example with every node of its first graph matched: costs compare only at one size."""
    first, second, matching = example.first, example.second, example.matching
    nodes = np.flatnonzero(matching >= 0)
    if first.points is not None and second.points is not None and not example.has_outliers_in_both:
        # Such a pair will be aligned before it is matched, so it is learned from that way.
        aligned = first.size != second.size or first.points.shape[1] == 3
        if aligned and (found := region_pair(first, second, bank)):
            pair = found[0]
            if np.array_equal(pair.kept, [nodes, np.sort(matching[nodes])]):
                matching = pair.from_given(matching)
                return example._replace(first=pair.first, second=pair.second, matching=matching)
    if len(nodes) == first.size:
        return example
    # Its points are no longer centred, as the cues would need.
    inliers = replace(first.subgraph(nodes), points=None)
    return example._replace(first=inliers, matching=matching[nodes])


def learn_outlier_cost(examples: Sequence[Example], builder: ProblemBuilder) -> float | None:
    """The cost that gets the most nodes right; None if no example has outliers in both graphs."""
    with_outliers = [example for example in examples if example.has_outliers_in_both]
    if not with_outliers:
        return None
    tried = [*examples[:_MAX_PAIRS], with_outliers[0]]
    typical = np.mean([mean_cost(*e.graphs, e.matching, builder.weights) for e in tried])

    def nodes_right(cost: float) -> int:
        trial = replace(builder, outlier_cost=cost)
        return sum(np.sum(trial.solve(*e.graphs) == e.matching) for e in tried)

    # Exact copies cost nothing, and no multiple of that would keep a node in.
    return float(max(max(float(typical), 1e-3) * _OUTLIER_FACTORS, key=nodes_right))


def learn_cues(examples: Sequence[Example], builder: ProblemBuilder, upright: bool) -> Cues:
    """The cues with the weights that get the most training nodes right.

    A training graph is labelled by a shape that was learned without it.
    """
    examples = [e for e in examples if cues_apply(*e.graphs) and e.first.size == e.second.size]
    tried = trial_examples(examples, _MAX_PAIRS)
    depth = [depth_costs(e.first.points, e.second.points) for e in tried]
    depth_weight = _best_weight(builder, tried, depth, [0 * costs for costs in depth])
    without_shape = Cues({DEPTH: depth_weight, SHAPE: 0.0})

    labelled = evenly_spaced(_labelled_points(examples, upright), _MAX_SHAPES)
    held_out = {}
    for group in {group for example in tried for group in example.groups}:
        others = [points for points, own in labelled if own != group]
        if len(others) < 2:
            return without_shape
        held_out[group] = Shape(np.array(others), upright)
    found = [shape_costs([held_out[group] for group in e.groups], e.graphs) for e in tried]
    rest = [(1 - chance) * depth_weight * d for (chance, _), d in zip(found, depth, strict=True)]
    shape_weight = _best_weight(builder, tried, [costs for _, costs in found], rest)
    if not shape_weight:
        return without_shape
    shape = Shape(np.array([points for points, _ in labelled]), upright)
    return Cues({DEPTH: depth_weight, SHAPE: shape_weight}, shape)


def _best_weight(
    builder: ProblemBuilder,
    examples: Sequence[Example],
    cue: Sequence[np.ndarray],
    rest: Sequence[np.ndarray],
) -> float:
    """The weight of the costs in `cue`, each from 0 to 1, when they are added to `rest`."""
    cued = [i for i, costs in enumerate(cue) if costs.max() > 0.5]
    if len(cued) <= _MIN_SHARE_CUED * len(examples):
        return 0.0
    errors = dict.fromkeys(_CUE_WEIGHTS, 0.0)
    for i in cued:
        by_cue_alone, found = nearest_permutation(-cue[i]), None
        for weight in sorted(_CUE_WEIGHTS):
            # Once the cue decides the matching, more weight changes nothing.
            if found is None or not np.array_equal(found, by_cue_alone):
                found = builder.solve(*examples[i].graphs, rest[i] + weight * cue[i])
            errors[weight] += float(np.mean(found != examples[i].matching))
    return min(errors, key=lambda weight: round(errors[weight], 9))


def _labelled_points(examples: Sequence[Example], upright: bool) -> list[tuple[np.ndarray, int]]:
    """Each graph's points in an order in which row i is always the same part, and its group.

    The first pair sets the order. It spreads through graphs that pairs share and, where they share
    none, by the shape that has been learned so far.
    """
    labelled: dict[int, tuple[np.ndarray, int]] = {}
    waiting = [example for example in examples if example.first.size == examples[0].first.size]

    def adopt(example: Example, order: np.ndarray) -> None:
        """`order` has the first graph's node for each part."""
        orders = order, example.matching[order]
        for side, key in enumerate(example.keys):
            points = example.graphs[side].points[orders[side]]
            labelled.setdefault(key, (points, example.groups[side]))

    def order_by_shared_graph(example: Example) -> np.ndarray | None:
        if not labelled:
            return np.arange(example.first.size)
        for side, key in enumerate(example.keys):
            if key in labelled:
                order = cdist(labelled[key][0], example.graphs[side].points).argmin(axis=1)
                return np.argsort(example.matching)[order] if side else order
        return None

    while waiting:
        left = []
        for example in waiting:
            if (order := order_by_shared_graph(example)) is None:
                left.append(example)
            else:
                adopt(example, order)
        if len(left) == len(waiting):
            known = len(labelled)
            if not 2 <= known < _MAX_SHAPES:
                break
            shape = Shape(np.array([points for points, _ in labelled.values()]), upright)
            for example in left[: _MAX_SHAPES // 2]:
                labels = shape.label(example.first.points)
                if labels and labels.log_odds > _MIN_LOG_ODDS_TO_ADOPT:
                    adopt(example, labels.order)
            if len(labelled) == known:
                break
        waiting = left
    return list(labelled.values())
