"""Reading a graph: telling which form a file has, and naming its vertices."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.arrays import FORMATS, format_of, is_square, read_numbers, read_sheet, read_text
from qfr.io.cells import Row, is_number, number_in
from qfr.io.files import PathLike, reading
from qfr.io.graphs.edge_lists import (
    HEADER,
    edges_in,
    networkx_edges,
    require_few_vertices,
    vertex_names,
    without_attributes,
)
from qfr.io.graphs.formats import (
    SIGNS,
    Graph,
    joined,
    parse_dimacs,
    parse_metis,
    parse_with_networkx,
    require_vertices,
)
from qfr.io.layout import TABLE_CHOICES, Layout, two_ways
from qfr.io.notes import counted, note
from qfr.io.sheets import Sheet, numbered_lines, split_text
from qfr.io.tables import Table, named_columns, split_heading, table_in

_TEXT_FORMATS = ("edges", "matrix", "metis", *SIGNS)
Found = tuple[Graph, list[str]]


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
        format: "edges", "matrix", "adjlist", "dimacs", "metis", "graphml", "gexf", "gml" or
            "pajek", or a format of `qfr.io.arrays.read_matrix`. By default the content tells.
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
    with reading(path) as file:
        graph, notes = _read(file, layout)
    loops = int(graph.adjacency.trace())
    edges = (int(np.count_nonzero(graph.adjacency)) - loops) // 2
    sizes = [counted(len(graph.names), "vertex", "vertices"), counted(edges, "edge")]
    sizes += [counted(loops, "self-loop")] * bool(loops)
    note(path, *sizes, *["vertex weights"] * (graph.weights is not None), *notes)
    return graph


def _read(file: BinaryIO, layout: Layout) -> Found:
    kind = format_of(file, layout.format, _TEXT_FORMATS)
    kind = format_of(file) if kind in ("edges", "matrix") else kind
    if kind == "xlsx":
        sheet, notes = read_sheet(file, kind, layout)
        graph, more = _from_sheet(sheet, layout)
        return graph, notes + more
    if kind in FORMATS and kind not in ("table", "csv"):
        return _from_array(read_numbers(file, kind, layout, is_square), layout)
    text = read_text(file)
    free = layout == Layout()
    if free:
        head = text[:100_000].replace("\r\n", "\n").replace("\r", "\n")
        kind = next((name for name, sign in SIGNS.items() if re.search(sign, head, re.M)), kind)
    if kind in _TEXT_FORMATS:
        layout.allow_only((), kind)
        return _from_format(text, kind), [kind]
    layout.allow_only(TABLE_CHOICES, kind)
    if free and (metis := _if_metis(text, Path(file.name).suffix.lower())):
        return metis, ["metis"]
    require_few_vertices(text)
    if layout.format != "matrix" and (rows := networkx_edges(text)):
        return _from_lists(rows), ["edge list"]
    return _from_sheet(split_text(without_attributes(text), layout, widest=MAX_VARIABLES), layout)


def _from_format(text: str, kind: str) -> Graph:
    if kind in ("dimacs", "metis"):
        return parse_dimacs(text) if kind == "dimacs" else parse_metis(text)
    if kind == "adjlist":
        return _from_lists(_adjacency_lists(text))
    vertices, edges, weights = parse_with_networkx(text, kind)
    graph = _from_lists([Row(0, list(ends)) for ends in (*zip(vertices), *edges)])
    if all(weight is None for weight in weights):
        return graph
    names: dict[str, Any] = vertex_names(vertices)
    given = dict(zip(map(names.get, vertices), weights, strict=True))
    ordered = [number_in(str(1 if given[name] is None else given[name])) for name in graph.names]
    return graph._replace(weights=as_array(ordered, "the vertex weights", real=True))


def _adjacency_lists(text: str) -> list[Row]:
    """Lines of a vertex and its neighbours. networkx's own reader cuts a name at a #."""
    lines = [Row(number, line.split()) for number, line in numbered_lines(text)]
    if signed := bool(re.match(r"#.*\s+# GMT ", text)):
        rows = [row for row in lines[3:] if row.cells]
    else:
        rows = [row for row in lines if row.cells and not row.cells[0].startswith("#")]
    heads = {cells[0] for _, cells in rows}
    # networkx gives each vertex one line, so anything else is a name that a space has split.
    if signed and (len(heads) != len(rows) or any(set(cells) - heads for _, cells in rows)):
        raise InputError("is not a list of each vertex's neighbours, or a name in it has a space")
    return rows


