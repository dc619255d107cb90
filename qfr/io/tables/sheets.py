"""From the lines of a text table to rows of cells. Only blanks and comments are set aside."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.layout import SPACES, AmbiguityError, Layout
from qfr.io.tables.cells import Row, is_number, is_word, shown
from qfr.io.text import COMMENT, REMARK, TOKEN, has_comment_mark, numbered_lines

Line = tuple[int, str]

_ONE_NUMBER_OR_TWO = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3},\d{3}\.\d+")
_QUOTED = re.compile(r'"([^"]*)"')
#: How many lines from each end of a file decide its layout.
SAMPLE = 25
_BYTES_PER_ROW = 500


class Sheet(NamedTuple):
    """A file's rows, less their empty cells at the end, and the lines that look like comments."""

    rows: list[Row]
    comments: Sequence[Row] = ()
    delimiter: str = ","
    #: Whether the first column is numbers in quotes and the last is bare, as R writes row names.
    quoted_index: bool = False
    #: Whether the last row had empty cells at its end.
    padded: bool = False
    #: Which sheet of a workbook it is, for the report.
    source: Sequence[str] = ()


def split_text(text: str, layout: Layout, *, column: bool = False, widest: int = 0) -> Sheet:
    """The cells of each line. With `column`, a lone comma may be a decimal one."""
    require_memory(_BYTES_PER_ROW * text.count("\n"), "reading it")
    lines: list[Line] = []
    comments: list[Line] = []
    blanks = []
    for number, line in numbered_lines(text):
        if layout.format != "csv" and COMMENT.match(line):
            comments.append((number, line))
        # pandas writes a missing value in a single column as "".
        elif line == '""' or line.strip(' \t\xa0\f\x1a,;|"'):
            lines.append((number, line))
        elif line.strip():
            blanks.append(number)
    if not (lines := _without_brackets(lines)):
        return Sheet([])
    delimiter, last = layout.delimiter or _delimiter(lines, column, layout), lines[-1][1]
    # A program wrote a header with an empty corner, and its labels may hold a comment's mark.
    exported = delimiter != SPACES and lines[0][1].startswith(delimiter)
    rows = []
    for number, line in lines:
        if has_comment_mark(line) and not exported and layout.format != "csv":
            line = _without_remark(line, delimiter)
        rows.append(Row(number, cells := _cells(number, line, delimiter)))
        if widest and len(cells) > widest + 1:
            raise InputError(f"line {number} has {len(cells)} entries, past the limit of {widest}")
    remarks = [Row(n, _cells(n, line, delimiter, comment=True)) for n, line in comments]
    # Such a label may even start with one.
    if not rows[0].cells[0] and (len(rows) == 1 or rows[-1].cells[0].strip("0123456789")):
        labelled = [r for r in remarks if r > rows[0] and len(r.cells) == len(rows[0].cells)]
        rows, remarks = sorted(rows + labelled), []
    rows = without_margin(rows) if len(rows) > 1 else rows
    require_no_gap(rows, blanks)
    quoted, padded = re.fullmatch(r'"\d+"[^"]+', last), last.rstrip(" ").endswith(delimiter)
    return Sheet(rows, remarks, delimiter, bool(quoted), padded)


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


def require_no_gap(rows: list[Row], blanks: list[int]) -> None:
    """Refuse a row of empty cells inside a single column of numbers, which is a missing entry."""
    if blanks and rows and len(rows[-1].cells) == 1:
        first = next((row for row in rows if is_number(row.cells[0])), rows[-1])
        gap = next((line for line in blanks if first.line < line < rows[-1].line), None)
        if gap and len(first.cells) == 1:
            raise InputError(f"line {gap}: an empty cell is not a number")


def _has_word(line: str) -> bool:
    return any(map(is_word, TOKEN.findall(line[:200])))


