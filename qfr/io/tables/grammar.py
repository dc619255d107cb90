"""The one grammar of tables, which matrices, vectors, keypoints and edge lists all follow.

    table   = title* header? row+       with blank lines and comments anywhere
    title   = a line of mostly words
    header  = a row with mostly words above the table's numbers, or one that starts with a corner
    row     = label? cell+              every row as wide as the others
    label   = a word in every row, or whatever stands below a corner
    corner  = an empty cell, or "id" or "index"

Every other cell is used, or the file is refused at its line. Numbers that could be a header or
labels (0, 1, 2, ...) give a table several readings. It is read only if just one of them has a
shape that the caller can use. Whatever is set aside is reported, in `ParsedTable.notes`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import EITHER, SPACES, AmbiguityError, Fits, Layout
from qfr.io.notes import counted
from qfr.io.tables.cells import Row, as_numbers, is_number, is_word, looks_numeric, quoted
from qfr.io.tables.sheets import SAMPLE, Sheet

#: Patterns for the headers of coordinates, such as "x", "pos_x" and "x (px)".
AXES = tuple(rf"(\w+[ _.])?{axis}([ _(\[\uff08].*)?" for axis in "xyz")
INDEX_OR_DATA = "the first column could number the rows, or be data"
_NUMBERED_TITLE = re.compile(r"[^\W\d]{3}\D* \d+")
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|median|std|all)( ?\(.*\))?[:.]?")
# "Unnamed: 0" is pandas's name for an empty corner that it has read back.
_CORNER = re.compile(r"|Unnamed: 0(\.\d+)?|id|index|idx|#", re.I)


class ParsedTable(NamedTuple):
    """A table's numbers, and the names of its columns and rows if it has any."""

    values: np.ndarray
    #: What was skipped, and which sheet or variable was taken, for the "read ..." line.
    notes: Sequence[str] = ()
    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    #: Whether the columns are known to be the ones that the caller named, in that order.
    by_name: bool = False


def parse_table(sheet: Sheet, layout: Layout, fits: Fits | None = None) -> ParsedTable:
    """The numbers in `sheet`. With no `fits`, any shape will do."""
    above, header, body = split_heading(sheet, layout.header)
    if not body:
        raise InputError("holds no numbers")
    line, last = body[-1]
    if not any(map(looks_numeric, last)):
        raise InputError(f"holds no table of numbers that ends the file: line {line} is text")
    if above and sheet.padded and len(above[-1].cells) > len(last):
        raise InputError(f"line {line}: has no value below {quoted(above[-1].cells[-1])}")
    # A complex vector may start with the number i.
    if layout.header is None and {"i", "j"} & set(header) and re.search("[ij]$", last[-1]):
        raise AmbiguityError(f"line {above[-1].line}: i or j could be a number", header=[True])

    left = 1 if layout.index else 0  # how many columns are labels
    if layout.index is None and len(last) > 1:
        left = marked_label_columns(sheet, header)
        if not left and all(is_word(cells[0]) for _, cells in body):
            left = 1
    line, first = body[0]
    for cell in first[left:] or [""]:
        if not is_number(cell.replace(",", "")):
            doubt = f"{quoted(cell)} is not a number, nor plainly a title, header or label"
            # A line of words could be a header, or a word a label.
            to_try = [True] if not first[0] or any(map(is_word, first)) else []
            raise AmbiguityError(f"line {line}: {doubt}", header=to_try, index=to_try)
    top, left = _only_reading(body, header, left, layout, fits)
    if top:
        above, header, body = [*above, body[0]], first, body[1:]

    notes = [*sheet.notes, *skipped_notes(len(above), header, left)]
    if not left:
        return ParsedTable(as_numbers(body, layout.decimal), notes, header)
    values = as_numbers([Row(line, cells[left:]) for line, cells in body], layout.decimal)
    if len(header) > 3 and _SUMMARY.fullmatch(header[-1]):
        raise InputError(f"the column {header[-1]!r} could be a summary; delete or rename it")
    require_no_summary(body, range(left), header, values)
    require_no_hidden_row(sheet, body)
    return ParsedTable(values, notes, header[left:], [cells[left - 1] for _, cells in body])


