"""Tables of text, such as a list of files and their labels."""

from collections.abc import Sequence

from qfr.io.arrays import format_of
from qfr.io.files import PathLike, reading
from qfr.io.layout import Layout
from qfr.io.tables import grammar
from qfr.io.tables.cells import Row
from qfr.io.tables.sheets import Sheet, split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import read_text


def read_rows(path: PathLike) -> list[Row]:
    """The rows of a text table or a workbook, less blank lines and comments.

    A line that starts with a comment's mark and no space, and is as wide as the table, is a row.
    """
    with reading(path) as file:
        if format_of(file) == "xlsx":
            return load_sheet(file, None, numeric=False).rows
        rows, comments, *_ = split_text(read_text(file), Layout())
    named = [row for row in comments if row.cells[0].lstrip("#%/")[:1].strip()]
    return sorted(rows + [row for row in named if rows and len(row.cells) == len(rows[-1].cells)])


def named_columns(rows: Sequence[Row], names: Sequence[str]) -> tuple[bool, list[Row]]:
    """Whether a header matches each pattern in `names`; if so, only those columns below it."""
    found = grammar.named_columns(Sheet(list(rows)), names)
    return (True, found[0]) if found else (False, list(rows))