def _without_remark(line: str, delimiter: str) -> str:
    """A comment may follow a number. After a name, its mark could be part of the name."""
    for mark in islice(REMARK.finditer(line), SAMPLE):
        start = line[: mark.start()]
        cells = (start.split() if delimiter == SPACES else start.split(delimiter)) or [""]
        # Where spaces part the cells, no name can hold a mark that stands alone.
        alone = delimiter == SPACES and len(cells) > 1 and line[mark.end() :].startswith(" ")
        if start.count('"') % 2 == 0 and (alone or is_number(cells[-1].strip(" \t;"))):
            return start
    return line


def _without_brackets(lines: list[Line]) -> list[Line]:
    """The rows of an array as Python, NumPy or MATLAB print it."""
    start = next((at for at, (_, line) in enumerate(lines) if line.lstrip()[:1] == "["), len(lines))
    array = [(number, REMARK.split(line, 1)[0].strip(" \t,;")) for number, line in lines[start:]]
    if not array or not array[-1][1].endswith("]") or _has_word(array[-1][1]):
        return lines
    whole = "".join(line for _, line in array)
    nested = bool(re.match(r"\[\s*\[", whole))
    if nested:
        array = [(number, part) for number, line in array for part in re.split(r"\][ ,]*\[", line)]
    rows = [(number, row) for number, part in array if (row := part.lstrip(" [").rstrip(" ],;"))]
    inner = whole.count("[") - 1 if nested else whole.count("[")
    if whole.count("[") != whole.count("]") or inner not in (1, len(rows)):
        raise InputError(f"line {array[0][0]}: the brackets do not hold one row to a line")
    return lines[:start] + rows


def _delimiter(lines: list[Line], column: bool, layout: Layout) -> str:
    """The mark that most lines have, or else spaces. Lines of numbers outvote lines of words."""
    ends = lines[:SAMPLE] + lines[SAMPLE:][-SAMPLE:]
    bare = [_QUOTED.sub(lambda cell: "0" if is_number(cell[1]) else "w", line) for _, line in ends]
    starts = [REMARK.split(line, 1)[0].rstrip("; ") for line in bare]
    numeric = not _has_word(starts[-1])
    sample = [line for line in starts if not _has_word(line)] if numeric else bare
    marks = "\t;|" if layout.decimal == "," else "\t;|,"
    inner = [line.replace(",\t", ",").strip(" \t").rstrip(";") for line in sample]
    votes = {mark: sum(mark in line for line in inner) for mark in marks}
    mark = max(votes, key=votes.__getitem__)
    only_in_title = not numeric and votes[mark] == 1 < len(bare) and mark in bare[0][1:]
    # The commas may be decimal ones: between spaces, or in a single column.
    spaced = any(words[1:] and all(map(is_number, words[:50])) for words in map(str.split, sample))
    if not votes[mark] or (only_in_title and " " in bare[-1]) or (mark == "," and spaced):
        return SPACES
    pairs = all(_ONE_NUMBER_OR_TWO.fullmatch(line.strip()) for line in starts if "," in line)
    if mark == "," and column and pairs and votes[mark] < len(sample):
        return SPACES
    if mark == "," and column and pairs and not layout.decimal:
        number, line = next(entry for entry in ends if "," in entry[1])
        doubt = f"line {number}: {shown(line)} could have a decimal comma, or two columns"
        raise AmbiguityError(doubt, decimal=[","], delimiter=["comma"])
    return mark


def _cells(number: int, line: str, delimiter: str, *, comment: bool = False) -> list[str]:
    if delimiter == SPACES:
        # A no-break space before three digits groups thousands, and parts nothing.
        line = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3}\b)", "_", line) if not line.isascii() else line
        if '"' not in line:
            return line.rstrip("; \t").split() or [""]
        line = line.replace("\t", " ").strip()
    line = line.rstrip("; ")
    cells = line.split(delimiter)
    if '"' in line and not comment:
        tight = re.sub(r'" +(?=[,;\t|])', '"', line)
        try:
            (cells,) = csv.reader([tight], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error as error:
            raise InputError(f"line {number}: a quoted cell does not end on its line") from error
    return trimmed(list(map(str.strip, cells))) or [""]
