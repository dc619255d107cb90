"""What one cell of a table holds: a number, something that stands for a number, or a word."""

import cmath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import AmbiguityError

_CAPITAL = r"[^\W\d_a-z]"
#: What a spreadsheet shows for a failed formula, in any language: #DIV/0!, #¡VALOR!, #N/A, #NV.
SPREADSHEET_ERROR = (
    rf"(?-i:#[¡¿]?{_CAPITAL}[^\s,;|a-z]{{1,15}}[!?]|#(?:{_CAPITAL}/{_CAPITAL}|NV|GETTING_DATA)\b)"
)
_MISSING = re.compile(
    rf"{SPREADSHEET_ERROR}|#{{4,}}|err:\d{{3}}|<?n/?a>?|nan|null|none|missing|[-?]|\.+", re.I
)
_FORTRAN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[dD][-+]?\d+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DATE = r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b"
# A digit or a fraction such as ½ after any symbols, or a sign before a name. A date is a word.
_STARTS_AS_NUMBER = re.compile(rf"(?!{_DATE})([^\w#%{{]*[\d\xbc-\xbe]|[-+\u2212=]\w)")
_LETTER_OR_DATE = re.compile(rf"^{_DATE}|[^\W\d_]")
_SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


class Row(NamedTuple):
    """A line's number in its file, and its cells."""

    line: int
    cells: list[str]


def parse_number(cell: str) -> float | complex | None:
    """The number that is the whole of `cell`, as Python, Fortran, MATLAB or R spell it."""
    if "_" in cell:  # float() would read 1_2 as 12
        return None
    cell = cell.replace("\u2212", "-")
    try:
        return float(cell)
    except ValueError:
        if _FORTRAN.fullmatch(cell):
            return float(cell.lower().replace("d", "e"))
        # An i or j alone is a name, and no complex number.
        if not re.search(r"[-+\d.][ij]\)?$", cell):
            return _TRUTH_VALUES.get(cell.lower())
    try:
        return complex(re.sub(r" ?([-+]) ?", r"\1", cell).replace("i", "j").replace("+-", "-"))
    except ValueError:
        return None


def parse_integer(cell: str) -> int | None:
    """The integer that `cell` spells, such as 12, 12.0 or 1.2e+01. 1e3 is more likely a name."""
    # Long identifiers would lose digits as floats, and Python refuses thousands of digits.
    if len(cell) < 300 and (cell.isdecimal() or re.fullmatch(r"[-+]\d+", cell)):
        return int(cell)
    number = parse_number(cell) if re.search(r"\.|\d[eE][-+]", cell) else None
    return int(number) if isinstance(number, float) and number.is_integer() else None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None or bool(_DECIMAL_COMMA.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number or stands for one, as 5kg, -pi, n/a and #DIV/0! do."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell) or _STARTS_AS_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return bool(_LETTER_OR_DATE.search(cell)) and not looks_numeric(cell)


def quoted(cell: str) -> str:
    """A cell, for a message."""
    return repr(cell[:40]) if cell else "an empty cell"


def as_numbers(rows: Sequence[Row], decimal: str | None = ".") -> np.ndarray:
    """Rows of one length as a matrix. Every cell is a finite number, or its line is named."""
    for line, cells in rows:
        if len(cells) != (width := len(rows[0].cells)):
            raise InputError(f"line {line} has {len(cells)} entries, and the first row {width}")
    all_cells = [cell for row in rows for cell in row.cells]
    # The quick way, for a table that Python's float() reads rightly.
    if decimal != "," and "_" not in "".join(all_cells):
        with suppress(ValueError):
            values = np.fromiter(map(float, all_cells), float)
            if np.isfinite(values).all():
                return values.reshape(len(rows), -1)
    decimal = decimal or _decimal_mark(rows)
    return np.array([[_finite(cell, decimal, line) for cell in cells] for line, cells in rows])


def _finite(cell: str, decimal: str, line: int) -> float | complex:
    text = cell.translate(_SWAP_POINT_AND_COMMA) if decimal == "," else cell
    number = parse_number(text.replace(",", "") if _THOUSANDS.fullmatch(text) else text)
    if number is None:
        raise InputError(f"line {line}: {quoted(cell)} is not a number")
    if not cmath.isfinite(number):
        kind = "NaN" if cmath.isnan(number) else "infinity"
        raise InputError(f"line {line}: {quoted(cell)} is {kind}")
    return number


def _decimal_mark(rows: Sequence[Row]) -> str:
    """A comma, unless the table has none or they group thousands, as in 1,234.5."""
    with_comma = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if not with_comma:
        return "."
    grouped = all(_THOUSANDS.fullmatch(cell) for _, cell in with_comma)
    if grouped and any("." in cell for _, cell in with_comma):
        return "."
    if grouped or any("." in cell for _, cells in rows for cell in cells):
        line, cell = with_comma[0]
        doubt = f"line {line}: the comma in {quoted(cell)} could mark decimals or thousands"
        raise AmbiguityError(doubt, decimal=[",", "."])
    return ","
