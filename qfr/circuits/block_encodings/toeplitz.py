"""Matrices with constant diagonals, as weighted sums of shifts.

A query takes O(log^2 N) gates with Fourier adders, and O(log N) with ripple adders.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from scipy import sparse

from qfr._util.validation import qubits_for
from qfr.circuits.block_encodings.designs import Design, conjugation, constant, hermitian_part
from qfr.circuits.block_encodings.shifts import RippleShift, shift, shift_cx
from qfr.circuits.gates.blocks import PhaseTable
from qfr.circuits.gates.composite import Flip
from qfr.circuits.states.encoding import Encoding

#: For each offset, row minus column, the value along that diagonal.
Diagonals = dict[int, complex]


def constant_diagonals(entries: sparse.coo_array) -> tuple[Diagonals, bool] | None:
    """The diagonals, and whether they wrap round, if every one of them is constant."""
    size = entries.shape[0]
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


def hermitian_toeplitz(
    size: int, diagonals: Diagonals, cyclic: bool, shifted: bool, ripple: bool
) -> Design:
    """A Hermitian matrix, as the Hermitian part of twice its lower triangle."""
    main = diagonals.get(0, 0).real if shifted else 0.0
    lower = {
        offset: value * (1 if offset == 0 or (cyclic and 2 * offset == size) else 2)
        for offset, value in diagonals.items()
        if (1 if shifted else 0) <= offset <= (size // 2 if cyclic else size)
    }
    if not lower:
        return constant(qubits_for(size), main)
    return replace(hermitian_part(dilated_toeplitz(size, lower, cyclic, ripple)), shift=main)


def dilated_toeplitz(size: int, diagonals: Diagonals, cyclic: bool, ripple: bool) -> Design:
    """[[0, A], [A^H, 0]]. The scale is the sum of the diagonals' sizes.

    Qubits: the index, the dilation's top qubit, those that catch a shift past an end, those that
    choose a diagonal, then any that a ripple adder needs.
    """
    width, choosers = qubits_for(size), (len(diagonals) - 1).bit_length()
    spare = 2**choosers - len(diagonals)
    offsets, values = (np.pad(list(part), (0, spare)) for part in (diagonals, diagonals.values()))
    adders = 0
    if offsets.any():
        adders = 1 if size == 2**width else 2
    ends = 0 if cyclic else adders
    added_bits = width + 1 if ends else width
    scratch = added_bits if ripple and adders else 0
    return Design(
        "constant diagonals",
        width + 1,
        ends + choosers + scratch,
        float(np.abs(values).sum()),
        partial(_shifts, size, offsets, values, ends, scratch),
        adders * shift_cx(added_bits, 2 * len(offsets), ripple) + 4 * len(offsets),
    )


def _shifts(
    size: int, offsets: np.ndarray, values: np.ndarray, ends: int, scratch: int
) -> QuantumCircuit:
    top = qubits_for(size)
    overflows = list(range(top + 1, top + 1 + ends))
    first = top + 1 + ends
    choosers = list(range(first, first + len(offsets).bit_length() - 1))
    outer, inner = (QuantumCircuit(first + len(choosers) + scratch) for _ in range(2))
    if choosers:
        outer.append(Encoding([np.sqrt(np.abs(values))], len(choosers)), choosers)
    # A acts where the top qubit is 1, and its adjoint where that is 0.
    selectors, moves = [*choosers, top], np.concatenate([-offsets, offsets])
    inner.append(PhaseTable(np.angle(np.concatenate([values.conj(), values]) + 0.0)), selectors)
    steps = [moves] if moves.any() else []
    if ends == 2:
        # Moving the last row to the top of the register, and back, makes a step past it overflow.
        steps = [np.maximum(moves, 0) + 2**top - size, np.minimum(moves, 0) - 2**top + size]
    for adder, amounts in enumerate(steps):
        qubits = [*range(top), *overflows[adder : adder + 1]]
        held = range(first + len(choosers), inner.num_qubits)
        inner.append(
            (RippleShift if scratch else shift)(len(qubits), amounts), [*qubits, *held, *selectors]
        )
    # With these, a second query undoes the first.
    if ends == 2:
        inner.swap(*overflows)
    inner.append(Flip(), [top])
    return conjugation(outer, inner)
