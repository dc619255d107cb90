"""Any Hermitian matrix, dense or sparse, from one small state for each of its columns.

Column j's state has the amplitude sqrt|A_kj / scale| in a *slot*, a basis state of the ancillas,
that belongs to row k. A swap then exchanges (j, k's slot) with (k, j's slot), and undoing the
states leaves A_kj / scale. Slots 0 and 1, which only trade places, hold the diagonal entry and
whatever weight is left over. The interval shift +- scale is that of Gershgorin's theorem.

If all but a few columns are alike, as with boundary conditions, only those few states are kept.
"""

from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from qfr._util.limits import require_memory
from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant
from qfr.circuits.block_encodings.permutations import (
    fourier_shift,
    permutation,
    permutation_cx,
    shift_cx,
)
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import Flip
from qfr.circuits.states.encoding import Encoding

# The states, their angles and the permutation's layers, while a query is built.
_BYTES_PER_AMPLITUDE = 200
# The states alone, of which a query for nearly constant diagonals keeps only a few.
_BYTES_PER_LABELLED_AMPLITUDE = 32
# With the usual column, these fill five qubits of labels.
_MAX_UNUSUAL_COLUMNS = 31


def column_designs(matrix: sparse.coo_array, shifted: bool) -> list[Design]:
    """The designs that fit a Hermitian matrix, which differ in how entries are given slots.

    - "diagonals": one slot for each diagonal that has entries, so that the swap is an addition.
    - "sparse": one slot for each entry of a column, so that the swap is a general permutation.
    - "nearly constant diagonals": as the first, if only a few columns differ from the usual one.
    """
    columns = _Columns(matrix, shifted)
    width, scale, shift, entries = columns.width, columns.scale, columns.shift, columns.entries
    if not scale:
        return [constant(width, shift)]
    bands = np.count_nonzero(np.bincount(columns.distances()))
    fullest_column = np.bincount(entries.col, minlength=1).max()
    tables = 2 if np.iscomplexobj(entries.data) else 1  # phases cost as much again as sizes
    designs = []
    for kind, off_diagonal_slots in [("diagonals", 2 * bands), ("sparse", fullest_column)]:
        slot_qubits, scattered = qubits_for(int(off_diagonal_slots) + 2), kind == "sparse"
        build = partial(columns.query, slot_qubits, scattered)
        cx = columns_cx(width, slot_qubits, scattered) * tables
        designs.append(Design(kind, width, slot_qubits, scale, build, cx, shift))
    distinct = columns.distinct_columns()
    if 1 < len(distinct) <= min(1 + _MAX_UNUSUAL_COLUMNS, matrix.shape[0] // 2):
        slot_qubits, label_qubits = designs[0].ancillas, qubits_for(len(distinct))
        ancillas = slot_qubits + label_qubits
        # Each bit of a label is set and cleared on both sides of the swap, by a test of the index.
        # Such a test is a multi-controlled X, at 12 CX for each control.
        tests = 4 * sum(label.bit_count() for label in range(len(distinct)))
        cx = tests * 12 * width + 2 ** (ancillas + 1) * tables + _bands_cx(width, slot_qubits)
        build = partial(columns.labelled_query, slot_qubits, distinct)
        designs.append(
            Design("nearly constant diagonals", width, ancillas, scale, build, cx, shift)
        )
    return designs


def columns_cx(width: int, slot_qubits: int, scattered: bool) -> int:
    """One query's CX gates for real entries: the columns' states, made and undone, and the swap."""
    swap = permutation_cx(width + slot_qubits) if scattered else _bands_cx(width, slot_qubits)
    return 2 * 2**width * (2**slot_qubits - 1) + swap


def off_diagonal(matrix: sparse.coo_array) -> sparse.coo_array:
    """The matrix without its diagonal."""
    kept = matrix.row != matrix.col
    return sparse.coo_array((matrix.data[kept], (matrix.row[kept], matrix.col[kept])), matrix.shape)


class _Columns:
    """A Hermitian matrix as its `diagonal` and its other `entries`, and the queries that hold it.

    `radii` are those of its Gershgorin discs. A query's qubits are the system's, then the slots'.
    """

    def __init__(self, matrix: sparse.coo_array, shifted: bool) -> None:
        self.width, self.entries = qubits_for(matrix.shape[0]), off_diagonal(matrix)
        self.diagonal = diagonal = matrix.diagonal().real
        self.radii = radii = np.bincount(self.entries.col, np.abs(self.entries.data), len(diagonal))
        self.shift = 0.0
        if shifted:
            self.shift = float((diagonal + radii).max() / 2 + (diagonal - radii).min() / 2)
        self.scale = float((np.abs(diagonal - self.shift) + radii).max())

    def distances(self) -> np.ndarray:
        """How far each entry is from the diagonal, the shorter way around the register."""
        steps = np.abs(self.entries.row - self.entries.col)
        return np.minimum(steps, 2**self.width - steps)

    def distinct_columns(self) -> np.ndarray:
        """The index of a usual column, then those of all that have other values on any diagonal."""
        entries, diagonal, size = self.entries, self.diagonal, len(self.diagonal)
        # If most columns are alike, they hold the median of any number that is made from a column.
        # An irrational factor keeps unlike columns from giving the same number.
        usual = np.argpartition(diagonal + np.pi * self.radii, size // 2)[size // 2]
        offsets, in_usual = entries.row - entries.col + size, entries.col == usual
        pattern = np.zeros(2 * size, entries.dtype)
        pattern[offsets[in_usual]] = entries.data[in_usual]
        counts = np.bincount(entries.col, minlength=size)
        unusual = (diagonal != diagonal[usual]) | (counts != counts[usual])
        unusual[entries.col[pattern[offsets] != entries.data]] = True
        return np.concatenate([[usual], np.flatnonzero(unusual)])

    def query(self, slot_qubits: int, scattered: bool) -> QuantumCircuit:
        """The query in which the system's index picks the column's state."""
        total = self.width + slot_qubits
        require_memory(_BYTES_PER_AMPLITUDE * 2**total, "building this block encoding")
        places, swap = (
            self._slots_by_entry(slot_qubits) if scattered else self._slots_by_band(slot_qubits)
        )
        states = Encoding(self._states(slot_qubits, places), slot_qubits)
        outer = circuit_of(total, (states, [*range(self.width, total), *range(self.width)]))
        return conjugation(outer, swap)

    def labelled_query(self, slot_qubits: int, distinct: np.ndarray) -> QuantumCircuit:
        """The query that stores only the states of the `distinct` columns.

        The k-th of them gets the label k on the last qubits, and the label picks the state. Every
        other index keeps the label 0, the usual column's. So does padding, which is harmless, as no
        true column has a slot for it.
        """
        width, label_qubits = self.width, qubits_for(len(distinct))
        first_label = width + slot_qubits
        require_memory(
            _BYTES_PER_LABELLED_AMPLITUDE * 2**first_label, "building this block encoding"
        )
        places, swap = self._slots_by_band(slot_qubits)
        states = self._states(slot_qubits, places)[np.resize(distinct, 2**label_qubits)]
        tests = []
        for label, column in enumerate(distinct):
            # It flips a bit of the label where the index is this column, and borrows a slot qubit.
            test = Flip((column >> np.arange(width)) & 1, spare=True)
            for bit in range(label_qubits):
                if label >> bit & 1:
                    tests.append((test, [first_label + bit, width, *range(width)]))
        total = first_label + label_qubits
        prepare = Encoding(states, slot_qubits), range(width, total)
        outer = circuit_of(total, *tests, prepare, *tests)
        return conjugation(outer, QuantumCircuit(total).compose(swap, range(first_label)))

    def _states(self, slot_qubits: int, places: np.ndarray) -> np.ndarray:
        """Each column's amplitudes, in a row. `places` holds each entry's slot."""
        entries, size = self.entries, 2**self.width
        weights = np.abs(entries.data) / self.scale
        amplitudes = np.zeros((size, 2**slot_qubits), entries.dtype)
        # Of two mirrored entries, only the lower one carries the phase.
        phases = np.where(entries.row > entries.col, np.sign(entries.data), 1)
        amplitudes[entries.col, places] = np.sqrt(weights) * phases
        # The first two amplitudes have a^2 + b^2 = the weight left, and 2 a b = the diagonal entry.
        left = 1 - np.bincount(entries.col, weights, size)
        entry = np.pad((self.diagonal - self.shift) / self.scale, (0, size - len(self.diagonal)))
        mean, half_gap = np.sqrt(np.maximum([left + entry, left - entry], 0)) / 2
        amplitudes[:, 0], amplitudes[:, 1] = mean + half_gap, mean - half_gap
        return amplitudes

    def _slots_by_band(self, slot_qubits: int) -> tuple[np.ndarray, QuantumCircuit]:
        """Each entry's slot, and the swap.

        Each distance from the diagonal has two slots: the first adds it to the index, and the
        second subtracts it. The swap does that, and then exchanges the two.
        """
        distances, total = self.distances(), self.width + slot_qubits
        used, band = np.unique(distances, return_inverse=True)
        steps = self.entries.row - self.entries.col
        wraps = np.abs(steps) != distances
        subtracts = np.where(wraps, steps > 0, steps < 0)
        offsets = np.zeros((2 ** (slot_qubits - 1), 2), int)
        offsets[1 : 1 + len(used)] = np.outer(used, [1, -1])  # slots 0 and 1 stay on the diagonal
        swap = QuantumCircuit(total)
        if len(used):
            swap.append(fourier_shift(self.width, offsets.ravel()), range(total), copy=False)
        swap.append(Flip(), [self.width])
        return 2 + 2 * band + subtracts, swap

    def _slots_by_entry(self, slot_qubits: int) -> tuple[np.ndarray, QuantumCircuit]:
        """Each entry's slot, and the swap, when a column's entries fill the slots in order."""
        entries, width = self.entries, self.width
        by_column = np.lexsort((entries.row, entries.col))
        columns, places = entries.col[by_column], np.empty(entries.nnz, int)
        places[by_column] = 2 + np.arange(entries.nnz) - np.searchsorted(columns, columns)
        states = (places << width) | entries.col
        targets = np.arange(2 ** (width + slot_qubits))
        targets[: 2 << width] ^= 1 << width  # slots 0 and 1 trade places
        # The pattern is symmetric, so the other order lists each entry's mirror image.
        targets[states[by_column]] = states[np.lexsort((entries.col, entries.row))]
        return places, permutation(targets)


def _bands_cx(width: int, slot_qubits: int) -> int:
    """The swap's CX gates. Two slots hold only the diagonal, which needs no shift."""
    return shift_cx(width, 2**slot_qubits) if slot_qubits > 1 else 0
