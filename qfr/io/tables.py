"""Which rows and columns of a sheet are its numbers, and which its title, header and index.

Words are never data, so they can be set aside. Numbers that might be a header or an index give
the table several readings. It is read only if just one of them has a shape that the caller can use.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.cells import Row, as_numbers, counts_from, is_figure, is_number, is_word
from qfr.io.layout import SPACES, Fits, Layout, two_ways
from qfr.io.notes import counted
from qfr.io.sheets import MARKERS, Sheet

#: Patterns for the headers of coordinates, such as "x", "pos_x" and "x (px)".
AXES = tuple(rf"(\w+[ _.])?{axis}([ _(\[\uff08].*)?" for axis in "xyz")
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|summe|somme|gesamt|\u03a3|mean|average|avg|median|mittelwert"
    r"|moyenne|std\.? ?(dev)?|all)( ?\(.*\))?[:.]?",
    re.I,
)
# MATLAB prints a common factor above an array.
_SCALE = re.compile(r"(^|[ =])1(\.0+)?e[-+]?\d+ ?[*x\xd7]$|^[*x\xd7] ?1(0\^|(\.0+)?e)[-+]?\d+$")
#: The headers of pandas's index columns, and of those that it has read back and saved again.
UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)?)?")
_INDEX_NAME = re.compile(r"id|index|idx|row|no\.?|#", re.I)
_INDEX_DOUBT = "the first column could number the rows, or be data"
_HEAD = 20


class Table(NamedTuple):
    """A table's numbers, the names of its columns and rows if it has any, and what was skipped."""

    values: np.ndarray
    columns: list[str] | None
    labels: list[str] | None
    skipped: list[str]


def table_in(sheet: Sheet, layout: Layout, fits: Fits | None = None) -> Table:
    """The numbers in `sheet`. With no `fits`, any shape will do."""
    if not sheet.rows:
        raise InputError("holds no numbers")
    _require_no_scale(sheet.rows[:_HEAD])
    width = len(sheet.rows[-1].cells)
    above, body = split_heading(sheet, layout.header)
    if not body:
        raise InputError(f"holds no table of numbers (line {sheet.rows[-1].line} is text)")
    headers = [cells for _, cells in above if len(cells) == width]
    header = headers[-1] if headers else None
    if layout.header is not False and len(body) > 1:
        # Below a header with no corner, a row that starts with a gap has lost a number.
        if not (header and header[0]) and _is_corner_row(body, width, sheet.delimiter):
            header = ["", *body[0].cells[1 - width :]]
            headers, above, body = [header], [*above, body[0]], body[1:]
        elif layout.header and not headers:
            header, above, body = body[0].cells, [*above, body[0]], body[1:]
    first = [cells[0] for _, cells in body]
    if width == 1 and above and not above[-1].cells[0] and counts_from(first, 0, 1):
        raise InputError(f"line {body[-1].line}: has a row's number and no value")
    cornered = bool(headers) and not any(cells[0] for cells in headers)
    if not (cornered or layout.index):
        _require_sound_start(body, width)
    marked = cornered or sheet.quoted_index or all(map(is_word, first))
    start = int(width > 1 and marked if layout.index is None else layout.index)
    while layout.index is None and header and start < min(width, len(header)) - 1:
        if not UNNAMED.fullmatch(header[start]):
            break
        start += 1
    if start:
        require_no_summary(body, header)
        _require_no_summary_label(body, range(start), header or [])
        _require_no_hidden_row(sheet, body, above)
    top = 0
    may_head = layout.header is None and not header and counts_from(body[0].cells[start:], 0)
    if layout.index is None and not start and width > 1 and _may_index(first, above, header):
        top, start = _only_reading(body, [(0, 0), (0, 1), *[(1, 0)] * may_head], fits)
        # Only pandas leaves an index with no header, and it counts from 0.
        if start and not above and first[0] != "0":
            raise two_ways(body[0].line, _INDEX_DOUBT, "index")
    elif layout.index is None and not start and header and _may_be_keys(body, fits):
        raise two_ways(body[0].line, _INDEX_DOUBT, "index")
    elif may_head and len(body) > 1:
        top, start = _only_reading(body, [(0, start), (1, start)], fits)
    if top:
        header, above, body = body[0].cells, [*above, body[0]], body[1:]
    values = as_numbers(
        [Row(n, cells[start:]) for n, cells in body] if start else body, layout.decimal
    )
    if header is None and start and above and len(above[-1].cells) == width - 1:
        header = ["", *above[-1].cells]
    return Table(
        values,
        header[start:] if header and len(header) == width else None,
        [cells[start - 1] for _, cells in body] if start else None,
        skipped_parts(len(above), bool(header), bool(start)),
    )


