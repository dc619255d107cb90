"""The weighted Koopmans-Beckmann objective between two graphs, as costs and as a problem.

The objective has a *term* for each channel, and one more for node features if the graphs have any.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from qfr._util.keywords import explicit
from qfr._util.validation import as_number
from qfr.errors import InputError
from qfr.matching.graphs.inputs import Graph
from qfr.optimize.assignment import Assignment


def term_names(first: Graph, second: Graph) -> tuple[str, ...]:
    """What each weight is for. Refuses graphs that are not described alike."""
    if first.names != second.names:
        raise InputError(
            f"the graphs have different channels ({len(first.names)} and {len(second.names)}); "
            "give both as matrices, or both as keypoints of one dimension"
        )
    lengths = {
        0 if graph.features is None else graph.features.shape[1] for graph in (first, second)
    }
    if len(lengths) > 1:
        raise InputError("the graphs' node features differ in length, or only one has any")
    if first.features is None:
        return first.names
    return (*first.names, "node features")


def require_terms(names: tuple[str, ...], expected: tuple[str, ...], owner: str) -> None:
    """Refuse terms other than the `expected` ones. The message says that those are `owner`'s."""
    if names != expected:
        raise InputError(
            f"these graphs' {len(names)} channels ({names[0]}, ...) are not the {len(expected)} "
            f"of {owner} ({expected[0]}, ...)"
        )


@explicit
def term_costs(first: Graph, second: Graph, matching: np.ndarray) -> np.ndarray:
    """What a matching costs in each channel. The objective is the weighted sum of these.

    Args:
        first: A Graph.
        second: A Graph with the same channels.
        matching: For each node of `first`, its node of `second` or -1.

    Returns:
        |A_l - X B_l X^T|_F^2 over the matched nodes for each channel l. If there are node features,
        their squared distance follows. Like an edge, it counts once per node of the smaller graph.

    Examples:
        >>> import numpy as np
        >>> arrow = Graph(np.array([[[0.0, 1], [0, 0]]]))
        >>> term_costs(arrow, arrow, np.array([0, 1])), term_costs(arrow, arrow, np.array([1, 0]))
        (array([0.]), array([2.]))
    """
    nodes = np.flatnonzero(matching >= 0)
    one = first if len(nodes) == first.size else first.subgraph(nodes)
    other = second.subgraph(matching[nodes])
    costs = np.sum((one.channels - other.channels) ** 2, axis=(1, 2))
    if one.features is None:
        return costs
    feature_distance = np.sum((one.features - other.features) ** 2)
    return np.append(costs, min(first.size, second.size) * feature_distance)


def chance_costs(first: Graph, second: Graph) -> np.ndarray:
    """Each term's mean cost per pair of nodes under a random matching."""
    one, other = (graph.channels.reshape(len(graph.channels), -1) for graph in (first, second))
    costs = one.var(axis=1) + other.var(axis=1) + (one.mean(axis=1) - other.mean(axis=1)) ** 2
    if first.features is None:
        return costs
    return np.append(costs, cdist(first.features, second.features, "sqeuclidean").mean())


def as_outlier_cost(given: Any) -> float | None:
    return None if given is None else as_number(given, "outlier_cost")


def as_scales(chance: np.ndarray) -> np.ndarray:
    """The divisor of each term: its entry of `chance_costs`, or 1 for a term that never varies."""
    return np.where(chance > 1e-20 * chance.max(), chance, 1)


@explicit
def matching_problem(
    first: Graph, second: Graph, weights: np.ndarray, outlier_cost: float | None = None
) -> Assignment:
    """The objective as an assignment problem, with dummy nodes for those left unmatched.

    Args:
        first: A Graph.
        second: A Graph with the same channels.
        weights: One for each entry of `term_costs`.
        outlier_cost: By default every node of the smaller graph is matched. With this, each two
            matched nodes earn that much, so a node that fits worse on average stays out, up to half
            of them.

    Returns:
        An Assignment. Places past the size of `second` mean "unmatched".

    Examples:
        >>> import numpy as np
        >>> arrow = Graph(np.array([[[0.0, 1], [0, 0]]]))
        >>> matching_problem(arrow, arrow, np.ones(1)).cost(np.array([1, 0]))
        2.0
    """
    smaller = min(first.size, second.size)
    size, reward = max(first.size, second.size), 0.0
    if outlier_cost is not None:
        size, reward = size + smaller // 2, outlier_cost
    used = np.flatnonzero(weights[: len(first.channels)])
    one, other = first.channels[used], second.channels[used]
    # An offset that the graphs share changes no difference, and would swamp the products below.
    offset = one.mean(axis=(1, 2), keepdims=True)
    # Each side is multiplied by the weight's root, so that channels in any units are of like size.
    root = np.sqrt(weights[used])[:, None, None]
    one, other = root * (one - offset), root * (other - offset)
    one_squared, other_squared = (np.einsum("lij,lij->ij", stack, stack) for stack in (one, other))
    # An Assignment sums products of two matrices, and (a - b)^2 = a^2 * 1 + 1 * b^2 - 2a * b.
    # So there is a product for each channel, and two more for the squares of all the channels.
    # Dummy nodes have zeros throughout, so a square counts only against a real node.
    left, right = np.zeros((2, len(used) + 2, size, size))
    a, b = left[:, : first.size, : first.size], right[:, : second.size, : second.size]
    a[0], b[0] = one_squared - reward, 1
    a[1], b[1] = 1, other_squared
    a[2:], b[2:] = -2 * one, other
    linear = np.zeros((size, size))
    if first.features is not None:
        feature_distance = cdist(first.features, second.features, "sqeuclidean")
        linear[: first.size, : second.size] = weights[-1] * smaller * feature_distance
    # Costs closer than the rounding of those squares cannot be told apart.
    resolution = 1e-14 * float(one_squared.sum() + other_squared.sum())
    return Assignment(left, right, linear, resolution)


def matching_of(permutation: np.ndarray, first: Graph, second: Graph) -> np.ndarray:
    """A permutation of `matching_problem` as a matching, with -1 in place of dummy nodes."""
    return np.where(permutation < second.size, permutation, -1)[: first.size]
