"""Toeplitz matrices, whose diagonals are constant, as a linear combination of unitaries.

Each diagonal is one unitary, which adds the diagonal's offset to the index. Unless the matrix is
*cyclic* (circulant), a step past its first or last row must not count. Such a step sets an
*overflow* ancilla, and so leaves the block.

A query takes O(log^2 N) gates with Fourier adders, and O(log N) with ripple adders.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant, hermitian_part
from qfr.circuits.block_encodings.permutations import RippleShift, fourier_shift, shift_cx
from qfr.circuits.gates.blocks import PhaseTable
from qfr.circuits.gates.composite import Flip
from qfr.circuits.states.encoding import Encoding

#: For each offset, row minus column, the value along that diagonal.
Diagonals = dict[int, complex]


def constant_diagonals(entries: sparse.coo_array) -> tuple[Diagonals, bool] | None:
    """The diagonals, and whether they wrap around. None unless every one of them is constant."""
    size, offsets = entries.shape[0], entries.row - entries.col
    # An adder wraps around at a power of two, so no other size can be encoded as cyclic.
    if size.bit_count() == 1 and (found := _if_constant(entries, offsets % size, True)) is not None:
        return found, True
    if (found := _if_constant(entries, offsets, False)) is not None:
        return found, False
    return None


def _if_constant(entries: sparse.coo_array, offsets: np.ndarray, cyclic: bool) -> Diagonals | None:
    """The value at each of the entries' offsets, if each such diagonal is full of one value."""
    size = entries.shape[0]
    places = offsets + size  # which are never negative
    counts = np.bincount(places, minlength=2 * size)
    used = np.flatnonzero(counts)
    lengths = size if cyclic else size - np.abs(used - size)
    if np.any(counts[used] != lengths):
        return None
    values = np.zeros(2 * size, entries.dtype)
    values[places] = entries.data
    if not np.array_equal(values[places], entries.data):
        return None
    return dict(zip((used - size).tolist(), values[used], strict=True))


def hermitian_design(
    size: int, diagonals: Diagonals, cyclic: bool, shifted: bool, ripple: bool
) -> Design:
    """A Hermitian matrix, as the Hermitian part of twice its lower triangle."""
    main = diagonals.get(0, 0).real if shifted else 0.0
    farthest = size // 2 if cyclic else size
    lower = {}
    for offset, value in diagonals.items():
        # The main diagonal and a cyclic matrix's halfway one are their own mirror images, so they
        # are not doubled.
        if (offset == 0 and not shifted) or (cyclic and 2 * offset == size):
            lower[offset] = value
        elif 0 < offset <= farthest:
            lower[offset] = 2 * value
    if not lower:
        return constant(qubits_for(size), main)
    return replace(hermitian_part(dilated_design(size, lower, cyclic, ripple)), shift=main)


def dilated_design(size: int, diagonals: Diagonals, cyclic: bool, ripple: bool) -> Design:
    """[[0, A], [A^H, 0]]. The scale is the sum of the diagonals' sizes.

    Qubits: the index, the dilation's top qubit, the overflow ancillas, those that choose a
    diagonal, then the scratch qubits of a ripple adder.
    """
    width, choosers = qubits_for(size), (len(diagonals) - 1).bit_length()
    padding = 0, 2**choosers - len(diagonals)
    offsets, values = np.pad(list(diagonals), padding), np.pad(list(diagonals.values()), padding)
    if not offsets.any():
        adders = 0
    elif size == 2**width:
        adders = 1
    else:
        adders = 2  # one to catch a step past the last row, and one for a step past the first
    overflows = 0 if cyclic else adders
    added_bits = width + 1 if overflows else width
    scratch = added_bits if ripple and adders else 0
    build = partial(_weighted_shifts, size, offsets, values, overflows, scratch)
    ancillas, scale = overflows + choosers + scratch, float(np.abs(values).sum())
    # The adders also choose between A and A^H. The weights and phases take 4 CX for each diagonal.
    cx = adders * shift_cx(added_bits, 2 * len(offsets), ripple) + 4 * len(offsets)
    return Design("constant diagonals", width + 1, ancillas, scale, build, cx)


def _weighted_shifts(
    size: int, offsets: np.ndarray, values: np.ndarray, overflow_count: int, scratch_count: int
) -> QuantumCircuit:
    """The query of `dilated_design`."""
    top = qubits_for(size)
    overflows = range(top + 1, top + 1 + overflow_count)
    choosers = range(overflows.stop, overflows.stop + len(offsets).bit_length() - 1)
    scratch = range(choosers.stop, choosers.stop + scratch_count)
    outer, inner = QuantumCircuit(scratch.stop), QuantumCircuit(scratch.stop)
    if choosers:
        outer.append(Encoding([np.sqrt(np.abs(values))], len(choosers)), choosers)
    # A acts where the top qubit is 1, and its adjoint where that is 0.
    selectors, moves = [*choosers, top], np.concatenate([-offsets, offsets])
    # Adding 0.0 clears negative zeros, which would give a real value the phase -pi.
    inner.append(PhaseTable(np.angle(np.concatenate([values.conj(), values]) + 0.0)), selectors)
    if overflow_count == 2:
        # Moving the last row to the top of the register, and back, makes a step past it overflow.
        padding = 2**top - size
        additions = [np.maximum(moves, 0) + padding, np.minimum(moves, 0) - padding]
    elif moves.any():
        additions = [moves]
    else:
        additions = []
    for number, amounts in enumerate(additions):
        index = list(range(top))
        if overflows:
            index.append(overflows[number])
        make_adder = RippleShift if scratch else fourier_shift
        inner.append(make_adder(len(index), amounts), [*index, *scratch, *selectors])
    # The swap and the flip make the query its own inverse.
    if overflow_count == 2:
        inner.swap(*overflows)
    inner.append(Flip(), [top])
    return conjugation(outer, inner)
