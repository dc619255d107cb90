"""Reading a graph: telling which form a file has."""

import re
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.arrays import FORMATS, TABLES, format_of, is_square, options_for, read_numbers
from qfr.io.files import PathLike
from qfr.io.graphs.edge_lists import HEADER, TWO_COLUMNS, edges_in, networkx_edges
from qfr.io.graphs.formats import Parsed, parse_adjlist, parse_dimacs, parse_gset, parse_metis
from qfr.io.graphs.graph import Graph, from_lists, require_vertices, vertex_names
from qfr.io.graphs.networks import parse_gml, parse_pajek, parse_xml
from qfr.io.layout import EITHER, AmbiguityError, Layout, read_file
from qfr.io.notes import counted, note, sized
from qfr.io.tables.cells import is_number, whole_in
from qfr.io.tables.grammar import ParsedTable, named_columns, table_in
from qfr.io.tables.sheets import SAMPLE, Sheet, split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import read_text, token_rows

# Each format's parser, and how it starts or a line that only it has.
_GRAPH_FORMATS = {
    "dimacs": (parse_dimacs, r'(?i)^[ \t"]*(p[ \t,;"]+[a-z]+|e)([ \t,;"]+\d+){2}[ \t,;"]*$'),
    "graphml": (parse_xml, r"<graphml[\s>]"),
    "gexf": (parse_xml, r"<gexf[\s>]"),
    "gml": (parse_gml, r"^[ \t]*graph\s{0,9}\["),
    "pajek": (parse_pajek, r"(?i)^\*vertices[ \t]+\d"),
    "adjlist": (parse_adjlist, r"\A#.*\n# GMT "),
    "metis": (parse_metis, None),
    "gset": (parse_gset, None),
}
# A format is recognised from this much of the file's start.
_HEAD_CHARACTERS = 2**18


