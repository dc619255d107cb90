"""The Gram matrix of a table of data, from the circuits that prepare its rows."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr._util import numerics
from qfr._util.validation import as_array, as_number, qubits_for
from qfr.circuits.block_encodings.base import BlockEncoding
from qfr.circuits.block_encodings.designs import Design, conjugation
from qfr.circuits.block_encodings.products import ImplicitOperator, gram
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import reflection
from qfr.circuits.states.encoding import Encoding
from qfr.errors import InputError


def gram_encoding(
    data: ArrayLike, *, norm: float | None = None, of_rows: bool = False
) -> BlockEncoding:
    """The encoding of Z^H Z for a table Z of any shape, with no product ever formed.

    A row register is prepared with the rows' lengths, and the system is reflected about that
    row's state. The block is 2 Z^H Z / norm^2 - 1, so the `interval` is (0, norm^2).

    Qubits: log2(columns) for the system, log2(rows) ancillas, and one more if `norm` is above Z's
    own. Cost: two CX for each entry of Z, with both sides rounded up to powers of two.

    Args:
        data: Z, with one sample in each row.
        norm: At least the root of the sum of all squared entries, which is the default. A common
            norm lets several tables share one polynomial.
        of_rows: Encode Z Z^H from the same circuits. The two registers then trade roles.

    Returns:
        The encoding. Its eigenvalues are the squares of Z's singular values.

    Examples:
        >>> from qfr.circuits import gram_encoding
        >>> gram_encoding([[1, 2], [0, 2]])
        <BlockEncoding of 2x2: data, 1 ancillas, scale 4.5, shift 4.5>
    """
    rows = as_array(data, "the data")
    if rows.ndim != 2:
        raise InputError(f"the data must be a table of rows, not of shape {rows.shape}")
    own = float(numerics.norm(rows))
    if not 1e-150 < own < 1e150:
        raise InputError("the data are all zeros, or of a size outside 1e-150 to 1e150")
    norm = own if norm is None else as_number(norm, "norm", own * (1 - 1e-12))
    share = None
    if own < norm * (1 - 1e-12):  # larger by more than rounding error
        share = own / norm
    table = rows.conj().T if of_rows else rows
    ancillas, width = map(qubits_for, table.shape)
    build, cx = partial(_reflect_about_rows, rows, share, of_rows), 2 ** (ancillas + width + 1)
    if share is not None:
        ancillas += 1
    design = Design("data", width, ancillas, norm**2 / 2, build, cx, shift=norm**2 / 2)
    held = ImplicitOperator(table.shape[1], partial(gram, table))
    encoding = _Gram.of(design, held, (rows, norm, of_rows))
    encoding.rows = table
    return encoding


class _Gram(BlockEncoding):
    """The encoding of Z^H Z, for Z = `rows`.

    It simulates a series by the singular value decomposition of Z. A table often has few rows, and
    that is then far quicker than one product for each term.
    """

    rows: np.ndarray
    series_factorises = True

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors. A last eigenvalue, 0, stands for the null space."""
        _, sizes, directions = np.linalg.svd(self.rows, full_matrices=False)
        return np.append(sizes**2, 0), directions

    def series(self, coefficients: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        values, directions = self._factors
        # Summing a long series costs more than the rest, and many circuits share one.
        key, cache = coefficients.tobytes(), self.design.gate.cache
        if key not in cache:
            cache[key] = chebval(np.clip((values - self.shift) / self.scale, -1, 1), coefficients)
        gains, null_gain = cache[key][:-1], cache[key][-1]
        inside = (gains - null_gain)[:, None] * (directions @ vectors)
        return null_gain * vectors + directions.conj().T @ inside


def _reflect_about_rows(rows: np.ndarray, share: float | None, of_rows: bool) -> QuantumCircuit:
    """The query V^-1 R V, where R reflects about the system's |0>.

    V prepares the rows' lengths on the register `index`, and then undoes row i's state on the
    register `entries`. `share` is Z's norm over the given one, if that is larger. One more ancilla
    then scales Z down by it.
    """
    index_width, entry_width = map(qubits_for, rows.shape)
    total = index_width + entry_width
    system_width = index_width if of_rows else entry_width
    system, ancillas = list(range(system_width)), list(range(system_width, total))
    lengths = Encoding([numerics.norm(rows, 1)], index_width)
    states = Encoding(np.pad(rows.conj(), [(0, 2**index_width - len(rows)), (0, 0)]), entry_width)
    if of_rows:  # V is then inverted, and the registers trade roles
        index, entries = system, ancillas
        gates = (states, entries + index), (lengths.inverse(), index)
    else:
        index, entries = ancillas, system
        gates = (lengths, index), (states.inverse(), entries + index)
    scaling = [] if share is None else [total]
    outer = circuit_of(total + len(scaling), *gates)
    if share is not None:
        outer.ry(2 * np.arccos(share), scaling)
    # The reflection borrows the first ancilla.
    reflect = reflection(system_width + len(scaling)), [*system, *scaling, ancillas[0]]
    return conjugation(outer, circuit_of(outer.num_qubits, reflect))
