"""Any Hermitian matrix, dense or sparse, from one small state for each of its columns.

Column j's state has the amplitude sqrt|A_kj / scale| in a slot that belongs to row k. A swap then
exchanges (j, k's slot) with (k, j's slot), and undoing the states leaves A_kj / scale. Two more
slots, which only trade places, hold the diagonal entry and whatever weight is left over. The
interval shift +- scale is that of Gershgorin's theorem.

If all but a few columns are alike, as with boundary conditions, only those few states are kept.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from qfr._util.limits import require_memory
from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant
from qfr.circuits.block_encodings.shifts import shift, shift_cx
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import (
    Flip,
    permutation,
    permutation_cx,
)
from qfr.circuits.states.encoding import Encoding

#: Off-diagonal entries, the system's width and the slots' width, to each entry's slot and the swap.
Layout = Callable[[sparse.coo_array, int, int], tuple[np.ndarray, QuantumCircuit]]
# The states, their angles and the permutation's layers, while a query is built.
_BYTES_PER_AMPLITUDE = 200
# With the usual column, these fill five qubits of labels.
_MAX_UNUSUAL_COLUMNS = 31


def row_designs(entries: sparse.coo_array, shifted: bool) -> list[Design]:
    """The designs with one slot for each diagonal, and with one for each entry of a column.

    A third is like the first, for a matrix that has few unusual columns.
    """
    size, width = entries.shape[0], qubits_for(entries.shape[0])
    diagonal, beside = entries.diagonal().real, off_diagonal(entries)
    radii = np.bincount(beside.col, np.abs(beside.data), size)
    middle = 0.0
    if shifted:
        middle = float((diagonal + radii).max() / 2 + (diagonal - radii).min() / 2)
    scale = float((np.abs(diagonal - middle) + radii).max())
    if not scale:
        return [constant(width, middle)]
    bands = len(np.flatnonzero(np.bincount(_distances(beside, width))))
    fullest = int(np.bincount(beside.col, minlength=1).max())
    tables = 2 if np.iscomplexobj(beside.data) else 1  # phases cost as much again as sizes
    designs = []
    for kind, layout, count in [("diagonals", _bands, 2 * bands), ("sparse", _links, fullest)]:
        slots = qubits_for(count + 2)
        build = partial(_circuit, beside, (diagonal - middle) / scale, scale, slots, layout)
        cx = rows_cx(width, slots, kind == "sparse") * tables
        designs.append(Design(kind, width, slots, scale, build, cx, middle))
    columns = _distinct_columns(beside, diagonal, diagonal + np.pi * radii)
    if 1 < len(columns) <= min(1 + _MAX_UNUSUAL_COLUMNS, size // 2):
        slots, labels = designs[0].ancillas, qubits_for(len(columns))
        build = partial(_labelled, beside, (diagonal - middle) / scale, scale, slots, columns)
        tests = 4 * sum(label.bit_count() for label in range(len(columns)))
        states = 2 ** (labels + slots + 1) * tables
        cx = tests * 12 * width + states + _bands_cx(width, slots)
        kind = "nearly constant diagonals"
        designs.append(Design(kind, width, slots + labels, scale, build, cx, middle))
    return designs


def rows_cx(width: int, slots: int, scattered: bool) -> int:
    """One query's CX gates for real entries, with `slots` qubits for the slots."""
    swap = permutation_cx(width + slots) if scattered else _bands_cx(width, slots)
    return 2 * 2**width * (2**slots - 1) + swap


def off_diagonal(entries: sparse.coo_array) -> sparse.coo_array:
    kept = entries.row != entries.col
    return sparse.coo_array(
        (entries.data[kept], (entries.row[kept], entries.col[kept])), entries.shape
    )


def _circuit(
    beside: sparse.coo_array, diagonal: np.ndarray, scale: float, slots: int, layout: Layout
) -> QuantumCircuit:
    width = qubits_for(len(diagonal))
    require_memory(_BYTES_PER_AMPLITUDE * 2 ** (width + slots), "building this block encoding")
    places, swap = layout(beside, width, slots)
    states = Encoding(_states(beside, diagonal, scale, slots, places), slots)
    on = [*range(width, width + slots), *range(width)]
    return conjugation(circuit_of(width + slots, (states, on)), swap)


