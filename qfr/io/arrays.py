"""Reading an array of numbers from a file in any format, which is told from the content.

`read_matrix` is the public call. The readers of keypoints, scans and pictures share `read_table`.
"""

import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_choice
from qfr.errors import InputError, about
from qfr.io.containers import CONTAINERS, HDF5_SIGNATURE, load_array
from qfr.io.files import PathLike, library_errors
from qfr.io.layout import Fits, Layout, read_file
from qfr.io.matrix_market import BANNER
from qfr.io.notes import note, shape_text
from qfr.io.tables.cells import as_numbers
from qfr.io.tables.grammar import ParsedTable, named_columns, parse_table
from qfr.io.tables.sheets import split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import HEAD_BYTES, read_head, read_text

ARRAY_FORMATS = ("mtx", *CONTAINERS)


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
    found, notes, *_ = read_table(path, layout, fits, vector=column, max_columns=largest or 0)
    is_vector = column and found.ndim == 2 and 1 in found.shape
    if sparse and hasattr(found, "tocsr") and not is_vector:
        note(path, f"{shape_text(found.shape)} sparse matrix", *notes)
        return found.astype(np.result_type(found.dtype, float), copy=False)
    with about(path):
        if largest and found.ndim == 2 and found.shape[1] > largest and not is_vector:
            raise InputError(f"has {found.shape[1]} columns, past the limit of {largest}")
        array = as_array(found, "the table")
    if is_vector or array.ndim == 1:
        note(path, f"vector of {array.size}", *notes)
        return array.ravel()
    note(path, f"{shape_text(array.shape)} {'matrix' if array.ndim == 2 else 'array'}", *notes)
    return array


def is_square(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] == shape[1]


def format_of(file: BinaryIO, given: str | None = None, extra: Collection[str] = ()) -> str:
    """The format that the user has `given`, or else the one that `file` shows.

    `extra` are formats that only the caller reads, and that the user may give too.
    """
    if given is not None:
        return as_choice(given, "format", ("table", "csv", "xlsx", *ARRAY_FORMATS, *extra))
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return "npy"
    if head.startswith(b"PK\x03\x04"):  # a zip archive
        with library_errors(".npz or .xlsx file"):
            parts = zipfile.ZipFile(file).namelist()
        if "xl/workbook.xml" in parts:
            return "xlsx"
        if all(part.endswith(".npy") for part in parts):
            return "npz"
        raise InputError("is a zip archive, and neither a .npz file nor an .xlsx workbook")
    # MATLAB's oldest format has no signature, so the file's name counts too.
    named_mat = Path(file.name).suffix.lower() == ".mat" and not head.startswith(HDF5_SIGNATURE)
    if b"\0" in head and (head.startswith(b"MATLAB") or named_mat):
        return "mat"
    # HDF5 allows a block of the user's own before its signature.
    if any(head.startswith(HDF5_SIGNATURE, at) for at in (0, 512, 1024, 2048, 4096)):
        return "hdf5"
    text = read_head(file)
    if re.search(r"^[#%] name: .*\s+[#%] type: ", text, re.M):
        return "octave"
    return "mtx" if BANNER.search(text) else "table"


def read_table(
    path: PathLike,
    layout: Layout,
    fits: Fits | None,
    *,
    names: Sequence[str] = (),
    vector: bool = False,
    max_columns: int = 0,
) -> ParsedTable:
    """The numbers in a file of any format, not yet checked, copied or made dense.

    If a table's header matches the patterns `names`, only those columns are taken. `vector` and
    `max_columns` are for `split_text`.
    """

    def read(file: BinaryIO, layout: Layout) -> ParsedTable:
        kind = format_of(file, layout.format)
        layout.require_options_apply(kind)
        if kind in ARRAY_FORMATS:
            return ParsedTable(*load_array(file, kind, layout.variable, fits))
        if kind == "xlsx":
            sheet = load_sheet(file, layout.variable, numeric=True)
        else:
            sheet = split_text(read_text(file), layout, vector=vector, max_columns=max_columns)
        if names and layout.header is not False:
            rows, notes = named_columns(sheet, names) or ([], [])
            if rows:
                return ParsedTable(as_numbers(rows, layout.decimal), notes, by_name=True)
        return parse_table(sheet, layout, fits)

    return read_file(path, layout, read)
