"""Rotations whose angle depends on other qubits, in CX gates (Mottonen and others).

The angles are expanded in Walsh functions. Each term is one rotation while the target holds a
parity of the controls, and a term that is zero costs nothing.
"""

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import walsh

# A smaller angle is rounding error, and gets no gate.
_ROUNDING = 1e-14


def terms(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parities that matter, as bit masks in Gray-code order, and the rotation at each."""
    steps = np.arange(len(angles))
    masks = steps ^ steps >> 1
    rotations = walsh(angles)[masks] / len(angles)
    needed = np.abs(rotations) > _ROUNDING
    return masks[needed], rotations[needed]


def multiplexer_cost(angles: np.ndarray) -> int:
    """The CX gates in `multiplexed`: at most one for each angle."""
    path = np.pad(terms(angles)[0], 1)
    return int(np.bitwise_count(path[1:] ^ path[:-1]).sum())


def multiplexed(axis: str, angles: np.ndarray) -> QuantumCircuit:
    """|k>|t> -> |k> R(angles[k]) |t>, about "y" or "z". The target is the first qubit."""
    circuit = QuantumCircuit(len(angles).bit_length())
    rotate = circuit.ry if axis == "y" else circuit.rz
    masks, rotations = terms(angles)
    held = 0
    for mask, rotation in zip([*masks.tolist(), 0], [*rotations.tolist(), 0], strict=True):
        for control in range((change := mask ^ held).bit_length()):
            if change >> control & 1:
                circuit.cx(control + 1, 0)
        if rotation:
            rotate(rotation, 0)
        held = mask
    return circuit
