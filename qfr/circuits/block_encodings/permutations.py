"""Circuits that permute basis states, as a sparse matrix's encoding does from columns to rows.

`fourier_shift` and `RippleShift` add a chosen constant: |j>|k> -> |j + offsets[k] mod 2^width>|k>.
There is an offset for each value of k, so their number is a power of two.
`permutation` does anything, at a cost that grows with the number of states.
"""

from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.synthesis import adder_modular_v17
from scipy import sparse

from qfr.circuits.gates.blocks import Fourier, PhaseTable, RotationTable, circuit_of, rz_table
from qfr.circuits.gates.composite import Composite, Conjugated
from qfr.circuits.gates.control import as_unitary


def fourier_shift(width: int, offsets: np.ndarray) -> Composite:
    """Adds in the Fourier basis (Draper). Qubits: j, then k. Cost: see `shift_cx`."""
    selectors = range(width, width + len(offsets).bit_length() - 1)
    # `Fourier` has no final swaps, so qubit q holds the phase of period 2^(q + 1).
    periods = 2.0 ** np.arange(1, width + 1)[:, None]
    angles = 2 * np.pi * np.fmod(offsets, periods) / periods
    rotations = [(rz_table(row), [qubit, *selectors]) for qubit, row in enumerate(angles)]
    # RZ(a) is the phase gate P(a) times exp(-i a / 2). One table cancels all those factors.
    inner = circuit_of(selectors.stop, *rotations, (PhaseTable(angles.sum(axis=0) / 2), selectors))
    transform = circuit_of(width, (Fourier(width), range(width)))
    return Conjugated("shift", outer=transform, inner=inner)


class RippleShift(Composite):
    """Adds by Toffoli gates (Vandaele).

    Qubits: j, as many in |0> to hold the offset, then k. Cost: see `shift_cx`.
    """

    def __init__(self, width: int, offsets: np.ndarray) -> None:
        self.width, self.offsets = width, offsets
        count = 2 * width + len(offsets).bit_length() - 1
        super().__init__("ripple_shift", count, partial(_ripple, width, offsets, count))

    def controlled(self) -> Composite:
        """The control is a last qubit of k, with offsets of zero wherever it is 0."""
        return RippleShift(self.width, np.pad(self.offsets, (len(self.offsets), 0)))


def shift_cx(width: int, offset_count: int, ripple: bool = False) -> int:
    """The most CX gates of a shift by one of this many offsets."""
    if ripple:
        # For each bit: the adder's gates, a table to write the offset's bit, and one to clear it.
        return (16 + 2 * offset_count) * width
    # Two Fourier transforms, a table of rotations for each qubit, and one table of phases.
    return 2 * width * (width - 1) + (width + 1) * offset_count


def permutation(targets: np.ndarray) -> QuantumCircuit:
    """|j> -> |targets[j]> on w qubits, by a Benes network. Cost: (2 w + 1) 2^(w-1) CX at most.

    Each layer flips one qubit or not, depending on the others. Any permutation is such a layer on
    qubit 0, a permutation that keeps qubit 0, and another such layer. Repeating that for each qubit
    but the last leaves one layer in the middle, and 2 w - 1 in all.
    """
    from scipy.sparse.csgraph import connected_components

    states = np.arange(len(targets))
    width, before, after = len(targets).bit_length() - 1, [], []
    for qubit in range(width - 1):
        bit = 1 << qubit
        # Between the two layers each state has a fixed value of this qubit, its `side`. Two inputs
        # that differ only in this qubit need opposite sides, and so do two such outputs. Taking
        # both steps links states of the same side into cycles, and each cycle picks one side.
        source_of = np.argsort(targets)  # the inverse permutation
        input_partner = states ^ bit
        same_side_state = source_of[targets[input_partner] ^ bit]
        links = sparse.coo_array((np.ones(len(states)), (states, same_side_state)))
        cycle = connected_components(links, directed=False)[1]
        # Cycles come in pairs that need opposite sides. Their numbers only break the tie.
        side = np.where(cycle > cycle[input_partner], bit, 0)
        entering, leaving = (states & ~bit) | side, (targets & ~bit) | side
        # Which states each layer flips, by their index as an input or as an output.
        before.append((qubit, entering != states))
        after.append((qubit, (leaving != targets)[source_of]))
        targets = leaving[np.argsort(entering)]  # what is left for the layers between these two
    circuit, negative = QuantumCircuit(width), np.zeros(len(states), bool)
    for qubit, flipped in [*before, (width - 1, targets != states), *after[::-1]]:
        high = (states >> qubit & 1).astype(bool)
        others = [other for other in range(width) if other != qubit]
        circuit.append(RotationTable(np.pi * flipped[~high]), [qubit, *others])
        # RY(pi) is a flip that negates what was |1>. One table undoes all those signs at the end.
        negative = negative ^ (flipped & high)
        negative = negative[states ^ (flipped << qubit)]  # the signs move with their states
    circuit.append(PhaseTable(np.pi * negative), range(width))
    return circuit


def permutation_cx(width: int) -> int:
    """The most CX gates in `permutation`."""
    return (2 * width + 1) * 2 ** (width - 1)


def _ripple(width: int, offsets: np.ndarray, count: int) -> QuantumCircuit:
    """Writes the offset on the spare register, adds that to the index, and clears it again."""
    index, held, selectors = range(width), range(width, 2 * width), range(2 * width, count)
    bits = [(RotationTable(np.pi * (offsets >> bit & 1)), [held[bit], *selectors]) for bit in index]
    adder = QuantumCircuit(count).compose(adder_modular_v17(width), [*held, *index])
    write = circuit_of(count, *bits)
    return Conjugated("add", outer=write, inner=as_unitary(adder, "the adder")).definition