def _if_metis(text: str, suffix: str) -> Graph | None:
    """The graph, if the text is a sound METIS file, which an edge list next to never is."""
    named = suffix in (".graph", ".metis")
    try:
        graph = parse_metis(text)
    except InputError as error:
        if named:
            raise InputError(
                f"{error}; for an edge list, give format='edges' (--format)"
            ) from error
        return None
    return graph if named or graph.adjacency.any() else None


def _from_sheet(sheet: Sheet, layout: Layout) -> Found:
    if not sheet.rows:
        raise InputError("holds no graph")
    if layout.format == "matrix" or (layout.format != "edges" and _is_matrix(sheet, layout)):
        return _from_array(table_in(sheet, layout, is_square), layout)
    rows, skipped = edges_in(sheet, layout)
    return _from_lists(rows), ["edge list", *skipped]


def _is_matrix(sheet: Sheet, layout: Layout) -> bool:
    """Whether a table is an adjacency matrix. Up to three columns, it could list edges too."""
    last = sheet.rows[-1].cells
    if not all(map(is_number, last[1:])) or named_columns(sheet, HEADER):
        return False
    if len(last) > 4:
        return True
    if len(split_heading(sheet)[1]) > 5:
        return False
    try:
        table = table_in(sheet, layout, is_square)
    except InputError:
        return False
    values, line = table.values, sheet.rows[-1].line
    if not is_square(values.shape):
        # Below a header of numbers, which no corner marks as one.
        rest = values[1:]
        if is_square(rest.shape) and len(rest) > 1 and (rest == rest.T).all() and not rest.trace():
            raise two_ways(
                sheet.rows[-len(values)].line, "this could be an edge or a header", "header"
            )
        return False
    mirrored = table.labels is not None and sorted(table.labels) == sorted(table.columns or [])
    binary, hollow = np.isin(values, (0, 1)).all(), not values.diagonal().any()
    if len(values) == 1:
        return mirrored
    symmetric = (values == values.T).all()
    # Four columns could be a row's number, an edge and its weight.
    indexed = values[:, 0].tolist() == [0, 1, 2, 3] and not (symmetric or hollow or mirrored)
    if table.labels and not (table.columns or symmetric) and all(map(is_number, table.labels)):
        return False
    if (values[:, :2].real % 1).any() or (len(values) == 3 and (binary or hollow)):
        return True
    if len(values) > 3 and not indexed:
        return True
    if mirrored and (binary or hollow or not all(map(is_number, table.labels or []))):
        return True
    if values.tolist() == [[0, 1], [1, 0]]:
        return True
    if binary or indexed or (symmetric and (hollow or mirrored or len(values) == 3)):
        raise two_ways(
            line, "this could be an adjacency matrix or a list of edges", "matrix", "edges"
        )
    return False


def _from_array(table: Table, layout: Layout) -> Found:
    values, columns, labels, skipped = table
    listed = values.ndim == 2 and values.shape[1] == 2 and values.shape[0] != 2
    if layout.format == "edges" or (listed and layout.format != "matrix"):
        ends = as_array(values, "the edges", real=True)
        if ends.ndim != 2 or ends.shape[1] != 2 or (ends % 1).any():
            raise InputError("an array of edges needs two columns of whole numbers")
        rows = [Row(0, [f"{end:.0f}" for end in pair]) for pair in ends]
        return _from_lists(rows), ["edge list", *skipped]
    if not is_square(values.shape):
        raise InputError(
            f"has shape {values.shape}, so is neither an adjacency matrix nor two vertices to a "
            "line; to use only two columns, head them source and target"
        )
    require_vertices(values.shape[0])
    if labels and columns and sorted(labels) == sorted(columns) and len(set(labels)) == len(labels):
        place = {name: at for at, name in enumerate(columns)}
        values = values[:, [place[name] for name in labels]]
    arcs = as_array(values, "the adjacency matrix", real=True) != 0
    adjacency, given = arcs | arcs.T, labels or columns or []
    names: list = list(map(vertex_names(given).get, given))
    if len(set(names)) != len(adjacency):
        names = list(range(len(adjacency)))
    return Graph(adjacency, names), ["adjacency matrix", *skipped]


def _from_lists(rows: Sequence[Row]) -> Graph:
    """The graph in which each row's first vertex is joined to the others."""
    vertices: dict[str, Any] = vertex_names(name for _, cells in rows for name in cells)
    if not vertices:
        raise InputError("holds no graph")
    order = {name: place for place, name in enumerate(sorted(set(vertices.values())))}
    place = {word: order[name] for word, name in vertices.items()}
    edges = [(place[cells[0]], place[name]) for _, cells in rows for name in cells[1:]]
    return Graph(joined(len(order), edges), list(order))
