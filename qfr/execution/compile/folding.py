"""Gate folding, which amplifies a compiled circuit's noise for zero-noise extrapolation."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import RZGate, XGate

# These have no pulse to repeat, or cannot be undone.
_NEVER_FOLDED = ("rz", "barrier", "measure", "reset")
_OWN_INVERSE = ("x", "cx", "cz", "ecr", "id", "delay")


def folded(circuit: QuantumCircuit, scale: int) -> QuantumCircuit:
    """`circuit` with gates G replaced by G G^-1 G, so that it has `scale` times as many.

    Scale 3 folds every gate, and scale 2 every other one of each kind on each set of qubits.
    """
    longer = circuit.copy_empty_like()
    # A count for each kind of gate on each set of qubits. At scale 2 the odd ones are folded.
    seen: dict[tuple, int] = {}
    for item in circuit.data:
        longer._append(item)
        if item.name in _NEVER_FOLDED:
            continue
        kind = item.name, frozenset(item.qubits)
        if kind not in seen:
            # Kinds start at even and odd in turn, or all that have a single gate would be folded.
            seen[kind] = len(seen)
        seen[kind] += 1
        if scale == 3 or (scale == 2 and seen[kind] % 2):
            for part in (*_inverse(item), item):
                longer._append(part)
    return longer


def _inverse(item: CircuitInstruction) -> list[CircuitInstruction]:
    """The inverse in the device's own gates, which lack sx^-1 and negative rzz angles."""
    if item.name in _OWN_INVERSE:
        return [item]
    if item.name in ("sx", "rzz"):
        # A Pauli that anticommutes with a rotation's axis reverses it: Z for sx, and X for rzz.
        flip = CircuitInstruction(RZGate(np.pi) if item.name == "sx" else XGate(), item.qubits[:1])
        return [flip, item, flip]
    return [item.replace(operation=item.operation.inverse())]
