"""Tables of edges. They follow the grammar of tables, with rows of

    edge = label? vertex vertex? weight?

Names cannot be told from a title or a header as numbers can, so more of them are ambiguous.
"""

import re

from qfr.errors import InputError
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Layout
from qfr.io.tables import grammar
from qfr.io.tables.cells import Row, counts_from, is_number, shown, whole_in
from qfr.io.tables.sheets import SAMPLE, Sheet
from qfr.io.text import COMMENT, numbered_lines

_NOUN = "(node|vertex|name|person|id)[ _]?"
HEADER = (
    rf"(source|src|from)([ _]?(id|node))?|{_NOUN}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_NOUN}[2b]",
)
_WEIGHT = re.compile(r"w|(weight|cost|length|dist|value|score|count|capacity).*", re.I)
_ATTRIBUTES = re.compile(r"([ ,;\t|])\{('|\}\s*$)")
TWO_COLUMNS = "to use only two columns, head them source and target"


def networkx_edges(text: str) -> list[list[str]]:
    """The edges, if each line ends in a dictionary, as networkx's write_edgelist leaves it."""
    edges = []
    for number, line in numbered_lines(text):
        if tail := line.rstrip().endswith("}") and _ATTRIBUTES.search(line):
            edges.append([end.strip() for end in line[: tail.start()].strip().split(tail[1])])
            if len(edges[-1]) != 2:
                raise InputError(f"line {number}: names that have spaces need another delimiter")
        elif line.strip() and not COMMENT.match(line):
            return []
    return edges


def edges_in(sheet: Sheet, layout: Layout) -> tuple[list[list[str]], list[str]]:
    """Lists of one or two vertices, and what was skipped to get them."""
    named = grammar.named_columns(sheet, HEADER) if layout.header is not False else None
    rows, skipped = named or _first_columns(sheet, layout)
    rows = [row if row.cells[-1] else Row(row.line, row.cells[:1]) for row in rows]
    names = {name for _, cells in rows for name in cells}
    if words := {name for name in names if whole_in(name) is None}:
        _require_names(rows, words, len(rows) < len(sheet.rows), layout)
    return [cells for _, cells in rows], skipped


def _is_numbered(rows: list[Row]) -> bool:
    sample = rows[-SAMPLE:]
    return 2 * sum(None not in map(whole_in, cells[:2]) for _, cells in sample) >= len(sample)