def split_heading(sheet: Sheet, given: bool | None) -> tuple[list[Row], list[str], list[Row]]:
    """The titles with the header, the header's cells if there is one, and the rows below.

    `given` is the option `header`. If it is true and no header is evident, the first line that
    would have been data is set aside.
    """
    rows = sheet.rows
    header: list[str] = []
    for at, (_, cells) in enumerate(rows):
        if is_numbered_title(sheet, at):
            continue
        last = rows[-1].cells
        # Below a header that names the first column, an empty cell there is a missing value.
        cornered = [] if header and header[0] else _header_with_corner(sheet, at)
        full_width = bool(cornered) or len(cells) == len(last)
        is_heading = bool(cornered) or _is_mostly_words(cells, last)
        # Below a header, a label alone is a row that has lost its numbers.
        lone_label = header and len(cells) == 1 < len(last) and not is_number(last[0])
        if given and not header and not is_heading:
            given = None
        elif not is_heading or lone_label or (full_width and given is False):
            return rows[:at], header, rows[at:]
        if full_width and not cells[0].endswith(","):  # "Data, final" is a title
            header = cornered or cells
    return rows, header, []


def is_numbered_title(sheet: Sheet, at: int) -> bool:
    """Whether a line such as "Table 3" is a title. Between spaces it could be a labelled row.

    It takes two signs, as any one of them also occurs in a list that has a slip in its first rows.
    """
    (line, cells), last = sheet.rows[at], sheet.rows[-1].cells
    if sheet.delimiter != SPACES or cells is last or not _NUMBERED_TITLE.fullmatch(" ".join(cells)):
        return False
    next_line, following = sheet.rows[at + 1]
    blank_below = next_line > line + 1
    header_below = _is_mostly_words(following, last) or counts_from(following, 0)
    header_below = header_below or bool(_header_with_corner(sheet, at + 1))
    return sum([blank_below, header_below, looks_numeric(last[0]), len(cells) < len(last)]) >= 2


def counts_from(cells: Sequence[str], *starts: int) -> bool:
    """Whether the cells count up from one of the `starts`, as the numbers of rows or columns do."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in starts)


def marked_label_columns(sheet: Sheet, header: list[str]) -> int:
    """How many columns are marked as labels, by corners or by R's quotes."""
    corners = next((at for at, name in enumerate(header) if not _CORNER.fullmatch(name)), 0)
    return max(corners, int(sheet.quoted_index))


def named_columns(sheet: Sheet, names: Sequence[str]) -> tuple[list[Row], list[str]] | None:
    """The columns whose headers match the patterns `names`, in that order, and notes on the rest.

    None if no header has the first two names. A third is optional.
    """
    if not sheet.rows:
        return None
    top = enumerate(sheet.rows[:SAMPLE])
    candidates = [Row(row.line, _header_with_corner(sheet, at) or row.cells) for at, row in top]
    # NumPy writes its header as a comment.
    if comments := [row for row in sheet.comments if row.line < sheet.rows[0].line]:
        line, (first, *others) = comments[-1]
        first = first.lstrip("#%/ ")
        mark_stands_alone = not first and sheet.delimiter == SPACES
        candidates.append(Row(line, others if mark_stands_alone else [first, *others]))
    for line, header in candidates:
        matches = [
            [at for at, cell in enumerate(header) if re.fullmatch(name, cell, re.I)]
            for name in names
        ]
        if len(matches[0]) != 1 or len(matches[1]) != 1:
            continue
        body = [row for row in sheet.rows if row.line > line]
        # A title or a comment may be a sentence that holds the names too.
        maybe_sentence = sheet.delimiter == SPACES or line < sheet.rows[0].line
        if maybe_sentence and max((len(cells) for _, cells in body), default=0) != len(header):
            continue
        return _take_columns(sheet, header, body, [at[0] for at in matches if len(at) == 1], names)
    return None


def _take_columns(
    sheet: Sheet, header: list[str], body: list[Row], places: list[int], names: Sequence[str]
) -> tuple[list[Row], list[str]]:
    width = len(header)
    for line, cells in body:
        # Between spaces, nothing shows which cell of a short row is the missing one.
        if len(cells) > width or (1 < len(cells) < width and sheet.delimiter == SPACES):
            raise InputError(f"line {line} has {len(cells)} entries, and its header {width}")
    others = [at for at in range(width) if at not in places]
    # Any column may label points, as in ImageJ's tables. An edge's label comes first.
    require_no_summary(body, [at for at in others if at == 0 or names[0] == AXES[0]])
    require_no_hidden_row(sheet, body)
    notes = [*sheet.notes, *skipped_notes(len(sheet.rows) - len(body), header, 0)]
    if others:
        notes.append(f"{counted(len(others), 'other column')} ignored")
    return [Row(line, [_cell(cells, at) for at in places]) for line, cells in body], notes


