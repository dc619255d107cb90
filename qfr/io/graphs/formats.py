"""The formats that are made for graphs, each with a parser from its text.

DIMACS, METIS and Gset number their vertices, and GraphML, GEXF, GML and Pajek declare them.
networkx's readers drop default weights, nested graphs and Pajek's lists, and merge vertices of one
label, so only its parser of GML is used.
"""

import re
from collections.abc import Sequence
from itertools import islice, tee
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from qfr.errors import InputError
from qfr.io.files import library_errors
from qfr.io.graphs.graph import NamedGraph, ParsedGraph, from_edges, from_lists, require_vertices
from qfr.io.tables.cells import Row, is_number, is_word, parse_integer, parse_number
from qfr.io.tables.sheets import SAMPLE_SIZE
from qfr.io.text import numbered_lines, token_rows, tokens


class _Vertex(NamedTuple):
    """A vertex as GraphML, GEXF, GML or Pajek declares it. Edges refer to its `id`."""

    id: Any
    label: Any = None
    weight: Any = None


def parse_dimacs(text: str) -> ParsedGraph:
    """Lines "p edge VERTICES EDGES", "e U V", "n V WEIGHT" and "c COMMENT"."""
    rows = (row for row in token_rows(text.lower()) if row.cells[0] != "c")
    first, header = next((row for row in rows if row.cells[0] in ("p", "e", "n")), (1, []))
    counts = header[2:] if header and header[0] == "p" else []
    size, promised = _counts(Row(first, counts), prefix="p edge ")
    edges, weights = [], {}
    for line, (kind, *words) in rows:
        if kind not in ("e", "n") or len(words) != 2:
            raise InputError(f"line {line}: expected 'e U V' or 'n V WEIGHT'")
        if kind == "e":
            edges.append(_vertices(words, size, line))
        elif (vertex := _vertices(words[:1], size, line)[0]) in weights:
            raise InputError(f"line {line}: vertex {words[0]} already has a weight")
        else:
            weights[vertex] = _weight(words[1], f"line {line}")
    graph = _numbered(size, edges, weights)
    # Files disagree on whether an edge that is listed in both directions counts twice.
    if promised not in (len(edges), np.triu(graph.adjacency).sum(), graph.adjacency.sum()):
        raise InputError(f"line {first}: promises {promised} edges, and the file has {len(edges)}")
    return graph, []


def parse_metis(text: str) -> ParsedGraph:
    """A line "VERTICES EDGES [CODE]", then each vertex's neighbours, numbered from 1.

    The three digits of CODE say whether a line starts with the vertex's size, whether its weight
    comes next, and whether each neighbour is followed by the edge's weight.
    """
    # Comments are left out, and blank lines are not. It is all lazy, as every table is tried as
    # METIS, and most fail in their first lines.
    split = ((number, line, tokens(line)) for number, line in numbered_lines(text))
    lines = (Row(n, words) for n, line, words in split if words or not line.strip(" \t,;"))
    top = islice((row for row in lines if row.cells), SAMPLE_SIZE)
    first, header = next((row for row in top if not is_word(row.cells[0])), (1, []))
    size, promised = _counts(Row(first, header[:2]))
    # A number after the code says how many weights a vertex has.
    if not (code := re.fullmatch("([01]{0,3})( 1)?", " ".join(header[2:]))):
        raise InputError(f"line {first}: expected a code such as 010, and one weight to a vertex")
    n_sizes, n_weights, n_edge_weights = map(int, code[1].zfill(3))  # each is 0 or 1
    # A blank line is a vertex with no neighbours, unless there are enough lines without it.
    with_blanks, ahead = tee(lines)
    filled = list(islice((row for row in ahead if row.cells), size + 1))
    arcs, weights, words_per_edge = [], {}, 1 + n_edge_weights
    for vertex, (line, words) in enumerate(filled if len(filled) >= size else with_blanks):
        listed = words[n_sizes + n_weights :]
        if len(listed) % words_per_edge or (words and vertex >= size):
            raise InputError(f"line {line}: expected the neighbours of one of {size} vertices")
        if n_weights and vertex < size:
            word = words[n_sizes] if len(words) > n_sizes else ""
            weights[vertex] = _weight(word, f"line {line}")
        arcs += [(vertex, end) for end in _vertices(listed[::words_per_edge], size, line)]
    graph = _numbered(size, arcs, weights)
    listed_at_both_ends = len(arcs) == len(set(arcs)) == graph.adjacency.sum()
    if not listed_at_both_ends or np.triu(graph.adjacency).sum() != promised:
        raise InputError(f"line {first}: promises {promised} edges, each listed at both its ends")
    return graph, ["edge weights or vertex sizes ignored"] if n_sizes or n_edge_weights else []


