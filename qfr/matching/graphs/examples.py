"""Training examples: pairs of graphs whose matchings are known, made by users and checked here."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from qfr._util.validation import as_seed
from qfr.errors import InputError, about
from qfr.matching.graphs.channels import Families
from qfr.matching.graphs.inputs import Graph, as_matching, as_pair, centred_graph
from qfr.matching.graphs.objective import require_terms, term_names

T = TypeVar("T")
# Settings are tried on fewer pairs of graphs larger than this: each pair takes far longer to match,
# and has more nodes to judge a setting by.
_LARGE_GRAPH_NODES = 30


class Example(NamedTuple):
    """Two graphs, and the right partner of every node of the first.

    Attributes:
        keys: A hash of each graph that ignores the order of its nodes. It shows where one recurs.
        groups: For each graph, the number of the pair in which it first appeared, counting only
            pairs that brought a new graph. Validation holds the graphs of one group out together.
    """

    first: Graph
    second: Graph
    matching: np.ndarray
    keys: tuple[int, ...]
    groups: tuple[int, ...]

    @property
    def graphs(self) -> tuple[Graph, Graph]:
        return self.first, self.second

    @property
    def has_outliers_in_both(self) -> bool:
        """Whether the true matching leaves nodes of both graphs out."""
        return bool(np.sum(self.matching >= 0) < min(self.first.size, self.second.size))


def shuffled_pairs(
    graphs: Sequence[np.ndarray],
    indices: Iterable[tuple[int, int]] | None = None,
    *,
    most: int | None = None,
    seed: int | None = None,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[np.ndarray]]:
    """Pairs and their matchings, from point sets in which row i is always the same part.

    The second of each pair is shuffled, so that a matcher cannot gain from the order.

    Args:
        graphs: The point sets.
        indices: The pairs to make. By default, all.
        most: Draw at most this many of them at random.
        seed: Makes the draw and the shuffles repeatable.

    Returns:
        The pairs, and the true matching of each, as `KBGMw.fit` takes them.

    Examples:
        >>> sets = np.random.default_rng(0).random((3, 5, 2))
        >>> pairs, matchings = shuffled_pairs(sets, seed=0)
        >>> len(pairs), np.array_equal(pairs[0][1][matchings[0]], sets[1])
        (3, True)
    """
    rng = np.random.default_rng(as_seed(seed))
    if indices is None:
        indices = combinations(range(len(graphs)), 2)
    chosen = list(indices)
    if most is not None and len(chosen) > most:
        chosen = [chosen[i] for i in np.sort(rng.choice(len(chosen), most, replace=False))]
    orders = [rng.permutation(len(graphs[j])) for _, j in chosen]
    pairs = [(graphs[i], graphs[j][order]) for (i, j), order in zip(chosen, orders, strict=True)]
    return pairs, [np.argsort(order) for order in orders]


def as_examples(
    pairs: Sequence[Any], matchings: Sequence[Any], families: Families
) -> list[Example]:
    """Checked examples. Keypoints that recur, in whatever order, have their channels built once."""
    if not pairs or len(pairs) != len(matchings):
        raise InputError(f"there are {len(pairs)} pairs and {len(matchings)} matchings")
    built: dict[bytes, Graph] = {}
    groups: dict[int, int] = {}
    examples: list[Example] = []

    def with_key(side: Graph | np.ndarray) -> tuple[Graph, int]:
        """A graph or its keypoints as a Graph, with its entry of `Example.keys`."""
        if isinstance(side, Graph):
            return side, hash(np.sort(side.channels.sum(axis=0), axis=None).tobytes())
        order = np.lexsort(side.T)
        key = side[order].tobytes()
        if key not in built:
            built[key] = centred_graph(side[order], families)
        return built[key].subgraph(order.argsort()), hash(key)

    for index, (pair, given) in enumerate(zip(pairs, matchings, strict=True)):
        with about(f"pair {index}"):
            (first, second), keys = zip(*map(with_key, as_pair(pair)), strict=True)
            matching = as_matching(given, first, second)
            names = term_names(first, second)
            if examples:
                require_terms(names, term_names(*examples[0].graphs), "pair 0")
            if matching.max() < 0:
                raise InputError("its matching pairs no nodes")
        # Two graphs that first appear together may be near copies, so neither can test the other.
        new_group = max(groups.values(), default=-1) + 1
        its_groups = tuple(groups.setdefault(key, new_group) for key in keys)
        examples.append(Example(first, second, matching, keys, its_groups))
    return examples


def evenly_spaced(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def trial_examples(examples: Sequence[Example], most: int) -> list[Example]:
    """Up to `most` examples to try a setting on, and down to a third as many if they are large."""
    nodes = max((example.first.size for example in examples), default=1)
    share = np.clip((_LARGE_GRAPH_NODES / nodes) ** 2, 1 / 3, 1)
    return evenly_spaced(examples, math.ceil(share * most))
