"""Reading QAPLIB files."""

import re

import numpy as np

from qfr.errors import InputError
from qfr.io.arrays import read_text
from qfr.io.files import PathLike, reading
from qfr.optimize.assignment.problem import MAX_NODES


def read_qaplib(path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """A and B from a file that holds n and then the two matrices, in lines of any length.

    Anything after n on its line, where some files put the best known cost, is passed over.
    """
    with reading(path) as file:
        rows: list[list[float]] = []
        for number, line in enumerate(read_text(file).splitlines(), 1):
            try:
                values = [float(word) for word in re.findall(r'[^\s,;"]+', line.split("#")[0])]
            except ValueError as error:
                if rows:
                    raise InputError(
                        f"line {number}: holds something that is not a number"
                    ) from error
                continue  # a title
            rows += [values] * bool(values)
            if rows and rows[0][0] > MAX_NODES:
                raise InputError(f"has size {rows[0][0]:.0f}, past the limit of {MAX_NODES}")
        if not rows or not rows[0][0].is_integer() or rows[0][0] < 1:
            raise InputError("does not start with the size n, as a QAPLIB file does")
        size = int(rows[0][0])
        numbers = [value for row in rows[1:] or [rows[0][1:]] for value in row]
        if len(numbers) != 2 * size**2:
            raise InputError(f"has {len(numbers)} entries, where size {size} needs {2 * size**2}")
        first, second = np.reshape(numbers, (2, size, size))
        return first, second