def split_heading(sheet: Sheet, header: bool | None = None) -> tuple[list[Row], list[Row]]:
    """The lines at the top that are plainly words and not numbers, and the rest."""
    rows, last = sheet.rows, sheet.rows[-1].cells
    labelled, headed = len(last) > 1 and is_word(last[0]), False
    for at, (line, cells) in enumerate(rows):
        full = len(cells) == len(last)
        judged = cells[labelled and full :]
        words, figures = sum(map(is_word, judged[:50])), sum(map(is_figure, judged[:50]))
        clear = words > figures or (not figures and any(cells))
        # A title may start with a number, as "3x3 matrix" does.
        if len(cells) == 1 < len(last) and sheet.delimiter != SPACES:
            clear |= bool(re.search(r"\s[^\W\d_]{3}", cells[0]))
        if words and not clear and at + 1 < len(rows):
            below = rows[at + 1]
            apart = below.line > line + 1 or not any(map(is_figure, below.cells))
            numbered = re.fullmatch(r"[^\W\d]{3,} \d+", " ".join(cells))  # such as "Table 3"
            clear = (apart and not full) or bool(
                numbered and sheet.delimiter == SPACES and len(last) > 1 and not labelled
            )
        # Below a header, a label alone is a row that has lost its numbers.
        if not clear or (full and header is False) or (labelled and headed and len(cells) == 1):
            return rows[:at], rows[at:]
        headed |= full
        labelled |= full and len(last) > 1 and not cells[0] and not is_number(last[0])
    return rows, []


def named_columns(
    sheet: Sheet, names: Sequence[str], optional: Sequence[str] = ()
) -> tuple[list[Row], list[str]] | None:
    """The columns below a header that matches each pattern in `names`, and what was skipped.

    The columns come in the order of the patterns, with the `optional` ones that are there.
    """
    if not sheet.rows:
        return None
    # NumPy writes its header as a comment.
    remarks = [row for row in sheet.comments if row < sheet.rows[0]][-1:]
    for line, cells in [*sheet.rows[:_HEAD], *remarks]:
        if remark := Row(line, cells) in remarks:
            bare = cells[0].lstrip("#%/ ")
            cells = [bare, *cells[1:]] if bare or sheet.delimiter != SPACES else cells[1:]
        found = [
            [at for at, cell in enumerate(cells) if re.fullmatch(name, cell, re.I)]
            for name in (*names, *optional)
        ]
        if any(len(places) != 1 for places in found[: len(names)]):
            continue
        below = [row for row in sheet.rows if row.line > line]
        widths = {len(row.cells) for row in below}
        # R leaves out the corner above its row names.
        shift = int(widths == {len(cells) + 1} and _could_be_labels(sheet, below))
        if (remark or sheet.delimiter == SPACES) and max(widths, default=0) != len(cells) + shift:
            continue
        for row in below:
            ragged = sheet.delimiter == SPACES and 1 < len(row.cells) < len(cells)
            if len(row.cells) > len(cells) + shift or ragged:
                raise InputError(
                    f"line {row.line} has {len(row.cells)} entries, and its header {len(cells)}"
                )
        places = [at[0] + shift for at in found if len(at) == 1]
        if below and 0 not in places:
            require_no_summary(below, None)
            _require_no_hidden_row(sheet, below, [Row(line, cells)])
        if names[0] == AXES[0]:
            _require_no_summary_label(below, set(range(len(cells) + shift)) - set(places), [])
        skipped = skipped_parts(len(sheet.rows) - len(below), not remark, False)
        if others := len(cells) + shift - len(places):
            skipped.append(f"{counted(others, 'other column')} ignored")
        return [
            Row(n, [row[at] if at < len(row) else "" for at in places]) for n, row in below
        ], skipped
    return None


def skipped_parts(lines: int, header: bool, index: bool) -> list[str]:
    parts = ["title"] * (lines > header) + ["header"] * header + ["index"] * index
    return [f"{' and '.join(parts)} skipped"] if parts else []


def require_no_summary(body: list[Row], header: list[str] | None) -> None:
    """Refuse a last row or column that may be computed from the others."""
    line, cells = body[-1]
    unlabelled = not cells[0] and body[0].cells[0]
    if len(body) > 2 and (unlabelled or _SUMMARY.fullmatch(cells[0])):
        raise _data_or_summary(line, cells[0])
    if header and len(header) > 3 and _SUMMARY.fullmatch(header[-1]):
        raise InputError(f"the column {header[-1]!r} could be a summary; delete or rename it")


def _require_no_summary_label(body: list[Row], places: Iterable[int], header: list[str]) -> None:
    """Summaries can also come first, or several together, as ImageJ's Mean, SD, Min and Max do."""
    for at in places if len(body) > 2 else ():
        labels = Counter(cells[at] for _, cells in body if at < len(cells))
        for label, count in labels.items():
            if count == 1 and _SUMMARY.fullmatch(label) and label not in header:
                line = next(line for line, cells in body if cells[at : at + 1] == [label])
                raise _data_or_summary(line, label)


def _data_or_summary(line: int, label: str) -> InputError:
    return InputError(
        f"line {line}: {label!r} could label data, or a summary of other rows; "
        "delete the line, or give it another label"
    )


