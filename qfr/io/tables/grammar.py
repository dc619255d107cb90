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

`parse_table` reads a whole table, and `named_columns` some columns of it by their headers. The
last row is the model of what data looks like, as it is the one least likely to be a heading.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import SPACES, TRUE_OR_FALSE, AmbiguityError, Fits, Layout
from qfr.io.notes import counted
from qfr.io.tables.cells import Row, as_numbers, is_number, is_word, looks_numeric, quoted
from qfr.io.tables.sheets import SAMPLE_SIZE, Sheet

#: Patterns for the headers of coordinates, such as "x", "pos_x" and "x (px)".
AXES = tuple(rf"(\w+[ _.])?{axis}([ _(\[\uff08].*)?" for axis in "xyz")
INDEX_OR_DATA = "the first column could number the rows, or be data"
# Words and then a number, such as "Table 3".
_NUMBERED_TITLE = re.compile(r"[^\W\d]{3}\D* \d+")
# The label of a row or column that may be computed from the others.
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|median|std|all)( ?\(.*\))?[:.]?")
# What heads a column of labels. "Unnamed: 0" is pandas's name for an empty cell there.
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
    heading, header, body = split_heading(sheet, layout.header)
    if not body:
        raise InputError("holds no numbers")
    line, last = body[-1]
    if not any(map(looks_numeric, last)):
        raise InputError(f"holds no table of numbers that ends the file: line {line} is text")
    if heading and sheet.ends_in_empty_cell and len(heading[-1].cells) > len(last):
        raise InputError(f"line {line}: has no value below {quoted(heading[-1].cells[-1])}")
    # A complex vector may start with the number i.
    if layout.header is None and {"i", "j"} & set(header) and re.search("[ij]$", last[-1]):
        raise AmbiguityError(f"line {heading[-1].line}: i or j could be a number", header=[True])

    n_labels = 1 if layout.index else 0  # how many columns hold labels
    if layout.index is None and len(last) > 1:
        n_labels = marked_label_columns(sheet, header)
        if not n_labels and all(is_word(cells[0]) for _, cells in body):
            n_labels = 1
    line, first = body[0]
    for cell in first[n_labels:] or [""]:
        if not is_number(cell.replace(",", "")):
            doubt = f"{quoted(cell)} is not a number, nor plainly a title, header or label"
            # If the row has a word or a corner, header=True or index=True may read the file.
            to_try = [True] if not first[0] or any(map(is_word, first)) else []
            raise AmbiguityError(f"line {line}: {doubt}", header=to_try, index=to_try)
    numeric_part = _numeric_header_or_index(body, header, n_labels, layout, fits)
    if numeric_part == "header":
        heading, header, body = [*heading, body[0]], first, body[1:]
    elif numeric_part == "index":
        n_labels = 1

    notes = [*sheet.notes, *skipped_notes(len(heading), header, n_labels)]
    if not n_labels:
        return ParsedTable(as_numbers(body, layout.decimal), notes, header)
    values = as_numbers([Row(line, cells[n_labels:]) for line, cells in body], layout.decimal)
    # A summary column needs a label and two columns to sum up before it.
    if len(header) > 3 and _SUMMARY.fullmatch(header[-1]):
        raise InputError(f"the column {header[-1]!r} could be a summary; delete or rename it")
    require_no_summary(body, range(n_labels), header, values)
    require_no_row_in_comments(sheet, body)
    return ParsedTable(values, notes, header[n_labels:], [cells[n_labels - 1] for _, cells in body])


def split_heading(sheet: Sheet, has_header: bool | None) -> tuple[list[Row], list[str], list[Row]]:
    """The heading (any titles and header), the header's cells if there is one, and the rows below.

    `has_header` is the user's option. If it is true and no header is evident, the first line that
    would have been data joins the heading.
    """
    rows = sheet.rows
    header: list[str] = []
    for at, (_, cells) in enumerate(rows):
        if is_numbered_title(sheet, at):
            continue
        last = rows[-1].cells
        # Below a header that names the first column, an empty cell there is a missing value.
        with_corner = [] if header and header[0] else _header_with_corner(sheet, at)
        full_width = bool(with_corner) or len(cells) == len(last)
        is_heading = bool(with_corner) or _is_mostly_words(cells, last)
        # Below a header, a label alone is a row that has lost its numbers.
        lone_label = header and len(cells) == 1 and len(last) > 1 and not is_number(last[0])
        if has_header and not header and not is_heading:
            has_header = None  # this line is the one that the user meant
        elif not is_heading or lone_label or (full_width and has_header is False):
            return rows[:at], header, rows[at:]
        if full_width and not cells[0].endswith(","):  # "Data, final" is a title
            header = with_corner or cells
    return rows, header, []


