"""A graph as it is read, and the naming of its vertices."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from qfr._util.limits import MAX_VARIABLES
from qfr.errors import InputError
from qfr.io.tables.cells import parse_integer


class NamedGraph(NamedTuple):
    """A graph as read from a file.

    Attributes:
        adjacency: A symmetric Boolean matrix. True on the diagonal is a self-loop.
        names: Each vertex's name in the file.
        weights: Each vertex's weight, if the file has any.
    """

    adjacency: np.ndarray
    names: list[int] | list[str]
    weights: np.ndarray | None = None

    def complement(self) -> "NamedGraph":
        """The graph whose independent sets are this one's cliques. It has no self-loops.

        Returns:
            A graph with the same names and weights.

        Examples:
            >>> NamedGraph(np.eye(2, dtype=bool), ["a", "b"]).complement().adjacency.tolist()
            [[False, True], [True, False]]
        """
        return self._replace(adjacency=~self.adjacency & ~np.eye(len(self.names), dtype=bool))


#: A graph, and notes for the "read ..." line on what was left unused.
ParsedGraph = tuple[NamedGraph, list[str]]


def from_edges(
    names: list, edges: Sequence[Sequence[int]], weights: dict[int, float]
) -> NamedGraph:
    """A graph whose `edges` and `weights` count its vertices from 0. A missing weight is 1."""
    require_vertices(size := len(names))
    adjacency = np.zeros((size, size), bool)
    first, second = np.array(edges, int).reshape(-1, 2).T
    adjacency[first, second] = adjacency[second, first] = True
    values = np.array([weights.get(vertex, 1.0) for vertex in range(size)]) if weights else None
    return NamedGraph(adjacency, names, values)


def require_vertices(size: int) -> None:
    if size > MAX_VARIABLES:
        raise InputError(f"has {size} vertices, past the limit of {MAX_VARIABLES}")


def from_lists(
    lists: Sequence[Sequence[str]], weights: dict[str, float] | None = None
) -> NamedGraph:
    """The graph in which each list's first vertex is joined to the others. They are sorted."""
    names = vertex_names(word for words in lists for word in words)
    if not names:
        raise InputError("holds no graph")
    order = {name: place for place, name in enumerate(sorted(set(names.values())))}
    place = {word: order[name] for word, name in names.items()}
    edges = [(place[words[0]], place[word]) for words in lists for word in words[1:]]
    return from_edges(list(order), edges, {place[word]: w for word, w in (weights or {}).items()})


def vertex_names(words: Iterable[str]) -> dict[str, Any]:
    """Each word's vertex: a number if all are numbers, unless that would merge 7 with 007."""
    given = set(words)
    # A vertex may be spelt in two ways, such as 1 and 1.0.
    if len(given) > 2 * MAX_VARIABLES:
        raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")
    numbers = {word: number for word in given if (number := parse_integer(word)) is not None}
    digits = [number for word, number in numbers.items() if word.isdecimal() and word.isascii()]
    if len(numbers) == len(given) and len(set(digits)) == len(digits):
        return numbers
    return {word: unicodedata.normalize("NFC", word).replace("\xa0", " ") for word in given}
