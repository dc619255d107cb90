"""Tables in text, as programs, people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from qfr.errors import InputError

Row = tuple[int, list[str]]

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# A comment starts a word. "#DIV/0!" and its kin are a spreadsheet's errors, not comments.
_COMMENT = re.compile(r"(?<!\S)(#(?![A-Z/0]+[!?A])|%|//).*")
_PLAIN = str.maketrans("[]\u2212", "  -")
_HEAD = 20


def split_rows(text: str, *, column: bool = False) -> Iterator[Row]:
    """Each line's number and cells, less comments and blank lines."""
    lines = []
    for number, line in enumerate(text.translate(_PLAIN).splitlines(), 1):
        line = _COMMENT.sub("", line) if "#" in line or "%" in line or "//" in line else line
        if line.strip(' \t\xa0,;"'):
            lines.append((number, line))
    separator = _separator([line for _, line in lines], column) if lines else None
    return ((number, _cells(line, separator)) for number, line in lines)


def named_columns(rows: Iterable[Row], names: Sequence[str]) -> tuple[bool, Iterator[Row]]:
    """Whether a header matches each pattern in `names`; if so, only those columns below it."""
    rest = iter(rows)
    head = list(islice(rest, _HEAD))
    for index, (_, cells) in enumerate(head):
        found = [
            [at for at, cell in enumerate(cells) if re.fullmatch(name, cell, re.I)]
            for name in names
        ]
        if all(len(places) == 1 for places in found):
            below = chain(head[index + 1 :], rest)
            return True, ((n, [row[at] for (at,) in found if at < len(row)]) for n, row in below)
    return False, chain(head, rest)


def parse_table(text: str, *, column: bool = False, largest: int | None = None) -> np.ndarray:
    """The numbers in a text table that is at most `largest` wide. An error names its line."""
    rows = []
    for number, cells in split_rows(text, column=column):
        if largest and len(cells) > largest + 1:
            raise InputError(f"line {number} has {len(cells)} entries, past the limit of {largest}")
        rows.append((number, cells))
    return numbers_in(rows)


def numbers_in(rows: list[Row]) -> np.ndarray:
    """The numbers in rows of cells, less any title, header and row labels."""
    if not rows:
        raise InputError("holds no numbers")
    rows = _without_labels(rows)
    commas = _uses_decimal_commas(rows)
    for number, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise InputError(
                f"line {number} has {len(cells)} entries, and line {rows[0][0]} has "
                f"{len(rows[0][1])}"
            )
    return np.array([_row(number, cells, commas) for number, cells in rows])


def _row(number: int, cells: list[str], commas: bool) -> np.ndarray:
    words = [cell.replace(",", ".") for cell in cells] if commas else cells
    try:
        return np.array(list(map(float, words)))
    except ValueError:
        values = list(map(number_in, words))
    if None in values:
        cell = cells[values.index(None)]
        raise InputError(
            f"line {number}: {repr(cell[:30]) if cell else 'an empty cell'} is not a number"
        )
    return np.array(values)


def _separator(lines: list[str], column: bool) -> str | None:
    """The separator of the last lines, which are data and not a title; None for spaces."""
    last = lines[-1].strip().rstrip(";") if lines[-1].count(";") == 1 else lines[-1]
    for candidate in ";\t|":
        if candidate in last.strip(" "):
            return candidate
    data = [
        line.strip(" \xa0;") for line in lines if column and not re.search("[a-df-zA-DF-Z]", line)
    ]
    pairs = [line for line in data if _DECIMAL_COMMA.fullmatch(line)]
    if pairs and len(pairs) == len(data):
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
    cells = list(map(str.strip, cells))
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
    with_comma = [
        (number, cell)
        for number, cells in rows
        if "," in "".join(cells)
        for cell in cells
        if "," in cell
    ]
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
    return number_in(cell) is not None or bool(_DECIMAL_COMMA.fullmatch(cell))


def number_in(cell: str) -> float | complex | None:
    try:
        return float(cell)
    except ValueError:
        if not re.search(r"\d[ij]\)?$", cell):
            return None
    try:
        return complex(cell.replace("i", "j").replace(" ", "").replace("+-", "-"))
    except ValueError:
        return None