def _labelled(
    beside: sparse.coo_array, diagonal: np.ndarray, scale: float, slots: int, columns: np.ndarray
) -> QuantumCircuit:
    """The k-th of `columns` gets the label k on the last qubits, and the label picks its state.

    Padding gets the usual state, which is harmless, as no true column has a slot for it.
    """
    width, labels = qubits_for(len(diagonal)), qubits_for(len(columns))
    first = width + slots
    require_memory(32 * 2**first, "building this block encoding")
    places, swap = _bands(beside, width, slots)
    states = _states(beside, diagonal, scale, slots, places)[np.resize(columns, 2**labels)]
    tests = [
        (Flip(column >> np.arange(width) & 1, spare=True), [first + bit, width, *range(width)])
        for label, column in enumerate(columns)
        for bit in range(labels)
        if label >> bit & 1
    ]
    prepare = Encoding(states, slots), range(width, first + labels)
    outer = circuit_of(first + labels, *tests, prepare, *tests)
    return conjugation(outer, QuantumCircuit(first + labels).compose(swap, range(first)))


def _distinct_columns(
    beside: sparse.coo_array, diagonal: np.ndarray, summary: np.ndarray
) -> np.ndarray:
    """A usual column, which has the median `summary`, then all that are no shifted copy of it."""
    size = len(diagonal)
    usual = np.argpartition(summary, size // 2)[size // 2]
    offsets, own = beside.row - beside.col + size, beside.col == usual
    pattern = np.zeros(2 * size, beside.dtype)
    pattern[offsets[own]] = beside.data[own]
    unusual = (diagonal != diagonal[usual]) | (np.bincount(beside.col, minlength=size) != own.sum())
    unusual[beside.col[pattern[offsets] != beside.data]] = True
    return np.concatenate([[usual], np.flatnonzero(unusual)])


def _states(
    beside: sparse.coo_array, diagonal: np.ndarray, scale: float, slots: int, places: np.ndarray
) -> np.ndarray:
    """Each column's amplitudes, in a row."""
    width = qubits_for(len(diagonal))
    sizes = np.abs(beside.data) / scale
    amplitudes = np.zeros((2**width, 2**slots), beside.dtype)
    phases = np.where(beside.row > beside.col, np.sign(beside.data), 1)
    amplitudes[beside.col, places] = np.sqrt(sizes) * phases
    # The first two amplitudes have a^2 + b^2 = the weight left, and 2 a b = the diagonal entry.
    left = 1 - np.bincount(beside.col, sizes, 2**width)
    entry = np.pad(diagonal, (0, 2**width - len(diagonal)))
    more, less = np.sqrt(np.maximum([left + entry, left - entry], 0)) / 2
    amplitudes[:, 0], amplitudes[:, 1] = more + less, more - less
    return amplitudes


def _distances(beside: sparse.coo_array, width: int) -> np.ndarray:
    """How far each entry is from the diagonal, the shorter way round the register."""
    steps = np.abs(beside.row - beside.col)
    return np.minimum(steps, 2**width - steps)


def _bands_cx(width: int, slots: int) -> int:
    """One qubit of slots holds only the diagonal, which needs no shift."""
    return shift_cx(width, 2**slots) if slots > 1 else 0


def _bands(beside: sparse.coo_array, width: int, slots: int) -> tuple[np.ndarray, QuantumCircuit]:
    """Slots in pairs, one pair for each distance: the swap is a shift up or down."""
    distances = _distances(beside, width)
    used, pair = np.unique(distances, return_inverse=True)
    steps = beside.row - beside.col
    down = np.where(np.abs(steps) == distances, steps < 0, steps > 0)
    offsets = np.outer(np.pad(used, (1, 2 ** (slots - 1) - 1 - len(used))), [1, -1]).ravel()
    moves = [(shift(width, offsets), range(width + slots))] if len(used) else []
    return 2 + 2 * pair + down, circuit_of(width + slots, *moves, (Flip(), [width]))


def _links(beside: sparse.coo_array, width: int, slots: int) -> tuple[np.ndarray, QuantumCircuit]:
    """A slot for each entry of a column, in order: the swap is a general permutation."""
    by_column = np.lexsort((beside.row, beside.col))
    columns, places = beside.col[by_column], np.empty(beside.nnz, int)
    places[by_column] = 2 + np.arange(beside.nnz) - np.searchsorted(columns, columns)
    states = places << width | beside.col
    targets = np.arange(2 ** (width + slots))
    targets[: 2 << width] ^= 1 << width
    # The pattern is symmetric, so the other order lists each entry's mirror image.
    targets[states[by_column]] = states[np.lexsort((beside.col, beside.row))]
    return places, permutation(targets)
