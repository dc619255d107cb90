"""CX counts from formulas, with nothing synthesised. Each is an upper bound, before routing."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction

from qfr.circuits.blocks import Fourier, PhasePowers, PhaseTable, Repeat, RotationTable
from qfr.circuits.encoding import Encoding
from qfr.circuits.multiplexers import multiplexer_cost
from qfr.circuits.qaoa import GuardedRX, QuadraticPhase

_STANDARD = {"cx": 1, "cp": 2, "crz": 2, "rzz": 2, "cswap": 8, "barrier": 0}


def encoding_cx(qubits: int, pointer: bool = False) -> int:
    """A real state, or with a `pointer` one of two states."""
    return 2 ** (qubits + pointer) - 2


def unitary_cx(qubits: int) -> int:
    """The quantum Shannon decomposition of a dense unitary (Krol and Al-Ars)."""
    return (22 * 4**qubits - 72 * 2**qubits + 80) // 48 if qubits > 1 else 0


def powers_cx(system: int, clock: int) -> int:
    return (clock + 1) * 2**system - 2


def fourier_cx(qubits: int, reach: int | None = None) -> int:
    return 2 * sum(min(low, qubits if reach is None else reach) for low in range(qubits))


def multiplier_cx(bits: int) -> int:
    return bits * (3 * bits + 1) + fourier_cx(2 * bits)


def estimation_cx(system: int, clock: int, tapered: bool, pointer: bool = False) -> int:
    """One pass of the clock: its window, the powers and the inverse QFT."""
    window = encoding_cx(clock, pointer) if tapered or pointer else 0
    return window + powers_cx(system, clock) + fourier_cx(clock)


def hhl_cx(system: int, clock: int, tapered: bool, pointer: bool = False) -> int:
    """HHL with the dense oracle, for one real right-hand side."""
    passes = 2 * (unitary_cx(system) + estimation_cx(system, clock, tapered))
    return encoding_cx(system, pointer) + passes + 2 ** (clock + pointer)


def circuit_cx(circuit: QuantumCircuit) -> int:
    """The sum over a logical circuit's blocks."""
    return sum(_gate_cx(item.operation) for item in circuit.data)


def _gate_cx(gate: Instruction) -> int:
    width = gate.num_qubits
    if width == 1 or gate.name in _STANDARD:
        return _STANDARD.get(gate.name, 0)
    if isinstance(gate, Repeat):
        return gate.count * _gate_cx(gate.step)
    if isinstance(gate, PhasePowers):
        return powers_cx(width - gate.bits, gate.bits)
    if isinstance(gate, RotationTable):
        return multiplexer_cost(gate.angles)
    if isinstance(gate, PhaseTable):
        return 2**width - 2
    if isinstance(gate, Encoding):
        return sum(_gate_cx(table) for table, _ in gate.tables())
    if isinstance(gate, Fourier):
        return fourier_cx(width, gate.reach)
    if isinstance(gate, QuadraticPhase):
        return 2 * int(np.count_nonzero(np.triu(gate.matrix + gate.matrix.T, 1)))
    if isinstance(gate, GuardedRX):
        return 16 * (width - 1)
    if gate.name in ("unitary", "basis_change"):
        return unitary_cx(width)
    return 0 if gate.definition is None else circuit_cx(gate.definition)
