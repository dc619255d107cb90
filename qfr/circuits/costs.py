"""The cost model: a circuit's gates, counted by formula however large it is.

A block states its own cost in two methods. `cx_count()` is a quick upper bound on its CX gates,
before routing. `tally()` also sorts its one-qubit gates by what they cost on a fault-tolerant
machine. A gate that lacks either method costs what its definition does.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.synthesis import OneQubitEulerDecomposer

# The CX gates of the commonest standard gates, whose definitions then need not be built.
_STANDARD_CX = {"cx": 1, "cp": 2, "crz": 2, "rzz": 2, "cswap": 8, "barrier": 0}
_EULER = OneQubitEulerDecomposer("ZYZ")
# An angle that is this near to a multiple of pi / 4 counts as one.
_ANGLE_TOL = 1e-12


@dataclass(frozen=True)
class Tally:
    """The gates of a circuit, sorted by what they cost on a fault-tolerant machine.

    Tallies add, and can be multiplied by a number of repeats.

    Attributes:
        qubits: The circuit's width.
        cx: Its CX gates, before any cancel.
        rotations: Its rotations by angles that are no multiple of pi / 4.
        t: Its T gates, apart from those that would approximate the rotations.
        singles: All its one-qubit gates, before any merge.

    Examples:
        >>> from qfr.circuits import Tally
        >>> (Tally(qubits=5, cx=100, rotations=100) * 3).cx
        300
    """

    qubits: int
    cx: int
    rotations: int
    t: int = 0
    singles: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            max(self.qubits, other.qubits),
            self.cx + other.cx,
            self.rotations + other.rotations,
            self.t + other.t,
            self.singles + other.singles,
        )

    def __mul__(self, repeats: int) -> Tally:
        # Python's integers, unlike NumPy's, cannot overflow.
        counts = self.cx, self.rotations, self.t, self.singles
        return Tally(self.qubits, *(int(count) * int(repeats) for count in counts))

    def gate_counts(self) -> dict[str, int]:
        """Upper bounds on the CX and U gates. Each run of one-qubit gates merges into one U."""
        return {"cx": self.cx, "u": min(self.singles, 2 * self.cx + self.qubits)}


def circuit_cx(circuit: QuantumCircuit) -> int:
    """An upper bound on a logical circuit's CX gates."""
    return sum(gate_cx(item.operation) for item in circuit.data)


def gate_cx(gate: Any) -> int:
    """An upper bound on one gate's CX gates."""
    if gate.name in _STANDARD_CX:
        return _STANDARD_CX[gate.name]
    if gate.num_qubits <= 1:
        return 0
    if hasattr(gate, "cx_count"):
        return int(gate.cx_count())
    if gate.name == "unitary":
        return unitary_cx(gate.num_qubits)
    return 0 if gate.definition is None else circuit_cx(gate.definition)


def tally(circuit: QuantumCircuit) -> Tally:
    """Count a circuit's gates with nothing synthesised: a repeated block is looked into once.

    Args:
        circuit: Any circuit with bound parameters, such as one of a Result's.

    Returns:
        The counts. Those of a dense unitary are the usual ones for its width.

    Examples:
        >>> from qfr.circuits import amplitude_encoding, tally
        >>> tally(amplitude_encoding([1, 2, 3, 5]))
        Tally(qubits=2, cx=2, rotations=3, t=0, singles=3)
    """
    return parts_tally(((item.operation, 1) for item in circuit.data), circuit.num_qubits)


def parts_cx(parts: Iterable[tuple[Any, int]]) -> int:
    """An upper bound on the CX gates of some gates, each with its number of repeats."""
    return sum(gate_cx(gate) * repeats for gate, repeats in parts)


def parts_tally(parts: Iterable[tuple[Any, int]], qubits: int) -> Tally:
    """The tally of some gates, each with its number of repeats."""
    return sum((gate_tally(gate) * repeats for gate, repeats in parts), Tally(qubits, 0, 0))


def gate_tally(gate: Any) -> Tally:
    """The tally of one gate."""
    if hasattr(gate, "tally"):
        return gate.tally()
    if gate.name in ("barrier", "measure", "reset", "cx"):
        return Tally(gate.num_qubits, gate_cx(gate), 0)
    if gate.num_qubits == 1 and hasattr(gate, "__array__"):
        tilt, after, before = _EULER.angles(np.asarray(gate))
        # With no tilt between them, the two Z rotations are one.
        angles = [after + before] if abs(tilt) < _ANGLE_TOL else [tilt, after, before]
        return Tally(1, 0, *_rotations_and_t(np.array(angles)), singles=1)
    if gate.name == "unitary":
        return unitary_tally(gate.num_qubits)
    if getattr(gate, "definition", None) is None:
        return table_tally(gate.num_qubits, gate_cx(gate))
    return tally(gate.definition)


def unitary_cx(qubits: int) -> int:
    """A dense unitary's CX gates in the quantum Shannon decomposition (Krol and Al-Ars)."""
    return (22 * 4**qubits - 72 * 2**qubits + 80) // 48 if qubits > 1 else 0


def unitary_tally(qubits: int) -> Tally:
    """A dense unitary's tally: about 21/16 rotations for each of its 4^n real parameters."""
    cx = unitary_cx(qubits)
    return Tally(qubits, cx, 21 * 4**qubits // 16, singles=2 * cx)


def table_tally(qubits: int, cx: int, angles: np.ndarray | None = None) -> Tally:
    """The tally of `cx` CX gates and rotations by `angles`; by default one arbitrary angle each."""
    if angles is None:
        return Tally(qubits, cx, cx, singles=cx)
    return Tally(qubits, cx, *_rotations_and_t(angles), singles=len(angles))


def _rotations_and_t(angles: np.ndarray) -> tuple[int, int]:
    """How many of these rotations are arbitrary, and how many are T gates; others are Clifford."""
    eighths = angles / (np.pi / 4)  # of a turn
    whole = np.abs(eighths - np.round(eighths)) < _ANGLE_TOL
    return int(np.sum(~whole)), int(np.sum(np.round(eighths[whole]) % 2))
