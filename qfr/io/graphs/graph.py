"""A graph as it is read, and the naming of its vertices."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qfr._util.limits import MAX_VARIABLES
from qfr.errors import InputError
from qfr.io.tables.cells import number_in, whole_in


class Graph(NamedTuple):
    """A graph as read from a file.

    Attributes:
        adjacency: A symmetric Boolean matrix. True on the diagonal is a self-loop.
        names: Each vertex's name in the file.
        weights: Each vertex's weight, if the file has any.
    """

    adjacency: np.ndarray
    names: list[int] | list[str]
    weights: np.ndarray | None = None

    def complement(self) -> "Graph":
        """The graph whose independent sets are this one's cliques. It has no self-loops.

        Returns:
            A graph with the same names and weights.

        Examples:
            >>> Graph(np.zeros((2, 2), bool), ["a", "b"]).complement().adjacency.tolist()
            [[False, True], [True, False]]
        """
        return self._replace(adjacency=~self.adjacency & ~np.eye(len(self.names), dtype=bool))


def joined(size: int, edges: Sequence[Sequence[int]]) -> np.ndarray:
    """The adjacency matrix of `size` vertices, which are numbered from 0."""
    require_vertices(size)
    adjacency = np.zeros((size, size), bool)
    first, second = np.array(edges, int).reshape(-1, 2).T
    adjacency[first, second] = adjacency[second, first] = True
    return adjacency


def require_vertices(size: int) -> None:
    if size > MAX_VARIABLES:
        raise InputError(f"has {size} vertices, past the limit of {MAX_VARIABLES}")


def from_lists(lists: Sequence[Sequence[str]], weights: dict[str, Any] | None = None) -> Graph:
    """The graph in which each list's first vertex is joined to the others.

    The vertices are sorted. If any of them has one of the `weights`, the others weigh 1.
    """
    names = vertex_names(word for words in lists for word in words)
    if not names:
        raise InputError("holds no graph")
    order = {name: place for place, name in enumerate(sorted(set(names.values())))}
    place = {word: order[name] for word, name in names.items()}
    edges = [(place[words[0]], place[word]) for words in lists for word in words[1:]]
    graph = Graph(joined(len(order), edges), list(order))
    if not weights:
        return graph
    values = np.ones(len(order))
    for word, weight in weights.items():
        values[place[word]] = vertex_weight(str(weight), f"vertex {word[:30]!r}")
    return graph._replace(weights=values)


def vertex_names(words: Iterable[str]) -> dict[str, Any]:
    """Each word's vertex: a number if all are numbers, unless that would merge 7 with 007."""
    given = set(words)
    if len(given) > 2 * MAX_VARIABLES:
        raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")
    numbers = {word: number for word in given if (number := whole_in(word)) is not None}
    digits = [number for word, number in numbers.items() if word.isdecimal() and word.isascii()]
    if len(numbers) == len(given) and len(set(digits)) == len(digits):
        return numbers
    return {word: unicodedata.normalize("NFC", word).replace("\xa0", " ") for word in given}


def vertex_weight(word: str, place: str) -> float:
    weight = number_in(word)
    if not isinstance(weight, float) or not 0 <= weight < np.inf:
        raise InputError(f"{place}: a weight must be a number of at least 0, not {word[:30]!r}")
    return weight