def skipped_notes(lines: int, header: list[str], label_columns: int) -> list[str]:
    """The note on so many `lines` above a table, and on its labels, if there are any."""
    titles = lines - 1 if header else lines
    parts = []
    if titles > 0:
        parts.append("title" if titles == 1 else f"{titles} title lines")
    if header:
        parts.append("header")
    if label_columns:
        parts.append("index")
    return [f"{' and '.join(parts)} skipped"] if parts else []


def require_no_summary(
    body: list[Row],
    label_columns: Sequence[int],
    header: Sequence[str] = (),
    values: np.ndarray | None = None,
) -> None:
    """Refuse a row that may be computed from the others, unless a column has its name too."""
    if len(body) <= 2:
        return
    for at in label_columns:
        labels = [_cell(cells, at) for _, cells in body]
        suspects = [x for x in set(labels) if _SUMMARY.fullmatch(x) and labels.count(x) == 1]
        last_has_no_label = at == 0 and all(labels[:-1]) and not labels[-1]
        if last_has_no_label or (values is not None and is_word(labels[-1]) and _sums_up(values)):
            suspects.append(labels[-1])
        if lines := [body[labels.index(name)].line for name in suspects if name not in header[1:]]:
            raise InputError(
                f"line {min(lines)}: could be data, or a summary of other rows; delete it if it is "
                "a summary, and otherwise give it another label or place"
            )


def require_no_hidden_row(sheet: Sheet, body: list[Row]) -> None:
    """Where rows start with names, a line such as "#a,1,2" could be a row, and not a comment."""
    if not sheet.comments or all(is_number(cells[0]) for _, cells in body):
        return
    heading_end = max((row.line for row in sheet.rows if row.line < body[0].line), default=0)
    # A row's form says which of its cells, after the first, are numbers.
    forms = {tuple(map(is_number, cells[1:])) for _, cells in body if cells[1:]}
    for line, cells in sheet.comments:
        is_named = cells[0].strip("#%/")
        if line < heading_end or not is_named or tuple(map(is_number, cells[1:])) not in forms:
            continue
        # A remark on the file, such as "# friends, 2nd year", names nothing in the table.
        is_remark = not heading_end and re.match(r"\W+ ", cells[0]) and not is_number(cells[-1])
        if not is_remark or any(cells[-1] in row.cells for row in body):
            doubt = f"line {line}: {quoted(cells[0])} could start a comment, or be a name"
            raise AmbiguityError(doubt, format=["csv"])


def _is_mostly_words(cells: list[str], last: list[str]) -> bool:
    """Whether a line is plainly a title or a header, in a table whose `last` row is given."""
    if len(cells) == len(last):
        # Only what stands above numbers counts, as a row may have words of its own.
        pairs = zip(cells[:SAMPLE], last, strict=False)
        cells = [cell for cell, below in pairs if looks_numeric(below)]
    elif len(cells) == 1 and re.search(r"\s[^\W\d_]{3}", cells[0]):  # such as "3x3 matrix"
        return True
    elif all(map(is_number, cells[-max(1, sum(map(looks_numeric, last))) :])):
        return False  # a row whose label was split at a space still ends in all its numbers
    words, numbers = sum(map(is_word, cells)), sum(map(looks_numeric, cells))
    is_rule = not numbers and len("".join(cells)) > 2  # such as "-----"
    return words > numbers or is_rule


