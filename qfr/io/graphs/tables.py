"""Graphs in tables and arrays: adjacency matrices, and lists of edges.

Both follow the grammar of tables. A list has rows of

    edge = label? vertex vertex? weight?

Names cannot be told from a title or a header as numbers can, so more lists are ambiguous.
"""

import re

import numpy as np

from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.arrays import is_square
from qfr.io.graphs.graph import NamedGraph, ParsedGraph, from_lists, require_vertices, vertex_names
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Layout
from qfr.io.notes import sized
from qfr.io.tables import grammar
from qfr.io.tables.cells import Row, is_number, parse_integer, quoted
from qfr.io.tables.sheets import SAMPLE, Sheet
from qfr.io.text import COMMENT, numbered_lines

_VERTEX = "(node|vertex|name|person|id)[ _]?"
_END_HEADERS = (
    rf"(source|src|from)([ _]?(id|node))?|{_VERTEX}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_VERTEX}[2b]",
)
_WEIGHT_HEADER = re.compile(r"w|(weight|cost|length|dist|value|score|count|capacity).*", re.I)
_ATTRIBUTES = re.compile(r"([ ,;\t|])\{('|\}\s*$)")
_TWO_COLUMNS = "to use only two columns, head them source and target"


def from_sheet(sheet: Sheet, layout: Layout) -> ParsedGraph:
    """The graph in a table of either kind."""
    if not sheet.rows:
        raise InputError("holds no graph")
    named = grammar.named_columns(sheet, _END_HEADERS) if layout.header is not False else None
    could_be_either = layout.format != "edges" and not named
    if layout.format == "matrix" or (could_be_either and _is_matrix(sheet, layout)):
        return from_array(grammar.parse_table(sheet, layout, is_square), layout)
    rows, notes = named or _first_columns(sheet, layout)
    # A vertex with no edges leaves its second cell empty.
    rows = [row if row.cells[-1] else Row(row.line, row.cells[:1]) for row in rows]
    _require_names(rows, len(rows) < len(sheet.rows), layout)
    return from_lists([cells for _, cells in rows]), ["edge list", *notes]


def from_array(table: grammar.ParsedTable, layout: Layout) -> ParsedGraph:
    """The graph in an adjacency matrix, or in an array of two columns."""
    values, notes, columns, labels, _ = table
    two_columns = values.ndim == 2 and values.shape[1] == 2
    evident_list = two_columns and not is_square(values.shape)
    if layout.format == "edges" or (evident_list and layout.format != "matrix"):
        ends = as_array(values, "the edges", real=True)
        if not two_columns or (ends % 1).any():
            raise InputError("an array of edges needs two columns of whole numbers")
        return from_lists([[f"{u:.0f}", f"{v:.0f}"] for u, v in ends]), ["edge list", *notes]
    if not is_square(values.shape):
        raise InputError(f"is {sized(values.shape)}, so neither square nor edges ({_TWO_COLUMNS})")
    require_vertices(size := values.shape[0])
    if len(set(labels)) == size and sorted(labels) == sorted(columns):
        place = {name: at for at, name in enumerate(columns)}
        values = values[:, [place[name] for name in labels]]
    names: list = list(map(vertex_names(labels or columns).get, labels or columns))
    if len(set(names)) != size:
        names = list(range(size))
    entries = as_array(values, "the adjacency matrix", real=True)
    adjacency = (entries != 0) | (entries.T != 0)
    ignored = ["edge weights or directions ignored"] if (entries != adjacency).any() else []
    return NamedGraph(adjacency, names), ["adjacency matrix", *notes, *ignored]


def networkx_edges(text: str) -> list[list[str]]:
    """The edges, if each line ends in a dictionary, as networkx's write_edgelist leaves it."""
    edges = []
    for number, line in numbered_lines(text):
        if line.rstrip().endswith("}") and (tail := _ATTRIBUTES.search(line)):
            edges.append([end.strip() for end in line[: tail.start()].strip().split(tail[1])])
            if len(edges[-1]) != 2:
                raise InputError(f"line {number}: names that have spaces need another delimiter")
        elif line.strip() and not COMMENT.match(line):
            return []
    return edges