def parse_gset(text: str) -> ParsedGraph:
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


def parse_adjlist(text: str) -> ParsedGraph:
    """Lines of a vertex and its neighbours. networkx's own reader cuts a name at a #."""
    lists = [line.split() for _, line in numbered_lines(text)]
    if not re.match(r"#.*\s+# GMT ", text):  # networkx's second line is "# GMT" and the time
        return from_lists([words for words in lists if words and words[0][0] != "#"]), []
    # networkx writes just three comments, so a later # starts a name. Each vertex has a line.
    lists = [words for words in lists[3:] if words]
    heads = {words[0] for words in lists}
    if len(heads) != len(lists) or any(set(words) - heads for words in lists):
        raise InputError("is not a list of each vertex's neighbours, or a name in it has a space")
    return from_lists(lists), []


def parse_xml(text: str) -> ParsedGraph:
    """GraphML or GEXF. A vertex's name is its id, and its weight its attribute called weight."""
    # In a path, {*} matches any XML namespace.
    with library_errors("XML file"):
        root = ElementTree.fromstring(text)
    if len(graphs := root.findall("{*}graph")) != 1:
        raise InputError(f"holds {len(graphs)} graphs; save one to a file")
    for feature in ("hyperedge", "locator", "node/{*}graph", "node/{*}nodes"):
        if root.find(f".//{{*}}{feature}") is not None:
            raise InputError("has hyperedges or nested graphs, which qfr does not read")
    # GraphML declares attributes as <key attr.name=...>, and GEXF as <attribute title=...>.
    keys = [key for key in root.findall("{*}key") if key.get("for", "all") in ("node", "all")]
    keys += root.findall(".//{*}attributes[@class='node']/{*}attribute")
    keys = [key for key in keys if key.get("attr.name", key.get("title", "")).lower() == "weight"]
    weight_ids = {key.get("id") for key in keys}
    default = next((item.text for key in keys for item in key.findall("{*}default")), None)
    vertices = []
    for node in root.iterfind(".//{*}node"):
        # GraphML has <data key=...>text</data>, and GEXF <attvalue for=... value=...>.
        items = [item for item in node.iter() if item.get("key", item.get("for")) in weight_ids]
        given = [item.get("value", item.text) for item in items]
        if len(given) > 1:
            raise InputError(f"vertex {node.get('id')!r} has {len(given)} weights")
        vertices.append(_Vertex(node.get("id", ""), weight=given[0] if given else default))
    edges = [(edge.get("source"), edge.get("target")) for edge in root.iterfind(".//{*}edge")]
    return _from_declared(vertices, edges)


def parse_gml(text: str) -> ParsedGraph:
    import networkx as nx

    # networkx refuses an edge that is listed twice, unless the file says that it is a multigraph.
    multigraph = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    with library_errors("GML file"):
        graph = nx.parse_gml(multigraph, label=None)
    nodes = graph.nodes.items()
    vertices = [_Vertex(key, data.get("label"), data.get("weight")) for key, data in nodes]
    return _from_declared(vertices, list(graph.edges()))


