"""Small circuits that prepare a right-hand side."""

from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate, StatePreparation


def turned(angle=1.0):
    circuit = QuantumCircuit(1)
    circuit.ry(angle, 0)
    return circuit


def prepared(kind):
    circuit = QuantumCircuit(2, global_phase=0.3 * (kind == "gates"))
    if kind == "initialize":
        circuit.initialize([0.5, -0.5, 0.1, 0.7])
    elif kind == "inverse":
        circuit.append(StatePreparation([0.5, 0.5j, 0.1, 0.7]).inverse(), [0, 1])
    else:
        circuit.sx(0)
        circuit.append(QFTGate(1).control(1, annotated=True), [0, 1])
        circuit.t(1)
    return circuit
