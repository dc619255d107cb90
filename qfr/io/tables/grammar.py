"""The one grammar of tables, which matrices, vectors, keypoints and edge lists all follow.

    table   = title* header? row+       with blank lines and comments anywhere
    title   = a line of mostly words
    header  = a row with mostly words above the table's numbers, or with a corner
    row     = label? cell+              every row as wide as the others
    label   = a word in every row, or whatever stands below a corner, which is empty or says id

Every other cell is used, or the file is refused at its line. Numbers that could be a header or
labels (0, 1, 2, ...) give a table several readings. It is read only if just one of them has a
shape that the caller can use. Whatever is set aside is reported, in `ParsedTable.skipped`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Fits, Layout
from qfr.io.notes import counted
from qfr.io.tables.cells import Row, as_numbers, counts_from, is_figure, is_number, is_word, shown
from qfr.io.tables.sheets import SAMPLE, Sheet

#: Patterns for the headers of coordinates, such as "x", "pos_x" and "x (px)".
AXES = tuple(rf"(\w+[ _.])?{axis}([ _(\[\uff08].*)?" for axis in "xyz")
INDEX_OR_DATA = "the first column could number the rows, or be data"
_NUMBERED_TITLE = re.compile(r"[^\W\d]{3}\D* \d+")
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|median|std|all)( ?\(.*\))?[:.]?")
# What heads a column of labels: nothing, pandas's name for one that it has read back, or "id".
_CORNER = re.compile(r"|Unnamed: 0(\.\d+)?|id|index|idx|#", re.I)


class ParsedTable(NamedTuple):
    """A table's numbers, the names of its columns and rows if it has any, and what was skipped."""

    values: np.ndarray
    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    skipped: Sequence[str] = ()


def table_in(sheet: Sheet, layout: Layout, fits: Fits | None = None) -> ParsedTable:
    """The numbers in `sheet`. With no `fits`, any shape will do."""
    above, header, body = split_heading(sheet, layout.header)
    if not body:
        raise InputError("holds no numbers")
    (line, last), first = body[-1], [cells[0] for _, cells in body]
    if not any(map(is_figure, last)):
        raise InputError(f"holds no table of numbers that ends the file: line {line} is text")
    if above and sheet.padded and len(above[-1].cells) > len(last):
        raise InputError(f"line {line}: has no value below {shown(above[-1].cells[-1])}")
    start = 1 if layout.index else 0
    if layout.index is None and len(last) > 1:
        start = label_columns(sheet, header)
        if not start and all(map(is_word, first)):
            start = 1
    line, cells = body[0]
    if odd := [cell for cell in cells[start:] or [""] if not is_number(cell.replace(",", ""))]:
        doubt = (
            f"line {line}: {shown(odd[0])} is not a number, nor plainly a title, header or label"
        )
        worded = [True] if not cells[0] or any(map(is_word, cells)) else []
        raise AmbiguityError(doubt, header=worded, index=worded)
    if layout.header is None and {"i", "j"} & set(header) and re.search("[ij]$", last[-1]):
        raise AmbiguityError(f"line {above[-1].line}: i or j could be a number", header=[True])
    top, start = _only_reading(body, header, start, layout, fits)
    if top:
        above, header, body = [*above, body[0]], body[0].cells, body[1:]
    rows = [Row(line, cells[start:]) for line, cells in body] if start else body
    values = as_numbers(rows, layout.decimal)
    if not values.size:
        raise InputError("holds labels and no numbers")
    if start:
        require_no_summary(body, range(start), header, values)
        require_no_hidden_row(sheet, body)
    labels = [cells[start - 1] for _, cells in body] if start else []
    skipped = [*sheet.source, *skipped_parts(len(above), header, start)]
    return ParsedTable(values, header[start:], labels, skipped)


def split_heading(sheet: Sheet, given: bool | None) -> tuple[list[Row], list[str], list[Row]]:
    """The titles with the header, the header's cells if there is one, and the rows below.

    If a header is `given` and none is evident, the first line that is in doubt is set aside.
    """
    rows = sheet.rows
    header: list[str] = []
    for at, (line, cells) in enumerate(rows):
        last, before_blank = rows[-1].cells, at + 1 < len(rows) and rows[at + 1].line > line + 1
        numbered_title = _NUMBERED_TITLE.fullmatch(sheet.delimiter.join(cells))
        if numbered_title and before_blank and is_figure(last[0]):
            continue
        cornered = [] if any(header[:1]) else _with_corner(sheet, at)
        full = bool(cornered) or len(cells) == len(last)
        is_heading = cornered or _is_words(cells, last)
        # Below a header, a label alone is a row that has lost its numbers.
        bare_label = header and len(cells) == 1 and not full and not is_number(last[0])
        if given and not header and not is_heading:
            given = None
        elif bare_label or (full and given is False) or not is_heading:
            return rows[:at], header, rows[at:]
        header = (cornered or cells) if full else header
    return rows, header, []


