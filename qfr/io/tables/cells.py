"""What one cell of a table is: a whole number, a word, or a number gone wrong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import AmbiguityError

_CAPITAL = r"[^\W\d_a-z]"
#: In any language: #DIV/0!, #¡VALOR!, #N/A, #NV.
SPREADSHEET_ERROR = (
    rf"(?-i:#[¡¿]?{_CAPITAL}[^\s,;|a-z]{{1,15}}[!?]|#(?:{_CAPITAL}/{_CAPITAL}|NV|GETTING_DATA)\b)"
)
_MISSING = re.compile(
    rf"{SPREADSHEET_ERROR}|#{{4,}}|err:\d{{3}}|<?n/?a>?|nan|null|none|missing|[-?]|\.+", re.I
)
_FORTRAN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[dD][-+]?\d+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_WHOLE = re.compile(r"[-+]?\d{1,300}")
_DATE = r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b"
_STARTS_AS_NUMBER = re.compile(rf"(?!{_DATE})([^\w#%{{]*[\d\xbc-\xbe]|[-+\u2212=]\w)")
_LETTER_OR_DATE = re.compile(rf"^{_DATE}|[^\W\d_]")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_TRUTH = {"true": 1.0, "false": 0.0}


class Row(NamedTuple):
    """A line's number in its file, and its cells."""

    line: int
    cells: list[str]


def number_in(cell: str) -> float | complex | None:
    """The number that is the whole of `cell`, as Python, Fortran, MATLAB or R spell it."""
    if "_" in cell:  # float() would read 1_2 as 12
        return None
    cell = cell.replace("\u2212", "-")
    try:
        return float(cell)
    except ValueError:
        if _FORTRAN.fullmatch(cell):
            return float(cell.lower().replace("d", "e"))
        if not re.search(r"[-+\d.][ij]\)?$", cell):
            return _TRUTH.get(cell.lower())
    try:
        return complex(re.sub(r" ?([-+]) ?", r"\1", cell).replace("i", "j").replace("+-", "-"))
    except ValueError:
        return None


def whole_in(cell: str) -> int | None:
    """The integer that `cell` spells, such as 12, 12.0 or 1.2e+01."""
    # Long identifiers would lose digits as floats.
    if (cell.isdecimal() and len(cell) < 20) or _WHOLE.fullmatch(cell):
        return int(cell)
    number = number_in(cell) if re.search(r"\.|\d[eE][-+]", cell) else None
    return int(number) if isinstance(number, float) and number.is_integer() else None


def is_number(cell: str) -> bool:
    return number_in(cell) is not None or bool(_DECIMAL_COMMA.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether `cell` is how a program marks a value that it does not have."""
    return bool(_MISSING.fullmatch(cell))


def is_figure(cell: str) -> bool:
    """Whether `cell` is a number or stands for one, as 5kg, -pi, n/a and #DIV/0! do."""
    return is_number(cell) or is_missing(cell) or bool(_STARTS_AS_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return bool(_LETTER_OR_DATE.search(cell)) and not is_figure(cell)


def shown(cell: str) -> str:
    return repr(cell[:40]) if cell else "an empty cell"


def counts_from(cells: Sequence[str], *starts: int) -> bool:
    """Whether the cells are the bare integers that number rows or columns."""
    counts = (all(cell == str(n) for n, cell in enumerate(cells, start)) for start in starts)
    return bool(cells) and any(counts)


def as_numbers(rows: Sequence[Row], decimal: str | None = ".") -> np.ndarray:
    """Rows of one length as a matrix. Every cell is a finite number, or its line is named."""
    for line, cells in rows:
        if len(cells) != (width := len(rows[0].cells)):
            raise InputError(f"line {line} has {len(cells)} entries, and the first row {width}")
    values = _plain_floats(rows) if decimal != "," else None
    if values is None:
        decimal = decimal or _decimal_mark(rows)
        values = np.array([_numbers(row, decimal) for row in rows])
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        kind = "NaN" if np.isnan(values[row, column]) else "infinity"
        raise InputError(f"line {rows[row].line}: {rows[row].cells[column][:30]!r} is {kind}")
    return values


def _plain_floats(rows: Sequence[Row]) -> np.ndarray | None:
    """The quick way, for a table that Python's `float` reads rightly."""
    cells = [cell for row in rows for cell in row.cells]
    with suppress(ValueError):
        if "_" not in "".join(cells):
            return np.fromiter(map(float, cells), float).reshape(len(rows), -1)
    return None


def _numbers(row: Row, decimal: str) -> list:
    words = [cell.translate(_SWAPPED_MARKS) for cell in row.cells] if decimal == "," else row.cells
    values = [number_in(w.replace(",", "") if _THOUSANDS.fullmatch(w) else w) for w in words]
    if None in values:
        raise InputError(f"line {row.line}: {shown(row.cells[values.index(None)])} is not a number")
    return values


def _decimal_mark(rows: Sequence[Row]) -> str:
    marked = [row for row in rows if "," in "".join(row.cells)]
    with_comma = [cell for _, cells in marked for cell in cells if "," in cell]
    grouped = all(map(_THOUSANDS.fullmatch, with_comma))
    if not with_comma or (grouped and "." in "".join(with_comma)):
        return "."
    if grouped or any("." in cell for _, cells in rows for cell in cells):
        doubt = f"the comma in {shown(with_comma[0])} could mark decimals or thousands"
        raise AmbiguityError(f"line {marked[0].line}: {doubt}", decimal=[",", "."])
    return ","
