"""The first step in reading a text table: cutting its lines into rows of cells.

This finds the delimiter, and sets aside blank lines, comments and the brackets of a printed array.
What the rows mean is left to `grammar`.
"""

import csv
import re
import string
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.layout import SPACES, AmbiguityError, Layout
from qfr.io.tables.cells import Row, is_number, is_word, quoted
from qfr.io.text import (
    COMMENT,
    TOKEN,
    TRAILING_COMMENT,
    before_comment,
    has_comment_mark,
    numbered_lines,
)

#: A line's number in its file, and its text.
Line = tuple[int, str]

#: How many lines or cells are looked at to decide a layout. Looking at them all makes a large table
#: several times slower to read, and a mere five change how some small ones are read.
SAMPLE_SIZE = 25
# The memory that even a short line takes: its text, its Row and its list of cells.
_BYTES_PER_ROW = 500
# A line such as 1,5 or 1,234.5, whose comma could be inside one number or between two.
_ONE_NUMBER_OR_TWO = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3},\d{3}\.\d+")
# Of those that are equally common, the first is taken: any of the others outranks a comma.
_DELIMITERS = "\t;|,"
_QUOTED_CELL = re.compile(r'"([^"]*)"')


class Sheet(NamedTuple):
    """A file's rows, less their empty cells at the end, and what else the grammar needs to know."""

    rows: list[Row]
    #: The lines that were taken for comments, cut into cells in case they are not.
    comments: Sequence[Row] = ()
    delimiter: str = ","
    #: Whether the first column is numbers in quotes and the last is bare, as R writes row names.
    quoted_index: bool = False
    #: Whether the last row had empty cells at its end, which may be missing values. In a workbook
    #: every row has.
    ends_in_empty_cell: bool = False
    #: Which sheet of a workbook it is, for the "read ..." line.
    notes: Sequence[str] = ()


def split_text(text: str, layout: Layout, *, vector: bool = False, max_columns: int = 0) -> Sheet:
    """The cells of each line.

    If a `vector` is expected, a line's only comma may be a decimal one. If `max_columns` is given,
    a row with more cells than that and a label is refused at once.
    """
    require_memory(_BYTES_PER_ROW * text.count("\n"), "reading it")
    allows_comments = layout.format != "csv"
    lines, comments, empty_rows = [], [], []
    for number, line in numbered_lines(text):
        if allows_comments and COMMENT.match(line):
            comments.append((number, line))
        # pandas writes a missing value in a single column as "". \x1a ends a file from DOS.
        elif line == '""' or line.strip(' \t\xa0\f\x1a,;|"'):
            lines.append((number, line))
        elif line.strip():
            empty_rows.append(number)  # it has only delimiters
    if not (lines := _without_brackets(lines)):
        return Sheet([])
    (_, first_line), (_, last_line) = lines[0], lines[-1]
    delimiter = layout.delimiter or _find_delimiter(lines, vector, layout.decimal)
    # A header with an empty corner was written by a program, which adds no comments. A # below it
    # belongs to a name, such as "Team #a".
    if delimiter != SPACES and first_line.startswith(delimiter):
        allows_comments = False
    rows = []
    for number, line in lines:
        if allows_comments and has_comment_mark(line):
            line = _without_comment(line, delimiter)
        rows.append(Row(number, cells := _split_line(number, line, delimiter)))
        if max_columns and len(cells) > max_columns + 1:
            raise InputError(
                f"line {number} has {len(cells)} entries, past the limit of {max_columns}"
            )
    comment_rows = [Row(n, _split_line(n, line, delimiter, quotes=False)) for n, line in comments]
    # Below an empty corner, a whole row that starts like "#1" is no comment either, unless the
    # other labels are numbers.
    first, last = rows[0], rows[-1]
    if not first.cells[0] and (len(rows) == 1 or last.cells[0].strip(string.digits)):
        below = [row for row in comment_rows if row.line > first.line]
        rows = sorted(rows + [row for row in below if len(row.cells) == len(first.cells)])
        comment_rows = []
    if len(rows) > 1:
        rows = without_margin(rows)
    require_no_gap(rows, empty_rows)
    quoted_index = bool(re.fullmatch(r'"\d+"[^"]+', last_line))
    ends_in_empty_cell = last_line.rstrip(" ").endswith(delimiter)
    return Sheet(rows, comment_rows, delimiter, quoted_index, ends_in_empty_cell)


def trimmed(cells: list[str]) -> list[str]:
    """The cells, less the empty ones at the end."""
    while cells and not cells[-1]:
        cells.pop()
    return cells


def without_margin(rows: list[Row]) -> list[Row]:
    """The rows, less the empty columns to the left of the table, where a title may stand."""
    if not rows or rows[-1].cells[0] or len(rows[-1].cells) == 1:
        return rows
    wide = [cells for _, cells in rows if len(cells) > 1]
    margin = min(next(at for at, cell in enumerate(cells) if cell) for cells in wide)
    return [Row(line, cells[margin:] or cells) for line, cells in rows]


def require_no_gap(rows: list[Row], empty_rows: list[int]) -> None:
    """Refuse a single column of numbers that has one of the lines `empty_rows` inside it."""
    if not empty_rows or not rows or len(rows[-1].cells) > 1:
        return
    first = next((row for row in rows if is_number(row.cells[0])), rows[-1])
    for line in empty_rows:
        if first.line < line < rows[-1].line and len(first.cells) == 1:
            raise InputError(f"line {line}: an empty cell is not a number")


