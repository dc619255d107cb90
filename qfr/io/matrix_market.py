"""Parsing Matrix Market files.

SciPy's reader is not used, as it silently ends a number at the first character that it does not
expect, and so can read 1e+16 as 1.
"""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.tables.cells import Row, as_numbers, parse_integer
from qfr.io.text import numbered_lines, tokens

BANNER = re.compile(r"% ?matrixmarket(.*)", re.I)
_KIND = re.compile(
    r"matrix (coordinate|array(?! pattern)) (real|double|(?:unsigned-)?integer|complex|pattern) "
    r"(general|symmetric|skew-symmetric|hermitian)"
)
# How many numbers spell a value, where it is not one. Every value of a pattern is 1.
_VALUE_COLUMNS = {"pattern": 0, "complex": 2}
# What turns an entry into the one across the diagonal.
_MIRROR = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conj}
# The largest 32-bit index.
_MAX_SIDE = 2**31 - 1


def parse_matrix_market(text: str) -> Any:
    """The matrix, as a SciPy sparse array. Entries that are listed twice add up."""
    from scipy.sparse import coo_array

    banner = BANNER.search(text)
    if not banner or not (kind := _KIND.fullmatch(" ".join(tokens(banner[1].lower())))):
        raise _damaged("it must start like '%%MatrixMarket matrix coordinate real general'")
    storage, field, symmetry = kind.groups()
    is_coordinate = storage == "coordinate"  # each entry is listed with its row and column
    banner_line = text.count("\n", 0, banner.end()) + 1
    lines = islice(numbered_lines(text), banner_line, None)
    size_line, words = next(((n, tokens(line)) for n, line in lines if tokens(line)), (0, []))
    sizes = [size for size in map(parse_integer, words) if size is not None and size >= 0]
    if not len(words) == len(sizes) == (3 if is_coordinate else 2):
        raise _damaged("no line gives its size")
    height, width = sizes[:2]
    if max(height, width) > _MAX_SIDE:
        raise InputError(f"is {height}x{width}, past the limit of {_MAX_SIDE:,} rows")
    if symmetry != "general" and height != width:
        raise _damaged(f"it is {symmetry}, and not square")

    table = _entries(list(lines), (2 if is_coordinate else 0) + _VALUE_COLUMNS.get(field, 1))
    if field == "complex":
        values = table[:, -2] + 1j * table[:, -1]
    else:
        values = np.ones(len(table)) if field == "pattern" else table[:, -1]
    # With no coordinates, the array is listed by columns. If it is mirrored, that is only from the
    # diagonal down, and a skew-symmetric one leaves out its diagonal of zeros.
    first_diagonal = 1 if symmetry == "skew-symmetric" else 0
    if is_coordinate:
        promised = sizes[2]
    elif symmetry == "general":
        promised = height * width
    else:
        promised = (height - first_diagonal) * (height - first_diagonal + 1) // 2
    if len(table) != promised:
        raise _damaged(f"line {size_line} promises {promised} entries, and it has {len(table)}")
    if is_coordinate:
        places = table[:, :2]
        if ((places < 1) | (places > (height, width)) | (places % 1 != 0)).any():
            raise _damaged(f"an entry's place is not within its {height} rows and {width} columns")
        rows, columns = places.astype(np.int64).T - 1
    elif symmetry == "general":
        columns, rows = np.divmod(np.arange(promised), max(height, 1))
    else:
        columns, rows = np.triu_indices(height, first_diagonal)

    if symmetry != "general":
        off = rows != columns  # off the diagonal
        if np.isin(rows[off] * width + columns[off], columns[off] * width + rows[off]).any():
            raise _damaged(f"it is {symmetry}, and lists an entry on both sides of the diagonal")
        rows, columns = np.r_[rows, columns[off]], np.r_[columns, rows[off]]
        values = np.r_[values, _MIRROR[symmetry](values[off])]
    return coo_array((values, (rows, columns)), shape=(height, width))


def _entries(lines: list[tuple[int, str]], width: int) -> np.ndarray:
    """The numbers, `width` to a line. NumPy reads a clean file; the slow way names a fault."""
    filled = [line for _, line in lines if line and not line.isspace()]
    with suppress(ValueError):
        table = np.loadtxt(filled, comments=None, ndmin=2) if filled else np.zeros((0, width))
        if table.shape[1] == width and np.isfinite(table).all():
            return table
    rows = [Row(number, words) for number, line in lines if (words := tokens(line))]
    for number, words in rows:
        if len(words) != width:
            raise _damaged(f"line {number} has {len(words)} numbers, and needs {width}")
    table = as_numbers(rows).reshape(-1, width)
    if np.iscomplexobj(table):
        raise _damaged("a complex number must be given as its two parts")
    return table


def _damaged(cause: str) -> InputError:
    return InputError(f"is a damaged Matrix Market file: {cause}")
