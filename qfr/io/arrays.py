"""Reading arrays of numbers from files, as programs, people and spreadsheets save them."""

import os
import tokenize
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qfr._util.limits import require_memory
from qfr._util.validation import MAX_ENTRIES, as_array
from qfr.errors import InputError
from qfr.io.files import PathLike, reading
from qfr.io.text_tables import parse_table

MAX_TEXT_BYTES = 2**29
# Text, its lines, and its cells as Python objects.
_MEMORY_PER_BYTE = 12


def read_matrix(path: PathLike, *, column: bool = False, largest: int | None = None) -> np.ndarray:
    """The array in a .npy, Matrix Market or text file, with at most `largest` columns.

    Text may be separated by commas, semicolons, tabs or spaces, and may have decimal commas,
    comments, title or header rows, and row labels. With `column`, a single row or column comes
    back as a vector, and a file that is either one column with decimal commas or two is refused.
    """
    with reading(path) as file:
        if is_npy(file):
            found = load_npy(path)
        elif is_matrix_market(file):
            found = _read_matrix_market(path)
        else:
            found = parse_table(read_text(file), column=column, largest=largest)
        if largest and found.ndim == 2 and found.shape[1] > largest:
            raise InputError(f"has {found.shape[1]} columns, past the limit of {largest}")
        array = as_array(found, "the table")
    return array.ravel() if column and array.ndim == 2 and 1 in array.shape else array


def is_matrix_market(file: BinaryIO) -> bool:
    found = b"%%matrixmarket" in file.read(20).lower()
    file.seek(0)
    return found


def read_text(file: BinaryIO) -> str:
    """A text file's content. Only numbers matter, so a title in another encoding does no harm."""
    if (size := os.fstat(file.fileno()).st_size) > MAX_TEXT_BYTES:
        raise InputError(f"is past the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file")
    require_memory(size * _MEMORY_PER_BYTE, "reading it")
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
    if (size := Path(path).stat().st_size) > 16 * MAX_ENTRIES + 2**16:
        raise InputError(f"is {size / 2**30:.1f} GiB, past the limit of {MAX_ENTRIES:,} entries")
    require_memory(size, "reading it")
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise InputError("is a damaged .npy file, or holds Python objects") from error


def _read_matrix_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    try:
        rows, columns = mminfo(path)[:2]
        if rows * columns <= MAX_ENTRIES:
            return mmread(path)
    except (ValueError, OverflowError) as error:
        raise InputError(f"is a damaged Matrix Market file ({error})") from error
    raise InputError(f"is {rows}x{columns}, past the limit of {MAX_ENTRIES} entries")
