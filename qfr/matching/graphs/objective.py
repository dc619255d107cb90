"""Graphs, and the weighted Koopmans-Beckmann objective between two of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.matching.graphs.channels import CHANNELS, Bank
from qfr.optimize.assignment import Assignment

MAX_GRAPH_NODES = 600


@dataclass(frozen=True, eq=False)
class Graph:
    """A (channels, n, n) stack of adjacency matrices, with optional (n, d) node features."""

    channels: np.ndarray
    features: np.ndarray | None = None
    names: tuple[str, ...] = ()
    #: Kept where KBGMw built the graph from keypoints, so that it can centre it anew.
    points: np.ndarray | None = None

    @property
    def size(self) -> int:
        return self.channels.shape[1]

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        features = None if self.features is None else self.features[nodes]
        return Graph(self.channels[:, nodes[:, None], nodes], features, self.names)


def keypoint_graph(points: ArrayLike, channels: Bank = CHANNELS, features: Any = None) -> Graph:
    """The graph of (n, 2) keypoints. Their position and overall size do not matter."""
    return as_graph(
        replace(graph_in_frame(points, channels), features=features, points=None), channels
    )


def graph_in_frame(points: ArrayLike, channels: Bank, nodes: np.ndarray | None = None) -> Graph:
    """The graph of keypoints that are centred and scaled by the given `nodes`, or by all."""
    at = as_array(points, "the keypoints", real=True)
    if at.ndim != 2 or at.shape[1] != 2:
        raise InputError(f"keypoints must be an (n, 2) array, not of shape {at.shape}")
    _require_size(len(at))
    frame = at if nodes is None else at[nodes]
    at = (at - frame.mean(axis=0)) / (np.sqrt(frame.var(axis=0).sum()) or 1)
    stacks, names = [], []
    for name, family in channels.items():
        stack = np.asarray(family(at))
        if stack.ndim not in (2, 3) or stack.shape[-2:] != (len(at),) * 2:
            raise InputError(f"channel {name!r} gave shape {stack.shape} for {len(at)} points")
        stacks.append(stack.reshape(-1, len(at), len(at)))
        names += [name] if stack.ndim == 2 else [f"{name} {i}" for i in range(len(stack))]
    return as_graph(Graph(np.concatenate(stacks), None, tuple(names), at), channels)


def as_graph(given: Any, channels: Bank) -> Graph:
    """A checked Graph from keypoints, from a stack of adjacency matrices or from a Graph."""
    graph = given if isinstance(given, Graph) else Graph(given)
    stack = as_array(graph.channels, "a graph", real=True)
    if stack.ndim == 2 and graph is not given:
        return graph_in_frame(stack, channels)
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2]:
        raise InputError(f"a graph must be (n, 2) points or (channels, n, n), not {stack.shape}")
    _require_size(stack.shape[1])
    features = None
    if graph.features is not None:
        features = as_array(graph.features, "the node features", real=True)
        if features.ndim != 2 or len(features) != stack.shape[1]:
            raise InputError(f"node features must have a row per node, not shape {features.shape}")
    names = graph.names or tuple(f"channel {i}" for i in range(len(stack)))
    return Graph(stack, features, names, graph.points)


def term_names(first: Graph, second: Graph) -> tuple[str, ...]:
    """What each weight is for. Refuses graphs that are not described alike."""
    if first.names != second.names:
        raise InputError(
            f"the graphs have different channels ({len(first.names)} and {len(second.names)})"
        )
    if len({0 if g.features is None else g.features.shape[1] for g in (first, second)}) > 1:
        raise InputError("the graphs' node features differ in length, or only one has any")
    return first.names + ("node features",) * (first.features is not None)


def as_matching(given: ArrayLike, first: Graph, second: Graph) -> np.ndarray:
    """For each node of `first`, its node of `second` or -1."""
    matching = as_array(given, "a matching", real=True)
    if matching.shape != (first.size,) or (matching % 1).any():
        raise InputError(f"a matching must be {first.size} whole numbers, one for each node")
    if matching.min() < -1 or matching.max() >= second.size:
        raise InputError(f"a matching's entries must be -1 or from 0 to {second.size - 1}")
    targets, counts = np.unique(matching[matching >= 0].astype(int), return_counts=True)
    if (counts > 1).any():
        raise InputError(
            f"a matching is not one-to-one: it uses node {targets[counts > 1][0]} twice"
        )
    return matching.astype(int)


def term_costs(first: Graph, second: Graph, matching: np.ndarray) -> np.ndarray:
    """|A_l - X B_l X^T|_F^2 over the matched nodes for each channel l, then the features' cost.

    The objective is their weighted sum. The features' squared distance counts once per node of the
    smaller graph, as an edge term does.
    """
    nodes = np.flatnonzero(matching >= 0)
    one, other = first.subgraph(nodes), second.subgraph(matching[nodes])
    costs = np.sum((one.channels - other.channels) ** 2, axis=(1, 2))
    if one.features is None:
        return costs
    return np.append(
        costs, min(first.size, second.size) * np.sum((one.features - other.features) ** 2)
    )


def misfit(first: Graph, second: Graph, matching: np.ndarray, weights: np.ndarray) -> float:
    """The objective per pair of matched nodes."""
    pairs = max(np.sum(matching >= 0) ** 2, 1)
    return float(weights @ term_costs(first, second, matching) / pairs)


def chance_costs(first: Graph, second: Graph) -> np.ndarray:
    """Each term's mean cost per pair of nodes under a random matching."""
    one, other = (graph.channels.reshape(len(graph.channels), -1) for graph in (first, second))
    costs = one.var(axis=1) + other.var(axis=1) + (one.mean(axis=1) - other.mean(axis=1)) ** 2
    if first.features is None:
        return costs
    return np.append(costs, cdist(first.features, second.features, "sqeuclidean").mean())


def matching_problem(
    first: Graph, second: Graph, weights: np.ndarray, outlier_cost: float | None = None
) -> Assignment:
    """The objective as an assignment problem, with dummy nodes for those left unmatched.

    By default every node of the smaller graph is matched. With `outlier_cost`, each two matched
    nodes earn that much, so a node that fits worse on average stays out, up to half of them.
    """
    smaller = min(first.size, second.size)
    size = max(first.size, second.size) + (0 if outlier_cost is None else smaller // 2)
    used = np.flatnonzero(weights[: len(first.channels)])
    shares = weights[used, None, None]
    one, other = first.channels[used], second.channels[used]
    left, right, linear = *np.zeros((2, len(used) + 2, size, size)), np.zeros((size, size))
    # (a - b)^2 = a^2 + b^2 - 2ab, where each square counts only against a real node.
    a, b = left[:, : first.size, : first.size], right[:, : second.size, : second.size]
    a[2:], b[2:] = -2 * shares * one, other
    a[0], b[0] = np.sum(shares * one**2, axis=0) - (outlier_cost or 0), 1
    a[1], b[1] = 1, np.sum(shares * other**2, axis=0)
    if first.features is not None:
        apart = cdist(first.features, second.features, "sqeuclidean")
        linear[: first.size, : second.size] = weights[-1] * smaller * apart
    return Assignment(left, right, linear)


def matching_of(permutation: np.ndarray, first: Graph, second: Graph) -> np.ndarray:
    """A permutation of `matching_problem` as a matching, with -1 in place of dummy nodes."""
    return np.where(permutation < second.size, permutation, -1)[: first.size]


def _require_size(nodes: int) -> None:
    if nodes > MAX_GRAPH_NODES:
        raise InputError(f"a graph has {nodes} nodes, past the limit of {MAX_GRAPH_NODES}")