@explicit
def read_graph(
    path: PathLike,
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    variable: str | None = None,
) -> Graph:
    """Read a graph from an edge list, an adjacency matrix, or a DIMACS, METIS or networkx file.

    An edge list has two vertices to a line, or columns headed source and target. A name alone is
    a vertex with no edges, and a third column of numbers is ignored. Edges have no direction.

    Args:
        path: The file. What could be read in two ways is refused, with the keyword to give.
        format: "edges", "matrix", "adjlist", "dimacs", "metis", "gset", "graphml", "gexf",
            "gml", "pajek", or a format of `qfr.io.arrays.read_matrix`. By default the content
            tells.
        delimiter: What parts a table's cells, such as "," or "space".
        decimal: The decimal mark, "." or ",".
        header: Whether the first row names the columns.
        index: Whether the first column names or numbers the rows.
        variable: The array or sheet to take from a file that has several.

    Returns:
        The `adjacency` matrix, each vertex's name in `names`, and vertex `weights` or None.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("friends.csv").write_text("source,target\\nAnn,Bo\\nBo,Cy\\n")
        >>> graph = read_graph("friends.csv")
        >>> graph.names, int(graph.adjacency.sum()) // 2
        (['Ann', 'Bo', 'Cy'], 2)
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    graph, notes = read_file(path, layout, _read)
    loops = int(graph.adjacency.trace())
    edges = (int(np.count_nonzero(graph.adjacency)) - loops) // 2
    sizes = [counted(len(graph.names), "vertex", "vertices"), counted(edges, "edge")]
    if loops:
        sizes.append(counted(loops, "self-loop"))
    if graph.weights is not None:
        sizes.append("vertex weights")
    if len({str(name).casefold().rstrip(".") for name in graph.names}) < len(graph.names):
        notes = [*notes, "names that differ only in case or form kept apart"]
    note(path, *sizes, *notes)
    return graph


def _read(file: BinaryIO, layout: Layout) -> Parsed:
    kind = format_of(file, layout.format, ["edges", "matrix", *_GRAPH_FORMATS])
    kind = format_of(file) if kind in ("edges", "matrix") else kind
    layout.allow_only(() if kind in _GRAPH_FORMATS else options_for(kind), kind)
    if kind == "xlsx":
        return _from_sheet(load_sheet(file, layout.variable, numeric=False), layout)
    if kind in FORMATS and kind not in TABLES:
        return _from_array(read_numbers(file, kind, layout, is_square), layout)
    text = read_text(file)
    head = text[:_HEAD_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")
    if layout == Layout():
        signs = {name: sign for name, (_, sign) in _GRAPH_FORMATS.items() if sign}
        kind = next((name for name in signs if re.search(signs[name], head, re.M)), kind)
        if kind == "table" and (found := _if_counted(text, head, file.name)):
            return found
    if kind in _GRAPH_FORMATS:
        graph, notes = _GRAPH_FORMATS[kind][0](text)
        return graph, [kind, *notes]
    if len(text) > len(head):
        # This refuses a long list at once, if its start already has too many vertices.
        vertex_names(cells[0] for _, cells in token_rows(head) if len(cells) == 2)
    if layout.format != "matrix" and (edges := networkx_edges(text)):
        return from_lists(edges), ["edge list", "any edge attributes ignored"]
    return _from_sheet(split_text(text, layout, widest=MAX_VARIABLES), layout)


def _if_counted(text: str, head: str, name: str) -> Parsed | None:
    """The graph, if the text is sound METIS or Gset. Edge lists rarely keep such counts."""
    named = re.search(r"\.(graph|metis)(\.gz)?$", name, re.I)
    try:
        graph, notes = parse_metis(text)
        if named or graph.adjacency.any():
            return graph, ["metis", *notes]
    except InputError as error:
        if named:
            raise AmbiguityError(str(error), format=["edges"]) from error
    rows = [cells for _, cells in islice(token_rows(head), SAMPLE)]
    if set(map(len, rows[1:])) == {3} and len(rows[0]) == 2:
        if len(rows) == SAMPLE:
            require_vertices(whole_in(rows[0][0]) or 0)
        with suppress(InputError):
            return parse_gset(text)[0], ["gset", "edge weights ignored"]
    return None


def _from_sheet(sheet: Sheet, layout: Layout) -> Parsed:
    if not sheet.rows:
        raise InputError("holds no graph")
    if layout.format == "matrix" or (layout.format != "edges" and _is_matrix(sheet, layout)):
        return _from_array(table_in(sheet, layout, is_square), layout)
    edges, skipped = edges_in(sheet, layout)
    return from_lists(edges), ["edge list", *sheet.source, *skipped]


def _is_matrix(sheet: Sheet, layout: Layout) -> bool:
    """Whether a table is an adjacency matrix. Up to four columns, it could list edges too."""
    line, last = sheet.rows[-1]
    if not all(map(is_number, last[1:])) or named_columns(sheet, HEADER):
        return False
    if len(last) > 4 or len(sheet.rows) > SAMPLE:
        return len(last) > 4
    try:
        values, columns, labels, _ = table_in(sheet, layout, is_square)
    except InputError:
        return False
    rest = values[1:]
    if is_square(rest.shape) and len(rest) > 1 and (rest == rest.T).all() and not rest.trace():
        line = sheet.rows[-len(values)].line
        raise AmbiguityError(f"line {line}: this could be an edge or a header", header=EITHER)
    side, mirrored = len(values), bool(labels) and sorted(labels) == sorted(columns)
    if not is_square(values.shape) or side == 1 or (mirrored and not is_number(labels[0])):
        return mirrored and (side > 1 or not values.any())
    symmetric, binary = (values == values.T).all(), np.isin(values, (0, 1)).all()
    if labels and is_number(labels[0]) and not (mirrored or symmetric or binary):
        return False  # the numbered rows of a list
    typical = binary or not values.diagonal().any()
    # Four columns could be a row's number, an edge and its weight.
    indexed = values[:, 0].tolist() == [0, 1, 2, 3] and not (symmetric or typical or mirrored)
    not_edges = (values[:, :2].real % 1).any() or (side > 3 and not indexed)
    if not_edges or (typical and (side == 3 or mirrored)) or values.tolist() == [[0, 1], [1, 0]]:
        return True
    if indexed or binary or (symmetric and (typical or mirrored or side == 3)):
        doubt = f"line {line}: this could be an adjacency matrix or a list of edges"
        raise AmbiguityError(doubt, format=["matrix", "edges"])
    return False


def _from_array(table: ParsedTable, layout: Layout) -> Parsed:
    values, columns, labels, skipped = table
    listed = values.ndim == 2 and values.shape[1] == 2 and values.shape[0] != 2
    if layout.format == "edges" or (listed and layout.format != "matrix"):
        ends = as_array(values, "the edges", real=True)
        if ends.ndim != 2 or ends.shape[1] != 2 or (ends % 1).any():
            raise InputError("an array of edges needs two columns of whole numbers")
        return from_lists([[f"{u:.0f}", f"{v:.0f}"] for u, v in ends]), ["edge list", *skipped]
    if not is_square(values.shape):
        raise InputError(f"is {sized(values.shape)}, so neither square nor edges ({TWO_COLUMNS})")
    require_vertices(values.shape[0])
    if labels and sorted(labels) == sorted(columns) and len(set(labels)) == len(labels):
        place = {name: at for at, name in enumerate(columns)}
        values = values[:, [place[name] for name in labels]]
    entries, given = as_array(values, "the adjacency matrix", real=True), labels or columns
    names: list = list(map(vertex_names(given).get, given))
    if len(set(names)) != len(entries):
        names = list(range(len(entries)))
    adjacency = (entries != 0) | (entries.T != 0)
    ignored = ["edge weights or directions ignored"] if (entries != adjacency).any() else []
    return Graph(adjacency, names), ["adjacency matrix", *skipped, *ignored]
