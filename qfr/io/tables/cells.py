"""What one cell of a table holds, and how rows of cells become a matrix.

A cell is a number (`is_number`), a word (`is_word`), or something in between that stands where a
number should, such as 5kg or n/a (`looks_numeric`). The grammar counts the last kind as data, so
that it is refused, and never skipped as a title or a label.
"""

import cmath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from qfr.errors import InputError
from qfr.io.layout import AmbiguityError

#: A pattern for a letter of any alphabet, which `re` has no class for.
LETTER = r"[^\W\d_]"
_CAPITAL = r"[^\W\d_a-z]"
#: What a spreadsheet shows for a failed formula, in any language: #DIV/0!, #¡VALOR!, #N/A, #NV.
SPREADSHEET_ERROR = (
    rf"(?-i:#[¡¿]?{_CAPITAL}[^\s,;|a-z]{{1,15}}[!?]|#(?:{_CAPITAL}/{_CAPITAL}|NV|GETTING_DATA)\b)"
)
# What programs write for a missing value. Excel shows #### for a number too wide for its cell.
_MISSING = re.compile(
    rf"{SPREADSHEET_ERROR}|#{{4,}}|err:\d{{3}}|<?n/?a>?|nan|null|none|missing|[-?]|\.+", re.I
)
_FORTRAN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)[dD][-+]?\d+")  # 2.0D+01
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")  # 1,5
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")  # 1,234.5
_DATE = r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b"  # 2024-01-05 or 5.1.2024
# A digit or a fraction such as ½ after any symbols, or a sign before a name. A date is a word.
_STARTS_AS_NUMBER = re.compile(rf"(?!{_DATE})([^\w#%{{]*[\d\xbc-\xbe]|[-+\u2212=]\w)")
_LETTER_OR_DATE = re.compile(rf"^{_DATE}|{LETTER}")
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
    cell = cell.replace("\u2212", "-")  # a typeset minus sign
    try:
        return float(cell)
    except ValueError:
        if _FORTRAN.fullmatch(cell):
            return float(cell.lower().replace("d", "e"))
    # An i or j alone is a name, and no complex number.
    if not re.search(r"[-+\d.][ij]\)?$", cell):
        return _TRUTH_VALUES.get(cell.lower())
    # MATLAB writes "1 + 2i" and NumPy's savetxt "(1+-2j)", where Python wants "1+2j" and "(1-2j)".
    try:
        return complex(re.sub(r" ?([-+]) ?", r"\1", cell).replace("i", "j").replace("+-", "-"))
    except ValueError:
        return None


def parse_integer(cell: str) -> int | None:
    """The integer that `cell` spells, such as 12, 12.0 or 1.2e+01. 1e3 is more likely a name."""
    # int() keeps every digit of a long identifier, but raises an error on a very long one.
    if len(cell) < 300 and (cell.isdecimal() or re.fullmatch(r"[-+]\d+", cell)):
        return int(cell)
    number = parse_number(cell) if re.search(r"\.|\d[eE][-+]", cell) else None
    return int(number) if isinstance(number, float) and number.is_integer() else None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark."""
    return parse_number(cell) is not None or bool(_DECIMAL_COMMA.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number or stands for one, as 5kg, -pi, n/a and #DIV/0! do."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell) or _STARTS_AS_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    """Whether `cell` could be a name: it has a letter or is a date, and stands for no number."""
    return bool(_LETTER_OR_DATE.search(cell)) and not looks_numeric(cell)


def quoted(cell: str) -> str:
    """A cell, for a message."""
    return repr(cell[:40]) if cell else "an empty cell"


def as_numbers(rows: Sequence[Row], decimal: str | None = ".") -> np.ndarray:
    """Rows of one length as a matrix. Every cell is a finite number, or its line is named.

    If `decimal` is None, the cells must show their decimal mark.
    """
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
    return np.array([[_as_finite(cell, decimal, line) for cell in cells] for line, cells in rows])


def _as_finite(cell: str, decimal: str, line: int) -> float | complex:
    """The number in `cell`, with this `decimal` mark and any marks for thousands."""
    text = cell.translate(_SWAP_POINT_AND_COMMA) if decimal == "," else cell
    number = parse_number(text.replace(",", "") if _THOUSANDS.fullmatch(text) else text)
    if number is None:
        raise InputError(f"line {line}: {quoted(cell)} is not a number")
    if not cmath.isfinite(number):
        kind = "NaN" if cmath.isnan(number) else "infinity"
        raise InputError(f"line {line}: {quoted(cell)} is {kind}")
    return number


def _decimal_mark(rows: Sequence[Row]) -> str:
    """The decimal mark that the cells show. A comma that could also group thousands is refused."""
    with_comma = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if not with_comma:
        return "."
    could_be_thousands = all(_THOUSANDS.fullmatch(cell) for _, cell in with_comma)
    if could_be_thousands and any("." in cell for _, cell in with_comma):
        return "."
    if could_be_thousands or any("." in cell for _, cells in rows for cell in cells):
        line, cell = with_comma[0]
        doubt = f"line {line}: the comma in {quoted(cell)} could mark decimals or thousands"
        raise AmbiguityError(doubt, decimal=[",", "."])
    return ","
