"""What `KBGMw.fit` does apart from the SVM: it deals with outliers, and chooses the cues."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from qfr.matching.graphs.builder import ProblemBuilder, region_of, region_pair
from qfr.matching.graphs.channels import Families
from qfr.matching.graphs.cues import DEPTH, SHAPE, Cues, cues_apply, shape_costs
from qfr.matching.graphs.depth_cue import depth_costs
from qfr.matching.graphs.examples import Example, evenly_spaced, trial_examples
from qfr.matching.graphs.objective import term_costs
from qfr.matching.graphs.shape_cue import Shape
from qfr.optimize.assignment.problem import nearest_permutation

# The most pairs on which a setting is tried, and the most graphs in a shape. Few numbers are chosen
# here, so more would only cost time.
_MAX_EXAMPLES = 40
# The multiples of the true matchings' own cost that are tried as the outlier cost.
_OUTLIER_FACTORS = 1.4 ** np.arange(7)
# The cues' weights that are tried, against the channels' total of 1. Ties go to the earlier. The
# small ones suit a shape that was learned from few graphs.
_CUE_WEIGHTS = (30.0, 3.0, 0.3, 0.0)
# A cue must apply to this share of the pairs. One that is chosen on a few lucky pairs makes the
# model slower and less accurate.
_MIN_SHARE_CUED = 0.25


def without_outliers(example: Example, families: Families) -> Example:
    """The example less the unmatched nodes of its first graph.

    The SVM needs that, as it can compare two matchings' costs only if they match as many nodes.
    """
    first, second, matching = example.first, example.second, example.matching
    nodes = np.flatnonzero(matching >= 0)
    # A pair that will be aligned before it is matched is learned from in that form.
    are_keypoints = first.points is not None and second.points is not None
    if are_keypoints and not example.has_outliers_in_both:
        needs_region = first.size != second.size or first.points.shape[1] == 3
        if needs_region and (region := region_of(first, second)):
            pair = region_pair(first, second, region, families)
            is_true_region = np.array_equal(pair.kept, [nodes, np.sort(matching[nodes])])
            if is_true_region:
                matching = np.searchsorted(pair.kept[1], matching[nodes])
                return example._replace(first=pair.first, second=pair.second, matching=matching)
    if len(nodes) == first.size:
        return example
    # The points that are left are not centred, so they are dropped and no cue will use them.
    inliers = replace(first.subgraph(nodes), points=None)
    return example._replace(first=inliers, matching=matching[nodes])


def learn_outlier_cost(examples: Sequence[Example], builder: ProblemBuilder) -> float | None:
    """The cost that gets the most nodes right; None if no example has outliers in both graphs."""
    with_outliers = [example for example in examples if example.has_outliers_in_both]
    if not with_outliers:
        return None
    tried = [*examples[:_MAX_EXAMPLES], with_outliers[0]]
    # The true matchings' costs, per pair of matched nodes.
    costs = [term_costs(*e.graphs, e.matching) / np.sum(e.matching >= 0) ** 2 for e in tried]
    # Exact copies cost nothing, and no multiple of that would keep a node in.
    typical = max(builder.weights @ np.mean(costs, axis=0), 1e-3)

    def nodes_right(cost: float) -> int:
        trial = replace(builder, outlier_cost=cost)
        return sum(np.sum(trial.solve(*e.graphs) == e.matching) for e in tried)

    return float(max(typical * _OUTLIER_FACTORS, key=nodes_right))


def learn_cues(examples: Sequence[Example], builder: ProblemBuilder, upright: bool) -> Cues:
    """The cues, with the weights that get the most training nodes right."""
    examples = [e for e in examples if cues_apply(*e.graphs) and e.first.size == e.second.size]
    tried = trial_examples(examples, _MAX_EXAMPLES)
    by_depth = [depth_costs(e.first.points, e.second.points) for e in tried]
    weights = {DEPTH: _best_weight(builder, tried, by_depth), SHAPE: 0.0}

    # A training graph is labelled by a shape that was learned without its `Example.groups` entry.
    labelled = evenly_spaced(_labelled_points(examples, upright), _MAX_EXAMPLES)
    shapes = {}
    for group in {group for example in tried for group in example.groups}:
        others = [points for points, its_group in labelled if its_group != group]
        if len(others) < 2:
            return Cues(weights)
        shapes[group] = Shape(np.array(others), upright)
    by_shape = [
        shape_costs(e.first.points, e.second.points, shapes[e.groups[0]], shapes[e.groups[1]])
        for e in tried
    ]
    weights[SHAPE] = _best_weight(builder, tried, by_shape)
    if not weights[SHAPE]:
        return Cues(weights)
    return Cues(weights, Shape(np.array([points for points, _ in labelled]), upright))


def _best_weight(
    builder: ProblemBuilder, examples: Sequence[Example], cue_costs: Sequence[np.ndarray | None]
) -> float:
    """A cue's weight beside the channels, from its costs on each example that it applies to."""
    # A cue at under half of its strength is unsure of the pair, and says little about the weight.
    cued = [
        (example, costs)
        for example, costs in zip(examples, cue_costs, strict=True)
        if costs is not None and costs.max() > 0.5
    ]
    if len(cued) <= _MIN_SHARE_CUED * len(examples):
        return 0.0
    errors = dict.fromkeys(_CUE_WEIGHTS, 0)
    for example, costs in cued:
        by_cue_alone, found = nearest_permutation(-costs), np.zeros(0)
        for weight in sorted(_CUE_WEIGHTS):
            # Once the cue decides the matching, more weight changes nothing.
            if not np.array_equal(found, by_cue_alone):
                found = builder.solve(*example.graphs, weight * costs)
            errors[weight] += int(np.sum(found != example.matching))
    return min(errors, key=errors.__getitem__)


