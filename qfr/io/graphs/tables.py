"""Graphs in tables and arrays: adjacency matrices, and lists of edges.

Both follow the grammar of tables. A list has rows of

    edge = label? vertex vertex? weight?

A vertex may be a word, so a title or a header does not stand out here as it does above numbers.
Much of this module therefore refuses lists that could be read in two ways.
"""

import re
from itertools import pairwise

import numpy as np

from qfr._util.validation import as_array
from qfr.errors import InputError
from qfr.io.arrays import is_square
from qfr.io.graphs.graph import NamedGraph, ParsedGraph, from_lists, require_vertices, vertex_names
from qfr.io.layout import SPACES, TRUE_OR_FALSE, AmbiguityError, Layout
from qfr.io.notes import shape_text
from qfr.io.tables import grammar
from qfr.io.tables.cells import Row, is_number, parse_integer, quoted
from qfr.io.tables.sheets import SAMPLE_SIZE, Sheet
from qfr.io.text import COMMENT, numbered_lines

_VERTEX = "(node|vertex|name|person|id)[ _]?"
# The headers of an edge's two ends, such as source and target, or node1 and node2.
_END_HEADERS = (
    rf"(source|src|from)([ _]?(id|node))?|{_VERTEX}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_VERTEX}[2b]",
)
_WEIGHT_HEADER = re.compile(r"w|(weight|cost|length|dist|value|score|count|capacity).*", re.I)
# A delimiter, and the start of the dictionary that networkx writes after an edge: {'w': 1} or {}.
_ATTRIBUTES = re.compile(r"([ ,;\t|])\{('|\}\s*$)")
_TWO_COLUMNS = "to use only two columns, head them source and target"
# A list's row has at most a label, two vertices and a weight.
_MAX_LIST_COLUMNS = 4


def from_sheet(sheet: Sheet, layout: Layout) -> ParsedGraph:
    """The graph in a table that is an adjacency matrix or a list of edges."""
    if not sheet.rows:
        raise InputError("holds no graph")
    named = grammar.named_columns(sheet, _END_HEADERS) if layout.header is not False else None
    could_be_either = layout.format != "edges" and not named
    if layout.format == "matrix" or (could_be_either and _is_matrix(sheet, layout)):
        return from_array(grammar.parse_table(sheet, layout, is_square), layout)
    rows, notes = named or _first_columns(sheet, layout)
    # A vertex with no edges leaves its second cell empty.
    rows = [row if row.cells[-1] else Row(row.line, row.cells[:1]) for row in rows]
    _require_sound_names(rows, layout, has_heading=len(rows) < len(sheet.rows))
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
        shape = shape_text(values.shape)
        raise InputError(f"is {shape}, so neither square nor edges ({_TWO_COLUMNS})")
    require_vertices(size := values.shape[0])
    if len(set(labels)) == size and sorted(labels) == sorted(columns):
        # The columns are the rows' vertices, perhaps in another order.
        place = {name: at for at, name in enumerate(columns)}
        values = values[:, [place[name] for name in labels]]
    name_of = vertex_names(labels or columns)
    names = [name_of[word] for word in labels or columns]
    if len(set(names)) != size:  # there are no names, or some repeat
        names = list(range(size))
    entries = as_array(values, "the adjacency matrix", real=True)
    adjacency = (entries != 0) | (entries.T != 0)
    ignored = ["edge weights or directions ignored"] if (entries != adjacency).any() else []
    return NamedGraph(adjacency, names), ["adjacency matrix", *notes, *ignored]


def networkx_edges(text: str) -> list[list[str]]:
    """The edges, if each line ends in a dictionary, as networkx writes them; otherwise []."""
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
    """Whether a table is an adjacency matrix, and not a list. Only a small one can be both."""
    line, last = sheet.rows[-1]
    if not all(map(is_number, last[1:])):
        return False
    if len(last) > _MAX_LIST_COLUMNS or len(sheet.rows) > SAMPLE_SIZE:
        return len(last) > _MAX_LIST_COLUMNS
    try:
        table = grammar.parse_table(sheet, layout, is_square)
    except InputError:
        return False
    # The first row may be the numbers of the vertices, above their adjacency matrix.
    below = table.values[1:]
    if is_square(below.shape) and len(below) > 1 and (below == below.T).all() and not below.trace():
        doubt = f"line {sheet.rows[-len(table.values)].line}: this could be an edge or a header"
        raise AmbiguityError(doubt, header=TRUE_OR_FALSE)
    return is_square(table.values.shape) and _is_small_matrix(table, line)


