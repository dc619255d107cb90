"""`read_graph`, which tells a file's format and hands it to `formats` or `tables`."""

import re
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr.errors import InputError
from qfr.io.arrays import ARRAY_FORMATS, format_of, is_square
from qfr.io.containers import load_array
from qfr.io.files import PathLike
from qfr.io.graphs import formats
from qfr.io.graphs.graph import NamedGraph, ParsedGraph, from_lists, require_vertices, vertex_names
from qfr.io.graphs.tables import from_array, from_sheet, networkx_edges
from qfr.io.layout import AmbiguityError, Layout, read_file
from qfr.io.notes import counted, note
from qfr.io.tables.cells import parse_integer
from qfr.io.tables.grammar import ParsedTable
from qfr.io.tables.sheets import SAMPLE_SIZE, split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import read_text, token_rows

# "p edge 5 4" or "e 1 2", perhaps as a spreadsheet has saved it.
_DIMACS_LINE = r'(?i)^[ \t"]*(p[ \t,;"]+[a-z]+|e)([ \t,;"]+\d+){2}[ \t,;"]*$'
# Each format's parser, and its signature if it has one: a pattern that only such files match.
_FORMATS = {
    "dimacs": (formats.parse_dimacs, _DIMACS_LINE),
    "graphml": (formats.parse_xml, r"<graphml[\s>]"),
    "gexf": (formats.parse_xml, r"<gexf[\s>]"),
    "gml": (formats.parse_gml, r"^[ \t]*graph\s{0,9}\["),
    "pajek": (formats.parse_pajek, r"(?i)^\*vertices[ \t]+\d"),
    "adjlist": (formats.parse_adjlist, r"\A#.*\n# GMT "),
    "metis": (formats.parse_metis, None),
    "gset": (formats.parse_gset, None),
}
# Signatures are sought in this much of the file, which leaves room for long opening comments.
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
) -> NamedGraph:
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


def _read(file: BinaryIO, layout: Layout) -> ParsedGraph:
    kind = format_of(file, layout.format, ["edges", "matrix", *_FORMATS])
    if kind in ("edges", "matrix"):  # either can be text, a workbook or an array
        kind = format_of(file)
    layout.require_options_apply(kind)
    if kind == "xlsx":
        return from_sheet(load_sheet(file, layout.variable, numeric=False), layout)
    if kind in ARRAY_FORMATS:
        return from_array(ParsedTable(*load_array(file, kind, layout.variable, is_square)), layout)
    text = read_text(file)
    head = text[:_HEAD_CHARACTERS]
    if kind in _FORMATS:
        return _parse(text, kind)
    no_options = layout == Layout()
    if no_options and (found := _in_evident_format(text, head, file.name)):
        return found
    if len(text) > len(head):
        # Called only for its check: a long list whose start has too many vertices is refused now.
        vertex_names(cells[0] for _, cells in token_rows(head) if len(cells) == 2)
    if edges := networkx_edges(text):
        return from_lists(edges), ["edge list", "any edge attributes ignored"]
    return from_sheet(split_text(text, layout, max_columns=MAX_VARIABLES), layout)


def _parse(text: str, kind: str) -> ParsedGraph:
    parse, _ = _FORMATS[kind]
    graph, notes = parse(text)
    return graph, [kind, *notes]


def _in_evident_format(text: str, head: str, file_name: str) -> ParsedGraph | None:
    """The graph, if the text shows itself to be in one of the `_FORMATS`."""
    for kind, (_, signature) in _FORMATS.items():
        if signature and re.search(signature, head, re.M):
            return _parse(text, kind)
    # METIS and Gset have no signature, so they are tried. An edge list rarely has a first line
    # that counts its vertices and edges rightly by chance.
    named_metis = re.search(r"\.(graph|metis)(\.gz)?$", file_name, re.I)
    try:
        graph, notes = _parse(text, "metis")
        if named_metis or graph.adjacency.any():
            return graph, notes
    except InputError as error:
        if named_metis:
            raise AmbiguityError(str(error), format=["edges"]) from error
    # Gset has a line of two numbers, and then lines of three.
    rows = [cells for _, cells in islice(token_rows(head), SAMPLE_SIZE)]
    if {len(cells) for cells in rows[1:]} == {3} and len(rows[0]) == 2:
        if len(rows) == SAMPLE_SIZE:  # with so many, it is surely Gset, and can be refused as such
            require_vertices(parse_integer(rows[0][0]) or 0)
        with suppress(InputError):
            return _parse(text, "gset")
    return None
