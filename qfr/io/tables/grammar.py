"""The one grammar of tables, which matrices, vectors, keypoints and edge lists all follow.

    table   = title* header? row+       with blank lines and comments anywhere
    title   = a line of mostly words
    header  = a row with mostly words above the table's numbers, or with an empty corner
    row     = label? cell+              every row as wide as the others
    label   = a word in every row, or whatever stands below an empty corner

Every other cell is used, or the file is refused at its line. Numbers that could be a header or
labels (0, 1, 2, ...) give a table several readings. It is read only if just one of them has a
shape that the caller can use. Whatever is set aside is reported, in `Table.skipped`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Fits, Layout
from qfr.io.notes import counted
from qfr.io.tables.cells import (
    Row,
    as_numbers,
    counts_from,
    is_figure,
    is_number,
    is_word,
)
from qfr.io.tables.sheets import SAMPLE, Sheet

#: Patterns for the headers of coordinates, such as "x", "pos_x" and "x (px)".
AXES = tuple(rf"(\w+[ _.])?{axis}([ _(\[\uff08].*)?" for axis in "xyz")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|median|std|all)( ?\(.*\))?[:.]?")
# The headers of pandas's index columns, and of those that it has read back and saved again.
_UNNAMED = re.compile(r"(Unnamed: 0(\.\d+)?)?")
_INDEX_NAME = re.compile(r"id|index|idx|row|no\.?|#", re.I)


class Table(NamedTuple):
    """A table's numbers, the names of its columns and rows if it has any, and what was skipped."""

    values: np.ndarray
    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    skipped: Sequence[str] = ()


def table_in(sheet: Sheet, layout: Layout, fits: Fits | None = None) -> Table:
    """The numbers in `sheet`. With no `fits`, any shape will do."""
    if not sheet.rows:
        raise InputError("holds no numbers")
    line, last = sheet.rows[-1]
    if not any(map(is_figure, last)):
        raise InputError(
            f"holds no table of numbers that ends the file: line {line} is text, {_shown(last)}"
        )
    above, header, body = split_heading(sheet, layout.header)
    if not body:
        raise InputError("holds a header and no numbers")
    if above and sheet.padded and len(above[-1].cells) > len(last):
        raise InputError(f"line {line}: has no value below {above[-1].cells[-1][:30]!r}")
    first = [cells[0] for _, cells in body]
    start = label_columns(sheet, layout, header)
    if layout.index is None and not start and len(last) > 1 and all(map(is_word, first)):
        start = 1
    _require_numbers_first(body, start, header)
    top, start = _only_reading(body, header, start, layout, fits)
    if top:
        above, header, body = [*above, body[0]], body[0].cells, body[1:]
    rows = [Row(line, cells[start:]) for line, cells in body] if start else body
    values = as_numbers(rows, layout.decimal)
    if not values.size:
        raise InputError("holds labels and no numbers")
    if np.iscomplexobj(values) and layout.header is None and {"i", "j"} & set(header):
        doubt = f"line {above[-1].line}: {_shown(header)} could be a header; write a number as 1i"
        raise AmbiguityError(doubt, header=[True])
    if start:
        require_no_summary(body, range(start), header)
        _require_no_computed_row(values, body[-1])
        require_no_hidden_row(sheet, body, above)
    labels = [cells[start - 1] for _, cells in body] if start else []
    return Table(values, header[start:], labels, skipped_parts(len(above), header, start))


def split_heading(sheet: Sheet, given: bool | None) -> tuple[list[Row], list[str], list[Row]]:
    """The titles with the header, the header's cells if there is one, and the rows below.

    If a header is `given` and none is plain, the first line that is in doubt is set aside.
    """
    rows, last = sheet.rows, sheet.rows[-1].cells
    header: list[str] = []
    for at, (_, cells) in enumerate(rows):
        cells = ["", *cells] if not header and _lacks_corner(sheet, at) else cells
        full = len(cells) == len(last)
        # Below a header that names the labels, a row with a gap has lost a number or its label.
        cornered = not any(header[:1]) and _has_corner(cells, rows[at + 1 :])
        bare_label = header and len(cells) == 1 and not full and not is_number(last[0])
        if given and not header and not _is_words(cells, last):
            given = None
        elif bare_label or (full and given is False) or not (cornered or _is_words(cells, last)):
            return rows[:at], header, rows[at:]
        header = cells if full else header
    return rows, header, []


def label_columns(sheet: Sheet, layout: Layout, header: list[str]) -> int:
    """How many columns are marked as labels: by the user, by empty corners or by R's quotes."""
    if layout.index is not None:
        return int(layout.index)
    corners = next((at for at, name in enumerate(header) if not _UNNAMED.fullmatch(name)), 0)
    return corners or int(sheet.quoted_index)


