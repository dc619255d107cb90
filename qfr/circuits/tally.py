"""Counting a circuit's gates by kind, from formulas, however large it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.synthesis import OneQubitEulerDecomposer

from qfr.circuits.block_encodings.gates import Composite, Counted
from qfr.circuits.blocks import PhasePowers, PhaseTable, Repeat, RotationTable
from qfr.circuits.costs import gate_cx, unitary_rotations
from qfr.circuits.encoding import Encoding
from qfr.circuits.multiplexers import terms

_EULER = OneQubitEulerDecomposer("ZYZ")


@dataclass(frozen=True)
class Tally:
    """The gates of a circuit, sorted by what they cost on a fault-tolerant machine.

    Attributes:
        qubits: The circuit's width.
        cx: Its CX gates, before any cancel.
        rotations: Its rotations by angles that are no multiple of pi / 4.
        t: Its T gates, apart from those that would approximate the rotations.
        singles: All its one-qubit gates, before any merge.

    Examples:
        >>> from qfr.circuits import Tally
        >>> Tally(qubits=5, cx=100, rotations=100).t
        0
    """

    qubits: int
    cx: int
    rotations: int
    t: int = 0
    singles: int = 0

    def gate_counts(self) -> dict[str, int]:
        """Upper bounds on the CX and U gates. Each run of one-qubit gates merges into one U."""
        return {"cx": self.cx, "u": min(self.singles, 2 * self.cx + self.qubits)}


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
    return tally_of([(item.operation, 1) for item in circuit.data], circuit.num_qubits)


def tally_of(parts: list[tuple[Any, int]], qubits: int) -> Tally:
    """The same for some gates, each with its count."""
    return Tally(qubits, *_total(parts))


def _total(parts: list[tuple[Any, int]]) -> np.ndarray:
    """CX, rotations, T and one-qubit gates, as Python's integers, which cannot overflow."""
    return sum((_counts(gate) * count for gate, count in parts), _row(0))


def _counts(gate: Any) -> np.ndarray:
    if isinstance(gate, Composite):
        if "tally" not in gate.known:
            gate.known["tally"] = _total(gate.parts())
        return gate.known["tally"]
    if isinstance(gate, Repeat):
        return _counts(gate.step) * gate.count
    if isinstance(gate, Counted):
        return _row(gate.cx, gate.rotations, 0, gate.rotations)
    if isinstance(gate, Encoding):
        return _total([(table, 1) for table, _ in gate.tables()])
    if isinstance(gate, RotationTable | PhaseTable):
        levels = gate.levels() if isinstance(gate, PhaseTable) else [gate.angles]
        angles = np.concatenate([[], *(terms(level)[1] for level in levels)])
        return _row(gate_cx(gate), *_sorted(angles), len(angles))
    if gate.name in ("barrier", "measure", "reset", "cx"):
        return _row(gate.name == "cx")
    if gate.num_qubits == 1 and hasattr(gate, "__array__"):
        tilt, after, before = _EULER.angles(np.asarray(gate))
        turns = [tilt, after + before] if abs(tilt) < 1e-12 else [tilt, after, before]
        return _row(0, *_sorted(np.array(turns)), 1)
    if gate.name in ("unitary", "basis_change"):
        return _row(gate_cx(gate), unitary_rotations(gate.num_qubits), 0, 2 * gate_cx(gate))
    if isinstance(gate, PhasePowers) or getattr(gate, "definition", None) is None:
        return _row(gate_cx(gate), gate_cx(gate), 0, gate_cx(gate))
    return _total([(item.operation, 1) for item in gate.definition.data])


def _sorted(angles: np.ndarray) -> tuple[int, int]:
    """How many of these rotations are arbitrary, and how many are T gates."""
    eighths = angles / (np.pi / 4)
    whole = np.abs(eighths - np.round(eighths)) < 1e-12
    return int(np.sum(~whole)), int(np.sum(np.round(eighths[whole]) % 2))


def _row(cx: int, rotations: int = 0, t: int = 0, singles: int = 0) -> np.ndarray:
    return np.array([int(cx), rotations, t, singles], dtype=object)