def is_numbered_title(sheet: Sheet, at: int) -> bool:
    """Whether row `at` is a title such as "Table 3", which between spaces could be a labelled row.

    It takes two signs, as any one of them also occurs in a table with a mistake in its first rows.
    """
    (line, cells), last = sheet.rows[at], sheet.rows[-1].cells
    if sheet.delimiter != SPACES or cells is last or not _NUMBERED_TITLE.fullmatch(" ".join(cells)):
        return False
    next_line, below = sheet.rows[at + 1]
    blank_below = next_line > line + 1
    header_below = _is_mostly_words(below, last) or counts_from(below, 0)
    header_below = header_below or bool(_header_with_corner(sheet, at + 1))
    has_no_word_labels, is_short = looks_numeric(last[0]), len(cells) < len(last)
    return sum([blank_below, header_below, has_no_word_labels, is_short]) >= 2


def counts_from(cells: Sequence[str], *starts: int) -> bool:
    """Whether the cells count up from one of the `starts`, as the numbers of rows or columns do."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in starts)


def marked_label_columns(sheet: Sheet, header: list[str]) -> int:
    """How many columns are marked as labels, by corners or by R's quotes."""
    # pandas adds a corner each time that a table is read and saved again.
    corners = next((at for at, name in enumerate(header) if not _CORNER.fullmatch(name)), 0)
    return max(corners, int(sheet.quoted_index))


def named_columns(sheet: Sheet, names: Sequence[str]) -> tuple[list[Row], list[str]] | None:
    """The columns whose headers match the patterns `names`, in that order, and notes on the rest.

    None if no header has the first two names. A third is optional.
    """
    if not sheet.rows:
        return None
    for line, header in _possible_headers(sheet):
        matches = [
            [at for at, cell in enumerate(header) if re.fullmatch(name, cell, re.I)]
            for name in names
        ]
        if len(matches[0]) != 1 or len(matches[1]) != 1:
            continue
        body = [row for row in sheet.rows if row.line > line]
        # A title or a comment may be a sentence that holds the names too. Its width gives it away.
        maybe_sentence = sheet.delimiter == SPACES or line < sheet.rows[0].line
        if maybe_sentence and max((len(cells) for _, cells in body), default=0) != len(header):
            continue
        chosen = [columns[0] for columns in matches if len(columns) == 1]
        return _take_columns(sheet, header, body, chosen, are_points=names[0] == AXES[0])
    return None


def _possible_headers(sheet: Sheet) -> list[Row]:
    """The first rows, and then the comment just above them, as NumPy writes its header as one."""
    top = enumerate(sheet.rows[:SAMPLE_SIZE])
    headers = [Row(row.line, _header_with_corner(sheet, at) or row.cells) for at, row in top]
    if comments := [row for row in sheet.comments if row.line < sheet.rows[0].line]:
        line, (first, *others) = comments[-1]
        first = first.lstrip("#%/ ")
        mark_stands_alone = not first and sheet.delimiter == SPACES
        headers.append(Row(line, others if mark_stands_alone else [first, *others]))
    return headers


def _take_columns(
    sheet: Sheet, header: list[str], body: list[Row], chosen: list[int], *, are_points: bool
) -> tuple[list[Row], list[str]]:
    """The `chosen` columns of the rows `body`, and notes on what is left out."""
    width = len(header)
    for line, cells in body:
        # Between spaces, nothing shows which cell of a short row is the missing one.
        if len(cells) > width or (1 < len(cells) < width and sheet.delimiter == SPACES):
            raise InputError(f"line {line} has {len(cells)} entries, and its header {width}")
    others = [at for at in range(width) if at not in chosen]
    # Any column may label points, as in ImageJ's tables. In other lists, only the first does.
    require_no_summary(body, [at for at in others if are_points or at == 0])
    require_no_row_in_comments(sheet, body)
    notes = [*sheet.notes, *skipped_notes(len(sheet.rows) - len(body), header, 0)]
    if others:
        notes.append(f"{counted(len(others), 'other column')} ignored")
    return [Row(line, [_cell(cells, at) for at in chosen]) for line, cells in body], notes