def _labelled_points(examples: Sequence[Example], upright: bool) -> list[tuple[np.ndarray, int]]:
    """Each graph's points in an order in which row i is always the same part, and its group.

    The first pair sets the order. It spreads through graphs that pairs share and, where they share
    none, by the shape that has been learned so far.
    """
    labelled: dict[int, tuple[np.ndarray, int]] = {}

    def add(example: Example, order: np.ndarray) -> None:
        """`order` has the first graph's node for each part."""
        points = example.first.points[order], example.second.points[example.matching[order]]
        for key, ordered, group in zip(example.keys, points, example.groups, strict=True):
            labelled.setdefault(key, (ordered, group))

    def order_by_shared_graph(example: Example) -> np.ndarray | None:
        """That order, if one of the example's graphs has been labelled already."""
        first_key, second_key = example.keys
        if first_key in labelled:
            return cdist(labelled[first_key][0], example.first.points).argmin(axis=1)
        if second_key in labelled:
            order = cdist(labelled[second_key][0], example.second.points).argmin(axis=1)
            return np.argsort(example.matching)[order]
        return None

    if not examples:
        return []
    add(examples[0], np.arange(examples[0].first.size))
    waiting = [example for example in examples if example.first.size == examples[0].first.size]
    # Each pass labels what it can, until one adds nothing.
    count_before = 0
    while count_before < len(labelled):
        count_before = len(labelled)
        for example in waiting:
            if (order := order_by_shared_graph(example)) is not None:
                add(example, order)
        waiting = [example for example in waiting if not set(example.keys) <= labelled.keys()]
        is_stuck = bool(waiting) and len(labelled) == count_before
        if is_stuck and 2 <= len(labelled) < _MAX_EXAMPLES:
            shape = Shape(np.array([points for points, _ in labelled.values()]), upright)
            for example in waiting[:_MAX_EXAMPLES]:
                labelling = shape.label(example.first.points)
                if labelling and labelling.log_odds > 0:
                    add(example, labelling.order)
    return list(labelled.values())
