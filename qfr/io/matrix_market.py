"""Matrix Market files. SciPy's reader stops at the first odd letter, so that 1e+16 can be 1."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.tables.cells import Row, as_numbers, whole_in
from qfr.io.text import numbered_lines, tokens

BANNER = re.compile(r"% ?matrixmarket([^\r\n]*)", re.I)
_VALUES = {"real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2, "pattern": 0}
_MIRRORS = {"general": None, "symmetric": 1, "skew-symmetric": -1, "hermitian": 1}
# The largest 32-bit index.
_MAX_SIDE = 2**31 - 1


def parse_matrix_market(text: str) -> Any:
    """The matrix, as a SciPy sparse array. Entries that are listed twice add up."""
    from scipy.sparse import coo_array

    banner = BANNER.search(text)
    kind = tokens(banner[1].lower()) if banner else []
    known = [["matrix"], ["coordinate", "array"], list(_VALUES), list(_MIRRORS)]
    if not banner or len(kind) != 4 or any(w not in ok for w, ok in zip(kind, known, strict=True)):
        raise _damaged("it must start like '%%MatrixMarket matrix coordinate real general'")
    listed, parts, mirror = kind[1] == "coordinate", _VALUES[kind[2]], _MIRRORS[kind[3]]
    lines = list(numbered_lines(text))[sum(1 for _ in numbered_lines(text[: banner.end()])) :]
    at = next((at for at, (_, line) in enumerate(lines) if tokens(line)), None)
    found = [] if at is None else [whole_in(word) for word in tokens(lines[at][1])]
    sizes = [size for size in found if size is not None and size >= 0]
    expected_sizes = 3 if listed else 2  # rows, columns, and for a list its length
    if at is None or not len(found) == len(sizes) == expected_sizes or not (parts or listed):
        raise _damaged("no line gives its size")
    height, width = sizes[:2]
    if max(height, width) > _MAX_SIDE:
        raise InputError(f"is {height}x{width}, past the limit of {_MAX_SIDE:,} rows")
    if mirror and height != width:
        raise _damaged(f"it is {kind[3]}, and not square")
    first_diagonal = 1 if mirror == -1 else 0  # a skew-symmetric matrix leaves out its zeros
    full = height * (height + 1 - 2 * first_diagonal) // 2 if mirror else height * width
    index_columns = 2 if listed else 0
    table = _entries(lines[at + 1 :], index_columns + parts)
    if len(table) != (promised := sizes[2] if listed else full):
        raise _damaged(f"line {lines[at][0]} promises {promised} entries, and it has {len(table)}")
    values = table[:, index_columns:] @ np.array([1, 1j][:parts]) if parts else np.ones(len(table))
    if listed:
        places = table[:, :2]
        if ((places < 1) | (places > (height, width)) | (places % 1 != 0)).any():
            raise _damaged(f"an entry's place is not within its {height} rows and {width} columns")
        down, across = places.astype(np.int64).T - 1
    elif mirror:
        across, down = np.triu_indices(height, first_diagonal)
    else:
        across, down = np.divmod(np.arange(full), max(height, 1))
    if mirror:
        off = down != across
        if np.isin(down[off] * width + across[off], across[off] * width + down[off]).any():
            raise _damaged(f"it is {kind[3]}, and lists an entry on both sides of the diagonal")
        down, across = np.r_[down, across[off]], np.r_[across, down[off]]
        images = values[off].conj() if kind[3] == "hermitian" else mirror * values[off]
        values = np.r_[values, images]
    return coo_array((values, (down, across)), shape=(height, width))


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
