"""From the lines of a text table to rows of cells. Only blanks and comments are set aside."""

import csv
import re
from dataclasses import dataclass, field

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.layout import SPACES, AmbiguityError, Layout
from qfr.io.tables.cells import Row, is_number, is_word
from qfr.io.text import COMMENT, REMARK, TOKEN, has_comment_mark, numbered_lines

Line = tuple[int, str]

_EMPTY_CORNER = re.compile(r'(?:"")?([,;\t|])[^,;\t|]|""( )')
_ONE_NUMBER_OR_TWO = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3},\d{3}\.\d+")
_QUOTED = re.compile(r'"([^"]*)"')
#: How many lines from each end of a file decide its layout.
SAMPLE = 25
_BYTES_PER_ROW = 500


@dataclass
class Sheet:
    """A file's rows, less their empty cells at the end, and the lines that look like comments."""

    rows: list[Row]
    comments: list[Row] = field(default_factory=list)
    delimiter: str = ","
    #: Whether the first column is numbers in quotes and the last is bare, as R writes row names.
    quoted_index: bool = False
    #: Whether the last row had empty cells at its end.
    padded: bool = False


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
    # A program wrote a header with an empty corner, so its next character is the delimiter.
    corner, last = _EMPTY_CORNER.match(lines[0][1]), max(lines[1:] or comments or lines)[1]
    mark = (corner[1] or corner[2]) if corner else "\n"
    exported = mark in last and not _EMPTY_CORNER.match(last)
    delimiter = layout.delimiter or (mark if exported else _delimiter(lines, column, layout))
    rows = []
    for number, line in lines:
        if has_comment_mark(line) and not exported and layout.format != "csv":
            line = _without_remark(line, delimiter)
        rows.append(Row(number, cells := _cells(number, line, delimiter)))
        if widest and len(cells) > widest + 1:
            raise InputError(f"line {number} has {len(cells)} entries, past the limit of {widest}")
    remarks = [Row(number, _cells(number, line, delimiter, False)) for number, line in comments]
    if exported and not (rows[1:] and all(cells[0].isdigit() for _, cells in rows[1:])):
        # The program's labels may start with a comment's mark.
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
    for mark in REMARK.finditer(line):
        start = line[: mark.start()]
        cells = (start.split() if delimiter == SPACES else start.split(delimiter)) or [""]
        # Where spaces part the cells, no name can hold a mark that stands alone.
        alone = delimiter == SPACES and len(cells) > 1 and line[mark.end() :].startswith(" ")
        if start.count('"') % 2 == 0 and (alone or is_number(cells[-1].strip(" \t;"))):
            return start
        if mark.start() > 2**12:  # a line of many marks would take quadratic time
            break
    return line


def _without_brackets(lines: list[Line]) -> list[Line]:
    """The rows of an array as Python, NumPy or MATLAB print it."""
    last = REMARK.split(lines[-1][1], 1)[0].strip(" \t,;") if lines else ""
    start = next((at for at, (_, line) in enumerate(lines) if line.lstrip()[:1] == "["), None)
    if start is None or not last.endswith("]") or _has_word(last):
        return lines
    array = [(number, REMARK.split(line, 1)[0]) for number, line in lines[start:]]
    whole = "".join(line for _, line in array)
    nested = bool(re.match(r"\s*\[\s*\[", whole))
    rows = [
        (number, row)
        for number, line in array
        for part in (re.split(r"\][ ,]*\[", line) if nested else [line])
        if (row := part.lstrip(" \t[").rstrip(" \t],;"))
    ]
    groups = whole.count("[") - nested
    if whole.count("[") != whole.count("]") or (groups > 1 and groups != len(rows)):
        raise InputError(f"line {array[0][0]}: the brackets do not hold one row to a line")
    return lines[:start] + rows


def _delimiter(lines: list[Line], column: bool, layout: Layout) -> str:
    """The mark that most lines have, or else spaces. Lines of numbers outvote lines of words."""
    ends = lines[:SAMPLE] + lines[SAMPLE:][-SAMPLE:]
    bare = [_QUOTED.sub(lambda cell: "0" if is_number(cell[1]) else "w", line) for _, line in ends]
    starts = [REMARK.split(line, 1)[0].rstrip("; ") for line in bare]
    numeric = not _has_word(starts[-1])
    sample = [line for line in starts if not _has_word(line)] if numeric else bare
    votes = {
        mark: sum(mark in line.replace(",\t", ",").strip(" \t;") for line in sample)
        for mark in ("\t;|" if layout.decimal == "," else "\t;|,")
    }
    mark = max(votes, key=votes.__getitem__)
    only_in_title = not numeric and votes[mark] == 1 and mark in bare[0] and " " in bare[-1]
    if not votes[mark] or (only_in_title and len(bare) > 1):
        return SPACES
    if mark != ",":
        return mark
    # The commas may be decimal ones: between spaces, or in a single column.
    if any(len(words) > 1 and all(map(is_number, words[:50])) for words in map(str.split, sample)):
        return SPACES
    pairs = all(_ONE_NUMBER_OR_TWO.fullmatch(line.strip()) for line in sample if "," in line)
    if not (column and pairs) or any("," in line and _has_word(line) for line in starts):
        return mark
    if votes[mark] < len(sample):
        return SPACES
    if layout.decimal == ".":
        return mark
    number, line = next(entry for entry in ends if "," in entry[1])
    raise AmbiguityError(
        f"line {number}: {line.strip()!r} could be one number with a decimal comma, or two columns",
        decimal=[","],
        delimiter=["comma"],
    )


def _cells(number: int, line: str, delimiter: str, strict: bool = True) -> list[str]:
    if delimiter == SPACES:
        # A no-break space before three digits groups thousands, and parts nothing.
        line = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3}\b)", "_", line) if not line.isascii() else line
        if '"' not in line:
            return line.rstrip("; \t").split() or [""]
        line = line.replace("\t", " ").strip()
    line = line.rstrip("; ")
    cells = line.split(delimiter)
    if '"' in line:
        padded = re.sub(r'" +(?=[,;\t|])', '"', line)
        try:
            reader = csv.reader([padded], delimiter=delimiter, skipinitialspace=True, strict=True)
            cells = next(reader)
        except csv.Error as error:
            if strict:
                raise InputError(
                    f"line {number}: a quotation mark is not closed, or a cell has a line break"
                ) from error
    return trimmed(list(map(str.strip, cells))) or [""]
