"""From the lines of a text table to rows of cells. Only blanks and comments are set aside."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.layout import SPACES, AmbiguityError, Layout
from qfr.io.tables.cells import Row, is_number, is_word, quoted
from qfr.io.text import COMMENT, TOKEN, TRAILING_COMMENT, has_comment_mark, numbered_lines

#: A line's number in its file, and its text.
Line = tuple[int, str]

#: So many lines or cells decide a layout, so that deciding takes no longer for a large file.
SAMPLE = 25
# A line's text, its Row and its list of cells as Python objects, however short it is.
_BYTES_PER_ROW = 500
_ONE_NUMBER_OR_TWO = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3},\d{3}\.\d+")
_QUOTED_CELL = re.compile(r'"([^"]*)"')


class Sheet(NamedTuple):
    """A file's rows, less their empty cells at the end, and what else the grammar needs to know."""

    rows: list[Row]
    #: The lines that were taken for comments, cut into cells in case they are not.
    comments: Sequence[Row] = ()
    delimiter: str = ","
    #: Whether the first column is numbers in quotes and the last is bare, as R writes row names.
    quoted_index: bool = False
    #: Whether the last row had empty cells at its end.
    padded: bool = False
    #: Which sheet of a workbook it is, for the "read ..." line.
    notes: Sequence[str] = ()


def split_text(text: str, layout: Layout, *, column: bool = False, widest: int = 0) -> Sheet:
    """The cells of each line.

    With `column`, a vector is expected, so a lone comma may be a decimal one. A row of more than
    `widest` cells and a label is refused at once.
    """
    require_memory(_BYTES_PER_ROW * text.count("\n"), "reading it")
    has_comments = layout.format != "csv"
    lines, comments, empty_rows = [], [], []
    for number, line in numbered_lines(text):
        if has_comments and COMMENT.match(line):
            comments.append((number, line))
        # pandas writes a missing value in a single column as "".
        elif line == '""' or line.strip(' \t\xa0\f\x1a,;|"'):
            lines.append((number, line))
        elif line.strip():
            empty_rows.append(number)
    if not (lines := _without_brackets(lines)):
        return Sheet([])
    delimiter = layout.delimiter or _find_delimiter(lines, column, layout.decimal)
    # A header with an empty corner was written by a program, which adds no comments. A mark below
    # it belongs to a name, such as "#1".
    exported = delimiter != SPACES and lines[0][1].startswith(delimiter)
    rows = []
    for number, line in lines:
        if has_comments and not exported and has_comment_mark(line):
            line = _without_comment(line, delimiter)
        rows.append(Row(number, cells := _split_line(number, line, delimiter)))
        if widest and len(cells) > widest + 1:
            raise InputError(f"line {number} has {len(cells)} entries, past the limit of {widest}")
    comment_rows = [Row(n, _split_line(n, line, delimiter, quotes=False)) for n, line in comments]
    # Such a name may even start a line, unless the labels are numbers.
    first, last = rows[0], rows[-1]
    if not first.cells[0] and (len(rows) == 1 or last.cells[0].strip("0123456789")):
        below = [row for row in comment_rows if row.line > first.line]
        rows = sorted(rows + [row for row in below if len(row.cells) == len(first.cells)])
        comment_rows = []
    if len(rows) > 1:
        rows = without_margin(rows)
    require_no_gap(rows, empty_rows)
    quoted_index = bool(re.fullmatch(r'"\d+"[^"]+', lines[-1][1]))
    padded = lines[-1][1].rstrip(" ").endswith(delimiter)
    return Sheet(rows, comment_rows, delimiter, quoted_index, padded)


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
    """Refuse a row of empty cells inside a single column of numbers, which is a missing entry."""
    if not empty_rows or not rows or len(rows[-1].cells) > 1:
        return
    first = next((row for row in rows if is_number(row.cells[0])), rows[-1])
    for line in empty_rows:
        if first.line < line < rows[-1].line and len(first.cells) == 1:
            raise InputError(f"line {line}: an empty cell is not a number")


def _has_word(line: str) -> bool:
    return any(is_word(token[0]) for token in islice(TOKEN.finditer(line), SAMPLE))


