"""Tables of edges. They follow the grammar of tables, with rows of

    edge = label? vertex vertex? weight?

Names cannot be told from a title or a header as numbers can, so more of them are ambiguous.
"""

import re
from itertools import pairwise

from qfr.errors import InputError
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Layout
from qfr.io.tables.cells import Row, counts_from, is_missing, is_number, whole_in
from qfr.io.tables.grammar import (
    comment_or_row,
    index_or_data,
    label_columns,
    named_columns,
    require_no_summary,
    skipped_parts,
    split_heading,
)
from qfr.io.tables.sheets import SAMPLE, Sheet
from qfr.io.text import numbered_lines

_NOUN = "(node|vertex|name|person|id)[ _]?"
HEADER = (
    rf"(source|src|from)([ _]?(id|node))?|{_NOUN}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_NOUN}[2b]",
)
_WEIGHT = re.compile(r"w|(weight|cost|length|dist|value|score|count|capacity).*", re.I)
_ATTRIBUTES = re.compile(r"([ ,;\t|])\{('|\}$)")
TWO_COLUMNS = "to use only two columns, head them source and target"


def networkx_edges(text: str) -> list[Row]:
    """The edges, if each line ends in a dictionary, as networkx's write_edgelist leaves it."""
    rows = []
    for number, whole in numbered_lines(text):
        line = whole.strip()
        if tail := line.endswith("}") and _ATTRIBUTES.search(line):
            rows.append(Row(number, [end.strip() for end in line[: tail.start()].split(tail[1])]))
        elif line and not line.startswith(("#", "%", "//")):
            return []
    for number, cells in rows:
        if len(cells) != 2:
            raise InputError(
                f"line {number}: expected two vertices before the attributes, not {len(cells)} "
                "words; write names that have spaces with another delimiter"
            )
    return rows


