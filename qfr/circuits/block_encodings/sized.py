"""Designs for a matrix of which only the size and the structure are known, for counting gates."""

from __future__ import annotations

from functools import partial

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design
from qfr.circuits.block_encodings.rows import rows_cx
from qfr.circuits.block_encodings.toeplitz import hermitian_toeplitz
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import Counted
from qfr.circuits.operators.base import SizeOnly


def sized_design(matrix: SizeOnly, shifted: bool, ripple: bool) -> Design:
    """For eigenvalues from 1 to the condition number.

    A banded or sparse matrix is taken to be diagonally dominant, so that its encoding's interval
    is no wider than that. A dense row can sum to sqrt(N) times more.
    """
    middle, radius = (matrix.condition + 1) / 2, max(matrix.condition - 1, 0.01) / 2
    width, beside = qubits_for(matrix.size), matrix.per_row - 1
    if matrix.structure == "banded":
        diagonals = dict.fromkeys(range(1, beside // 2 + 1), -radius / (beside // 2 * 2) + 0j)
        return hermitian_toeplitz(matrix.size, {0: middle, **diagonals}, False, shifted, ripple)
    scattered = matrix.structure == "sparse"
    slots = qubits_for(beside + 2) if scattered else width + 1
    shift = middle if shifted else 0.0
    scale = radius * (1 if scattered else matrix.size**0.5) + (middle - shift)
    query = Counted(width + slots, rows_cx(width, slots, scattered))
    build = partial(circuit_of, width + slots, (query, range(width + slots)))
    return Design(matrix.structure, width, slots, scale, build, query.cx, shift)
