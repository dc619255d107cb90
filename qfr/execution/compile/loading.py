"""Loading a circuit's first states with fitted lines of gates, which need no routing."""

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.states.encoding import Encoding, cheaper_line

# A state of 7 qubits takes seconds to fit this closely, and each circuit has its own fit.
_MAX_FITTED_QUBITS = 6


def loaded_on_lines(circuit: QuantumCircuit, distance: float) -> QuantumCircuit:
    """The same from |0>, with each encoding on fresh qubits as a line within `distance` of it.

    An encoding of two rows has a last qubit that selects the row. That qubit counts as fresh if it
    has had only one RY, which gives each row its share; the line then prepares those shares too.
    """
    if "encode" not in circuit.count_ops():
        return circuit
    made = circuit.copy_empty_like()
    # The angle of the one RY that each qubit has had, or None once it has had anything else.
    angles: dict = dict.fromkeys(circuit.qubits, 0.0)
    for item in circuit.data:
        gate, before = item.operation, [angles[qubit] for qubit in item.qubits]
        angles |= dict.fromkeys(item.qubits, None)
        if gate.name == "ry" and before == [0]:
            angles[item.qubits[0]] = float(gate.params[0])
        line = _line(gate, before, distance) if isinstance(gate, Encoding) else None
        if line is None:
            made.append(item)
        else:
            made.compose(line, item.qubits, inplace=True)
    return made


def _line(tree: Encoding, angles: list, distance: float) -> QuantumCircuit | None:
    """The line that stands in for `tree`, whose qubits have had RY gates of these angles."""
    if tree.num_qubits > _MAX_FITTED_QUBITS or tree.truncation:
        return None
    if None in angles or any(angles[:-1]):
        return None
    if len(tree.rows) == 1 and not angles[-1]:
        return cheaper_line(tree, [1.0], distance)
    if len(tree.rows) != 2 or not 0 < angles[-1] < np.pi:
        return None
    second = np.sin(angles[-1] / 2) ** 2
    line = cheaper_line(tree, [1 - second, second], distance)
    if line is None:
        return None
    # The line starts from |0>, so the RY is undone first.
    undone = line.copy_empty_like()
    undone.ry(-angles[-1], undone.qubits[-1])
    return undone.compose(line)