def edges_in(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """Rows of one or two vertices, and what was skipped to get them."""
    named = named_columns(sheet, HEADER) if layout.header is not False else None
    rows, skipped = named or _first_columns(sheet, layout)
    if not rows:
        raise InputError("holds no graph")
    rows = [row if row.cells[-1] else Row(row.line, row.cells[:1]) for row in rows]
    if len(rows[-1].cells) == 1:
        require_no_summary(rows, [0], [])
    names = {name for _, cells in rows for name in cells}
    if "" in names:
        line = next(line for line, cells in rows if "" in cells)
        raise InputError(f"line {line}: expected a name in each cell")
    words = {name for name in names if whole_in(name) is None}
    if words and layout.format != "edges" and (_is_numbered(rows) or len(words) == 1 < len(rows)):
        line, word = next((n, name) for n, cells in rows for name in cells if name in words)
        doubt = f"line {line}: expected whole numbers, as in the other cells, not {word[:30]!r}"
        raise AmbiguityError(doubt, format=["edges"])
    if words:
        _require_plain_names(rows, names, sheet, layout)
    return rows, skipped


def _is_numbered(rows: list[Row]) -> bool:
    sample = rows[-SAMPLE:]
    return 2 * sum(None not in map(whole_in, cells[:2]) for _, cells in sample) >= len(sample)


def _first_columns(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """The first two columns of a table whose header, if it has one, does not name them."""
    above, header, body = split_heading(sheet, layout.header)
    by_numbers = body and _is_numbered(sheet.rows[len(above) > 0 :])
    if layout.header is False or not (by_numbers or len(header) > 2):
        top = int(bool(layout.header))
        above, header, body = sheet.rows[:top], sheet.rows[0].cells * top, sheet.rows[top:]
    if not body:
        return [], []
    start = label_columns(sheet, layout, header)
    if layout.index is None and not start and len(body[0].cells) > 2:
        start = _unmarked_index(body, header, sheet.delimiter)
    body = [Row(line, cells[start:] or [""]) for line, cells in body]
    for line, cells in body:
        if len(cells) > 3 or (len(cells) == 3 and not is_number(cells[2])):
            raise InputError(
                f"line {line}: expected two vertices, not {len(cells)} entries; {TWO_COLUMNS}"
            )
    if layout.header is None and not header:
        _require_no_preamble(body, sheet.delimiter)
    skipped = skipped_parts(len(above), header, start)
    if weighted := [row for row in body if len(row.cells) == 3]:
        skipped.append("edge weights ignored")
        ragged = len(weighted) < len(body) and whole_in(weighted[0].cells[2]) is not None
        if (ragged or _is_mutual(weighted)) and not header and layout.format != "edges":
            doubt = f"line {weighted[0].line}: the third entry could be a weight or a neighbour"
            raise AmbiguityError(doubt, format=["adjlist", "metis", "edges"])
    return [Row(line, cells[:2]) for line, cells in body], skipped


def _unmarked_index(body: list[Row], header: list[str], delimiter: str) -> int:
    """1 if the first of three or four columns can only number the rows, and 0 if it cannot."""
    first, last = [cells[0] for _, cells in body], [cells[-1] for _, cells in body]
    counts = counts_from(first, 0, 1)
    if counts and len(body) > 1 and not is_number(last[-1]):
        return 1
    if len(body[0].cells) > 3:
        doubtful = counts
    elif None in map(whole_in, last):
        doubtful = False
    elif header:
        doubtful = not _WEIGHT.fullmatch(header[-1])
    else:
        # The first ends of a path's or a ring's edges count up too.
        steps = sum(row.cells[1:2] == after.cells[:1] for row, after in pairwise(body))
        unlike_a_path = len(body) > 3 and 2 * steps < len(body) and not _is_mutual(body)
        doubtful = counts and (unlike_a_path or (first[0] == "0" and delimiter != SPACES))
    if doubtful:
        raise index_or_data(body[0].line)
    return 0


def _is_mutual(rows: list[Row]) -> bool:
    """Whether each row's other entries list it in turn, as neighbours do."""
    listed = {cells[0]: cells[1:] for _, cells in rows}
    mutual = (name in listed.get(other, ()) for name in listed for other in listed[name])
    return len(listed) == len(rows) > 2 and all(mutual)


def _require_no_preamble(rows: list[Row], delimiter: str) -> None:
    """Refuse a first line that reads as part of the graph, and as a title, header or count."""
    (line, first), others = rows[0], rows[1:]
    named = {name for _, cells in others for name in cells[:2]}
    apart = not named & set(first[:2]) and any(len(cells) > 1 for _, cells in others)
    # pandas heads unnamed columns 0, 1 and so on. If that edge is listed again, it does no harm.
    by_pandas = len(first) > 1 and counts_from(first, 0) and delimiter != SPACES and others
    by_pandas = by_pandas and not any(sorted(cells[:2]) == ["0", "1"] for _, cells in others)
    if _is_numbered(rows):
        sizes = [whole_in(cell) or 0 for cell in first]
        largest = max((whole_in(name) or 0 for name in named), default=0)
        covers = sizes[0] >= largest or (apart and sizes[0] == len(named))
        narrower = len(first) == 2 and {len(cells) for _, cells in others} == {3}
        counts = len(first) > 1 and covers and (narrower or sizes[-1] == len(others) > 1)
        doubtful = counts or (apart and len(first) == 1)
    else:
        counts, doubtful = False, apart and len(first) < 3
    if doubtful or by_pandas:
        kind = "title or count" if counts or len(first) == 1 else "header"
        doubt = f"line {line}: {' '.join(first)[:40]!r} could be part of the graph, or a {kind}"
        raise AmbiguityError(doubt, format=["gset"] if counts else [], header=EITHER)


def _require_plain_names(rows: list[Row], names: set[str], sheet: Sheet, layout: Layout) -> None:
    """Refuse names that may be comments, gaps, or parts of something that was split wrongly."""
    above, body = sheet.rows[: -len(rows)], sheet.rows[-len(rows) :]
    top, widths = above[-1].line if above else 0, {len(cells) for _, cells in body}
    for line, cells in [] if counts_from([c[0] for _, c in body], 0, 1) else sheet.comments:
        like_a_name = cells[0].lstrip("#%/")[:1].strip() or names & set(cells)
        like_a_row = len(cells) in widths - {1} or (len(rows) == 1 and not above)
        if line > top and like_a_row and (like_a_name or (above and sheet.delimiter != SPACES)):
            raise comment_or_row(line, cells)
    for line, cells in [] if layout.format in ("csv", "edges") else rows:
        remark = re.search(r"\s(#|%|//)\s", cells[-1])
        if remark and (not above or cells[-1][: remark.start()].strip() in names):
            doubt = f"line {line}: {cells[-1][:30]!r} could be a name, or end in a comment"
            raise AmbiguityError(doubt, format=["csv"])
        if any((is_missing(name) and name.isupper()) or name == "NaN" for name in cells):
            doubt = f"line {line}: a vertex is named like a missing value"
            raise AmbiguityError(doubt, format=["edges"])
        cut = re.fullmatch(r"\([^)]*|\[[^]]*|.*:", cells[0])
        unsplit = len(cells) == 1 and (widths == {1} or re.search(r"[\s,;]", cells[0]))
        if layout.delimiter is None and (cut or (unsplit and not above)):
            raise InputError(
                f"line {line}: {cells[0][:30]!r} could be a name, or be split wrongly; say what "
                "parts the vertices with delimiter (--delimiter)"
            )
