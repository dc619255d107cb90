"""Finding the pictures in a folder, or in a table that lists them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qfr.errors import InputError
from qfr.io.arrays import format_of
from qfr.io.containers import CONTAINERS, load_array
from qfr.io.files import PathLike, folder_entries, reading, skip
from qfr.io.layout import Layout
from qfr.io.pictures.decoding import FrameOptions, NotAPictureError, decode
from qfr.io.pictures.reader import PICTURE_SUFFIX, could_be_picture
from qfr.io.tables.cells import Row
from qfr.io.tables.grammar import named_columns
from qfr.io.tables.sheets import Sheet, split_text
from qfr.io.tables.workbooks import load_sheet
from qfr.io.text import read_text


def pictures_in(folder: PathLike) -> list[Path]:
    """The pictures in a folder and its sub-folders, in natural order. There must be some."""
    if not (paths := [path for path in files_under(folder) if is_picture(path)]):
        raise InputError(f"{folder}: the folder holds no pictures")
    return paths


def files_under(folder: PathLike) -> list[Path]:
    """The visible files of a folder and its sub-folders, in natural order."""
    files = []
    for entry in folder_entries(folder):
        files += files_under(entry) if entry.is_dir() else [entry]
    return files


def is_picture(path: Path) -> bool:
    """Whether a file is named as a picture, or holds one. If neither, it is reported skipped.

    A table is not taken for a picture here, as it is more likely a list that belongs to them.
    """
    if PICTURE_SUFFIX.fullmatch(path.suffix) or path.suffix.lower() == ".npy":
        return True
    with reading(path) as file:
        with suppress(NotAPictureError):
            next(decode(file, FrameOptions()))
            return True
        with suppress(InputError):
            if (kind := format_of(file)) in CONTAINERS:
                array, _ = load_array(file, kind, fits=could_be_picture)
                if could_be_picture(array.shape):
                    return True
    skip(path, "it is not a picture")
    return False


def read_list(path: PathLike, names: Sequence[str]) -> tuple[bool, list[Row]]:
    """Read a table of words, such as files and people: whether it has a header, and its rows.

    The header must match the two patterns `names`. If it does, the rows have only those columns.
    """
    with reading(path) as file:
        if format_of(file) == "xlsx":
            rows = load_sheet(file, None, numeric=False).rows
        else:
            rows, comments, *_ = split_text(read_text(file), Layout())
            # A line that is as wide as the table, and starts like "#1.png", names a file.
            wide = [row for row in comments if rows and len(row.cells) == len(rows[-1].cells)]
            rows = sorted(rows + [row for row in wide if re.match(r"[#%/]++\S", row.cells[0])])
    if found := named_columns(Sheet(rows), names):
        return True, found[0]
    return False, rows
