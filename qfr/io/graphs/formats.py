"""Graph formats of plain lines: DIMACS, METIS, Gset, and lists of neighbours."""

import re
from collections.abc import Sequence
from itertools import islice, tee

import numpy as np

from qfr.errors import InputError
from qfr.io.graphs.graph import Graph, from_lists, joined, require_vertices, vertex_weight
from qfr.io.tables.cells import Row, is_number, is_word, whole_in
from qfr.io.tables.sheets import SAMPLE
from qfr.io.text import numbered_lines, token_rows, tokens

#: A graph, and what was left unused.
Parsed = tuple[Graph, list[str]]


def parse_dimacs(text: str) -> Parsed:
    """Lines "p edge VERTICES EDGES", "e U V", "n V WEIGHT" and "c COMMENT"."""
    rows = (row for row in token_rows(text.lower()) if row.cells[0] != "c")
    first, header = next((row for row in rows if row.cells[0] in ("p", "e", "n")), (1, []))
    size, promised = _counts(Row(first, header[2:] if header[:1] == ["p"] else []), "p edge ")
    edges, weights = [], {}
    for line, (kind, *words) in rows:
        if kind not in ("e", "n") or len(words) != 2:
            raise InputError(f"line {line}: expected 'e U V' or 'n V WEIGHT'")
        if kind == "e":
            edges.append(_vertices(words, size, line))
        elif (vertex := _vertices(words[:1], size, line)[0]) in weights:
            raise InputError(f"line {line}: vertex {words[0]} already has a weight")
        else:
            weights[vertex] = vertex_weight(words[1], f"line {line}")
    graph = _numbered(size, edges, weights)
    # Files disagree on whether an edge that is listed in both directions counts twice.
    if promised not in (len(edges), np.triu(graph.adjacency).sum(), graph.adjacency.sum()):
        raise InputError(f"line {first}: promises {promised} edges, and the file has {len(edges)}")
    return graph, []


def parse_metis(text: str) -> Parsed:
    """A line "VERTICES EDGES [CODE]", then each vertex's neighbours, numbered from 1.

    The digits of CODE say whether there are vertex sizes, vertex weights and edge weights.
    """
    split = ((number, line, tokens(line)) for number, line in numbered_lines(text))
    lines = (Row(n, words) for n, line, words in split if words or not line.strip(" \t,;"))
    top = islice((row for row in lines if row.cells), SAMPLE)
    first, header = next((row for row in top if not is_word(row.cells[0])), (1, []))
    size, promised = _counts(Row(first, header[:2]))
    if not (code := re.fullmatch("([01]{0,3})( 1)?", " ".join(header[2:]))):
        raise InputError(f"line {first}: expected a code such as 010, and one weight to a vertex")
    has_size, has_weight, has_edge_weights = map(int, code[1].zfill(3))
    rows, ahead = tee(lines)
    filled = list(islice((row for row in ahead if row.cells), size + 1))
    arcs, weights, step = [], {}, 1 + has_edge_weights
    # A blank line is a vertex with no neighbours, unless every vertex has a line without it.
    for vertex, (line, words) in enumerate(filled if len(filled) >= size else rows):
        listed = words[has_size + has_weight :]
        if len(listed) % step or (words and vertex >= size):
            raise InputError(f"line {line}: expected the neighbours of one of {size} vertices")
        if has_weight and vertex < size:
            weights[vertex] = vertex_weight("".join(words[has_size:][:1]), f"line {line}")
        arcs += [(vertex, end) for end in _vertices(listed[::step], size, line)]
    graph = _numbered(size, arcs, weights)
    counts = len(arcs), len(set(arcs)), graph.adjacency.sum()
    if len(set(counts)) > 1 or np.triu(graph.adjacency).sum() != promised:
        raise InputError(f"line {first}: promises {promised} edges, each listed at both its ends")
    return graph, ["edge weights or vertex sizes ignored"] if has_size or step > 1 else []


def parse_gset(text: str) -> Parsed:
    """A line "VERTICES EDGES", then a line "U V [WEIGHT]" for each edge, numbered from 1."""
    rows = token_rows(text)
    size, promised = _counts(first := next(rows, Row(1, [])))
    edges = []
    for line, words in rows:
        if len(words) not in (2, 3) or not is_number(words[-1]):
            raise InputError(f"line {line}: expected 'U V WEIGHT'")
        edges.append(_vertices(words[:2], size, line))
    if len(edges) != promised:
        raise InputError(f"line {first.line}: promises {promised} edges, and has {len(edges)}")
    return _numbered(size, edges, {}), ["any edge weights ignored"]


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


def _counts(row: Row, start: str = "") -> tuple[int, int]:
    counts = [count for count in map(whole_in, row.cells) if count is not None and count >= 0]
    if not len(counts) == len(row.cells) == 2:
        raise InputError(f"line {row.line}: expected '{start}VERTICES EDGES' before the edges")
    require_vertices(counts[0])
    return counts[0], counts[1]


def _vertices(words: list[str], size: int, line: int) -> list[int]:
    """Each word's vertex, counted from 0."""
    found = [(whole_in(word) or 0) - 1 for word in words]
    if found and (min(found) < 0 or max(found) >= size):
        raise InputError(f"line {line}: vertices are numbered from 1 to {size}")
    return found


def _numbered(size: int, edges: Sequence[Sequence[int]], weights: dict[int, float]) -> Graph:
    values = np.array([weights.get(vertex, 1.0) for vertex in range(size)])
    names = list(range(1, size + 1))
    return Graph(joined(size, edges), names, None if (values == 1).all() else values)
