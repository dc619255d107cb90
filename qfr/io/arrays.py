"""Reading arrays of numbers from files, as programs, people and spreadsheets save them."""

import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_choice
from qfr.errors import InputError, about
from qfr.io.containers import CONTAINERS, HDF5, library_errors, load_array
from qfr.io.files import PathLike
from qfr.io.layout import TABLE_OPTIONS, Fits, Layout, read_file
from qfr.io.matrix_market import BANNER, parse_matrix_market
from qfr.io.notes import note, sized
from qfr.io.tables.cells import as_numbers
from qfr.io.tables.grammar import ParsedTable, named_columns, table_in
from qfr.io.tables.sheets import split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import CONTROL, HEAD_BYTES, read_text, unpacked

TABLES = ("table", "csv", "xlsx")
FORMATS = (*TABLES, "mtx", *CONTAINERS)


@explicit
def read_matrix(
    path: PathLike,
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    variable: str | None = None,
    column: bool = False,
    fits: Fits | None = None,
    largest: int | None = None,
    sparse: bool = False,
) -> Any:
    """The array in a table, a workbook or a Matrix Market, NumPy, MATLAB or HDF5 file.

    Args:
        path: The file. What could be read in two ways is refused, with the keyword to give.
        format: "table", "csv" (a table with no comments), "xlsx", "mtx", "npy", "npz", "mat",
            "octave" or "hdf5". By default the content tells.
        delimiter: What parts a table's cells: one character, or "comma", "semicolon", "tab" or
            "space".
        decimal: The decimal mark, "." or ",".
        header: Whether the first row names the columns.
        index: Whether the first column names or numbers the rows.
        variable: The array or sheet to take from a file that has several.
        column: Return a single row or column as a vector.
        fits: Says whether a shape is usable, such as `is_square`. That settles most doubts.
        largest: The most columns of a dense result.
        sparse: Leave a matrix that is stored as a sparse one as it is.

    Returns:
        A finite array of floats or complex numbers.

    Examples:
        >>> _ = Path("a.csv").write_text(",u,v\\n0,2,1\\n1,1,3\\n")
        >>> read_matrix("a.csv").tolist()
        [[2.0, 1.0], [1.0, 3.0]]
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    found, _, _, skipped = read_table(path, layout, fits, column=column, widest=largest or 0)
    vector = column and found.ndim == 2 and 1 in found.shape
    if sparse and hasattr(found, "tocsr") and not vector:
        note(path, f"{sized(found.shape)} sparse matrix", *skipped)
        return found.astype(np.result_type(found.dtype, float), copy=False)
    with about(path):
        if largest and found.ndim == 2 and found.shape[1] > largest and not vector:
            raise InputError(f"has {found.shape[1]} columns, past the limit of {largest}")
        array = as_array(found, "the table")
    array = array.ravel() if vector else array
    names = {1: f"vector of {array.size}", 2: f"{sized(array.shape)} matrix"}
    note(path, names.get(array.ndim, f"{sized(array.shape)} array"), *skipped)
    return array


def is_square(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] == shape[1]


def format_of(file: BinaryIO, given: str | None = None, more: Collection[str] = ()) -> str:
    """The `given` format, which is one of FORMATS or `more`, or else the one that `file` shows."""
    if given is not None:
        return as_choice(given, "format", (*FORMATS, *more))
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if head.startswith(b"PK\x03\x04"):
        with library_errors("npz or .xlsx"):
            parts = zipfile.ZipFile(file).namelist()
        if "xl/workbook.xml" not in parts and not all(part.endswith(".npy") for part in parts):
            raise InputError("is a zip archive, and neither a .npz file nor an .xlsx workbook")
        return "xlsx" if "xl/workbook.xml" in parts else "npz"
    # MATLAB's oldest format has no mark.
    named = Path(file.name).suffix.lower() == ".mat"
    if CONTROL.search(head) and (head.startswith(b"MATLAB") or (named and head[:8] != HDF5)):
        return "mat"
    if any(head.startswith(HDF5, at) for at in (0, 512, 1024, 2048, 4096)):
        return "hdf5"
    text = next(unpacked(file, HEAD_BYTES), b"").decode("latin-1")
    if re.search(r"^[#%] name: .*\s+[#%] type: ", text, re.M):
        return "octave"
    return "mtx" if BANNER.search(text) else "table"


def read_table(path: PathLike, layout: Layout, fits: Fits | None, **keywords: Any) -> ParsedTable:
    """`read_numbers` of the file at `path`."""

    def read(file: BinaryIO, layout: Layout) -> ParsedTable:
        return read_numbers(file, format_of(file, layout.format), layout, fits, **keywords)

    return read_file(path, layout, read)


def read_numbers(
    file: BinaryIO,
    kind: str,
    layout: Layout,
    fits: Fits | None = None,
    *,
    names: Sequence[str] = (),
    optional: Sequence[str] = (),
    column: bool = False,
    widest: int = 0,
) -> ParsedTable:
    """The numbers in a file of any of FORMATS, not yet checked, copied or made dense.

    If a table's header matches the patterns `names`, only those columns are taken.
    """
    layout.allow_only(options_for(kind), kind)
    if kind == "mtx":
        return ParsedTable(parse_matrix_market(read_text(file)))
    if kind in CONTAINERS:
        array, notes = load_array(file, kind, layout.variable, fits)
        return ParsedTable(array, skipped=notes)
    if kind == "xlsx":
        sheet = load_sheet(file, layout.variable, numeric=True)
    else:
        sheet = split_text(read_text(file), layout, column=column, widest=widest)
    named = names and layout.header is not False and named_columns(sheet, names, optional)
    if not named or not named[0]:
        return table_in(sheet, layout, fits)
    values = as_numbers(named[0], layout.decimal)
    return ParsedTable(
        values, [*names, *optional][: values.shape[1]], (), [*sheet.source, *named[1]]
    )


def options_for(kind: str) -> tuple[str, ...]:
    """The fields of Layout that mean something for a format."""
    if kind == "xlsx":
        return "decimal", "header", "index", "variable"
    if kind in ("npy", "mtx"):
        return ()
    return ("variable",) if kind in CONTAINERS else TABLE_OPTIONS