def _is_matrix(sheet: Sheet, layout: Layout) -> bool:
    """Whether a table is an adjacency matrix. Up to four columns, it could list edges too."""
    line, last = sheet.rows[-1]
    if not all(map(is_number, last[1:])):
        return False
    if len(last) > 4 or len(sheet.rows) > SAMPLE:
        return len(last) > 4
    try:
        values, _, columns, labels, _ = grammar.parse_table(sheet, layout, is_square)
    except InputError:
        return False
    below = values[1:]
    if is_square(below.shape) and len(below) > 1 and (below == below.T).all() and not below.trace():
        line = sheet.rows[-len(values)].line
        raise AmbiguityError(f"line {line}: this could be an edge or a header", header=EITHER)
    if not is_square(values.shape):
        return False
    same_names = bool(labels) and sorted(labels) == sorted(columns)
    if len(values) == 1:
        return same_names and not values.any()
    symmetric, binary = (values == values.T).all(), np.isin(values, (0, 1)).all()
    typical = binary or not values.diagonal().any()
    # pandas numbers both the rows and the columns of any table, so such names are a weaker sign.
    if same_names and (typical or not is_number(labels[0])):
        return True
    if labels and is_number(labels[0]) and not (same_names or symmetric or binary):
        return False  # the numbered rows of a list
    if (values[:, :2].real % 1).any():
        return True  # these are no vertices
    if len(values) == 4:
        # A list would have a row's number, an edge and its weight.
        in_doubt = values[:, 0].tolist() == [0, 1, 2, 3]
        is_matrix = symmetric or typical or not in_doubt
    elif len(values) == 3:
        is_matrix, in_doubt = typical, symmetric
    else:
        is_matrix = values.tolist() == [[0, 1], [1, 0]]
        in_doubt = binary or (symmetric and (typical or same_names))
    if in_doubt and not is_matrix:
        doubt = f"line {line}: this could be an adjacency matrix or a list of edges"
        raise AmbiguityError(doubt, format=["matrix", "edges"])
    return bool(is_matrix)


def _has_numbered_vertices(rows: list[Row]) -> bool:
    """Whether at least half of the last rows start with integers."""
    sample = rows[-SAMPLE:]
    return 2 * sum(None not in map(parse_integer, cells[:2]) for _, cells in sample) >= len(sample)


