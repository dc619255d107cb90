"""Reading a graph: telling which form a file has."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.arrays import FORMATS, format_of, is_square, read_numbers, read_sheet
from qfr.io.files import PathLike
from qfr.io.graphs.edge_lists import HEADER, TWO_COLUMNS, edges_in, networkx_edges
from qfr.io.graphs.formats import Parsed, parse_adjlist, parse_dimacs, parse_gset, parse_metis
from qfr.io.graphs.graph import Graph, from_lists, require_vertices, vertex_names
from qfr.io.graphs.networks import parse_gml, parse_pajek, parse_xml
from qfr.io.layout import EITHER, TABLE_OPTIONS, AmbiguityError, Layout, read_file
from qfr.io.notes import counted, note
from qfr.io.tables.cells import is_number
from qfr.io.tables.grammar import Table, named_columns, table_in
from qfr.io.tables.sheets import SAMPLE, Sheet, split_text
from qfr.io.text import read_text, token_rows

_PARSERS = {
    "dimacs": parse_dimacs,
    "metis": parse_metis,
    "gset": parse_gset,
    "adjlist": parse_adjlist,
    "graphml": parse_xml,
    "gexf": parse_xml,
    "gml": parse_gml,
    "pajek": parse_pajek,
}
# How a format starts, or a line that only it has.
_SIGNS = {
    "dimacs": r'(?i)^[ \t"]*(p[ \t,;"]+[a-z]+|e)([ \t,;"]+\d+){2}[ \t,;"]*$',
    "graphml": r"<graphml[\s>]",
    "gexf": r"<gexf[\s>]",
    "gml": r"^[ \t]*graph\s{0,9}\[",
    "pajek": r"(?i)^\*vertices[ \t]+\d",
    "adjlist": r"\A#.*\n# GMT ",
}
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
    kind = format_of(file, layout.format, ["edges", "matrix", *_PARSERS])
    kind = format_of(file) if kind in ("edges", "matrix") else kind
    if kind == "xlsx":
        sheet, notes = read_sheet(file, kind, layout, numeric=False)
        graph, more = _from_sheet(sheet, layout)
        return graph, notes + more
    if kind in FORMATS and kind not in ("table", "csv"):
        return _from_array(read_numbers(file, kind, layout, is_square), layout)
    text = read_text(file)
    head = text[:_HEAD_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")
    if layout == Layout():
        kind = next((name for name, sign in _SIGNS.items() if re.search(sign, head, re.M)), kind)
        if kind == "table" and (counted_graph := _if_counted(text, head, Path(file.name))):
            return counted_graph
    if kind in _PARSERS:
        layout.allow_only((), kind)
        graph, notes = _PARSERS[kind](text)
        return graph, [kind, *notes]
    layout.allow_only(TABLE_OPTIONS, kind)
    if len(text) > len(head):
        # This refuses a long list at once, if its start already has too many vertices.
        vertex_names(cells[0] for _, cells in token_rows(head) if len(cells) == 2)
    if layout.format != "matrix" and (rows := networkx_edges(text)):
        ignored = ["edge attributes ignored"] if "{'" in text else []
        return from_lists([cells for _, cells in rows]), ["edge list", *ignored]
    return _from_sheet(split_text(text, layout, widest=MAX_VARIABLES), layout)


def _if_counted(text: str, head: str, path: Path) -> Parsed | None:
    """The graph, if the text is sound METIS or Gset. Edge lists rarely keep such counts."""
    named = path.name.lower().removesuffix(".gz").endswith((".graph", ".metis"))
    try:
        graph, notes = parse_metis(text)
        if named or graph.adjacency.any():
            return graph, ["metis", *notes]
    except InputError as error:
        if named:
            advice = "for an edge list, give format='edges' (--format)"
            raise InputError(f"{error}; {advice}") from error
    rows = [cells for _, cells in islice(token_rows(head), SAMPLE)]
    if rows and len(rows[0]) == 2 and {len(cells) for cells in rows[1:]} == {3}:
        if len(rows) == SAMPLE and rows[0][0].isdecimal():
            require_vertices(int(rows[0][0][:18]))
        with suppress(InputError):
            graph, notes = parse_gset(text)
            return graph, ["gset", *notes]
    return None


def _from_sheet(sheet: Sheet, layout: Layout) -> Parsed:
    if not sheet.rows:
        raise InputError("holds no graph")
    if layout.format == "matrix" or (layout.format != "edges" and _is_matrix(sheet, layout)):
        return _from_array(table_in(sheet, layout, is_square), layout)
    rows, skipped = edges_in(sheet, layout)
    return from_lists([cells for _, cells in rows]), ["edge list", *skipped]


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
    if not is_square(values.shape):
        rest = values[1:]
        if is_square(rest.shape) and len(rest) > 1 and (rest == rest.T).all() and not rest.trace():
            doubt = f"line {sheet.rows[-len(values)].line}: this could be an edge or a header"
            raise AmbiguityError(doubt, header=EITHER)
        return False
    mirrored = bool(labels) and sorted(labels) == sorted(columns)
    symmetric, numbered = (values == values.T).all(), all(map(is_number, labels))
    if len(values) == 1 or (labels and numbered and not (columns or symmetric)):
        return mirrored
    binary, hollow = np.isin(values, (0, 1)).all(), not values.diagonal().any()
    # Four columns could be a row's number, an edge and its weight.
    indexed = values[:, 0].tolist() == [0, 1, 2, 3] and not (symmetric or hollow or mirrored)
    no_edges = (values[:, :2].real % 1).any() or (len(values) > 3 and not indexed)
    typical = (binary or hollow) and (len(values) == 3 or mirrored)
    if no_edges or typical or (mirrored and not numbered) or values.tolist() == [[0, 1], [1, 0]]:
        return True
    if binary or indexed or (symmetric and (hollow or mirrored or len(values) == 3)):
        doubt = f"line {line}: this could be an adjacency matrix or a list of edges"
        raise AmbiguityError(doubt, format=["matrix", "edges"])
    return False


def _from_array(table: Table, layout: Layout) -> Parsed:
    values, columns, labels, skipped = table
    listed = values.ndim == 2 and values.shape[1] == 2 and values.shape[0] != 2
    if layout.format == "edges" or (listed and layout.format != "matrix"):
        ends = as_array(values, "the edges", real=True)
        if ends.ndim != 2 or ends.shape[1] != 2 or (ends % 1).any():
            raise InputError("an array of edges needs two columns of whole numbers")
        return from_lists([[f"{u:.0f}", f"{v:.0f}"] for u, v in ends]), ["edge list", *skipped]
    if not is_square(values.shape):
        raise InputError(
            f"has shape {values.shape}, so is neither an adjacency matrix nor two vertices to a "
            f"line; {TWO_COLUMNS}"
        )
    require_vertices(values.shape[0])
    if labels and sorted(labels) == sorted(columns) and len(set(labels)) == len(labels):
        place = {name: at for at, name in enumerate(columns)}
        values = values[:, [place[name] for name in labels]]
    entries, given = as_array(values, "the adjacency matrix", real=True), labels or columns
    names: list = list(map(vertex_names(given).get, given))
    if len(set(names)) != len(entries):
        names = list(range(len(entries)))
    arcs = entries != 0
    ignored = ["edge weights ignored"] if (entries != arcs).any() else []
    return Graph(arcs | arcs.T, names), ["adjacency matrix", *skipped, *ignored]
