"""From the lines of a text file to rows of cells. Nothing is dropped but blanks and comments."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.cells import SPREADSHEET_ERROR, Row, is_number, is_word
from qfr.io.layout import SPACES, Layout, two_ways

Line = tuple[int, str]

MARKERS = ("#", "%", "//")
_COMMENT = re.compile(rf"\s*(?!{SPREADSHEET_ERROR}|#{{4,}}[,;\t] ?[-\d])(#|%|//)")
# A remark has a letter, or a space after # or //. That tells it from "5 %" and from "#2".
_REMARK = re.compile(rf"\s(?!{SPREADSHEET_ERROR})(#|%|//)(?![,;|\t])(?=(?<!%) |[^#%/]*?[^\W\d_])")
_TOKEN = re.compile(r'[^\s,;|"]+')
_CORNER = re.compile(r'(?:"")?([,;\t|])[^,;\t|]|""( )')
_ONE_OR_TWO = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?|[-+]?\d{1,3},\d{3}\.\d+")
_QUOTED = re.compile(r'"([^"]*)"')
_SAMPLE = 25
_BYTES_PER_ROW = 500


@dataclass
class Sheet:
    """A file's rows and, apart from them, the lines that look like comments."""

    rows: list[Row]
    comments: list[Row] = field(default_factory=list)
    delimiter: str = ","
    #: Whether the first column is numbers in quotes and the last is bare, as R writes row names.
    quoted_index: bool = False

    def __post_init__(self) -> None:
        """Take off the empty columns to the left of the table, where a title may stand."""
        wide = [cells for _, cells in self.rows if len(cells) > 1]
        if wide and not wide[-1][0] and len(self.rows[-1].cells) > 1:
            margin = min(next(at for at, cell in enumerate(row) if cell) for row in wide)
            self.rows = [Row(line, cells[margin:] or cells) for line, cells in self.rows]


def numbered_lines(text: str) -> Iterator[Line]:
    """Lines as an editor numbers them. str.splitlines would also break at some other marks."""
    return enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)


def tokens(line: str) -> list[str]:
    """A line's words before any comment, for the formats in which no name can stand."""
    if _COMMENT.match(line):
        return []
    return _TOKEN.findall(_REMARK.split(line, 1)[0] if _has_marker(line) else line)


def split_text(text: str, layout: Layout, *, column: bool = False, widest: int = 0) -> Sheet:
    """The cells of each line. With `column`, a lone comma may be a decimal one."""
    require_memory(_BYTES_PER_ROW * text.count("\n"), "reading it")
    plain = layout.format == "csv"
    lines: list[Line] = []
    comments: list[Line] = []
    for number, line in numbered_lines(text):
        # pandas writes a missing value in a single column as "".
        if line == '""' or line.strip(' \t\xa0\f\x1a,;|"'):
            (comments if not plain and _COMMENT.match(line) else lines).append((number, line))
    delimiter = layout.delimiter
    if lines and (hint := re.fullmatch(r'"?sep=([,;\t|])"?\s*', lines[0][1])):
        delimiter, lines = delimiter or hint[1], lines[1:]
    if not lines:
        return Sheet([])
    # A header with an empty corner was written by a program, which adds no remarks.
    corner = _CORNER.match(lines[0][1])
    mark = (corner[1] or corner[2]) if corner else "\n"
    last = max(lines[1:] or comments or lines)[1]
    exported = mark in last and not _CORNER.match(last)
    delimiter = delimiter or (mark if exported else None)
    remarked = not (plain or exported) and _has_marker(text)
    if remarked:
        lines = [(number, _without_remark(line)) for number, line in lines]
    lines = lines if plain or exported else _without_brackets(lines)
    if not lines:
        return Sheet([])
    delimiter = delimiter or _delimiter(lines, column, layout.decimal)
    rows = []
    for number, line in lines:
        cells = _cells(number, line, delimiter)
        if remarked and _has_marker(line):
            cells = _before_remark(cells, delimiter)
        if widest and len(cells) > widest + 1:
            raise InputError(f"line {number} has {len(cells)} entries, past the limit of {widest}")
        rows.append(Row(number, cells))
    remarks = [Row(number, _cells(number, line, delimiter, False)) for number, line in comments]
    if exported and not (rows[1:] and all(row.cells[0].isdigit() for row in rows[1:])):
        # Below such a header, a row's label may start with a comment's mark.
        labelled = [r for r in remarks if r > rows[0] and len(r.cells) == len(rows[0].cells)]
        rows, remarks = sorted(rows + labelled), []
    quoted = re.fullmatch(r'"\d+"[^"]+', lines[-1][1])
    return Sheet(rows, remarks, delimiter, bool(quoted))


