"""Tables of text, such as a list of files and their labels."""

from collections.abc import Sequence

from qfr.io.arrays import TABLES, format_of, read_sheet
from qfr.io.files import PathLike, reading
from qfr.io.layout import Layout
from qfr.io.tables import grammar
from qfr.io.tables.cells import Row
from qfr.io.tables.sheets import Sheet


def read_rows(path: PathLike, *, delimiter: str | None = None) -> list[Row]:
    """The rows of a text table or a workbook, less blank lines and comments.

    A line that starts with a comment's mark and no space, and is as wide as the table, is a row.
    """
    with reading(path) as file:
        kind = format_of(file)
        sheet, _ = read_sheet(
            file, kind if kind in TABLES else "table", Layout(None, delimiter), numeric=False
        )
    width = len(sheet.rows[-1].cells) if sheet.rows else 0
    named = [
        r for r in sheet.comments if len(r.cells) == width and r.cells[0].lstrip("#%/")[:1].strip()
    ]
    return sorted(sheet.rows + named)


def named_columns(rows: Sequence[Row], names: Sequence[str]) -> tuple[bool, list[Row]]:
    """Whether a header matches each pattern in `names`; if so, only those columns below it."""
    found = grammar.named_columns(Sheet(list(rows)), names)
    return (True, found[0]) if found else (False, list(rows))