def _require_no_scale(rows: list[Row]) -> None:
    for line, cells in rows:
        if len(cells) < 6 and _SCALE.search(text := " ".join(cells)[-60:]):
            raise InputError(
                f"line {line}: {text!r} scales numbers that were rounded for display; "
                "save the array itself, in MATLAB with save or writematrix"
            )


def _could_be_labels(sheet: Sheet, rows: list[Row]) -> bool:
    first = [cells[0] for _, cells in rows]
    return sheet.quoted_index or (
        sheet.delimiter == SPACES and (counts_from(first, 0, 1) or all(map(is_word, first)))
    )


def _is_corner_row(body: list[Row], width: int, delimiter: str) -> bool:
    """Whether the first row is a header of numbers, with a corner above an index."""
    cells, index = body[0].cells, [row.cells[0] for row in body[1:]]
    if width < 2 or len(cells) not in (width, width - 1):
        return False
    names = cells[1 - width :]
    # A symmetric matrix mirrors its first row too, so only distinct integers pass for labels.
    labels = len(set(names)) == len(names) and all(n.isdecimal() or is_word(n) for n in names)
    labels &= not (len(cells) == width and re.search(r"\s[-+]?\d", cells[0]))
    mirrors = counts_from(names, 0) or (names == index and width > 2 and labels)
    if len(cells) < width:
        return mirrors and (width > 2 or delimiter == SPACES)
    numbered = len(index) > 1 and counts_from(index, 0, 1)
    if not cells[0]:
        return (
            mirrors or numbered or not any(map(is_number, names)) or not any(map(is_figure, index))
        )
    return is_word(cells[0]) and mirrors and (numbered or names == index)


def _require_sound_start(body: list[Row], width: int) -> None:
    line, cells = body[0]
    if not cells[0] and len(cells) == width and cells[1:] == [row.cells[0] for row in body[1:]]:
        raise two_ways(line, "an empty cell could be a missing number, or a corner", "header")
    odd = len(cells) != width or (cells[0] and not is_word(body[-1].cells[0]) and is_word(cells[0]))
    if odd and any(map(is_word, cells[:50])) and all(map(is_number, body[-1].cells[1:50])):
        shown = next(filter(is_word, cells))[:30]
        raise two_ways(
            line, f"{shown!r} is not a number, and its line could be a title or data", "header"
        )


def _require_no_hidden_row(sheet: Sheet, body: list[Row], above: list[Row]) -> None:
    """Where rows have names, one that starts with a comment's mark may be a row all the same."""
    if all(is_number(cells[0]) for _, cells in body):
        return
    for line, cells in sheet.comments:
        named = sheet.delimiter != SPACES or cells[0] not in MARKERS
        within = line > (above[-1].line if above else 0) and len(cells) == len(body[-1].cells)
        if named and within and (above or all(map(is_number, cells[1:]))):
            raise comment_or_row(line, cells)


def comment_or_row(line: int, cells: list[str]) -> InputError:
    doubt = f"{cells[0][:30]!r} could start a comment, to be deleted, or be a name"
    return two_ways(line, doubt, "csv")


def _may_index(first: list[str], above: list[Row], header: list[str] | None) -> bool:
    if header and _INDEX_NAME.fullmatch(header[0]):
        return True
    starts = (0, 1) if above or len(first) > 2 else (0,)
    return len(first) > 1 and counts_from(first, *starts)


def _may_be_keys(body: list[Row], fits: Fits | None) -> bool:
    """Whether a first column of distinct integers, unlike the rest, could be a named index."""
    first, width = [cells[0] for _, cells in body], len(body[0].cells)
    if width < 2 or len(body) < 2 or not (fits and fits((len(body), width - 1))):
        return False
    if len(set(first)) < len(first) or not all(c.isdecimal() and len(c) < 20 for c in first):
        return False
    unlike = any(not cell.lstrip("-").isdecimal() for _, cells in body for cell in cells[1:])
    return unlike or counts_from(first, int(first[0]))


def _only_reading(
    body: list[Row], choices: list[tuple[int, int]], fits: Fits | None
) -> tuple[int, int]:
    """How many rows and columns to skip, if only one choice leaves a shape that fits."""
    line, cells = body[0]
    readings = [
        (top, start)
        for top, start in choices
        if fits is None or fits((len(body) - top, len(cells) - start))
    ] or choices[:1]
    # A lone 0 is too little to go by, unless the numbers below it are spelt another way.
    weak = (
        len(cells) == 1
        and readings[0][0]
        and any(row[0].lstrip("-").isdigit() for _, row in body[1:])
    )
    if weak or len({top for top, _ in readings}) > 1:
        raise two_ways(line, f"{','.join(cells)[:30]!r} could be a header or data", "header")
    if len(readings) > 1:
        raise two_ways(line, _INDEX_DOUBT, "index")
    return readings[0]
