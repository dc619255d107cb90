"""Reading graphs: DIMACS files and edge lists."""

import re
from typing import NamedTuple

import numpy as np

from qfr.array_files import read_text
from qfr.circuits.qaoa import MAX_VARIABLES
from qfr.errors import InputError
from qfr.files import PathLike, reading

Line = tuple[int, list[str]]
_DIMACS_LINE = re.compile(r"p [a-z]+ \d+ \d+|e \d+ \d+", re.I)
_HEADER = re.compile(r"source,target|from,to|src,dst")


class Graph(NamedTuple):
    """An adjacency matrix, each vertex's name in the file, and weights if the file has any."""

    adjacency: np.ndarray
    names: list[int] | list[str]
    weights: np.ndarray | None = None

    def complement(self) -> "Graph":
        """The graph whose independent sets are this one's cliques."""
        return self._replace(adjacency=~self.adjacency & ~np.eye(len(self.names), dtype=bool))


def read_graph(path: PathLike) -> Graph:
    """A DIMACS file ("p edge V E", "e u v", "n v weight") or a list of edges, two names to a line.

    In an edge list, a name alone is a vertex with no edges, and a third column is ignored.
    """
    with reading(path) as file:
        lines = [
            (number, re.findall(r'[^\s,;|"]+', re.sub(r"[#%{].*", "", line)))
            for number, line in enumerate(read_text(file).splitlines(), 1)
        ]
        lines = [(number, words) for number, words in lines if words]
        if not lines:
            raise InputError("holds no graph")
        dimacs = any(_DIMACS_LINE.fullmatch(" ".join(words)) for _, words in lines)
        return _dimacs(lines) if dimacs else _edge_list(lines)


def _dimacs(lines: list[Line]) -> Graph:
    lines = [(number, words) for number, words in lines if words[0].lower() != "c"]
    start = next(i for i, (_, words) in enumerate(lines) if words[0].lower() in ("p", "e"))
    first, header = lines[start]
    if header[0].lower() != "p" or len(header) != 4 or not "".join(header[2:]).isdecimal():
        raise InputError(f"line {first}: expected 'p edge VERTICES EDGES' before the edges")
    size, promised = int(header[2]), int(header[3])
    adjacency, weights, listed = _empty(size), np.ones(size), 0
    for number, words in lines[start + 1 :]:
        kind = words[0].lower()
        if kind not in ("e", "n") or len(words) != 3:
            raise InputError(f"line {number}: expected 'e U V' or 'n V WEIGHT'")
        ends = words[1:] if kind == "e" else words[1:2]
        if not all(end.isdecimal() and 1 <= int(end) <= size for end in ends):
            raise InputError(f"line {number}: vertices are numbered from 1 to {size}")
        if kind == "e":
            _join(adjacency, int(ends[0]) - 1, int(ends[1]) - 1, number)
            listed += 1
        elif not re.fullmatch(r"\d+\.?\d*", words[2]) or not float(words[2]):
            raise InputError(f"line {number}: a weight must be a positive number")
        else:
            weights[int(ends[0]) - 1] = float(words[2])
    # Files disagree on whether an edge that is listed in both directions counts twice.
    if promised not in (listed, adjacency.sum() // 2, adjacency.sum()):
        raise InputError(f"line {first}: promises {promised} edges, and the file has {listed}")
    return Graph(adjacency, list(range(1, size + 1)), None if (weights == 1).all() else weights)


def _edge_list(lines: list[Line]) -> Graph:
    def numeric(words: list[str]) -> bool:
        return all(re.fullmatch(r"-?\d+", word) for word in words[:2])

    numbered = 2 * sum(numeric(words) for _, words in lines) >= len(lines)
    while lines and (
        _HEADER.fullmatch(",".join(lines[0][1][:2]).lower())
        or (numbered and not lines[0][1][0].lstrip("-").isdecimal())
    ):
        lines = lines[1:]
    for number, words in lines:
        if len(words) > 3 or (len(words) == 3 and not re.fullmatch(r"[-+.\deE]+", words[2])):
            raise InputError(f"line {number}: expected two vertices, not {len(words)} entries")
        if numbered and not numeric(words):
            raise InputError(f"line {number}: expected whole numbers, as on the other lines")
    rows = [[int(word) if numbered else word for word in words[:2]] for _, words in lines]
    names: list = sorted({name for row in rows for name in row})
    index = {name: place for place, name in enumerate(names)}
    adjacency = _empty(len(names))
    for (number, _), row in zip(lines, rows, strict=True):
        if len(row) == 2:
            _join(adjacency, index[row[0]], index[row[1]], number)
    return Graph(adjacency, names)


def _empty(size: int) -> np.ndarray:
    if size > MAX_VARIABLES:
        raise InputError(f"has {size} vertices, past the limit of {MAX_VARIABLES}")
    return np.zeros((size, size), bool)


def _join(adjacency: np.ndarray, first: int, second: int, number: int) -> None:
    if first == second:
        raise InputError(f"line {number}: joins a vertex to itself")
    adjacency[first, second] = adjacency[second, first] = True
