"""Two ways to add a chosen constant to a register: |j>|k> -> |j + offsets[k] mod 2^width>|k>."""

from __future__ import annotations

from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.synthesis import adder_modular_v17

from qfr.circuits.gates.blocks import Fourier, PhaseTable, RotationTable, circuit_of
from qfr.circuits.gates.composite import Composite, Conjugated, turn_table
from qfr.circuits.gates.control import as_unitary


def shift(width: int, offsets: np.ndarray) -> Composite:
    """In the Fourier basis (Draper), with no further qubits."""
    selectors = range(width, width + len(offsets).bit_length() - 1)
    periods = 2.0 ** np.arange(1, width + 1)[:, None]
    angles = 2 * np.pi * np.fmod(offsets, periods) / periods
    turns = [(turn_table(row), [qubit, *selectors]) for qubit, row in enumerate(angles)]
    # An RZ is a controlled phase but for a phase on the selectors, which all qubits can share.
    inner = circuit_of(selectors.stop, *turns, (PhaseTable(angles.sum(axis=0) / 2), selectors))
    return Conjugated("shift", circuit_of(width, (Fourier(width), range(width))), inner)


class RippleShift(Composite):
    """By Toffoli gates (Vandaele). Qubits: j, as many in |0> to hold the offset, then k."""

    def __init__(self, width: int, offsets: np.ndarray) -> None:
        self.width, self.offsets = width, offsets
        count = 2 * width + len(offsets).bit_length() - 1
        super().__init__("ripple_shift", count, partial(_ripple, width, offsets, count))

    def controlled(self) -> RippleShift:
        return RippleShift(self.width, np.pad(self.offsets, (len(self.offsets), 0)))


def shift_cx(width: int, offsets: int, ripple: bool = False) -> int:
    """The most CX gates for this many offsets."""
    return (16 + 2 * offsets) * width if ripple else 2 * width * (width - 1) + (width + 1) * offsets


def _ripple(width: int, offsets: np.ndarray, count: int) -> QuantumCircuit:
    index, held, selectors = range(width), range(width, 2 * width), range(2 * width, count)
    bits = [(RotationTable(np.pi * (offsets >> bit & 1)), [held[bit], *selectors]) for bit in index]
    adder = QuantumCircuit(count).compose(adder_modular_v17(width), [*held, *index])
    return Conjugated("add", circuit_of(count, *bits), as_unitary(adder, "the adder")).definition
