"""Matrices with constant diagonals, as weighted sums of shifts.

A query takes O(log^2 N) gates with Fourier adders, and O(log N) with ripple adders.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant, hermitian_part
from qfr.circuits.block_encodings.permutations import RippleShift, shift, shift_cx
from qfr.circuits.gates.blocks import PhaseTable
from qfr.circuits.gates.composite import Flip
from qfr.circuits.states.encoding import Encoding

#: For each offset, row minus column, the value along that diagonal.
Diagonals = dict[int, complex]


def constant_diagonals(entries: sparse.coo_array) -> tuple[Diagonals, bool] | None:
    """The diagonals, and whether they wrap round, if every one of them is constant."""
    size = entries.shape[0]
    # Only an adder on a whole register wraps round by itself.
    for cyclic in (True, False) if size.bit_count() == 1 else (False,):
        offsets = entries.row - entries.col
        places = (offsets % size if cyclic else offsets) + size
        counts = np.bincount(places, minlength=2 * size)
        used = np.flatnonzero(counts)
        if np.all(counts[used] == (size if cyclic else size - np.abs(used - size))):
            values = np.zeros(2 * size, entries.dtype)
            values[places] = entries.data
            if np.array_equal(values[places], entries.data):
                return dict(zip((used - size).tolist(), values[used], strict=True)), cyclic
    return None


def hermitian_design(
    size: int, diagonals: Diagonals, cyclic: bool, shifted: bool, ripple: bool
) -> Design:
    """A Hermitian matrix, as the Hermitian part of twice its lower triangle."""
    main = diagonals.get(0, 0).real if shifted else 0.0
    lower = {}
    for offset, value in diagonals.items():
        # Two diagonals are their own mirror images, and so are not doubled.
        if (offset == 0 and not shifted) or (cyclic and 2 * offset == size):
            lower[offset] = value
        elif 0 < offset <= (size // 2 if cyclic else size):
            lower[offset] = 2 * value
    if not lower:
        return constant(qubits_for(size), main)
    return replace(hermitian_part(dilated_design(size, lower, cyclic, ripple)), shift=main)


def dilated_design(size: int, diagonals: Diagonals, cyclic: bool, ripple: bool) -> Design:
    """[[0, A], [A^H, 0]]. The scale is the sum of the diagonals' sizes.

    Qubits: the index, the dilation's top qubit, those that catch a shift past an end, those that
    choose a diagonal, then any that a ripple adder needs.
    """
    width, choosers = qubits_for(size), (len(diagonals) - 1).bit_length()
    padding = 0, 2**choosers - len(diagonals)
    offsets, values = np.pad(list(diagonals), padding), np.pad(list(diagonals.values()), padding)
    adders = 0
    if offsets.any():
        adders = 1 if size == 2**width else 2
    overflows = 0 if cyclic else adders
    added_bits = width + 1 if overflows else width
    scratch = added_bits if ripple and adders else 0
    build = partial(_weighted_shifts, size, offsets, values, overflows, scratch)
    ancillas, scale = overflows + choosers + scratch, float(np.abs(values).sum())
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
    steps = [moves] if moves.any() else []
    if overflow_count == 2:
        # Moving the last row to the top of the register, and back, makes a step past it overflow.
        steps = [np.maximum(moves, 0) + 2**top - size, np.minimum(moves, 0) - 2**top + size]
    for step, amounts in enumerate(steps):
        index = [*range(top), *overflows[step : step + 1]]
        adder = RippleShift(len(index), amounts) if scratch else shift(len(index), amounts)
        inner.append(adder, [*index, *scratch, *selectors])
    # With these, a second query undoes the first.
    if overflow_count == 2:
        inner.swap(*overflows)
    inner.append(Flip(), [top])
    return conjugation(outer, inner)
