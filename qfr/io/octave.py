"""Octave's text format: each variable is comments that give its name, type and size, then rows."""

import re
from collections.abc import Iterator
from typing import Any

from qfr.errors import InputError
from qfr.io.tables.cells import Row, as_numbers
from qfr.io.text import numbered_lines

SIGN = re.compile(r"^[#%] name: .*\s+[#%] type: ", re.M)
_TYPE = re.compile(r"(global )?(sparse )?(float )?(complex |bool |u?int\d+ )?(matrix|scalar|bool)")


def octave_variables(text: str) -> Iterator[tuple[dict[str, str], list[Row]]]:
    """Each variable's fields, such as its name, and its rows."""
    fields: dict[str, str] = {}
    rows: list[Row] = []
    for number, line in numbered_lines(text):
        if field := re.match(r"[#%] (\w+): (.*)", line):
            if field[1] == "name" and "name" in fields:
                yield fields, rows
                fields, rows = {}, []
            fields[field[1]] = field[2].strip()
        elif line.strip() and not line.startswith(("#", "%")):
            # A complex number is written (1,2).
            rows.append(Row(number, re.sub(r",([^,]*)\)", r"+\1j)", line).split()))
    yield fields, rows


def octave_array(fields: dict[str, str], rows: list[Row]) -> Any:
    """One variable as an array or a sparse matrix."""
    from scipy.sparse import coo_array

    name, kind, shape = fields["name"], fields["type"], octave_shape(fields, rows)
    if not _TYPE.fullmatch(kind):
        raise InputError(f"{name} is of Octave's type {kind!r}; save full({name}), or use -v7")
    if "ndims" in fields:  # its size, and then one entry to a line, column by column
        return as_numbers(rows[1:]).reshape(shape, order="F")
    values = as_numbers(rows)
    if "nnz" in fields and values.size == 3 * len(values) == 3 * int(fields["nnz"]):
        down, across, entries = values.reshape(-1, 3).T
        return coo_array((entries, (down.real.astype(int) - 1, across.real.astype(int) - 1)), shape)
    if "nnz" in fields or values.shape != shape:
        raise InputError(f"{name} does not have the size that its comments state")
    return values


def octave_shape(fields: dict[str, str], rows: list[Row]) -> tuple[int, ...]:
    if "ndims" in fields and rows:
        return tuple(map(int, rows[0].cells))
    return int(fields.get("rows", 1)), int(fields.get("columns", 1))
