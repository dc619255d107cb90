"""Graph formats of plain lines: DIMACS, METIS, Gset, and lists of neighbours."""

import re

import numpy as np

from qfr.errors import InputError
from qfr.io.graphs.graph import Graph, from_lists, joined, require_vertices, vertex_weight
from qfr.io.tables.cells import Row, is_number, is_word, whole_in
from qfr.io.text import numbered_lines, token_rows, tokens

#: A graph, and what was left unused.
Parsed = tuple[Graph, list[str]]


def parse_dimacs(text: str) -> Parsed:
    """Lines "p edge VERTICES EDGES", "e U V", "n V WEIGHT" and "c COMMENT"."""
    rows = (row for row in token_rows(text.lower()) if row.cells[0] != "c")
    first, header = next((row for row in rows if row.cells[0] in ("p", "e", "n")), (1, []))
    sizes = _wholes(header[2:])
    if header[:1] != ["p"] or not sizes or len(sizes) != 2:
        raise InputError(f"line {first}: expected 'p edge VERTICES EDGES' before the edges")
    size, promised = sizes
    require_vertices(size)
    edges, weights = [], np.full(size, np.nan)
    for line, (kind, *words) in rows:
        if kind not in ("e", "n") or len(words) != 2:
            raise InputError(f"line {line}: expected 'e U V' or 'n V WEIGHT'")
        ends = _wholes(words if kind == "e" else words[:1])
        if not ends or min(ends) < 1 or max(ends) > size:
            raise InputError(f"line {line}: vertices are numbered from 1 to {size}")
        if kind == "e":
            edges.append((ends[0] - 1, ends[1] - 1))
        elif np.isnan(weights[ends[0] - 1]):
            weights[ends[0] - 1] = vertex_weight(words[1], f"line {line}")
        else:
            raise InputError(f"line {line}: vertex {ends[0]} already has a weight")
    adjacency = joined(size, edges)
    # Files disagree on whether an edge that is listed in both directions counts twice.
    if promised not in (len(edges), np.triu(adjacency).sum(), adjacency.sum()):
        raise InputError(f"line {first}: promises {promised} edges, and the file has {len(edges)}")
    return _numbered(adjacency, np.nan_to_num(weights, nan=1)), []


def parse_metis(text: str) -> Parsed:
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
            weights[vertex] = vertex_weight("".join(words[has_size:][:1]), f"line {line}")
        arcs += [(vertex, end - 1) for end in ends]
    adjacency = joined(size, arcs)
    if not len(arcs) == len(set(arcs)) == adjacency.sum() or np.triu(adjacency).sum() != promised:
        raise InputError(f"line {first}: promises {promised} edges, each listed at both its ends")
    unused = {"vertex sizes ignored": has_size, "edge weights ignored": step}
    return _numbered(adjacency, weights), [part for part, present in unused.items() if present]


def parse_gset(text: str) -> Parsed:
    """A line "VERTICES EDGES", then a line "U V [WEIGHT]" for each edge, numbered from 1."""
    rows = token_rows(text)
    first, header = next(rows, (1, []))
    sizes = _wholes(header)
    if not sizes or len(sizes) != 2:
        raise InputError(f"line {first}: expected 'VERTICES EDGES'")
    edges, weighted = [], False
    for line, words in rows:
        ends = _wholes(words[:2])
        if not ends or len(words) not in (2, 3) or not is_number(words[-1]):
            raise InputError(f"line {line}: expected 'U V WEIGHT'")
        if min(ends) < 1 or max(ends) > sizes[0]:
            raise InputError(f"line {line}: vertices are numbered from 1 to {sizes[0]}")
        edges.append((ends[0] - 1, ends[1] - 1))
        weighted |= len(words) == 3
    if len(edges) != sizes[1]:
        raise InputError(f"line {first}: promises {sizes[1]} edges, and the file has {len(edges)}")
    graph = _numbered(joined(sizes[0], edges), np.ones(sizes[0]))
    return graph, ["edge weights ignored"] if weighted else []


def parse_adjlist(text: str) -> Parsed:
    """Lines of a vertex and its neighbours. networkx's own reader cuts a name at a #."""
    lists = [line.split() for _, line in numbered_lines(text)]
    if not re.match(r"#.*\s+# GMT ", text):
        return from_lists([words for words in lists if words and words[0][0] != "#"]), []
    # networkx writes three comments, and then one line for each vertex.
    lists = [words for words in lists[3:] if words]
    heads = {words[0] for words in lists}
    if len(heads) != len(lists) or any(set(words) - heads for words in lists):
        raise InputError("is not a list of each vertex's neighbours, or a name in it has a space")
    return from_lists(lists), []


def _wholes(words: list[str]) -> list[int] | None:
    """The words as numbers from 0 up, or None if any is something else."""
    found = [int(word) if word.isdecimal() and len(word) < 20 else whole_in(word) for word in words]
    numbers = [number for number in found if number is not None and number >= 0]
    return numbers if len(numbers) == len(words) else None


def _numbered(adjacency: np.ndarray, weights: np.ndarray) -> Graph:
    names = list(range(1, len(adjacency) + 1))
    return Graph(adjacency, names, None if (weights == 1).all() else weights)
