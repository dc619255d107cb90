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
from qfr.circuits.block_encodings.permutations import permutation, permutation_cx, shift, shift_cx
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import Flip
from qfr.circuits.states.encoding import Encoding

# The states, their angles and the permutation's layers, while a query is built.
_BYTES_PER_AMPLITUDE = 200
# With the usual column, these fill five qubits of labels.
_MAX_UNUSUAL_COLUMNS = 31


def column_designs(matrix: sparse.coo_array, shifted: bool) -> list[Design]:
    """The designs with one slot for each diagonal, and with one for each entry of a column.

    A third is like the first, for a matrix that has few unusual columns.
    """
    columns = _Columns(matrix, shifted)
    width, scale, middle, entries = columns.width, columns.scale, columns.middle, columns.entries
    if not scale:
        return [constant(width, middle)]
    bands = np.count_nonzero(np.bincount(columns.distances()))
    fullest = np.bincount(entries.col, minlength=1).max()
    tables = 2 if np.iscomplexobj(entries.data) else 1  # phases cost as much again as sizes
    designs = []
    for kind, count in [("diagonals", 2 * bands), ("sparse", fullest)]:
        slots, scattered = qubits_for(int(count) + 2), kind == "sparse"
        build, cx = partial(columns.query, slots, scattered), columns_cx(width, slots, scattered)
        designs.append(Design(kind, width, slots, scale, build, cx * tables, middle))
    distinct = columns.distinct()
    if 1 < len(distinct) <= min(1 + _MAX_UNUSUAL_COLUMNS, matrix.shape[0] // 2):
        slots, labels = designs[0].ancillas, qubits_for(len(distinct))
        # Each bit of a label is set and cleared on both sides of the swap, by a test of the index.
        tests = 4 * sum(label.bit_count() for label in range(len(distinct)))
        cx = tests * 12 * width + 2 ** (labels + slots + 1) * tables + _bands_cx(width, slots)
        kind, build = "nearly constant diagonals", partial(columns.labelled_query, slots, distinct)
        designs.append(Design(kind, width, slots + labels, scale, build, cx, middle))
    return designs


def columns_cx(width: int, slots: int, scattered: bool) -> int:
    """One query's CX gates for real entries, with `slots` qubits for the slots."""
    swap = permutation_cx(width + slots) if scattered else _bands_cx(width, slots)
    return 2 * 2**width * (2**slots - 1) + swap


def off_diagonal(matrix: sparse.coo_array) -> sparse.coo_array:
    """The matrix without its diagonal."""
    kept = matrix.row != matrix.col
    return sparse.coo_array((matrix.data[kept], (matrix.row[kept], matrix.col[kept])), matrix.shape)


class _Columns:
    """A Hermitian matrix as its `diagonal` and its other `entries`, and the queries that hold it.

    In each method `slots` is the number of qubits for the slots, which follow the system's.
    """

    def __init__(self, matrix: sparse.coo_array, shifted: bool) -> None:
        self.width, self.entries = qubits_for(matrix.shape[0]), off_diagonal(matrix)
        self.diagonal = diagonal = matrix.diagonal().real
        self.radii = radii = np.bincount(self.entries.col, np.abs(self.entries.data), len(diagonal))
        self.middle = 0.0
        if shifted:
            self.middle = float((diagonal + radii).max() / 2 + (diagonal - radii).min() / 2)
        self.scale = float((np.abs(diagonal - self.middle) + radii).max())

    def distances(self) -> np.ndarray:
        """How far each entry is from the diagonal, the shorter way round the register."""
        steps = np.abs(self.entries.row - self.entries.col)
        return np.minimum(steps, 2**self.width - steps)

    def distinct(self) -> np.ndarray:
        """A usual column, and then all that are no shifted copy of it."""
        entries, diagonal, size = self.entries, self.diagonal, len(self.diagonal)
        # If most columns are alike, they hold the median of any number that is made from a column.
        usual = np.argpartition(diagonal + np.pi * self.radii, size // 2)[size // 2]
        offsets, in_usual = entries.row - entries.col + size, entries.col == usual
        pattern = np.zeros(2 * size, entries.dtype)
        pattern[offsets[in_usual]] = entries.data[in_usual]
        counts = np.bincount(entries.col, minlength=size)
        unusual = (diagonal != diagonal[usual]) | (counts != counts[usual])
        unusual[entries.col[pattern[offsets] != entries.data]] = True
        return np.concatenate([[usual], np.flatnonzero(unusual)])

    def query(self, slots: int, scattered: bool) -> QuantumCircuit:
        """The query in which the system's index picks the column's state."""
        total = self.width + slots
        require_memory(_BYTES_PER_AMPLITUDE * 2**total, "building this block encoding")
        places, swap = self._slots_by_entry(slots) if scattered else self._slots_by_band(slots)
        states = Encoding(self._states(slots, places), slots)
        outer = circuit_of(total, (states, [*range(self.width, total), *range(self.width)]))
        return conjugation(outer, swap)

    def labelled_query(self, slots: int, distinct: np.ndarray) -> QuantumCircuit:
        """The k-th `distinct` column gets the label k on the last qubits, which picks its state.

        Padding gets the usual state, which is harmless, as no true column has a slot for it.
        """
        width, first_label, labels = self.width, self.width + slots, qubits_for(len(distinct))
        require_memory(32 * 2**first_label, "building this block encoding")
        places, swap = self._slots_by_band(slots)
        states = self._states(slots, places)[np.resize(distinct, 2**labels)]
        tests = []
        for label, column in enumerate(distinct):
            test = Flip((column >> np.arange(width)) & 1, spare=True)
            ones = (bit for bit in range(labels) if label >> bit & 1)
            tests += [(test, [first_label + bit, width, *range(width)]) for bit in ones]
        total = first_label + labels
        outer = circuit_of(total, *tests, (Encoding(states, slots), range(width, total)), *tests)
        return conjugation(outer, QuantumCircuit(total).compose(swap, range(first_label)))

    def _states(self, slots: int, places: np.ndarray) -> np.ndarray:
        """Each column's amplitudes, in a row. `places` holds each entry's slot."""
        entries, size = self.entries, 2**self.width
        weights = np.abs(entries.data) / self.scale
        amplitudes = np.zeros((size, 2**slots), entries.dtype)
        phases = np.where(entries.row > entries.col, np.sign(entries.data), 1)
        amplitudes[entries.col, places] = np.sqrt(weights) * phases
        # The first two amplitudes have a^2 + b^2 = the weight left, and 2 a b = the diagonal entry.
        left = 1 - np.bincount(entries.col, weights, size)
        entry = np.pad((self.diagonal - self.middle) / self.scale, (0, size - len(self.diagonal)))
        mean, half_gap = np.sqrt(np.maximum([left + entry, left - entry], 0)) / 2
        amplitudes[:, 0], amplitudes[:, 1] = mean + half_gap, mean - half_gap
        return amplitudes

    def _slots_by_band(self, slots: int) -> tuple[np.ndarray, QuantumCircuit]:
        """Each entry's slot, and the swap: a pair for each distance, and a shift up or down."""
        distances, total = self.distances(), self.width + slots
        used, pair = np.unique(distances, return_inverse=True)
        steps = self.entries.row - self.entries.col
        down = np.where(np.abs(steps) == distances, steps < 0, steps > 0)
        offsets = np.outer(np.pad(used, (1, 2 ** (slots - 1) - 1 - len(used))), [1, -1]).ravel()
        moves = [(shift(self.width, offsets), range(total))] if len(used) else []
        return 2 + 2 * pair + down, circuit_of(total, *moves, (Flip(), [self.width]))

    def _slots_by_entry(self, slots: int) -> tuple[np.ndarray, QuantumCircuit]:
        """The same with a column's entries in order, so that the swap is a general permutation."""
        entries, width = self.entries, self.width
        by_column = np.lexsort((entries.row, entries.col))
        columns, places = entries.col[by_column], np.empty(entries.nnz, int)
        places[by_column] = 2 + np.arange(entries.nnz) - np.searchsorted(columns, columns)
        states = (places << width) | entries.col
        targets = np.arange(2 ** (width + slots))
        targets[: 2 << width] ^= 1 << width  # slots 0 and 1 trade places
        # The pattern is symmetric, so the other order lists each entry's mirror image.
        targets[states[by_column]] = states[np.lexsort((entries.col, entries.row))]
        return places, permutation(targets)


def _bands_cx(width: int, slots: int) -> int:
    """The swap's CX gates. One qubit of slots holds only the diagonal, which needs no shift."""
    return shift_cx(width, 2**slots) if slots > 1 else 0
