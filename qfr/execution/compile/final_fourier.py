"""Cheaper forms of an inverse QFT whose qubits are all measured next."""

from collections.abc import Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit

from qfr.circuits.blocks import Fourier
from qfr.execution.aer.simulator import OUTCOME, measured

# On two qubits the transform is one controlled phase, which is cheaper than waiting for a bit.
_LEAST_WIDTH = 3


def measured_for_device(
    circuit: QuantumCircuit, qubits: Sequence[int], *, dynamic: bool, gate_error: float
) -> QuantumCircuit:
    """`circuit` with `qubits` measured, and its final inverse QFT, if it has one, made cheaper.

    With `dynamic`, it is the semiclassical transform of Griffiths and Niu: each qubit is measured
    in turn, and its bit turns the later ones, with no two-qubit gate. Otherwise it loses the
    controlled phases that are so small that their two gates would do more harm than good.
    """
    place = _final_fourier(circuit, qubits)
    if place is None:
        return measured(circuit, qubits)
    rest = circuit.copy()
    register = [rest.find_bit(qubit).index for qubit in rest.data.pop(place).qubits]
    if not dynamic:
        # Leaving out a controlled phase a costs a^2 / 8 of the probability, on average.
        reach = np.log2(np.pi / np.sqrt(8 * 2 * gate_error)) if gate_error else len(register)
        rest.append(Fourier(len(register), -1, max(int(reach), 1)), register)
        return measured(rest, qubits)

    rest.add_register(ClassicalRegister(len(qubits), OUTCOME))
    bit_of = dict(zip(qubits, rest.clbits, strict=True))
    for done, qubit in enumerate(register, 1):
        rest.h(qubit)
        rest.measure(qubit, bit_of[qubit])
        if register[done:]:
            with rest.if_test((bit_of[qubit], 1)):
                for distance, later in enumerate(register[done:], 1):
                    rest.p(-np.pi / 2**distance, later)
    for qubit in qubits:
        if qubit not in register:
            rest.measure(qubit, bit_of[qubit])
    return rest


def _final_fourier(circuit: QuantumCircuit, qubits: Sequence[int]) -> int | None:
    untouched = {circuit.qubits[qubit] for qubit in qubits}
    for place in reversed(range(len(circuit))):
        gate, on = circuit.data[place].operation, set(circuit.data[place].qubits)
        if gate.name == "fourier_dg" and len(on) >= _LEAST_WIDTH and on <= untouched:
            return place
        untouched -= on
    return None