def _without_comment(line: str, delimiter: str) -> str:
    """A comment may follow a number. After a name, its mark could be part of the name."""
    for mark in islice(TRAILING_COMMENT.finditer(line), SAMPLE):
        data = line[: mark.start()]
        cells = data.split(None if delimiter == SPACES else delimiter) or [""]
        # Where spaces part the cells, no name can hold a mark that stands alone.
        alone = delimiter == SPACES and len(cells) > 1 and line[mark.end() :].startswith(" ")
        in_quotes = data.count('"') % 2
        if not in_quotes and (alone or is_number(cells[-1].strip(" \t;"))):
            return data
    return line


def _without_brackets(lines: list[Line]) -> list[Line]:
    """The lines, with an array that Python, NumPy or MATLAB printed turned into plain rows."""
    start = next((at for at, (_, line) in enumerate(lines) if line.lstrip()[:1] == "["), len(lines))
    array = [(n, TRAILING_COMMENT.split(line, 1)[0].strip(" \t,;")) for n, line in lines[start:]]
    if not array or not array[-1][1].endswith("]") or _has_word(array[-1][1]):
        return lines
    whole = "".join(line for _, line in array)
    opened = whole.count("[")
    if nested := re.match(r"\[\s*\[", whole):
        array = [(number, part) for number, line in array for part in re.split(r"\][ ,]*\[", line)]
    rows = [(number, row) for number, part in array if (row := part.lstrip(" [").rstrip(" ],;"))]
    innermost = opened - 1 if nested else opened
    if opened != whole.count("]") or innermost not in (1, len(rows)):
        raise InputError(f"line {array[0][0]}: the brackets do not hold one row to a line")
    return lines[:start] + rows


def _find_delimiter(lines: list[Line], column: bool, decimal: str | None) -> str:
    """The mark that most lines near the file's ends have, or else spaces."""
    ends = lines[:SAMPLE] + lines[SAMPLE:][-SAMPLE:]
    corner = lines[0][1][0]  # an empty corner leaves the delimiter at the very start
    if corner in "\t;|," and all(corner in line.strip() for _, line in ends):
        return corner
    # A quoted cell may hold any mark, so it is replaced by a plain number or word.
    plain = [_QUOTED_CELL.sub(lambda cell: "0" if is_number(cell[1]) else "w", s) for _, s in ends]
    data = [TRAILING_COMMENT.split(line, 1)[0].rstrip("; ") for line in plain]
    # Where there are lines of numbers alone, titles have no vote.
    numeric = not _has_word(data[-1])
    voters = [line for line in data if not _has_word(line)] if numeric else plain
    stripped = [line.replace(",\t", ",").strip(" \t").rstrip(";") for line in voters]
    votes = {mark: sum(mark in line for line in stripped) for mark in "\t;|," if mark != decimal}
    mark = max(votes, key=votes.__getitem__)
    only_in_title = not numeric and votes[mark] == 1 < len(plain) and mark in plain[0][1:]
    if not votes[mark] or (only_in_title and " " in plain[-1]):
        return SPACES
    if mark != ",":
        return mark
    # The commas may be decimal ones, between spaces as in "1,5 2,5", or in a single column.
    if any(words[1:] and all(map(is_number, words[:SAMPLE])) for words in map(str.split, voters)):
        return SPACES
    # A header's comma shows two columns, but that of a title above the header does not.
    header_at = max((at for at, line in enumerate(data) if numeric and _has_word(line)), default=0)
    with_comma = [line.strip() for line in data[header_at:] if "," in line]
    if column and with_comma and all(map(_ONE_NUMBER_OR_TWO.fullmatch, with_comma)):
        if votes[","] < len(voters):
            return SPACES
        if decimal is None:
            number, line = next(entry for entry in ends[header_at:] if "," in entry[1])
            doubt = f"line {number}: {quoted(line)} could have a decimal comma, or two columns"
            raise AmbiguityError(doubt, decimal=[","], delimiter=["comma"])
    return ","


def _split_line(number: int, line: str, delimiter: str, *, quotes: bool = True) -> list[str]:
    """A line's cells: at least one, and no empty ones at the end."""
    if delimiter == SPACES:
        # A no-break space before three digits groups thousands. It must not part two numbers.
        if not line.isascii():
            line = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3}\b)", "_", line)
        if '"' not in line:
            return line.rstrip("; \t").split() or [""]
        line = line.replace("\t", " ").strip()
    line = line.rstrip("; ")
    if quotes and '"' in line:
        line = re.sub(r'" +(?=[,;\t|])', '"', line)
        try:
            (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError(f"line {number}: a quoted cell does not end on its line") from error
    else:
        cells = line.split(delimiter)
    return trimmed(list(map(str.strip, cells))) or [""]