def _first_columns(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """The first two columns of a list that has no header to name them, and notes on the rest."""
    above, header, body = grammar.split_heading(sheet, layout.header)
    # Words stand out only above numbers: those of the vertices, of an index or of weights.
    if len(header) <= 2 and not _has_numbered_vertices(sheet.rows[1:] if above else sheet.rows):
        top = 1 if above and grammar.is_numbered_title(sheet, 0) else 0
        above, header, body = sheet.rows[:top], [], sheet.rows[top:]
        if layout.header:
            above, header, body = [*above, body[0]], body[0].cells, body[1:]
    if not body:
        raise InputError("holds no graph")
    grammar.require_no_hidden_row(sheet, body)
    left = 1 if layout.index else 0
    if layout.index is None and len(body[0].cells) > 2:
        left = _label_columns(sheet, header, body)
    if left:
        body = [Row(line, cells[left:] or [""]) for line, cells in body]
    if layout.header is None and not header and len(body) > 1:
        _require_first_is_edge(body, plain=sheet.delimiter == SPACES and not above)
    widths = {len(cells) for _, cells in body}
    could_list_neighbours = len(widths) > 1 and not header and layout.format != "edges"
    for line, cells in body:
        if len(cells) > 3 or (len(cells) == 3 and not is_number(cells[2])):
            doubt = f"line {line}: expected two vertices, not {len(cells)} entries ({_TWO_COLUMNS})"
            raise AmbiguityError(doubt, format=["adjlist"] if could_list_neighbours else [])
        if could_list_neighbours and len(cells) == 3 and parse_integer(cells[2]) is not None:
            doubt = f"line {line}: the third entry could be a weight or a neighbour"
            raise AmbiguityError(doubt, format=["adjlist", "edges"])
    notes = [*sheet.notes, *grammar.skipped_notes(len(above), header, left)]
    if 3 in widths:
        return [Row(line, cells[:2]) for line, cells in body], [*notes, "edge weights ignored"]
    return body, notes


def _label_columns(sheet: Sheet, header: list[str], body: list[Row]) -> int:
    """How many of three or more columns only label the rows."""
    first, last = [cells[0] for _, cells in body], [cells[-1] for _, cells in body]
    counts, marked = grammar.counts_from(first, 0, 1), grammar.marked_label_columns(sheet, header)
    # Of three columns that end in numbers, one that is headed id may hold vertices all the same.
    if marked and (len(header) != 3 or not header[0] or not is_number(last[-1])):
        return marked
    if counts and len(body) > 1 and not is_number(last[-1]):
        return 1
    if header:
        could_be_labels = not _WEIGHT_HEADER.fullmatch(header[-1])
    else:
        # The first ends of a path's edges count up too. pandas would count from 0, with commas.
        is_path = [row.cells[1:2] for row in body[:-1]] == [[end] for end in first[1:]]
        like_pandas = first[0] == "0" and sheet.delimiter != SPACES
        could_be_labels = counts and (like_pandas or not is_path)
    ends_in_vertices = None not in map(parse_integer, last)
    if (could_be_labels and ends_in_vertices) or (counts and len(body[0].cells) > 3):
        raise AmbiguityError(f"line {body[0].line}: {grammar.INDEX_OR_DATA}", index=EITHER)
    return 0


def _require_first_is_edge(rows: list[Row], *, plain: bool) -> None:
    """Refuse a first line that reads as part of the graph, and as a title, header or count.

    A `plain` list is parted by spaces and has no title, as networkx writes one.
    """
    (line, first), others = rows[0], [cells for _, cells in rows[1:]]
    vertices = {name for cells in others for name in cells[:2]}
    numbered = _has_numbered_vertices(rows)
    # A title or header names nothing that appears again. Among numbers, only a lone one could.
    could_be_words = not vertices & set(first[:2]) and len(first) < (2 if numbered else 3)
    # pandas heads unnamed columns 0, 1 and so on. If that edge is listed again, it does no harm.
    listed_again = ["0", "1"] in (sorted(cells[:2]) for cells in others)
    could_be_pandas = len(first) > 1 and grammar.counts_from(first, 0) and not listed_again
    # A plain list often starts like that too, but goes on with such vertices and whole weights.
    if could_be_pandas and plain and vertices & {"0", "1", "2"}:
        could_be_pandas = len(first) > 2 and all("." in cells[-1] for cells in others)
    # "VERTICES EDGES" has enough vertices, and either the right number of edges or no weight.
    size, edges = parse_integer(first[0]) or 0, parse_integer(first[-1])
    covers = size == len(vertices) or all(size >= (parse_integer(v) or 0) for v in vertices)
    lacks_weight = len(first) == 2 and all(len(cells) == 3 for cells in others)
    could_count = numbered and covers and (lacks_weight or edges == len(others) > 1)
    if could_be_words or could_be_pandas or could_count:
        kind = "title or count" if could_count or len(first) == 1 else "header"
        doubt = f"line {line}: {quoted(' '.join(first))} could be part of the graph, or a {kind}"
        raise AmbiguityError(doubt, format=["gset"] if could_count else [], header=EITHER)


def _require_names(rows: list[Row], has_heading: bool, layout: Layout) -> None:
    """Refuse names that may be missing values, mistyped numbers, or the parts of a wrong split."""
    names = {name for _, cells in rows for name in cells}
    words = {name for name in names if parse_integer(name) is None}
    if not words:
        return
    among_numbers = _has_numbered_vertices(rows) or len(words) == 1 < len(rows)
    suspects = words if among_numbers else words & {"NA", "N/A", "#N/A", "NaN", "NULL"}
    no_edges = all(len(cells) == 1 for _, cells in rows)
    if len(rows[-1].cells) == 1:
        grammar.require_no_summary(rows, [0])
    for line, cells in rows:
        if "" in cells:
            raise InputError(f"line {line}: expected a name in each cell")
        if layout.format != "edges" and (found := suspects.intersection(cells)):
            expected = "whole numbers, as in the other cells" if among_numbers else "a name"
            doubt = f"line {line}: expected {expected}, not {quoted(min(found))}"
            raise AmbiguityError(doubt, format=["edges"])
        # The line may have another delimiter or a comment, or be "(1, 2)" or "1: 2 3" cut apart.
        unsplit = len(cells) == 1 and (no_edges or re.search(r"[\s,;]", cells[0]))
        too_long = not has_heading and (unsplit or " # " in cells[-1])
        cut_apart = re.fullmatch(r"\([^)]*|\[[^]]*|.*:", cells[0])
        if (too_long or cut_apart) and not (layout.format or layout.delimiter):
            doubt = f"line {line}: {quoted(' '.join(cells))} could be names, or be split wrongly"
            raise InputError(f"{doubt}; if they are names, give delimiter (--delimiter)")
