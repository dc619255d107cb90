"""`NamedGraph`, which every parser of graphs gives, and the two ways of building one."""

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
    """The graph in which each list's first vertex is joined to the others in it.

    So a list of two is an edge, and a list of one a lone vertex. The vertices are sorted by name.
    """
    names = vertex_names(word for words in lists for word in words)
    if not names:
        raise InputError("holds no graph")
    index = {name: at for at, name in enumerate(sorted(set(names.values())))}
    vertex = {word: index[name] for word, name in names.items()}
    edges = [(vertex[words[0]], vertex[word]) for words in lists for word in words[1:]]
    return from_edges(list(index), edges, {vertex[word]: w for word, w in (weights or {}).items()})


def vertex_names(words: Iterable[str]) -> dict[str, Any]:
    """Each word's vertex name: an integer if all are, unless that would merge 7 with 007."""
    given = set(words)
    # Twice the limit, as a vertex may be spelt in two ways, such as 1 and 1.0.
    if len(given) > 2 * MAX_VARIABLES:
        raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")
    numbers = {word: number for word in given if (number := parse_integer(word)) is not None}
    plain = [number for word, number in numbers.items() if word.isdecimal() and word.isascii()]
    if len(numbers) == len(given) and len(set(plain)) == len(plain):
        return numbers
    # Names that look the same are the same, however their accents and spaces are encoded.
    return {word: unicodedata.normalize("NFC", word).replace("\xa0", " ") for word in given}