def label_columns(sheet: Sheet, header: list[str]) -> int:
    """How many columns are marked as labels, by corners or by R's quotes."""
    corners = next((at for at, name in enumerate(header) if not _CORNER.fullmatch(name)), 0)
    return corners or (1 if sheet.quoted_index else 0)


def named_columns(
    sheet: Sheet, names: Sequence[str], optional: Sequence[str] = ()
) -> tuple[list[Row], list[str]] | None:
    """The columns below a header that matches each pattern in `names`, and what was skipped.

    The columns come in the order of the patterns, with the `optional` ones that are there.
    """
    spaced = sheet.delimiter == SPACES
    top = enumerate(sheet.rows[:SAMPLE])
    lines = [(row.line, _with_corner(sheet, at) or row.cells) for at, row in top]
    # NumPy writes its header as a comment.
    for line, cells in [row for row in sheet.comments if lines and row.line < lines[0][0]][-1:]:
        bare = cells[0].lstrip("#%/ ")
        lines.append((line, [bare, *cells[1:]] if bare or not spaced else cells[1:]))
    for line, header in lines:
        found = [_places(name, header) for name in (*names, *optional)]
        if any(len(places) != 1 for places in found[: len(names)]):
            continue
        body = [row for row in sheet.rows if row.line > line]
        widths = {len(cells): number for number, cells in reversed(body)}
        # A sentence may hold the names too.
        if (spaced or line < lines[0][0]) and max(widths, default=0) != len(header):
            continue
        for width, number in widths.items():
            if width > len(header) or (spaced and 1 < width < len(header)):
                raise InputError(f"line {number} has {width} entries, and its header {len(header)}")
        places = [matches[0] for matches in found if len(matches) == 1]
        others = [place for place in range(len(header)) if place not in places]
        # Any column may label points, as in ImageJ's tables. An edge's label comes first.
        require_no_summary(body, [at for at in others if at == 0 or names[0] == AXES[0]], [])
        require_no_hidden_row(sheet, body)
        skipped = skipped_parts(len(sheet.rows) - len(body), header, 0)
        if others:
            skipped.append(f"{counted(len(others), 'other column')} ignored")
        return [Row(n, [_cell(cells, at) for at in places]) for n, cells in body], skipped
    return None


def skipped_parts(lines: int, header: list[str], labels: int) -> list[str]:
    """The report of so many `lines` above a table, and columns of `labels` beside it."""
    titles = lines - 1 if header else lines
    title = f"{titles} title lines" if titles > 1 else "title"
    parts = {title: titles > 0, "header": header, "index": labels}
    named = " and ".join(name for name, present in parts.items() if present)
    return [f"{named} skipped"] if named else []


def require_no_summary(
    body: list[Row], places: Sequence[int], header: list[str], values: np.ndarray | None = None
) -> None:
    """Refuse a row or last column that may be computed from the others. `places` hold labels."""
    if len(header) > 3 and _SUMMARY.fullmatch(header[-1]):
        raise InputError(f"the column {header[-1]!r} could be a summary; delete or rename it")
    for at in places if len(body) > 2 else ():
        labels = [_cell(cells, at) for _, cells in body]
        odd = [name for name in filter(_SUMMARY.fullmatch, set(labels)) if labels.count(name) == 1]
        unlabelled = at == 0 and all(labels[:-1]) and not labels[-1]
        if unlabelled or (values is not None and is_word(labels[-1]) and _sums_up(values)):
            odd.append(labels[-1])
        if lines := [body[labels.index(name)].line for name in odd if name not in header[1:]]:
            raise InputError(
                f"line {min(lines)}: could be data, or a summary of other rows; delete it if it is "
                "a summary, and otherwise give it another label or place"
            )


def require_no_hidden_row(sheet: Sheet, body: list[Row]) -> None:
    """Where rows start with names, one that starts with a comment's mark may be a row too."""
    if not sheet.comments or all(is_number(cells[0]) for _, cells in body):
        return
    top = sheet.rows[-len(body) - 1].line if len(body) < len(sheet.rows) else 0
    shapes = {tuple(map(is_number, cells[1:])) for _, cells in body if cells[1:]}
    for line, cells in sheet.comments:
        like_a_row = tuple(map(is_number, cells[1:])) in shapes and cells[0].strip("#%/")
        # A remark on the file, such as "# friends, 2nd year", names nothing in the table.
        remark = re.match(r"\W+ ", cells[0]) and not top and not is_number(cells[-1])
        if line > top and like_a_row and not (remark and all(cells[-1] not in c for _, c in body)):
            doubt = f"line {line}: {shown(cells[0])} could start a comment, or be a name"
            raise AmbiguityError(doubt, format=["csv"])


