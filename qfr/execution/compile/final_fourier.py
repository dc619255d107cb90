"""Cheaper forms of an inverse QFT whose qubits are all measured next."""

from collections.abc import Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit

from qfr.circuits.gates.blocks import Fourier
from qfr.execution.rounds import OUTCOME, measured

# On two qubits the dynamic form saves only one controlled phase, for which a circuit would give up
# twirling and decoupling, and need a job of its own.
_MIN_WIDTH = 3


def measured_forms(
    circuit: QuantumCircuit, qubits: Sequence[int], *, dynamic: bool | None, gate_error: float
) -> list[tuple[QuantumCircuit, float]]:
    """Forms of the circuit with `qubits` measured, each with its fidelity in the absence of noise.

    A final inverse QFT can be approximated, or measured qubit by qubit in a dynamic circuit.
    `dynamic` picks one of those, or None both. Any other circuit has one form.
    """
    index = _final_fourier(circuit, qubits)
    if index is None:
        return [(measured(circuit, qubits), 1.0)]
    rest = circuit.copy()
    register = [rest.find_bit(qubit).index for qubit in rest.data.pop(index).qubits]
    forms = []
    if dynamic in (False, None):
        forms.append(_approximate(rest.copy(), register, qubits, gate_error))
    if dynamic in (True, None):
        forms.append((_semiclassical(rest, register, qubits), 1.0))
    return forms


def _approximate(
    rest: QuantumCircuit, register: list[int], qubits: Sequence[int], gate_error: float
) -> tuple[QuantumCircuit, float]:
    """`rest` and then the inverse QFT, less the controlled phases not worth their two gates."""
    width = len(register)
    # Qubits that lie `gap` apart have a controlled phase of a = pi / 2^gap. Leaving it out costs
    # a^2 / 8 of the probability on average, and keeping it costs two gates' errors.
    max_gap = width
    if gate_error:
        smallest_phase = np.sqrt(8 * 2 * gate_error)
        max_gap = max(int(np.log2(np.pi / smallest_phase)), 1)
    lost = sum((width - gap) * (np.pi / 2**gap) ** 2 / 8 for gap in range(max_gap + 1, width))
    rest.append(Fourier(width, -1, max_gap), register)
    return measured(rest, qubits), float(np.exp(-lost))


def _semiclassical(
    rest: QuantumCircuit, register: list[int], qubits: Sequence[int]
) -> QuantumCircuit:
    """`rest` and then Griffiths and Niu's semiclassical inverse QFT.

    Each qubit is measured in turn, and its bit controls a phase on the later ones. That takes no
    two-qubit gate, but the later qubits wait for every measurement.
    """
    rest.add_register(ClassicalRegister(len(qubits), OUTCOME))
    bit_of = dict(zip(qubits, rest.clbits, strict=True))
    others = [qubit for qubit in qubits if qubit not in register]
    for position, qubit in enumerate(register):
        rest.h(qubit)
        rest.measure(qubit, bit_of[qubit])
        if position == 0 and others:
            # Otherwise these would be scheduled last, and decay all through the chain.
            rest.measure(others, [bit_of[other] for other in others])
            rest.barrier(qubits)
        if later_qubits := register[position + 1 :]:
            with rest.if_test((bit_of[qubit], 1)):
                for gap, later in enumerate(later_qubits, 1):
                    rest.p(-np.pi / 2**gap, later)
    return rest


def _final_fourier(circuit: QuantumCircuit, qubits: Sequence[int]) -> int | None:
    """The index of an inverse QFT on measured qubits that no later gate touches, if any."""
    untouched = {circuit.qubits[qubit] for qubit in qubits}
    for index in reversed(range(len(circuit))):
        gate, on = circuit.data[index].operation, set(circuit.data[index].qubits)
        if gate.name == "fourier_dg" and len(on) >= _MIN_WIDTH and on <= untouched:
            return index
        untouched -= on
    return None
