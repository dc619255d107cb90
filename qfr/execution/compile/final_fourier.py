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
    """Ways to measure `qubits`, each with the share of the probability that it keeps.

    A final inverse QFT has a plain form and a dynamic one. `dynamic` picks one, or None both.
    """
    place = _final_fourier(circuit, qubits)
    if place is None:
        return [(measured(circuit, qubits), 1.0)]
    rest = circuit.copy()
    register = [rest.find_bit(qubit).index for qubit in rest.data.pop(place).qubits]
    forms = []
    if not dynamic:
        forms.append(_approximate(rest.copy(), register, qubits, gate_error))
    if dynamic or dynamic is None:
        forms.append((_semiclassical(rest, register, qubits), 1.0))
    return forms


def _approximate(
    rest: QuantumCircuit, register: list[int], qubits: Sequence[int], gate_error: float
) -> tuple[QuantumCircuit, float]:
    """Without the controlled phases so small that their two gates would do more harm than good."""
    width = len(register)
    # Qubits that lie `gap` apart have a controlled phase of a = pi / 2^gap. Leaving it out costs
    # a^2 / 8 of the probability on average, and keeping it costs two gates' errors.
    reach = max(int(np.log2(np.pi / np.sqrt(8 * 2 * gate_error))), 1) if gate_error else width
    lost = sum((width - gap) * (np.pi / 2**gap) ** 2 / 8 for gap in range(reach + 1, width))
    rest.append(Fourier(width, -1, reach), register)
    return measured(rest, qubits), float(np.exp(-lost))


def _semiclassical(
    rest: QuantumCircuit, register: list[int], qubits: Sequence[int]
) -> QuantumCircuit:
    """Griffiths and Niu's transform: each qubit is measured in turn, and its bit turns the rest.

    It has no two-qubit gate, but the later qubits wait for every measurement.
    """
    rest.add_register(ClassicalRegister(len(qubits), OUTCOME))
    bit_of = dict(zip(qubits, rest.clbits, strict=True))
    others = [qubit for qubit in qubits if qubit not in register]
    for done, qubit in enumerate(register, 1):
        rest.h(qubit)
        rest.measure(qubit, bit_of[qubit])
        if done == 1 and others:
            # Otherwise these would be scheduled last, and decay all through the chain.
            rest.measure(others, [bit_of[other] for other in others])
            rest.barrier(qubits)
        if register[done:]:
            with rest.if_test((bit_of[qubit], 1)):
                for distance, later in enumerate(register[done:], 1):
                    rest.p(-np.pi / 2**distance, later)
    return rest


def _final_fourier(circuit: QuantumCircuit, qubits: Sequence[int]) -> int | None:
    """The place of an inverse QFT on measured qubits that no later gate touches, if any."""
    untouched = {circuit.qubits[qubit] for qubit in qubits}
    for place in reversed(range(len(circuit))):
        gate, on = circuit.data[place].operation, set(circuit.data[place].qubits)
        if gate.name == "fourier_dg" and len(on) >= _MIN_WIDTH and on <= untouched:
            return place
        untouched -= on
    return None