def _has_marker(line: str) -> bool:
    return "#" in line or "%" in line or "//" in line


def _is_worded(line: str) -> bool:
    return any(map(is_word, _TOKEN.findall(line[:200])[:8]))


def _without_remark(line: str) -> str:
    """A comment may follow numbers. After a word, its mark could be part of a name."""
    found = _REMARK.search(line) if _has_marker(line) else None
    if found and not _is_worded(start := line[: found.start()]) and start.rstrip()[-1:] not in ",|":
        return start
    return line


def _before_remark(cells: list[str], delimiter: str) -> list[str]:
    """The cells before a comment that cannot be part of a name."""
    if delimiter == SPACES:
        starts = [at for at in range(2, len(cells) - 1) if cells[at] in MARKERS]
        return cells[: starts[0]] if starts and any(map(is_word, cells[starts[0] :])) else cells
    value = _REMARK.split(cells[-1], 1)[0].strip()
    return [*cells[:-1], value] if len(cells) > 2 and is_number(value) else cells


def _without_brackets(lines: list[Line]) -> list[Line]:
    """The rows of an array as Python, NumPy or MATLAB print it."""
    ends = [line.strip(" \t,;") for _, line in (lines[0], lines[-1])]
    if not ends[1].endswith("]") or _is_worded(ends[1]):
        return lines
    start = next((at for at, (_, line) in enumerate(lines) if line.lstrip().startswith("[")), None)
    if start is None:
        return lines
    array = "".join(line for _, line in lines[start:])
    nested = bool(re.match(r"\s*\[\s*\[", array))
    rows = [
        (number, row)
        for number, line in lines[start:]
        for part in (re.split(r"\][ ,]*\[", line) if nested else [line])
        if (row := part.lstrip(" \t[").rstrip(" \t],;"))
    ]
    groups = array.count("[") - nested
    if array.count("[") != array.count("]") or (groups > 1 and groups != len(rows)):
        raise InputError(f"line {lines[start][0]}: the brackets do not hold one row to a line")
    return lines[:start] + rows


def _delimiter(lines: list[Line], column: bool, decimal: str | None) -> str:
    """The mark that parts the most rows. Titles have a say only if every line has words."""
    ends = lines if len(lines) <= 2 * _SAMPLE else lines[:_SAMPLE] + lines[-_SAMPLE:]
    bare = [
        _QUOTED.sub(lambda cell: "0" if is_number(cell[1]) else "w", line).rstrip("; ")
        for _, line in ends
    ]
    numeric = [line for line in bare if not _is_worded(line)]
    sample = numeric if numeric and not _is_worded(bare[-1]) else bare
    votes = {
        mark: sum(mark in line.replace(",\t", ",").strip(" \t") for line in sample)
        for mark in ("\t;|" if decimal == "," else "\t;|,")
    }
    mark = max(votes, key=votes.__getitem__)
    if not votes[mark] or (sample is bare and votes[mark] == 1 and _only_in_title(mark, bare)):
        return SPACES
    if mark != ",":
        return mark
    if any(len(words) > 1 and all(map(is_number, words[:50])) for words in map(str.split, sample)):
        return SPACES
    pairs = all(_ONE_OR_TWO.fullmatch(line.strip()) for line in sample if "," in line)
    headed = any("," in line for line in bare if line not in sample)
    if column and pairs and not headed:
        # Two columns would have a comma on every line.
        if not all("," in line for line in sample):
            return SPACES
        if decimal == ".":
            return mark
        number, line = next(entry for entry in ends if "," in entry[1])
        doubt = f"{line.strip()!r} could be one number with a decimal comma, or two columns"
        raise two_ways(number, doubt, "decimal", "delimiter")
    return mark


def _only_in_title(mark: str, lines: list[str]) -> bool:
    return len(lines) > 1 and mark in lines[0] and all(len(line.split()) > 1 for line in lines[1:])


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


def trimmed(cells: list[str]) -> list[str]:
    """The cells, less the empty ones at the end."""
    while cells and not cells[-1]:
        cells.pop()
    return cells