def skipped_notes(heading_lines: int, header: list[str], label_columns: int) -> list[str]:
    """A note such as "title and header skipped", in a list that is empty if nothing was."""
    titles = heading_lines - 1 if header else heading_lines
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
    """Refuse a row that may be computed from the others, such as a total.

    Its label says so, or it is the last row and lacks a label or sums up the other `values`. A
    label that also heads a column is just a name, as in an adjacency matrix.
    """
    if len(body) <= 2:
        return
    for column in label_columns:
        labels = [_cell(cells, column) for _, cells in body]
        suspects = [x for x in set(labels) if _SUMMARY.fullmatch(x) and labels.count(x) == 1]
        last_has_no_label = column == 0 and all(labels[:-1]) and not labels[-1]
        if last_has_no_label or (values is not None and is_word(labels[-1]) and _sums_up(values)):
            suspects.append(labels[-1])
        if lines := [body[labels.index(name)].line for name in suspects if name not in header[1:]]:
            raise InputError(
                f"line {min(lines)}: could be data, or a summary of other rows; delete it if it is "
                "a summary, and otherwise give it another label or place"
            )


def require_no_row_in_comments(sheet: Sheet, body: list[Row]) -> None:
    """Refuse a comment such as "#a,1,2" that could be a row, in a table whose rows have names."""
    if not sheet.comments or all(is_number(cells[0]) for _, cells in body):
        return

    def form(cells: list[str]) -> tuple[bool, ...]:
        """Which of the cells after the first are numbers."""
        return tuple(map(is_number, cells[1:]))

    heading_end = max((row.line for row in sheet.rows if row.line < body[0].line), default=0)
    row_forms = {form(cells) for _, cells in body if len(cells) > 1}
    for line, cells in sheet.comments:
        name = cells[0].strip("#%/")
        if line < heading_end or not name or form(cells) not in row_forms:
            continue
        # A remark such as "# friends, 2nd year" has a space after its mark, and ends in words that
        # are nowhere in the table. Only a table with no heading is given this benefit of the doubt.
        is_remark = not heading_end and re.match(r"\W+ ", cells[0]) and not is_number(cells[-1])
        if not is_remark or any(cells[-1] in row.cells for row in body):
            doubt = f"line {line}: {quoted(cells[0])} could start a comment, or be a name"
            raise AmbiguityError(doubt, format=["csv"])


def _is_mostly_words(cells: list[str], last: list[str]) -> bool:
    """Whether a line is plainly a title or a header, in a table whose `last` row is given."""
    if len(cells) == len(last):
        # Only what stands above numbers counts, as a row may have words of its own.
        pairs = zip(cells[:SAMPLE_SIZE], last, strict=False)
        cells = [cell for cell, below in pairs if looks_numeric(below)]
    elif len(cells) == 1 and re.search(r"\s[^\W\d_]{3}", cells[0]):
        return True  # a word follows a space, as in "3x3 matrix"
    else:
        # A row whose label was split at a space still ends in as many numbers as the last row has.
        n_numbers = max(1, sum(map(looks_numeric, last)))
        if all(map(is_number, cells[-n_numbers:])):
            return False
    words, numbers = sum(map(is_word, cells)), sum(map(looks_numeric, cells))
    is_underline = not numbers and len("".join(cells)) > 2  # such as "-----"
    return words > numbers or is_underline


