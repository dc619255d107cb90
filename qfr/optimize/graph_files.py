"""Reading graphs: DIMACS files, edge lists and adjacency matrices."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from qfr.circuits.qaoa import MAX_VARIABLES
from qfr.errors import InputError, about
from qfr.io.arrays import is_matrix_market, is_npy, read_matrix, read_text
from qfr.io.files import PathLike, reading
from qfr.io.text_tables import Row, named_columns, number_in, numbers_in, split_rows
from qfr.optimize.problem import as_conflicts

_DIMACS_LINE = re.compile(r'^[ \t"]*(p[\s,;"]+[a-z]+|e)([ \t,;"]+\d+){2}[ \t,;"]*\r?$', re.I | re.M)
_NOUN = "(node|vertex|name|person|id)[ _]?"
_HEADER = (
    rf"(source|src|from)([ _]?(id|node))?|{_NOUN}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_NOUN}[2b]",
)


class Graph(NamedTuple):
    """An adjacency matrix, each vertex's name in the file, and weights if the file has any."""

    adjacency: np.ndarray
    names: list[int] | list[str]
    weights: np.ndarray | None = None

    def complement(self) -> "Graph":
        """The graph whose independent sets are this one's cliques."""
        return self._replace(adjacency=~self.adjacency & ~np.eye(len(self.names), dtype=bool))


def read_graph(path: PathLike) -> Graph:
    """A DIMACS file ("p edge V E", "e u v", "n v weight"), an edge list or an adjacency matrix.

    An edge list has two names to a line, or columns headed source and target. A name alone is a
    vertex with no edges, and a third column of numbers is ignored.
    """
    with reading(path) as file:
        if not (is_npy(file) or is_matrix_market(file)):
            text = read_text(file)
            if _DIMACS_LINE.search(text[:100_000].replace("\r", "\n")):
                return _dimacs(text)
            # networkx ends each line with the edge's attributes.
            return _table(split_rows(re.sub(r"{.*", "", text)))
    matrix = read_matrix(path, largest=MAX_VARIABLES)
    with about(path):
        return _from_matrix(matrix)


def _dimacs(text: str) -> Graph:
    split = (re.findall(r'[^\s,;|"]+', re.sub("[#%].*", "", line)) for line in text.splitlines())
    lines = ((n, words) for n, words in enumerate(split, 1) if words and words[0].lower() != "c")
    first, header = next(line for line in lines if line[1][0].lower() in ("p", "e"))
    if header[0].lower() != "p" or len(header) != 4 or not "".join(header[2:]).isdecimal():
        raise InputError(f"line {first}: expected 'p edge VERTICES EDGES' before the edges")
    size, promised = int(header[2]), int(header[3])
    adjacency, weights, listed = _empty(size), np.ones(size), 0
    for number, words in lines:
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


def _table(given: Iterator[Row]) -> Graph:
    headed, rows = named_columns(given, _HEADER)
    head = list(islice(rows, 20))
    if not head:
        raise InputError("holds no graph")
    last = head[-1][1]
    # Three edges with weights would hardly have zeros all down the diagonal.
    diagonal = [number_in(cells[at]) for at, (_, cells) in enumerate(head[-3:]) if len(cells) == 3]
    if len(last) > 3 or (len(head) < 6 and diagonal == [0, 0, 0]):
        if len(last) > MAX_VARIABLES + 1:
            _empty(len(last))
        return _from_matrix(numbers_in([*head, *rows]))
    numbered = 2 * sum(all(map(_is_whole, cells[:2])) for _, cells in head) >= len(head)
    while numbered and not headed and _is_title(head[0][1], len(last)):
        del head[0]
    return _edge_list(chain(head, rows), numbered)


def _is_title(cells: list[str], width: int) -> bool:
    """A line of words. One as wide as the others that ends in a number may be a mistyped edge."""
    return not _is_whole(cells[0]) and not (len(cells) == width > 1 and _is_whole(cells[1]))


def _is_whole(cell: str) -> bool:
    return isinstance(number := number_in(cell), float) and number.is_integer()


def _edge_list(lines: Iterator[Row], numbered: bool) -> Graph:
    rows: list[tuple[int, list]] = []
    names: set = set()
    for number, cells in lines:
        if len(cells) > 3 or (len(cells) == 3 and number_in(cells[2].replace(",", ".")) is None):
            raise InputError(
                f"line {number}: expected two vertices, not {len(cells)} entries; to use only two "
                "columns, head them source and target"
            )
        if not cells or not all(map(_is_whole if numbered else bool, cells[:2])):
            kind = "whole numbers, as on the other lines" if numbered else "a name in each cell"
            raise InputError(f"line {number}: expected {kind}")
        rows.append((number, [_whole(cell) if numbered else cell for cell in cells[:2]]))
        names.update(rows[-1][1])
        if len(names) > MAX_VARIABLES:
            raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")
    _require_no_preamble(rows, numbered)
    index = {name: place for place, name in enumerate(sorted(names))}
    adjacency = _empty(len(index))
    for number, row in rows:
        if len(row) == 2:
            _join(adjacency, index[row[0]], index[row[1]], number)
    return Graph(adjacency, list(index))


def _whole(cell: str) -> int:
    # Long identifiers would lose digits as floats.
    return int(cell) if cell.isdecimal() else int(float(cell))


def _require_no_preamble(rows: list[tuple[int, list]], numbered: bool) -> None:
    """Refuse a first line that reads as part of the graph, and just as well as a title or count."""
    (number, first), others = rows[0], rows[1:]
    named = {name for _, row in others for name in row}
    alone = len(first) == 1 and first[0] not in named and any(len(row) > 1 for _, row in others)
    counts = numbered and len(others) > 2 and first[1:] == [len(others)] and first[0] >= max(named)
    if alone or counts:
        raise InputError(
            f"line {number}: {' '.join(map(str, first))!r} could be part of the graph, or a title "
            "or count; start the line with #, or move it further down"
        )


def _from_matrix(matrix: np.ndarray) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"has shape {matrix.shape}, so is neither an adjacency matrix nor two vertices to a "
            "line; to use only two columns, head them source and target"
        )
    return Graph(as_conflicts(matrix, "the adjacency matrix"), list(range(len(matrix))))


def _empty(size: int) -> np.ndarray:
    if size > MAX_VARIABLES:
        raise InputError(f"has {size} vertices, past the limit of {MAX_VARIABLES}")
    return np.zeros((size, size), bool)


def _join(adjacency: np.ndarray, first: int, second: int, number: int) -> None:
    if first == second:
        raise InputError(f"line {number}: joins a vertex to itself")
    adjacency[first, second] = adjacency[second, first] = True
