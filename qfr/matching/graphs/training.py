"""Preparing training pairs, and learning what the SVM does not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qfr.errors import InputError, about
from qfr.matching.graphs.channels import Bank
from qfr.matching.graphs.inputs import Graph, as_matching, as_pair, graph_in_frame
from qfr.matching.graphs.learning import Example
from qfr.matching.graphs.objective import misfit, require_terms, term_names
from qfr.matching.graphs.posing import Poser, region_view

_CALIBRATION_PAIRS = 40


def as_examples(pairs: Sequence[Any], matchings: Sequence[Any], bank: Bank) -> list[Example]:
    """Checked examples. Keypoints that recur, in whatever order, have their channels built once."""
    if not pairs or len(pairs) != len(matchings):
        raise InputError(f"there are {len(pairs)} pairs and {len(matchings)} matchings")
    built: dict[bytes, Graph] = {}
    groups: dict[int, int] = {}
    examples: list[Example] = []

    def keyed(side: Graph | np.ndarray) -> tuple[Graph, int]:
        if isinstance(side, Graph):
            return side, hash(np.sort(side.channels.sum(axis=0), axis=None).tobytes())
        order = np.lexsort(side.T)
        if (key := side[order].tobytes()) not in built:
            built[key] = graph_in_frame(side[order], bank)
        return built[key].subgraph(order.argsort()), hash(key)

    for index, (pair, given) in enumerate(zip(pairs, matchings, strict=True)):
        with about(f"pair {index}"):
            (first, second), keys = zip(*map(keyed, as_pair(pair)), strict=True)
            matching, names = as_matching(given, first, second), term_names(first, second)
            require_terms(names, term_names(*examples[0][:2]) if examples else names, "pair 0")
            if matching.max() < 0:
                raise InputError("its matching pairs no nodes")
        # Two graphs that first appear together may be near copies, so neither can test the other.
        fresh = max(groups.values(), default=-1) + 1
        own = tuple(groups.setdefault(key, fresh) for key in keys)
        examples.append(Example(first, second, matching, keys, own))
    return examples


def for_learning(example: Example, bank: Bank) -> Example:
    """The example with every node of its first graph matched: costs compare only at one size."""
    first, second, matching = example[:3]
    nodes = np.flatnonzero(matching >= 0)
    if first.points is not None and second.points is not None and not leaves_both(example):
        unequal = first.size != second.size or first.points.shape[1] == 3
        if unequal and (found := region_view(first, second, bank)):
            view = found[0]
            if np.array_equal(view.kept, [nodes, np.sort(matching[nodes])]):
                return Example(view.first, view.second, view.lowered(matching), *example[3:])
    if len(nodes) == first.size:
        return example
    # Its points are no longer centred, as the cues would need.
    inliers = replace(first.subgraph(nodes), points=None)
    return example._replace(first=inliers, matching=matching[nodes])


def leaves_both(example: Example) -> bool:
    """Whether the true matching leaves nodes of both graphs out."""
    return bool(np.sum(example.matching >= 0) < min(example.first.size, example.second.size))


def learn_outlier_cost(examples: Sequence[Example], poser: Poser) -> float | None:
    """The multiple of the true matchings' own misfit that gets the most nodes right.

    None if every true matching uses all of its smaller graph.
    """
    if not (both_sides := list(filter(leaves_both, examples))):
        return None
    tried = [example[:3] for example in (*examples[:_CALIBRATION_PAIRS], both_sides[0])]
    typical = np.mean([misfit(*example, poser.weights) for example in tried])

    def right(cost: float) -> int:
        trial = replace(poser, outlier_cost=cost)
        return sum(np.sum(trial.solve(first, second) == truth) for first, second, truth in tried)

    return float(max(max(float(typical), 1e-3) * 1.4 ** np.arange(7), key=right))