def _is_words(cells: list[str], last: list[str]) -> bool:
    """Whether a line is plainly a title or a header, in a table whose `last` row is given."""
    if len(cells) == len(last):
        cells = [cell for cell, below in zip(cells, last[:50], strict=False) if is_figure(below)]
    elif len(cells) == 1 and re.search(r"\s[^\W\d_]{3}", cells[0]):  # such as "3x3 matrix"
        return True
    elif all(map(is_number, cells[-max(1, sum(map(is_figure, last))) :])):
        return False  # a row whose label was split at a space still ends in all its numbers
    words, figures = sum(map(is_word, cells)), sum(map(is_figure, cells))
    return words > figures or (not figures and len("".join(cells)) > 2)  # or a rule, "-----"


def _with_corner(sheet: Sheet, at: int) -> list[str]:
    """A row's cells if it is a header with a corner above the labels, and otherwise none.

    The corner could also be a missing number, so the rest must look like names or labels.
    """
    cells, width = sheet.rows[at].cells, len(sheet.rows[-1].cells)
    # R leaves the corner out, and so does pandas between spaces.
    short = len(cells) == width - 1 and (sheet.delimiter == SPACES or sheet.quoted_index)
    if not short and not (len(cells) == width > 1 and _CORNER.fullmatch(cells[0])):
        return []
    names, below = cells[1 - width :], sheet.rows[at + 1 :]
    if not below or (short and len(below[0].cells) != width):
        return []
    labels = [row.cells[0] for row in below]
    # A symmetric matrix mirrors its first row too, so only distinct integers pass for labels.
    mirrored = names == labels and len(set(filter(str.isdecimal, names))) == len(names) > 1
    named = not any(map(is_number, names)) or counts_from(names, 0)
    labelled = not any(map(is_number, labels)) or counts_from(labels, 0, 1)
    if short and (names[0], labels[0]) == ("0", "1"):  # the edge 0 1, and then weighted ones
        return []
    if short:
        return ["", *names] if mirrored or (named and (labelled or sheet.quoted_index)) else []
    return cells if mirrored or named or (labelled and len(labels) > 1) else []


def _only_reading(
    body: list[Row], header: list[str], start: int, layout: Layout, fits: Fits | None
) -> tuple[int, int]:
    """How many rows and columns to skip, where numbers could be a header or an index."""
    (line, cells), first = body[0], [row.cells[0] for row in body]
    readings = [(0, start)]
    if layout.index is None and not start and min(len(body), len(cells)) > 1:
        counts = counts_from(first, 0) or (counts_from(first, 1) and (header or len(body) > 2))
        if counts or (header and fits and _could_be_keys(first, body)):
            readings.append((0, 1))
    if layout.header is None and not header and len(body) > 1 and counts_from(cells[start:], 0):
        readings.append((1, start))
    if fits:
        height, width = len(body), len(cells)
        usable = [(top, left) for top, left in readings if fits((height - top, width - left))]
        readings = usable or readings[:1]
    # A shape is too little to go by for a lone 0 above integers, or for a column 1, 2, 3.
    lone = len(cells) == 1 and any(cell.lstrip("-").isdigit() for cell in first[1:])
    if (1, start) in readings and (len(readings) > 1 or lone):
        doubt = f"line {line}: {shown(' '.join(cells))} could be a header or data"
        raise AmbiguityError(doubt, header=EITHER)
    if len(readings) > 1 or (readings[0][1] > start and not header and first[0] != "0"):
        raise AmbiguityError(f"line {line}: {INDEX_OR_DATA}", index=EITHER)
    return readings[0]


def _could_be_keys(first: list[str], body: list[Row]) -> bool:
    """Whether the first column is distinct integers that run on, or stand beside fractions."""
    if len(set(filter(str.isdecimal, first))) < len(first):
        return False
    integers = all(cell.lstrip("-").isdecimal() for _, cells in body for cell in cells)
    return not integers or counts_from(first, int(first[0][:18]))


def _sums_up(values: np.ndarray) -> bool:
    """Whether the last row is the sum or mean of the others, whatever language labels it.

    With a zero or a repeated value, as at the corners of a square, that could be chance.
    """
    rest = values[:-1]
    computed = any(np.allclose(values[-1], one, 1e-9, 0) for one in (rest.sum(0), rest.mean(0)))
    return computed and min(rest.shape) > 1 and np.count_nonzero(np.unique(rest)) == rest.size


def _places(pattern: str, header: list[str]) -> list[int]:
    return [place for place, cell in enumerate(header) if re.fullmatch(pattern, cell, re.I)]


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
