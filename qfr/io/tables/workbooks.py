"""The first step in reading an Excel workbook: one sheet as rows of cells, for `grammar`."""

import re
import warnings
from itertools import zip_longest
from typing import Any, BinaryIO
from zipfile import ZipFile

from qfr.errors import InputError
from qfr.io.containers import chosen_name
from qfr.io.files import library_errors
from qfr.io.tables.cells import Row, is_number
from qfr.io.tables.sheets import Sheet, require_no_gap, trimmed, without_margin
from qfr.io.text import require_text_size


def load_sheet(file: BinaryIO, variable: str | None, numeric: bool) -> Sheet:
    """The sheet called `variable`, or else the only visible one that is filled.

    If the table is to be `numeric`, sheets that hold no number do not count.
    """
    from openpyxl import load_workbook

    with library_errors(".xlsx file"), warnings.catch_warnings(action="ignore"):
        require_text_size(sum(part.file_size for part in ZipFile(file).infolist()))
        book = load_workbook(file, read_only=True)
        names = [sheet.title for sheet in book.worksheets]
        visible = [name for name in names if book[name].sheet_state == "visible"]
        sheets = {name: _rows(book[name]) for name in names if name in visible or name == variable}
        filled = [name for name, rows in sheets.items() if rows]
        with_numbers = [name for name in filled if numeric and _has_number(sheets[name])]
        listing = {name: name if name in visible else f"{name} (hidden)" for name in names}
        name = chosen_name(listing, with_numbers or filled, variable)
        rows = sheets[name]
        if any(cell.startswith("=") for _, cells in rows for cell in cells):
            rows = _with_stored_values(file, name, rows)
    rows = without_margin(rows)
    if rows and numeric:
        empty_rows = set(range(1, rows[-1].line)) - {line for line, _ in rows}
        require_no_gap(rows, sorted(empty_rows))
    return Sheet(rows, ends_in_empty_cell=True, notes=[f"sheet {name}"])


def _rows(worksheet: Any) -> list[Row]:
    """The rows of an openpyxl worksheet that are not empty, with each value as text."""
    worksheet.reset_dimensions()  # some programs state too small a range
    lines = enumerate(worksheet.iter_rows(values_only=True), 1)
    rows = (Row(number, trimmed(list(map(_text, values)))) for number, values in lines)
    return [row for row in rows if row.cells]


def _text(value: Any) -> str:
    if hasattr(value, "ref"):  # a formula that fills a range
        return f"={value.ref}"
    return "" if value is None else str(value).strip()


def _has_number(rows: list[Row]) -> bool:
    return any(is_number(cell) or cell.startswith("=") for _, cells in rows for cell in cells)


def _with_stored_values(file: BinaryIO, name: str, formulas: list[Row]) -> list[Row]:
    """A sheet's rows as a spreadsheet last calculated them. A formula with no value is refused."""
    from openpyxl import load_workbook

    rows = _rows(load_workbook(file, read_only=True, data_only=True)[name])
    stored = dict(rows)
    # A program that cannot calculate stores no value, or else 0 and a request to calculate on load.
    uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', ZipFile(file).read("xl/workbook.xml"))
    for line, cells in formulas:
        for cell, value in zip_longest(cells, stored.get(line, []), fillvalue=""):
            if cell.startswith("=") and (not value or (uncalculated and value == "0")):
                raise InputError(
                    f"line {line}: the formula {cell[:30]!r} has no stored value; open the "
                    "workbook in a spreadsheet program and save it, or write the numbers themselves"
                )
    return rows