def _first_columns(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """The first two columns of a table whose header, if it has one, does not name them."""
    above, header, body = grammar.split_heading(sheet, layout.header)
    # Words stand out only above numbers: those of the vertices, of an index or of weights.
    header_stands_out = len(header) > 2 or _is_numbered(sheet.rows[1:] if above else sheet.rows)
    if layout.header is False or not header_stands_out:
        above, body = (sheet.rows[:1], sheet.rows[1:]) if layout.header else ([], sheet.rows)
        header = above[0].cells if above else []
    if not body:
        raise InputError("holds no graph")
    grammar.require_no_hidden_row(sheet, body)
    start = 1 if layout.index else 0
    if layout.index is None and len(body[0].cells) > 2:
        start = _index_columns(sheet, header, body)
    body = [Row(line, cells[start:] or [""]) for line, cells in body] if start else body
    if layout.header is None and not header and len(body) > 1:
        _require_no_preamble(body, sheet.delimiter)
    ragged = not header and layout.format != "edges" and len({len(row.cells) for row in body}) > 1
    for line, cells in body:
        if len(cells) > 3 or (len(cells) == 3 and not is_number(cells[2])):
            doubt = f"line {line}: expected two vertices, not {len(cells)} entries ({TWO_COLUMNS})"
            raise AmbiguityError(doubt, format=["adjlist"] if ragged else [])
        if ragged and len(cells) == 3 and whole_in(cells[2]) is not None:
            doubt = f"line {line}: the third entry could be a weight or a neighbour"
            raise AmbiguityError(doubt, format=["adjlist", "edges"])
    skipped = grammar.skipped_parts(len(above), header, start)
    if any(len(cells) == 3 for _, cells in body):
        return [Row(line, cells[:2]) for line, cells in body], [*skipped, "edge weights ignored"]
    return body, skipped


def _index_columns(sheet: Sheet, header: list[str], body: list[Row]) -> int:
    """How many of three or more columns only label the rows."""
    first, last = [cells[0] for _, cells in body], [cells[-1] for _, cells in body]
    counts, marked = counts_from(first, 0, 1), grammar.label_columns(sheet, header)
    # Of three columns, one that is headed id may hold vertices all the same.
    if marked and (len(header) != 3 or not header[0] or not is_number(last[-1])):
        return marked
    if counts and len(body) > 1 and not is_number(last[-1]):
        return 1
    if header:
        doubtful = not _WEIGHT.fullmatch(header[-1])
    else:
        # The first ends of a path's edges count up too, but pandas parts no cells by spaces.
        path = [row.cells[1:2] for row in body[:-1]] == [[end] for end in first[1:]]
        doubtful = counts and not (path and (first[0] == "1" or sheet.delimiter == SPACES))
    if (doubtful and None not in map(whole_in, last)) or (counts and len(body[0].cells) > 3):
        raise AmbiguityError(f"line {body[0].line}: {grammar.INDEX_OR_DATA}", index=EITHER)
    return 0


def _require_no_preamble(rows: list[Row], delimiter: str) -> None:
    """Refuse a first line that reads as part of the graph, and as a title, header or count."""
    (line, first), others = rows[0], [cells for _, cells in rows[1:]]
    named, numbered = {name for cells in others for name in cells[:2]}, _is_numbered(rows)
    apart = not named & set(first[:2]) and len(first) < (2 if numbered else 3)
    sizes = [whole_in(cell) or 0 for cell in first]
    covers = sizes[0] == len(named) or all(sizes[0] >= (whole_in(name) or 0) for name in named)
    narrower = len(first) == 2 and set(map(len, others)) == {3}
    counts = numbered and covers and (narrower or sizes[-1] == len(others) > 1)
    # pandas heads unnamed columns 0, 1 and so on. If that edge is listed again, it does no harm.
    by_pandas = delimiter != SPACES and first[1:] and counts_from(first, 0)
    if apart or counts or (by_pandas and ["0", "1"] not in (sorted(cells[:2]) for cells in others)):
        kind = "title or count" if counts or len(first) == 1 else "header"
        doubt = f"line {line}: {shown(' '.join(first))} could be part of the graph, or a {kind}"
        raise AmbiguityError(doubt, format=["gset"] if counts else [], header=EITHER)


def _require_names(rows: list[Row], words: set[str], headed: bool, layout: Layout) -> None:
    """Refuse `words` that may be gaps, mistyped numbers, or the parts of a wrong split."""
    strays = _is_numbered(rows) or len(words) == 1 < len(rows)
    odd = words if strays else words & {"", "NA", "N/A", "#N/A", "NaN", "NULL"}
    unsplit = all(len(cells) == 1 for _, cells in rows)
    if len(rows[-1].cells) == 1:
        grammar.require_no_summary(rows, [0], [])
    for line, cells in rows:
        if "" in cells:
            raise InputError(f"line {line}: expected a name in each cell")
        if layout.format != "edges" and (found := odd.intersection(cells)):
            expected = "whole numbers, as in the other cells" if strays else "a name"
            doubt = f"line {line}: expected {expected}, not {shown(min(found))}"
            raise AmbiguityError(doubt, format=["edges"])
        alone = len(cells) == 1 and not headed and (unsplit or re.search(r"[\s,;]", cells[0]))
        cut = re.fullmatch(r"\([^)]*|\[[^]]*|.*:", cells[0]) or (not headed and " # " in cells[-1])
        if (alone or cut) and not (layout.format or layout.delimiter):
            doubt = f"line {line}: {shown(' '.join(cells))} could be names, or be split wrongly"
            raise InputError(f"{doubt}; if they are names, give delimiter (--delimiter)")