def named_columns(
    sheet: Sheet, names: Sequence[str], optional: Sequence[str] = ()
) -> tuple[list[Row], list[str]] | None:
    """The columns below a header that matches each pattern in `names`, and what was skipped.

    The columns come in the order of the patterns, with the `optional` ones that are there.
    """
    # NumPy writes its header as a comment.
    remarks = [row for row in sheet.comments if sheet.rows and row < sheet.rows[0]][-1:]
    for at, (line, cells) in enumerate([*sheet.rows[:SAMPLE], *remarks]):
        if remark := Row(line, cells) in remarks:
            bare = cells[0].lstrip("#%/ ")
            cells = [bare, *cells[1:]] if bare or sheet.delimiter != SPACES else cells[1:]
        elif _lacks_corner(sheet, at):
            cells = ["", *cells]
        found = [
            [place for place, cell in enumerate(cells) if re.fullmatch(name, cell, re.I)]
            for name in (*names, *optional)
        ]
        if any(len(places) != 1 for places in found[: len(names)]):
            continue
        body = [row for row in sheet.rows if row.line > line]
        widest = max((len(row.cells) for row in body), default=0)
        # A sentence may hold the names too.
        if (remark or sheet.delimiter == SPACES) and widest != len(cells):
            continue
        for number, row in body:
            if len(row) > len(cells) or (sheet.delimiter == SPACES and 1 < len(row) < len(cells)):
                raise InputError(f"line {number} has {len(row)} entries, its header {len(cells)}")
        places = [matches[0] for matches in found if len(matches) == 1]
        others = [place for place in range(len(cells)) if place not in places]
        if body and (names[0] == AXES[0] or 0 in others):
            require_no_summary(body, others if names[0] == AXES[0] else [0], [])
            require_no_hidden_row(sheet, body, [Row(line, cells)])
        skipped = skipped_parts(len(sheet.rows) - len(body), [] if remark else cells, 0)
        if others:
            skipped.append(f"{counted(len(others), 'other column')} ignored")
        rows = [Row(n, [row[p] if p < len(row) else "" for p in places]) for n, row in body]
        return rows, skipped
    return None


def skipped_parts(lines: int, header: list[str], labels: int) -> list[str]:
    """The report of so many `lines` above a table, and columns of `labels` beside it."""
    parts = {"title": lines > bool(header), "header": header, "index": labels}
    named = " and ".join(name for name, present in parts.items() if present)
    return [f"{named} skipped"] if named else []


def require_no_summary(body: list[Row], places: Sequence[int], header: list[str]) -> None:
    """Refuse a row or last column whose label says that it is computed from the others."""
    for at in places if len(body) > 2 else ():
        labels = [cells[at] if at < len(cells) else "" for _, cells in body]
        for label in {label for label in labels if _SUMMARY.fullmatch(label.lower())}:
            if labels.count(label) == 1 and label not in header:
                raise _data_or_summary(body[labels.index(label)].line, label)
        if at == 0 and all(labels[:-1]) and not labels[-1]:
            raise _data_or_summary(body[-1].line, "")
    if len(header) > 3 and _SUMMARY.fullmatch(header[-1].lower()):
        raise InputError(f"the column {header[-1]!r} could be a summary; delete or rename it")


def require_no_hidden_row(sheet: Sheet, body: list[Row], above: list[Row]) -> None:
    """Where rows start with names, one that starts with a comment's mark may be a row too."""
    if all(is_number(cells[0]) for _, cells in body):
        return
    for line, cells in sheet.comments:
        named = sheet.delimiter != SPACES or cells[0].strip("#%/")
        within = line > (above[-1].line if above else 0) and len(cells) == len(body[-1].cells)
        if named and within and (above or all(map(is_number, cells[1:]))):
            raise comment_or_row(line, cells)


def comment_or_row(line: int, cells: list[str]) -> AmbiguityError:
    doubt = f"line {line}: {_shown(cells[:1])} could start a comment, to be deleted, or be a name"
    return AmbiguityError(doubt, format=["csv"])


def index_or_data(line: int) -> AmbiguityError:
    doubt = f"line {line}: the first column could number the rows, or be data"
    return AmbiguityError(doubt, index=EITHER)


def could_be_index(first: list[str], header: list[str]) -> bool:
    """Whether a first column counts the rows, as pandas does from 0 and people do from 1."""
    if header and _INDEX_NAME.fullmatch(header[0]):
        return True
    starts = (0, 1) if header or len(first) > 2 else (0,)
    return len(first) > 1 and counts_from(first, *starts)


def _is_words(cells: list[str], last: list[str]) -> bool:
    """Whether a line is plainly a title or a header, in a table whose `last` row is given."""
    if len(cells) == len(last):
        cells = [cell for cell, below in zip(cells, last[:50], strict=False) if is_figure(below)]
    elif len(cells) == 1 and re.search(r"\s[^\W\d_]{3}", cells[0]):  # such as "3x3 matrix"
        return True
    elif all(map(is_number, cells[-max(1, sum(map(is_figure, last))) :])):
        return False  # a row whose label was split at a space still ends in all its numbers
    words, figures = sum(map(is_word, cells)), sum(map(is_figure, cells))
    return words > figures or (any(cells) and not figures)


