"""Reading arrays of numbers from files, as programs, people and spreadsheets save them."""

import csv
import os
import re
import tokenize
from typing import Any, BinaryIO

import numpy as np

from qfr.errors import InputError
from qfr.files import PathLike, reading
from qfr.validation import MAX_ENTRIES, as_array

MAX_TEXT_BYTES = 2**29
Row = tuple[int, list[str]]

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_matrix(path: PathLike, *, column: bool = False) -> np.ndarray:
    """The array in a .npy, Matrix Market or text file.

    Text may be separated by commas, semicolons, tabs or spaces, and may have decimal commas,
    comments, title or header rows, and row labels. With `column`, a single row or column comes
    back as a vector, and a file that is either one column with decimal commas or two is refused.
    """
    array = _read(path, column)
    return array.ravel() if column and array.ndim == 2 and 1 in array.shape else array


def _read(path: PathLike, column: bool) -> np.ndarray:
    with reading(path) as file:
        if is_npy(file):
            return as_array(load_npy(path), "the array")
        start = file.read(20).lower()
        file.seek(0)
        if b"%%matrixmarket" in start:
            return as_array(_read_matrix_market(path), "the matrix")
        return as_array(parse_table(read_text(file), column=column), "the table")


def read_text(file: BinaryIO) -> str:
    """A text file's content. Only numbers matter, so a title in another encoding does no harm."""
    if os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES:
        raise InputError(f"is past the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file")
    text = file.read().decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("is not UTF-8 text; save it as such")
    return text


def is_npy(file: BinaryIO) -> bool:
    found = file.read(6) == np.lib.format.MAGIC_PREFIX
    file.seek(0)
    return found


def load_npy(path: PathLike) -> np.ndarray:
    """A .npy file, mapped so that its size can be checked before it is read. Never unpickles."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise InputError("is a damaged .npy file, or holds Python objects") from error


def parse_table(text: str, *, column: bool = False) -> np.ndarray:
    """The numbers in a text table. An error names its line."""
    lines = [
        (
            number,
            re.sub(r"[][]|(^|\s)(#(?![A-Z/0]+[!?A])|%|//).*", " ", line).replace("\u2212", "-"),
        )
        for number, line in enumerate(text.splitlines(), 1)
    ]
    lines = [(number, line) for number, line in lines if line.strip(' \t\xa0,;"')]
    if not lines:
        raise InputError("holds no numbers")
    separator = _separator([line for _, line in lines], column)
    rows = _without_labels([(number, _cells(line, separator)) for number, line in lines])
    commas = _uses_decimal_commas(rows)
    for number, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise InputError(
                f"line {number} has {len(cells)} entries, and line {rows[0][0]} has "
                f"{len(rows[0][1])}"
            )
    table = []
    for number, cells in rows:
        values = [_number(cell.replace(",", ".") if commas else cell) for cell in cells]
        if None in values:
            cell = cells[values.index(None)]
            raise InputError(
                f"line {number}: {repr(cell[:30]) if cell else 'an empty cell'} is not a number"
            )
        table.append(values)
    return np.array(table)


def _separator(lines: list[str], column: bool) -> str | None:
    """The separator of the last lines, which are data and not a title; None for spaces."""
    last = lines[-1].strip().rstrip(";") if lines[-1].count(";") == 1 else lines[-1]
    for candidate in ";\t|":
        if candidate in last.strip(" "):
            return candidate
    data = [line.strip(" \xa0;") for line in lines if not re.search("[a-df-zA-DF-Z]", line)]
    pairs = [line for line in data if _DECIMAL_COMMA.fullmatch(line)]
    if column and pairs and len(pairs) == len(data):
        raise InputError(
            f"'{pairs[0]}' could be one number with a decimal comma, or two columns; "
            "use a decimal point, or put a space after the comma"
        )
    words = last.split()
    spaced_decimals = len(words) > 1 and all(_is_number(word) for word in words)
    return "," if "," in last and not spaced_decimals else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.strip().rstrip(";").split()]
    try:
        cells = next(csv.reader([line.rstrip("; ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError("is not a text table") from error
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _without_labels(rows: list[Row]) -> list[Row]:
    """Drop title and header rows, and a first column of labels or of pandas's row numbers."""
    while all(cells and not cells[0] for _, cells in rows):
        rows = [(number, cells[1:]) for number, cells in rows]
    width = len(rows[-1][1])
    labelled = width > 1 and all(not _is_number(cells[0]) for _, cells in rows if cells)
    for index, (_, cells) in enumerate(rows):
        if index + 1 < len(rows) and len(cells) == width and not cells[0]:
            numbered = [row[:1] for _, row in rows[index + 1 :]]
            if labelled or numbered == [[str(i)] for i in range(len(numbered))]:
                labelled = True
                continue
        numbers = sum(map(_is_number, cells[labelled:]))
        plain = numbers == len(cells) and not labelled
        # A row of mostly numbers is data with a typing error, unless it reads like "Table 3".
        worded = not labelled and numbers == 1 and re.fullmatch(r"[^\W\d]{3,}", cells[0])
        if plain or (len(cells) == width and numbers >= (width - labelled) / 2 and not worded):
            return [(number, cells[labelled:]) for number, cells in rows[index:]]
    raise InputError(f"holds no table of numbers (line {rows[-1][0]} is text)")


def _uses_decimal_commas(rows: list[Row]) -> bool:
    with_comma = [(number, cell) for number, cells in rows for cell in cells if "," in cell]
    if not with_comma:
        return False
    points = any("." in cell for _, cells in rows for cell in cells)
    if points or all(_THOUSANDS.fullmatch(cell) for _, cell in with_comma):
        number, cell = with_comma[0]
        raise InputError(
            f"line {number}: the comma in {cell[:30]!r} could mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return True


def _is_number(cell: str) -> bool:
    return _number(cell) is not None or bool(_DECIMAL_COMMA.fullmatch(cell))


def _number(cell: str) -> float | complex | None:
    try:
        return float(cell)
    except ValueError:
        if not re.search(r"\d[ij]\)?$", cell):
            return None
    try:
        return complex(cell.replace("i", "j").replace(" ", "").replace("+-", "-"))
    except ValueError:
        return None


def _read_matrix_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    try:
        rows, columns = mminfo(path)[:2]
        if rows * columns <= MAX_ENTRIES:
            return mmread(path)
    except (ValueError, OverflowError) as error:
        raise InputError(f"is a damaged Matrix Market file ({error})") from error
    raise InputError(f"is {rows}x{columns}, past the limit of {MAX_ENTRIES} entries")