def parse_pajek(text: str) -> ParsedGraph:
    """A line "*Vertices N", lines "NUMBER LABEL ...", then edges as pairs, lists or a matrix."""
    vertices: dict[str, _Vertex] = {}
    edges: list[tuple[str, str]] = []
    section, matrix_rows = "", 0
    for number, line in numbered_lines(text):
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if not words or words[0].startswith("%") or words[0].lower() == "*network":
            continue
        if words[0].startswith("*"):
            section, matrix_rows = words[0].lower(), 0
            if section == "*vertices":
                if vertices or len(words) < 2 or not re.fullmatch(r"[0-9]{1,9}", words[1]):
                    raise InputError(f"line {number}: expected one network, of '*Vertices N'")
                require_vertices(int(words[1]))
                vertices = {str(n): _Vertex(str(n)) for n in range(1, int(words[1]) + 1)}
        elif section == "*vertices" and words[0] in vertices:
            weight = words[words.index("weight", 2) + 1] if "weight" in words[2:-1] else None
            vertices[words[0]] = _Vertex(words[0], words[1] if len(words) > 1 else None, weight)
        elif section in ("*edges", "*arcs") and len(words) > 1:
            edges.append((words[0], words[1]))
        elif section in ("*edgeslist", "*arcslist"):
            edges += [(words[0], word) for word in words[1:]]
        elif section == "*matrix" and len(words) == len(vertices):
            matrix_rows += 1
            if None in (entries := list(map(parse_number, words))):
                raise InputError(f"line {number}: expected a row of numbers")
            edges += [(str(matrix_rows), str(n)) for n, entry in enumerate(entries, 1) if entry]
        elif section:
            raise InputError(f"line {number}: qfr cannot read this as part of {section}")
    return _from_declared(list(vertices.values()), edges)


def _counts(row: Row, prefix: str = "") -> tuple[int, int]:
    """The numbers of vertices and of edges in `row`. `prefix` stands before them in the format."""
    counts = [count for count in map(parse_integer, row.cells) if count is not None and count >= 0]
    if not len(counts) == len(row.cells) == 2:
        raise InputError(f"line {row.line}: expected '{prefix}VERTICES EDGES' before the edges")
    require_vertices(counts[0])
    return counts[0], counts[1]


def _vertices(words: list[str], size: int, line: int) -> list[int]:
    """Each word's vertex, counted from 0 where the file counts from 1."""
    found = [(parse_integer(word) or 0) - 1 for word in words]
    if found and (min(found) < 0 or max(found) >= size):
        raise InputError(f"line {line}: vertices are numbered from 1 to {size}")
    return found


def _weight(word: str, place: str) -> float:
    weight = parse_number(word)
    if not isinstance(weight, float) or not 0 <= weight < np.inf:
        raise InputError(f"{place}: a weight must be a number of at least 0, not {word[:30]!r}")
    return weight


def _numbered(size: int, edges: Sequence[Sequence[int]], weights: dict[int, float]) -> NamedGraph:
    """A graph whose vertices are named from 1. Weights that are all 1 are as good as none."""
    return from_edges(list(range(1, size + 1)), edges, {v: w for v, w in weights.items() if w != 1})


def _from_declared(vertices: list[_Vertex], edges: list[tuple[Any, Any]]) -> ParsedGraph:
    """The graph of `edges` between ids. Labels name its vertices, unless two of them are equal."""
    ids = {vertex.id: str(vertex.id) for vertex in vertices}
    labels = ids | {vertex.id: str(vertex.label) for vertex in vertices if vertex.label is not None}
    if unknown := [end for edge in edges for end in edge if end not in ids]:
        raise InputError(f"an edge ends at {unknown[0]!r}, which is not among its vertices")
    weights = {k: _weight(str(w), f"vertex {labels[k]!r}") for k, _, w in vertices if w is not None}
    for names, notes in ((labels, []), (ids, ["labels repeat, so ids are used"])):
        lists = [[name] for name in names.values()] + [[names[u], names[v]] for u, v in edges]
        graph = from_lists(lists, {names[key]: weight for key, weight in weights.items()})
        if len(graph.names) == len(vertices):  # no two vertices were merged
            return graph, notes
    raise InputError("has two vertices of one id")