def _has_word(line: str) -> bool:
    return any(is_word(token[0]) for token in islice(TOKEN.finditer(line), SAMPLE_SIZE))


def _without_comment(line: str, delimiter: str) -> str:
    """The line, less a comment after a number. After a name, a # could be part of the name."""
    for mark in islice(TRAILING_COMMENT.finditer(line), SAMPLE_SIZE):
        data = line[: mark.start()]
        cells = data.split(None if delimiter == SPACES else delimiter) or [""]
        # Between spaces, a # that stands alone is part of no name.
        alone = delimiter == SPACES and len(cells) > 1 and line[mark.end() :].startswith(" ")
        in_quotes = data.count('"') % 2
        if not in_quotes and (alone or is_number(cells[-1].strip(" \t;"))):
            return data
    return line


def _without_brackets(lines: list[Line]) -> list[Line]:
    """The lines, with an array that Python, NumPy or MATLAB printed turned into plain rows."""
    start = next((at for at, (_, line) in enumerate(lines) if line.lstrip()[:1] == "["), len(lines))
    array = [(number, before_comment(line).strip(" \t,;")) for number, line in lines[start:]]
    if not array or not array[-1][1].endswith("]") or _has_word(array[-1][1]):
        return lines
    whole = "".join(line for _, line in array)
    opened = whole.count("[")
    if nested := re.match(r"\[\s*\[", whole):
        # Python prints all the rows on one line.
        array = [(number, part) for number, line in array for part in re.split(r"\][ ,]*\[", line)]
    rows = [(number, row) for number, part in array if (row := part.lstrip(" [").rstrip(" ],;"))]
    # One pair of brackets holds all the rows, or each row has its own. NumPy wraps a long row onto
    # further lines, which must not pass for rows.
    inner_pairs = opened - 1 if nested else opened
    if opened != whole.count("]") or inner_pairs not in (1, len(rows)):
        raise InputError(f"line {array[0][0]}: the brackets do not hold one row to a line")
    return lines[:start] + rows


def _find_delimiter(lines: list[Line], vector: bool, decimal: str | None) -> str:
    """The one of `_DELIMITERS` that most lines near the file's two ends have, or else spaces."""
    sample = lines[:SAMPLE_SIZE] + lines[SAMPLE_SIZE:][-SAMPLE_SIZE:]
    texts = [text for _, text in sample]
    # A header with an empty corner starts with the delimiter.
    if (start := texts[0][0]) in _DELIMITERS and all(start in text.strip() for text in texts):
        return start
    # A quoted cell may hold any mark, so it is replaced by a plain number or word.
    texts = [_QUOTED_CELL.sub(lambda cell: "0" if is_number(cell[1]) else "w", t) for t in texts]
    data = [before_comment(text).rstrip("; ") for text in texts]
    # If the table ends in a line of numbers alone, only such lines vote, and so no title does.
    numeric = not _has_word(data[-1])
    voters = [text for text in data if not _has_word(text)] if numeric else texts
    # A tab after a comma is padding, and MATLAB ends a row with a semicolon.
    stripped = [text.replace(",\t", ",").strip(" \t").rstrip(";") for text in voters]
    marks = [mark for mark in _DELIMITERS if mark != decimal]
    votes = {mark: sum(mark in text for text in stripped) for mark in marks}
    mark = max(votes, key=votes.__getitem__)
    only_in_title = not numeric and len(texts) > 1 and votes[mark] == 1 and mark in texts[0][1:]
    if not votes[mark] or (only_in_title and " " in texts[-1]):
        return SPACES
    if mark != ",":
        return mark

    # The commas may be decimal ones: between spaces, as in "1,5 2,5",
    for words in map(str.split, voters):
        if len(words) > 1 and all(map(is_number, words[:SAMPLE_SIZE])):
            return SPACES
    # or in a single column. A comma in its header shows two columns, but one in a title does not.
    header_at = max((at for at, text in enumerate(data) if numeric and _has_word(text)), default=0)
    with_comma = [text.strip() for text in data[header_at:] if "," in text]
    if vector and with_comma and all(map(_ONE_NUMBER_OR_TWO.fullmatch, with_comma)):
        if votes[","] < len(voters):  # two columns would need a comma in every line
            return SPACES
        if decimal is None:
            number, text = next((n, text) for n, text in sample[header_at:] if "," in text)
            doubt = f"line {number}: {quoted(text)} could have a decimal comma, or two columns"
            raise AmbiguityError(doubt, decimal=[","], delimiter=["comma"])
    return ","


def _split_line(number: int, line: str, delimiter: str, *, quotes: bool = True) -> list[str]:
    """A line's cells: at least one, and no empty ones at the end. `quotes` can enclose a cell."""
    if delimiter == SPACES:
        # A no-break space before three digits groups thousands. As _, it has the cell refused,
        # where a space would cut the number in two.
        if not line.isascii():
            line = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3}\b)", "_", line)
        if '"' not in line:
            return line.rstrip("; \t").split() or [""]
        line = line.replace("\t", " ").strip()
    line = line.rstrip("; ")
    if quotes and '"' in line:
        line = re.sub(r'" +(?=[,;\t|])', '"', line)  # csv allows no space after a closing quote
        try:
            (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError(f"line {number}: a quoted cell does not end on its line") from error
    else:
        cells = line.split(delimiter)
    return trimmed(list(map(str.strip, cells))) or [""]