def _lacks_corner(sheet: Sheet, at: int) -> bool:
    """Whether a row that is one cell short heads all but the labels, as R and pandas print it."""
    names, below = sheet.rows[at].cells, sheet.rows[at + 1 :]
    if not below or not len(names) + 1 == len(below[0].cells) == len(below[-1].cells):
        return False
    labels = [cells[0] for _, cells in below]
    labelled = all(map(is_word, labels)) or (len(labels) > 1 and counts_from(labels, 0, 1))
    headed = not any(map(is_number, names)) or (counts_from(names, 0) and labels[0] != "1")
    return headed and (sheet.quoted_index or (sheet.delimiter == SPACES and labelled))


def _has_corner(cells: list[str], below: list[Row]) -> bool:
    """Whether a row starts with the empty corner of a header, and not with a missing number."""
    if cells[0] or not below or not 1 < len(cells) == len(below[-1].cells):
        return False
    names, labels = cells[1:], [row.cells[0] for row in below]
    # A symmetric matrix mirrors its first row too, so only distinct integers pass for labels.
    mirrored = names == labels and len(set(filter(str.isdecimal, names))) == len(names) > 1
    worded = not any(map(is_number, names)) or not any(map(is_number, labels))
    numbered = counts_from(names, 0) or (len(labels) > 1 and counts_from(labels, 0, 1))
    return mirrored or worded or numbered


def _require_numbers_first(body: list[Row], start: int, header: list[str]) -> None:
    """Refuse a first row or column that is partly numbers, and so could be a mistyped one."""
    line, cells = body[0]
    odd = next((cell for cell in cells[start:50] if not is_number(cell) and "," not in cell), None)
    if odd is not None and not header:
        shown = repr(odd[:30]) if odd else "an empty cell"
        doubt = f"line {line}: {shown} is not a number, nor plainly part of a title or header"
        raise AmbiguityError(doubt, header=[True] if any(map(is_word, cells)) or not odd else [])
    for line, cells in [] if start else body:
        if len(cells) > 1 and is_word(cells[0]):
            doubt = f"line {line}: {_shown(cells[:1])} is not a number, nor are all rows labelled"
            raise AmbiguityError(doubt, index=[True])


def _only_reading(
    body: list[Row], header: list[str], start: int, layout: Layout, fits: Fits | None
) -> tuple[int, int]:
    """How many rows and columns to skip, where numbers could be a header or an index."""
    (line, cells), first = body[0], [row.cells[0] for row in body]
    readings = [(0, start)]
    if layout.index is None and not start and len(cells) > 1:
        keys = header and fits and _could_be_keys(body)
        if keys or could_be_index(first, header):
            readings.append((0, 1))
    if layout.header is None and not header and len(body) > 1 and counts_from(cells[start:], 0):
        readings.append((1, start))
    usable = [
        (top, left)
        for top, left in readings
        if not fits or fits((len(body) - top, len(cells) - left))
    ]
    usable = usable or readings[:1]
    # A shape is too little to go by for a lone 0 above integers, or for a column 1, 2, 3.
    lone = len(cells) == 1 and any(cell.lstrip("-").isdigit() for cell in first[1:])
    if (1, start) in usable and (len(usable) > 1 or lone):
        raise AmbiguityError(
            f"line {line}: {_shown(cells)} could be a header or data", header=EITHER
        )
    if len(usable) > 1 or (usable[0][1] > start and not header and first[0] != "0"):
        raise index_or_data(line)
    return usable[0]


def _could_be_keys(body: list[Row]) -> bool:
    """Whether the first column is distinct integers that run on, or stand beside fractions."""
    first = [cells[0] for _, cells in body]
    if not 1 < len(set(first)) == len(first) or not all(
        c.isdecimal() and len(c) < 20 for c in first
    ):
        return False
    unlike = any(not cell.lstrip("-").isdecimal() for _, cells in body for cell in cells[1:])
    return unlike or counts_from(first, int(first[0]))


def _require_no_computed_row(values: np.ndarray, last: Row) -> None:
    """Refuse a last row that is the sum or mean of the others, whatever language labels it.

    With a zero or a repeated value, as at the corners of a square, that could be chance.
    """
    others = values[:-1]
    if min(others.shape) < 2 or not is_word(last.cells[0]) or not others.all():
        return
    computed = any(np.allclose(values[-1], one, 1e-9, 0) for one in (others.sum(0), others.mean(0)))
    if computed and np.unique(others).size == others.size:
        raise _data_or_summary(last.line, last.cells[0])


def _data_or_summary(line: int, label: str) -> InputError:
    return InputError(
        f"line {line}: {label!r} could label data, or a summary of other rows; delete the line if "
        "it is a summary, and otherwise give it another label or place"
    )


def _shown(cells: list[str]) -> str:
    return repr(",".join(cells)[:30])
