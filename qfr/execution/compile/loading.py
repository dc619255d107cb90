"""Replacing a circuit's first amplitude encodings by cheaper circuits for a device.

An exact encoding is a tree of rotations, which needs routing. A *line* is a circuit of gates
between neighbouring qubits that is fitted to the same state (`qfr.circuits.fit_line`).
"""

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.states.encoding import Encoding, cheaper_line

# A state of 7 qubits takes seconds to fit this closely, and each circuit has its own fit.
_MAX_FITTED_QUBITS = 6


def loaded_on_lines(circuit: QuantumCircuit, distance: float) -> QuantumCircuit:
    """The circuit with each encoding on unused qubits replaced by a line within `distance` of it.

    An encoding of two rows has a last qubit that selects the row. That qubit counts as unused if it
    has had only one RY, which gives each row its probability; the line then prepares those too.
    """
    if "encode" not in circuit.count_ops():
        return circuit
    made = circuit.copy_empty_like()
    # For each qubit: 0 while it is unused, the angle of its one RY, or None after anything else.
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
    """The line for `tree`, whose qubits have had RY gates of these angles; None if none serves."""
    if tree.num_qubits > _MAX_FITTED_QUBITS or tree.truncation:
        return None
    *other_angles, last_angle = angles
    if None in angles or any(other_angles):
        return None
    if len(tree.rows) == 1 and last_angle == 0:
        return cheaper_line(tree, [1.0], distance)
    if len(tree.rows) != 2 or not 0 < last_angle < np.pi:
        return None
    second_row = np.sin(last_angle / 2) ** 2
    line = cheaper_line(tree, [1 - second_row, second_row], distance)
    if line is None:
        return None
    # The line starts from |0>, so the RY is undone first.
    undone = line.copy_empty_like()
    undone.ry(-last_angle, undone.qubits[-1])
    return undone.compose(line)
