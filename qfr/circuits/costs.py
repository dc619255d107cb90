"""CX counts with nothing synthesised. Each is an upper bound, before routing.

A gate that has a method `cx_count()` states its own cost. Any other costs what its definition does.
"""

from typing import Any

from qiskit import QuantumCircuit

_STANDARD = {"cx": 1, "cp": 2, "crz": 2, "rzz": 2, "cswap": 8, "barrier": 0}


def unitary_cx(qubits: int) -> int:
    """The quantum Shannon decomposition of a dense unitary (Krol and Al-Ars)."""
    return (22 * 4**qubits - 72 * 2**qubits + 80) // 48 if qubits > 1 else 0


def unitary_rotations(qubits: int) -> int:
    """The same has about 21/16 rotations for each of the unitary's 4^n real numbers."""
    return 21 * 4**qubits // 16


def circuit_cx(circuit: QuantumCircuit) -> int:
    """The sum over a logical circuit's blocks."""
    return sum(gate_cx(item.operation) for item in circuit.data)


def gate_cx(gate: Any) -> int:
    if gate.num_qubits <= 1 or gate.name in _STANDARD:
        return _STANDARD.get(gate.name, 0)
    if hasattr(gate, "cx_count"):
        return int(gate.cx_count())
    if gate.name == "unitary":
        return unitary_cx(gate.num_qubits)
    return 0 if gate.definition is None else circuit_cx(gate.definition)