def _is_small_matrix(table: grammar.ParsedTable, line: int) -> bool:
    """Whether a square table of up to four columns is an adjacency matrix. A doubt is refused."""
    values, _, columns, labels, _ = table
    same_names = bool(labels) and sorted(labels) == sorted(columns)
    if len(values) == 1:
        return same_names and not values.any()
    symmetric, binary = (values == values.T).all(), np.isin(values, (0, 1)).all()
    like_adjacency = binary or not values.diagonal().any()
    # pandas numbers both the rows and the columns of any table, so such names are a weaker sign.
    if same_names and (like_adjacency or not is_number(labels[0])):
        return True
    if labels and is_number(labels[0]) and not (same_names or symmetric or binary):
        return False  # the numbered rows of a list
    if (values[:, :2].real % 1).any():
        return True  # fractions are no vertices
    if len(values) == 4:
        # To have four columns, a list must number its rows.
        in_doubt = values[:, 0].tolist() == [0, 1, 2, 3]
        is_matrix = symmetric or like_adjacency or not in_doubt
    elif len(values) == 3:
        is_matrix, in_doubt = like_adjacency, symmetric
    else:
        is_matrix = values.tolist() == [[0, 1], [1, 0]]  # one edge, whichever way it is read
        in_doubt = binary or (symmetric and (like_adjacency or same_names))
    if in_doubt and not is_matrix:
        doubt = f"line {line}: this could be an adjacency matrix or a list of edges"
        raise AmbiguityError(doubt, format=["matrix", "edges"])
    return bool(is_matrix)


def _has_numbered_vertices(rows: list[Row]) -> bool:
    """Whether at least half of the last rows start with integers."""
    sample = rows[-SAMPLE_SIZE:]
    return sum(_are_integers(cells[:2]) for _, cells in sample) >= len(sample) / 2


def _are_integers(cells: list[str]) -> bool:
    return all(parse_integer(cell) is not None for cell in cells)