def _header_with_corner(sheet: Sheet, at: int) -> list[str]:
    """A row's cells if it is a header with a corner above the labels, and otherwise none.

    The corner could also be a missing number, so the rest must look like names or labels.
    """
    cells, width = sheet.rows[at].cells, len(sheet.rows[-1].cells)
    # R leaves the corner out, and so does pandas between spaces.
    left_out = len(cells) == width - 1 and (sheet.delimiter == SPACES or sheet.quoted_index)
    header = ["", *cells] if left_out else cells
    if len(header) != width or width == 1 or not _CORNER.fullmatch(header[0]):
        return []
    below = sheet.rows[at + 1 :]
    if not below or (left_out and len(below[0].cells) != width):
        return []
    names, labels = header[1:], [row.cells[0] for row in below]
    # A symmetric matrix mirrors its first row too, so only distinct integers pass for labels.
    if names == labels and len(set(filter(str.isdecimal, names))) == len(names) > 1:
        return header
    named = not any(map(is_number, names)) or counts_from(names, 0)
    labelled = not any(map(is_number, labels)) or counts_from(labels, 0, 1)
    if not left_out:
        return header if named or (labelled and len(labels) > 1) else []
    # "0 1" above "1 2 0.5" is an edge with no weight.
    is_edge = names[0] == "0" and labels[0] == "1"
    return header if named and (labelled or sheet.quoted_index) and not is_edge else []


def _only_reading(
    body: list[Row], header: list[str], left: int, layout: Layout, fits: Fits | None
) -> tuple[int, int]:
    """How many rows and columns to skip, where numbers could be a header or an index.

    `left` columns are already known to be labels.
    """
    (line, first_row), first_column = body[0], [row.cells[0] for row in body]
    height, width = len(body), len(first_row)
    as_it_is, with_index, with_header = (0, left), (0, 1), (1, left)
    readings = [as_it_is]
    if layout.index is None and not left and min(height, width) > 1:
        # Two rows that start with 1 and 2 are too common to doubt.
        starts = (0, 1) if header or height > 2 else (0,)
        if counts_from(first_column, *starts) or (header and fits and _could_be_keys(body)):
            readings.append(with_index)
    if layout.header is None and not header and height > 1 and counts_from(first_row[left:], 0):
        readings.append(with_header)
    # A title with a word for each column passes for the header, and hides pandas's own below it.
    if header and width > 1 and counts_from(first_row, 0) and fits and fits((height - 1, width)):
        integers_below = any(cell.isdecimal() for _, cells in body[1:] for cell in cells)
        if not integers_below:
            advice = "start the title with #, or else write these numbers as 0.0 and 1.0"
            raise InputError(f"line {line}: could be data, or a header below a title; {advice}")
    if fits:
        usable = [(top, side) for top, side in readings if fits((height - top, width - side))]
        readings = usable or [as_it_is]
    if readings == [as_it_is]:
        return as_it_is
    if with_header in readings:
        # A 0 above other integers may well be the first entry of a vector of the wrong length.
        in_vector = width == 1 and any(cell.lstrip("-").isdigit() for cell in first_column[1:])
        if len(readings) == 1 and not in_vector:
            return with_header
        doubt = f"line {line}: {quoted(' '.join(first_row))} could be a header or data"
        raise AmbiguityError(doubt, header=EITHER)
    # Likewise a column 1, 2, 3 may belong to a matrix of the wrong shape.
    if len(readings) == 1 and (header or first_column[0] == "0" or _is_symmetric(body)):
        return with_index
    raise AmbiguityError(f"line {line}: {INDEX_OR_DATA}", index=EITHER)


def _could_be_keys(body: list[Row]) -> bool:
    """Whether the first column is distinct integers that run on, or stand beside fractions."""
    keys = [cells[0] for _, cells in body]
    if len(set(filter(str.isdecimal, keys))) < len(keys):
        return False
    all_integers = all(cell.lstrip("-").isdecimal() for _, cells in body for cell in cells)
    return not all_integers or counts_from(keys, int(keys[0][:18]))


def _is_symmetric(body: list[Row]) -> bool:
    """Whether the cells after the first column make a symmetric matrix."""
    rows = [tuple(cells[1:]) for _, cells in body]
    return rows == list(zip(*rows, strict=False))


def _sums_up(values: np.ndarray) -> bool:
    """Whether the last row is the sum or mean of the others, whatever language labels it.

    With a zero or a repeated value, as at the corners of a square, that could be chance.
    """
    rest = values[:-1]
    computed = any(np.allclose(values[-1], row, 1e-9, 0) for row in (rest.sum(0), rest.mean(0)))
    return computed and min(rest.shape) > 1 and np.count_nonzero(np.unique(rest)) == rest.size


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