def _header_with_corner(sheet: Sheet, at: int) -> list[str]:
    """The cells of row `at` if it is a header that starts with a corner, and otherwise [].

    An empty corner could also be a missing number, so the rest of the row must look like names,
    or the column below it like labels.
    """
    cells, width = sheet.rows[at].cells, len(sheet.rows[-1].cells)
    # R writes no cell for the corner, and neither does pandas between spaces.
    corner_omitted = len(cells) == width - 1 and (sheet.delimiter == SPACES or sheet.quoted_index)
    header = ["", *cells] if corner_omitted else cells
    if len(header) != width or width == 1 or not _CORNER.fullmatch(header[0]):
        return []
    below = sheet.rows[at + 1 :]
    if not below or (corner_omitted and len(below[0].cells) != width):
        return []
    names, labels = header[1:], [row.cells[0] for row in below]
    # The first row and column are also equal in a symmetric matrix that has lost its first entry,
    # so only distinct integers pass for labels.
    if names == labels and len(names) > 1 and _are_distinct_integers(names):
        return header
    are_names = not any(map(is_number, names)) or counts_from(names, 0)
    are_labels = not any(map(is_number, labels)) or counts_from(labels, 0, 1)
    if corner_omitted:
        is_edge = names[0] == "0" and labels[0] == "1"  # "0 1" above "1 2 0.5" only lacks a weight
        is_header = are_names and (are_labels or sheet.quoted_index) and not is_edge
    else:
        is_header = are_names or (are_labels and len(labels) > 1)
    return header if is_header else []


def _numeric_header_or_index(
    body: list[Row], header: list[str], n_labels: int, layout: Layout, fits: Fits | None
) -> Literal["header", "index", "neither"]:
    """Whether the first row of numbers is a header (0, 1, 2, ...), or the first column an index.

    Either is taken only if no other reading `fits`, and a table that leaves a doubt is refused.
    `header` and `n_labels` are the header and the columns of labels that are known already.
    """
    (line, first_row), first_column = body[0], [row.cells[0] for row in body]
    height, width = len(body), len(first_row)
    shapes = {"neither": (height, width - n_labels)}  # of the numbers, under each reading
    if layout.index is None and not n_labels and min(height, width) > 1:
        # Two rows that start with 1 and 2 are too common to doubt.
        starts = (0, 1) if header or height > 2 else (0,)
        if counts_from(first_column, *starts) or (header and fits and _could_be_keys(body)):
            shapes["index"] = (height, width - 1)
    if layout.header is None and not header and height > 1 and counts_from(first_row[n_labels:], 0):
        shapes["header"] = (height - 1, width - n_labels)
    # A title with a word for each column passes for the header, and hides pandas's own below it.
    if header and width > 1 and counts_from(first_row, 0) and fits and fits((height - 1, width)):
        integers_below = any(cell.isdecimal() for _, cells in body[1:] for cell in cells)
        if not integers_below:
            advice = "start the title with #, or else write these numbers as 0.0 and 1.0"
            raise InputError(f"line {line}: could be data, or a header below a title; {advice}")

    readings = {name for name, shape in shapes.items() if fits is None or fits(shape)}
    if "header" in readings:
        # A 0 above other integers may well be the first entry of a vector of the wrong length.
        in_vector = width == 1 and any(cell.lstrip("-").isdigit() for cell in first_column[1:])
        if len(readings) == 1 and not in_vector:
            return "header"
        doubt = f"line {line}: {quoted(' '.join(first_row))} could be a header or data"
        raise AmbiguityError(doubt, header=TRUE_OR_FALSE)
    if "index" in readings:
        # A bare column 1, 2, 3 may well belong to a matrix of the wrong shape.
        if len(readings) == 1 and (header or first_column[0] == "0" or _is_symmetric(body)):
            return "index"
        raise AmbiguityError(f"line {line}: {INDEX_OR_DATA}", index=TRUE_OR_FALSE)
    return "neither"


def _are_distinct_integers(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _could_be_keys(body: list[Row]) -> bool:
    """Whether the first column is distinct integers that count up, or stand beside fractions."""
    keys = [cells[0] for _, cells in body]
    if not _are_distinct_integers(keys):
        return False
    all_integers = all(cell.lstrip("-").isdecimal() for _, cells in body for cell in cells)
    # int() raises an error on thousands of digits, and no count is longer than 18.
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
    summaries = rest.sum(axis=0), rest.mean(axis=0)
    computed = any(np.allclose(values[-1], row, rtol=1e-9, atol=0) for row in summaries)
    return computed and min(rest.shape) > 1 and np.count_nonzero(np.unique(rest)) == rest.size


def _cell(cells: list[str], at: int) -> str:
    """A cell of a row that has lost its empty cells at the end."""
    return cells[at] if at < len(cells) else ""