def _first_columns(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """The first two columns of a list that has no header to name them, and notes on the rest."""
    heading, header, body = grammar.split_heading(sheet, layout.header)
    # Words show a heading only above numbers, which are the vertices or else a third column. In two
    # columns of names, every line but a title such as "Table 3" may be an edge.
    if len(header) <= 2 and not _has_numbered_vertices(sheet.rows[1:] if heading else sheet.rows):
        n_titles = 1 if heading and grammar.is_numbered_title(sheet, 0) else 0
        heading, header, body = sheet.rows[:n_titles], [], sheet.rows[n_titles:]
        if layout.header:
            heading, header, body = [*heading, body[0]], body[0].cells, body[1:]
    if not body:
        raise InputError("holds no graph")
    grammar.require_no_row_in_comments(sheet, body)
    n_labels = 1 if layout.index else 0
    if layout.index is None and len(body[0].cells) > 2:
        n_labels = _label_columns(sheet, header, body)
    if n_labels:
        body = [Row(line, cells[n_labels:] or [""]) for line, cells in body]
    if layout.header is None and not header and len(body) > 1:
        _require_first_is_edge(body, like_networkx=sheet.delimiter == SPACES and not heading)
    widths = {len(cells) for _, cells in body}
    could_list_neighbours = len(widths) > 1 and not header and layout.format != "edges"
    for line, cells in body:
        if len(cells) > 3 or (len(cells) == 3 and not is_number(cells[2])):
            doubt = f"line {line}: expected two vertices, not {len(cells)} entries ({_TWO_COLUMNS})"
            raise AmbiguityError(doubt, format=["adjlist"] if could_list_neighbours else [])
        if could_list_neighbours and len(cells) == 3 and parse_integer(cells[2]) is not None:
            doubt = f"line {line}: the third entry could be a weight or a neighbour"
            raise AmbiguityError(doubt, format=["adjlist", "edges"])
    notes = [*sheet.notes, *grammar.skipped_notes(len(heading), header, n_labels)]
    if 3 in widths:
        return [Row(line, cells[:2]) for line, cells in body], [*notes, "edge weights ignored"]
    return body, notes


def _label_columns(sheet: Sheet, header: list[str], body: list[Row]) -> int:
    """How many columns of a list with three or more only label the rows. A doubt is refused."""
    first_column, last_column = [row.cells[0] for row in body], [row.cells[-1] for row in body]
    counts_up, ends_in_number = grammar.counts_from(first_column, 0, 1), is_number(last_column[-1])
    # Three columns such as "id, friend, weight" need their first, even though it is headed id.
    id_may_be_vertex = len(header) == 3 and header[0] and ends_in_number
    if (marked := grammar.marked_label_columns(sheet, header)) and not id_may_be_vertex:
        return marked
    if counts_up and len(body) > 1 and not ends_in_number:
        return 1
    # What is left is either "label vertex vertex" or "vertex vertex weight".
    if header:
        could_be_labels = not _WEIGHT_HEADER.fullmatch(header[-1])
    else:
        # A path 1 2, 2 3, ... counts up too. Numbers that pandas wrote start at 0, before a comma.
        is_path = all(row.cells[1:2] == after.cells[:1] for row, after in pairwise(body))
        like_pandas = first_column[0] == "0" and sheet.delimiter != SPACES
        could_be_labels = counts_up and (like_pandas or not is_path)
    if (could_be_labels and _are_integers(last_column)) or (counts_up and len(body[0].cells) > 3):
        raise AmbiguityError(f"line {body[0].line}: {grammar.INDEX_OR_DATA}", index=TRUE_OR_FALSE)
    return 0


def _require_first_is_edge(rows: list[Row], *, like_networkx: bool) -> None:
    """Refuse a first line that could be part of the graph, but also a title, header or count.

    A list is `like_networkx` if spaces part its cells and it has no title.
    """
    (line, first), others = rows[0], [cells for _, cells in rows[1:]]
    vertices = {name for cells in others for name in cells[:2]}
    numbered = _has_numbered_vertices(rows)
    # A title or header names nothing that appears again. It has no weight, and above numbered
    # vertices only a lone cell could be one.
    could_be_words = not vertices & set(first[:2]) and len(first) <= (1 if numbered else 2)
    # pandas heads unnamed columns 0, 1 and so on. If that edge is listed again, it does no harm.
    listed_again = ["0", "1"] in (sorted(cells[:2]) for cells in others)
    could_be_pandas = len(first) > 1 and grammar.counts_from(first, 0) and not listed_again
    # networkx's lists often start with the edge "0 1" too, and go on with such vertices. Then only
    # "0 1 2" above weights that are all fractions is doubted.
    if could_be_pandas and like_networkx and vertices & {"0", "1", "2"}:
        could_be_pandas = len(first) > 2 and all("." in cells[-1] for cells in others)
    # "VERTICES EDGES" has enough vertices, and either the right number of edges or no weight.
    size, edges = parse_integer(first[0]) or 0, parse_integer(first[-1])
    has_enough = size == len(vertices) or all(size >= (parse_integer(v) or 0) for v in vertices)
    lacks_weight = len(first) == 2 and all(len(cells) == 3 for cells in others)
    counts_edges = len(others) > 1 and edges == len(others)
    could_count = numbered and has_enough and (lacks_weight or counts_edges)
    if could_be_words or could_be_pandas or could_count:
        kind = "title or count" if could_count or len(first) == 1 else "header"
        doubt = f"line {line}: {quoted(' '.join(first))} could be part of the graph, or a {kind}"
        raise AmbiguityError(doubt, format=["gset"] if could_count else [], header=TRUE_OR_FALSE)


def _require_sound_names(rows: list[Row], layout: Layout, *, has_heading: bool) -> None:
    """Refuse names that may be missing values, mistyped numbers, or the parts of a wrong split."""
    names = {name for _, cells in rows for name in cells}
    words = {name for name in names if parse_integer(name) is None}
    if not words:
        return
    among_numbers = _has_numbered_vertices(rows) or (len(words) == 1 and len(rows) > 1)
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
        # A cell may hold too much, if the line has another delimiter or a comment. Or it may hold
        # too little, as the first of "(1, 2)" or "1: 2 3" does.
        unsplit = len(cells) == 1 and (no_edges or re.search(r"[\s,;]", cells[0]))
        holds_more = not has_heading and (unsplit or " # " in cells[-1])
        cut_apart = re.fullmatch(r"\([^)]*|\[[^]]*|.*:", cells[0])
        if (holds_more or cut_apart) and not (layout.format or layout.delimiter):
            doubt = f"line {line}: {quoted(' '.join(cells))} could be names, or be split wrongly"
            raise InputError(f"{doubt}; if they are names, give delimiter (--delimiter)")
