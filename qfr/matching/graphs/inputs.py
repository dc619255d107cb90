"""The Graph that KBGMw works on, and its checked construction from whatever users have."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from qfr._util.keywords import explicit
from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.matching.graphs.channels import CHANNELS, Families

# The 59 channels of keypoints take 170 MB at this size, and a problem holds several copies.
MAX_GRAPH_NODES = 600


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph as KBGMw sees it: several adjacency matrices over the same nodes.

    Attributes:
        channels: A (channels, n, n) stack of adjacency matrices.
        features: Optionally (n, d) numbers that describe each node, such as its appearance.
        names: What each channel is called.
        points: The centred keypoints, if KBGMw built the graph from some. It needs them for the
            cues, and to align a part with its whole.

    Examples:
        >>> import numpy as np
        >>> Graph(np.ones((2, 5, 5)), features=np.eye(5), names=("roads", "railways")).size
        5
    """

    channels: np.ndarray
    features: np.ndarray | None = None
    names: tuple[str, ...] = ()
    points: Any = None

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.channels.shape[1]

    def subgraph(self, nodes: np.ndarray) -> Graph:
        """The graph on these nodes, in this order, with its channels' entries unchanged."""
        features = None if self.features is None else self.features[nodes]
        points = None if self.points is None else self.points[nodes]
        return Graph(self.channels[:, nodes[:, None], nodes], features, self.names, points)


@explicit
def keypoint_graph(points: ArrayLike, channels: Families = CHANNELS, features: Any = None) -> Graph:
    """The graph of some keypoints. Their position and overall size do not matter.

    KBGMw takes keypoints as they are, so this is needed only to see the channels or add features.

    Args:
        points: An (n, 2) or (n, 3) array.
        channels: Channel families by name.
        features: Optionally (n, d) numbers that describe each point.

    Returns:
        A Graph with every family's channels.

    Examples:
        >>> keypoint_graph([[0, 0], [4, 0], [0, 3]]).channels.shape
        (59, 3, 3)
    """
    return _checked(replace(centred_graph(points, channels), features=features, points=None))


def centred_graph(points: ArrayLike, families: Families, nodes: np.ndarray | None = None) -> Graph:
    """The graph of keypoints that are centred and scaled by the given `nodes`, or by all."""
    points = as_array(points, "the keypoints", real=True)
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(
            f"keypoints must be an (n, 2) or (n, 3) array, not of shape {points.shape}"
        )
    size = len(points)
    _require_size(size)
    # Scaling by a power of two is exact, and keeps the squares below from overflowing.
    points = np.ldexp(points, -np.frexp(np.abs(points).max())[1])
    chosen = points if nodes is None else points[nodes]
    spread = np.sqrt(chosen.var(axis=0).sum())
    points = points - chosen.mean(axis=0)
    if spread > 0:
        points = points / spread
    stacks, names = [], []
    for name, family in families.items():
        stack = np.asarray(family(points))
        if stack.ndim not in (2, 3) or stack.shape[-2:] != (size, size):
            raise InputError(f"channel {name!r} gave shape {stack.shape} for {size} points")
        stacks.append(stack.reshape(-1, size, size))
        if stack.ndim == 2:
            names.append(name)
        else:
            names += [f"{name} {i}" for i in range(len(stack))]
    return _checked(Graph(np.concatenate(stacks), None, tuple(names), points))


def as_pair(pair: Sequence[Any]) -> list[Graph | np.ndarray]:
    """Each side as a checked Graph or, if it is keypoints, as their array.

    A 2x2 or 3x3 array could be keypoints or an adjacency matrix. It is a matrix if the other side
    is a Graph, or if both sides are symmetric 3x3 arrays.
    """
    sides = [_as_graph_or_array(side) for side in require_pair(pair)]
    arrays = [side for side in sides if not isinstance(side, Graph)]
    if len(arrays) == 2:
        are_matrices = all(len(array) == 3 and np.array_equal(array, array.T) for array in arrays)
    else:
        are_matrices = all(len(array) == array.shape[1] for array in arrays)
    if not are_matrices:
        return sides
    return [side if isinstance(side, Graph) else _checked(Graph(side)) for side in sides]


def require_pair(pair: Any) -> Sequence[Any]:
    """The pair itself. Refuses anything that does not have two entries."""
    if not hasattr(pair, "__len__") or len(pair) != 2:
        raise InputError("a pair must be two graphs")
    return pair


def node_names(graph: Any) -> list | None:
    """A networkx graph's nodes, in the order in which matchings number them; else None."""
    # Whoever has such a graph has imported networkx, and others need not wait for it.
    networkx = sys.modules.get("networkx")
    if networkx is not None and isinstance(graph, networkx.Graph):
        return list(graph)
    return None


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


def _as_graph_or_array(given: Any) -> Graph | np.ndarray:
    """A checked Graph, or else a dense array of two or three columns, which may be keypoints."""
    if isinstance(given, Graph):
        return _checked(given)
    if (nodes := node_names(given)) is not None:
        _require_size(len(nodes))
        try:
            return _checked(Graph(sys.modules["networkx"].to_numpy_array(given)))
        except (TypeError, ValueError) as error:
            raise InputError(f"a networkx graph needs numbers as weights: {error}") from error
    # The size is checked before a sparse matrix is made dense.
    if getattr(given, "ndim", 0) > 1:
        _require_size(given.shape[-2])
    array = as_array(given, "a graph", real=True)
    if array.ndim == 2 and array.shape[1] in (2, 3) and not issparse(given):
        return array
    return _checked(Graph(array))


def _checked(graph: Graph) -> Graph:
    """The graph with float arrays and a name for each channel. Refuses a malformed one."""
    stack = as_array(graph.channels, "a graph", real=True)
    if stack.ndim == 2:
        stack = stack[None]
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2]:
        raise InputError(
            "a graph must be (n, 2) or (n, 3) points, an (n, n) matrix or a (channels, n, n) "
            f"stack, not of shape {stack.shape[1:] if len(stack) == 1 else stack.shape}"
        )
    _require_size(stack.shape[1])
    features = None
    if graph.features is not None:
        features = as_array(graph.features, "the node features", real=True)
        if features.ndim != 2 or len(features) != stack.shape[1]:
            raise InputError(f"node features must have a row per node, not shape {features.shape}")
    # Beyond these sizes, the squares in the objective could overflow or vanish.
    for numbers in (stack, features):
        if numbers is not None and numbers.any() and not 1e-100 < np.abs(numbers).max() < 1e100:
            raise InputError("a graph's numbers must peak between 1e-100 and 1e100; rescale them")
    names = tuple(graph.names)
    if not names:
        names = tuple(f"channel {i}" for i in range(len(stack)))
    if len(names) != len(stack):
        raise InputError(f"a graph has {len(stack)} channels and {len(names)} names")
    return Graph(stack, features, names, graph.points)


def _require_size(nodes: int) -> None:
    if not nodes:
        raise InputError("a graph has no nodes")
    if nodes > MAX_GRAPH_NODES:
        raise InputError(f"a graph has {nodes} nodes, past the limit of {MAX_GRAPH_NODES}")
