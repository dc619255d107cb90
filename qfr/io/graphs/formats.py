"""Graph formats that state their own structure: DIMACS, METIS, and those that networkx reads."""

import io
import re
import warnings
from typing import NamedTuple

import numpy as np

from qfr._util.limits import MAX_VARIABLES
from qfr.errors import InputError
from qfr.io.cells import Row, is_word, number_in, whole_in
from qfr.io.sheets import numbered_lines, tokens

#: How each format starts, or a line that only it has.
SIGNS = {
    "dimacs": r'(?i)^[ \t"]*(p[ \t,;"]+[a-z]+|e)([ \t,;"]+\d+){2}[ \t,;"]*$',
    "graphml": r"<graphml[\s>]",
    "gexf": r"<gexf[\s>]",
    "gml": r"^[ \t]*graph\s{0,9}\[",
    "pajek": r"(?i)^\*vertices[ \t]+\d",
    "adjlist": r"\A#.*\n# GMT ",
}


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


def joined(size: int, edges: list[tuple[int, int]]) -> np.ndarray:
    """The adjacency matrix of `size` vertices, which are numbered from 0."""
    require_vertices(size)
    adjacency = np.zeros((size, size), bool)
    first, second = np.array(edges, int).reshape(-1, 2).T
    adjacency[first, second] = adjacency[second, first] = True
    return adjacency


def require_vertices(size: int) -> None:
    if size > MAX_VARIABLES:
        raise InputError(f"has {size} vertices, past the limit of {MAX_VARIABLES}")


def parse_dimacs(text: str) -> Graph:
    """Lines "p edge VERTICES EDGES", "e U V", "n V WEIGHT" and "c COMMENT"."""
    split = (Row(number, tokens(line.lower())) for number, line in numbered_lines(text))
    rows = (row for row in split if row.cells and row.cells[0] != "c")
    first, header = next((row for row in rows if row.cells[0] in ("p", "e", "n")), (1, []))
    sizes = _wholes(header[2:])
    if header[:1] != ["p"] or not sizes or len(sizes) != 2:
        raise InputError(f"line {first}: expected 'p edge VERTICES EDGES' before the edges")
    size, promised = sizes
    require_vertices(size)
    edges, weights = [], np.ones(size)
    for line, (kind, *words) in rows:
        if kind not in ("e", "n") or len(words) != 2:
            raise InputError(f"line {line}: expected 'e U V' or 'n V WEIGHT'")
        ends = _wholes(words if kind == "e" else words[:1])
        if not ends or min(ends) < 1 or max(ends) > size:
            raise InputError(f"line {line}: vertices are numbered from 1 to {size}")
        if kind == "e":
            edges.append((ends[0] - 1, ends[1] - 1))
        elif isinstance(weight := number_in(words[1]), float) and 0 < weight < np.inf:
            weights[ends[0] - 1] = weight
        else:
            raise InputError(f"line {line}: a weight must be a positive number")
    adjacency = joined(size, edges)
    # Files disagree on whether an edge that is listed in both directions counts twice.
    if promised not in (len(edges), np.triu(adjacency).sum(), adjacency.sum()):
        raise InputError(f"line {first}: promises {promised} edges, and the file has {len(edges)}")
    return _numbered(adjacency, weights)


def parse_metis(text: str) -> Graph:
    """A line "VERTICES EDGES [CODE]", then each vertex's neighbours, numbered from 1.

    The digits of CODE say whether there are vertex sizes, vertex weights and edge weights.
    """
    split = ((number, line, tokens(line)) for number, line in numbered_lines(text))
    lines = (Row(n, words) for n, line, words in split if words or not line.strip(" \t,;"))
    first, header = next((row for row in lines if row.cells and not is_word(row.cells[0])), (1, []))
    sizes = _wholes(header)
    if not sizes or not 2 <= len(sizes) <= 4 or not re.fullmatch("[01]{1,3}", str([*sizes, 0][2])):
        raise InputError(f"line {first}: expected METIS's 'VERTICES EDGES [CODE]'")
    if sizes[3:] not in ([], [1]):
        raise InputError(f"line {first}: has {sizes[3]} weights for each vertex, and qfr takes one")
    size, promised = sizes[:2]
    require_vertices(size)
    has_size, has_weight, step = (int(digit) for digit in f"{[*sizes, 0][2]:03}")
    rows, filled = [], 0
    for row in lines:
        rows.append(row)
        if (filled := filled + bool(row.cells)) > size:
            raise InputError(f"line {row.line}: is past the {size} vertices of line {first}")
    # A blank line is a vertex with no neighbours, unless every vertex has a line without it.
    rows = [row for row in rows if row.cells] if filled == size else rows
    arcs, weights = [], np.ones(size)
    for vertex, (line, words) in enumerate(rows):
        numbers = _wholes(words)
        listed = (numbers or [])[has_size + has_weight :]
        ends = listed[:: step + 1]
        if numbers is None or len(listed) % (step + 1) or (words and vertex >= size):
            raise InputError(f"line {line}: expected the neighbours of one of {size} vertices")
        if ends and (min(ends) < 1 or max(ends) > size):
            raise InputError(f"line {line}: vertices are numbered from 1 to {size}")
        if has_weight and vertex < size:
            if len(numbers) <= has_size or not 0 < numbers[has_size] < 2**53:
                raise InputError(f"line {line}: a weight must be a positive number")
            weights[vertex] = numbers[has_size]
        arcs += [(vertex, end - 1) for end in ends]
    adjacency = joined(size, arcs)
    if not len(arcs) == len(set(arcs)) == adjacency.sum() or np.triu(adjacency).sum() != promised:
        raise InputError(f"line {first}: promises {promised} edges, each listed at both its ends")
    return _numbered(adjacency, weights)


def parse_with_networkx(text: str, kind: str) -> tuple[list[str], list[tuple[str, str]], list]:
    """The vertices, edges and vertex weights (None where there is none) in another format."""
    import networkx as nx

    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == "gml":
                graph = nx.parse_gml(text, label="label" if re.search(r"\blabel\b", text) else "id")
            else:
                graph = getattr(nx, f"read_{kind}")(io.BytesIO(text.encode()))
    except Exception as error:  # it raises errors of many types for a damaged file
        raise InputError(f"is a damaged {kind} file ({str(error)[:80]})") from error
    edges = [(str(first), str(second)) for first, second in graph.edges()]
    return list(map(str, graph)), edges, [weight for _, weight in graph.nodes(data="weight")]


def _wholes(words: list[str]) -> list[int] | None:
    """The words as numbers from 0 up, or None if any is something else."""
    found = [int(word) if word.isdecimal() and len(word) < 20 else whole_in(word) for word in words]
    numbers = [number for number in found if number is not None and number >= 0]
    return numbers if len(numbers) == len(words) else None


def _numbered(adjacency: np.ndarray, weights: np.ndarray) -> Graph:
    names = list(range(1, len(adjacency) + 1))
    return Graph(adjacency, names, None if (weights == 1).all() else weights)
