"""Reading QAPLIB files."""

from itertools import dropwhile

import numpy as np

from qfr._util.limits import MAX_NODES
from qfr.errors import InputError
from qfr.io.files import PathLike, reading
from qfr.io.notes import note
from qfr.io.tables.cells import Row, as_numbers, is_word, parse_integer
from qfr.io.text import read_text, token_rows


def read_qaplib(path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """Read the two matrices of a quadratic assignment problem from a QAPLIB file.

    Args:
        path: A file that holds n and then the two n x n matrices, in lines of any length. The
            best known cost and a bound may follow n on its line.

    Returns:
        The matrices A and B.

    Examples:
        >>> from qfr.io.files import write_text
        >>> write_text("tiny.dat", "2\\n0 3\\n3 0\\n0 5\\n5 0\\n")
        >>> read_qaplib("tiny.dat")[1].tolist()
        [[0.0, 5.0], [5.0, 0.0]]
    """
    with reading(path) as file:
        # Lines with words above the size are titles.
        rows = dropwhile(lambda row: any(map(is_word, row.cells)), token_rows(read_text(file)))
        line, first = next(rows, (0, [""]))
        size = parse_integer(first[0])
        if size is None or size < 1:
            raise InputError("does not start with the size n, as a QAPLIB file does")
        if size > MAX_NODES:
            raise InputError(f"has size {size}, past the limit of {MAX_NODES}")
        head = as_numbers([Row(line, first)])[0]
        body = [as_numbers([row])[0] for row in rows]
        numbers = np.concatenate([head[1:], *body])
        if np.iscomplexobj(numbers):
            raise InputError("holds a complex number")
        # Up to two numbers after n are the best known cost and a bound. More start the matrices.
        extra = len(head) - 1 if body and len(head) <= 3 else 0
        entries = numbers[extra:]
        if len(entries) != 2 * size**2:
            raise InputError(f"has {len(entries)} entries, but its size needs {2 * size**2}")
    skipped = ["best known cost skipped"] if extra else []
    note(path, f"two {size}x{size} matrices", *skipped)
    first_matrix, second_matrix = entries.reshape(2, size, size)
    return first_matrix, second_matrix
