"""The basic blocks: multiplexed rotations, diagonal gates, dense unitaries and the QFT.

A *block* is a gate with a true definition in CX and one-qubit gates, which devices run. It states
its own cost (see `costs.py`), and ideal Aer applies it in one step (see `execution/aer/native.py`).
A block with a method `controlled()` has a cheap form under one more, last qubit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Instruction
from qiskit.circuit.library import UnitaryGate

from qfr._util.numerics import walsh
from qfr.circuits.costs import Tally, gate_cx, gate_tally, table_tally, unitary_cx

#: A gate, and the indices of its qubits.
PlacedGate = tuple[Any, list[int]]
#: A smaller angle is rounding error, and gets no gate.
NEGLIGIBLE_ANGLE = 1e-14


class RotationTable(Gate):
    """A multiplexed (uniformly controlled) RY: |k>|t> -> |k> RY(angles[k]) |t>.

    Qubits: the target, then the c controls that hold k. Cost: 2^c CX.
    """

    def __init__(self, angles: np.ndarray) -> None:
        self.angles = np.asarray(angles, dtype=float)
        super().__init__("ry_table", len(self.angles).bit_length(), [])

    @property
    def matrices(self) -> np.ndarray:
        """The 2 x 2 matrix for each k."""
        cos, sin = np.cos(self.angles / 2), np.sin(self.angles / 2)
        return np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)

    def _define(self) -> None:
        self.definition = _multiplexer("y", self.angles)

    def inverse(self, annotated: bool = False) -> RotationTable:
        return RotationTable(-self.angles)

    def controlled(self) -> RotationTable:
        return RotationTable(np.pad(self.angles, (len(self.angles), 0)))

    def cx_count(self) -> int:
        return _multiplexer_cx(self.angles)

    def tally(self) -> Tally:
        return table_tally(self.num_qubits, self.cx_count(), _walsh_terms(self.angles)[1])


class PhaseTable(Gate):
    """A diagonal gate: |k> -> exp(i angles[k]) |k> on n qubits. Cost: 2^n - 2 CX."""

    def __init__(self, angles: np.ndarray) -> None:
        self.angles = np.asarray(angles, dtype=float)
        super().__init__("phase_table", len(self.angles).bit_length() - 1, [])

    def levels(self) -> list[np.ndarray]:
        """For each qubit, the angles of its RZ, which is multiplexed by the qubits above it."""
        levels, means = [], self.angles
        while len(means) > 1:
            levels.append(means[1::2] - means[0::2])
            means = (means[1::2] + means[0::2]) / 2
        return levels

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits, global_phase=self.angles.mean())
        for target, angles in enumerate(self.levels()):
            on = range(target, self.num_qubits)
            self.definition.compose(_multiplexer("z", angles), on, inplace=True)

    def inverse(self, annotated: bool = False) -> PhaseTable:
        return PhaseTable(-self.angles)

    def controlled(self) -> PhaseTable:
        return PhaseTable(np.pad(self.angles, (len(self.angles), 0)))

    def cx_count(self) -> int:
        return sum(map(_multiplexer_cx, self.levels()))

    def tally(self) -> Tally:
        angles = np.concatenate([[], *(_walsh_terms(level)[1] for level in self.levels())])
        return table_tally(self.num_qubits, self.cx_count(), angles)


class PhasePowers(Gate):
    """|t>|j> -> exp(2 pi i turns[j] t) |t>|j>: every power of a diagonal unitary.

    `turns` are that unitary's eigenphases over 2 pi, and t is phase estimation's clock.
    Qubits: the n that hold j, then the `bits` that hold t. Cost: (bits + 1) 2^n - 2 CX.
    """

    def __init__(self, turns: np.ndarray, bits: int) -> None:
        self.turns = np.asarray(turns, dtype=float)
        self.bits = bits
        super().__init__("phase_powers", len(self.turns).bit_length() - 1 + bits, [])

    def tables(self, group: int) -> list[tuple[PhaseTable, list[int]]]:
        """The same gate as phase tables and their qubits, `group` bits of t to a table."""
        width = self.num_qubits - self.bits
        tables = []
        for first in range(0, self.bits, group):
            count = min(group, self.bits - first)
            turns = np.outer(np.arange(2**count), self.turns * 2**first % 1) % 1
            qubits = [*range(width), *range(width + first, width + first + count)]
            tables.append((PhaseTable(2 * np.pi * turns.ravel()), qubits))
        return tables

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits)
        system = range(self.num_qubits - self.bits)
        angles = 2 * np.pi * (np.outer(2.0 ** np.arange(self.bits), self.turns) % 1)
        for clock_qubit, row in enumerate(angles, len(system)):
            self.definition.compose(_multiplexer("z", row), [clock_qubit, *system], inplace=True)
        # RZ(a) is the phase gate P(a) times exp(-i a / 2). One table cancels all those factors.
        self.definition.append(PhaseTable(angles.sum(axis=0) / 2), system)

    def inverse(self, annotated: bool = False) -> PhasePowers:
        return PhasePowers(-self.turns, self.bits)

    def cx_count(self) -> int:
        return self.most_cx(self.num_qubits - self.bits, self.bits)

    def tally(self) -> Tally:
        return table_tally(self.num_qubits, self.cx_count())

    @staticmethod
    def most_cx(width: int, bits: int) -> int:
        """The cost for n = `width`, with no gate made."""
        return (bits + 1) * 2**width - 2


class BasisChange(Gate):
    """A dense unitary on n qubits, whose matrix many circuits can share. Cost: about 4^n / 2 CX."""

    def __init__(self, matrix: np.ndarray, label: str | None = None) -> None:
        self.matrix = np.ascontiguousarray(matrix, dtype=complex)
        super().__init__("basis_change", len(matrix).bit_length() - 1, [], label)

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits)
        self.definition.append(UnitaryGate(self.matrix, check_input=False), range(self.num_qubits))

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def inverse(self, annotated: bool = False) -> BasisChange:
        return BasisChange(self.matrix.conj().T)

    def controlled(self) -> BasisChange:
        idle = np.kron(np.diag([1, 0]), np.eye(len(self.matrix)))
        return BasisChange(idle + np.kron(np.diag([0, 1]), self.matrix))

    def cx_count(self) -> int:
        return unitary_cx(self.num_qubits)

    def tally(self) -> Tally:
        return gate_tally(UnitaryGate(self.matrix, check_input=False))


class Fourier(Gate):
    """The quantum Fourier transform without its final swaps, or (sign -1) its inverse.

    |v> becomes the product state in which qubit j is |0> + exp(2 pi i v / 2^(j+1)) |1>.
    Cost on n qubits: n (n - 1) / 2 controlled phases, so n (n - 1) CX.

    Args:
        num_qubits: The width n.
        sign: 1 for the transform, -1 for its inverse.
        reach: Keep only the phases between qubits that are at most this far apart, which is
            Coppersmith's approximate transform.

    Examples:
        >>> from qfr.circuits import Fourier
        >>> Fourier(5).cx_count(), Fourier(5, reach=1).cx_count()
        (20, 8)
    """

    def __init__(self, num_qubits: int, sign: int = 1, reach: int | None = None) -> None:
        self.sign = sign
        self.reach = num_qubits if reach is None else reach
        #: Whether it keeps every phase.
        self.is_exact = self.reach >= num_qubits - 1
        super().__init__("fourier" if sign > 0 else "fourier_dg", num_qubits, [])

    def _define(self) -> None:
        backward = QuantumCircuit(self.num_qubits)
        # In this order each control walks along its targets, as a matrix product state needs.
        for control in range(self.num_qubits):
            backward.h(control)
            for target in range(control + 1, min(control + 1 + self.reach, self.num_qubits)):
                backward.cp(-np.pi / 2 ** (target - control), control, target)
        self.definition = backward.inverse() if self.sign > 0 else backward

    def inverse(self, annotated: bool = False) -> Fourier:
        """The transform of the other sign."""
        return Fourier(self.num_qubits, -self.sign, self.reach)

    def cx_count(self) -> int:
        """The CX gates in its definition."""
        return 2 * sum(min(low, self.reach) for low in range(self.num_qubits))


class Repeat(Instruction):
    """`step` applied `count` times, defined by halving so that its definition stays small."""

    def __init__(self, step: Instruction, count: int) -> None:
        self.step = step
        self.count = count
        super().__init__("repeat", step.num_qubits, 0, [])

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits)
        if self.count > 1:
            half = Repeat(self.step, self.count // 2)
            self.definition.append(half, range(self.num_qubits))
            self.definition.append(half, range(self.num_qubits))
        if self.count % 2:
            self.definition.append(self.step, range(self.num_qubits))

    def inverse(self, annotated: bool = False) -> Repeat:
        return Repeat(self.step.inverse(), self.count)

    def cx_count(self) -> int:
        return self.count * gate_cx(self.step)

    def tally(self) -> Tally:
        return gate_tally(self.step) * self.count


class Deferred(Instruction):
    """An instruction whose definition is built only when something asks for it.

    Unlike a `Composite` gate, it need not be unitary: a partial swap resets qubits.
    """

    def __init__(self, name: str, num_qubits: int, build: Callable[[], QuantumCircuit]) -> None:
        self.build = build
        super().__init__(name, num_qubits, 0, [])

    def _define(self) -> None:
        self.definition = self.build()


def rz_table(angles: np.ndarray) -> PhaseTable:
    """A multiplexed RZ: |k>|t> -> |k> RZ(angles[k]) |t>. Qubits and cost as for RotationTable."""
    return PhaseTable(np.outer(angles, [-0.5, 0.5]).ravel())


def circuit_of(width: int, *gates: tuple[Any, Iterable[int]], phase: float = 0) -> QuantumCircuit:
    """A circuit of these gates, each on its qubits. The gates are not copied."""
    circuit = QuantumCircuit(width, global_phase=phase)
    for gate, qubits in gates:
        circuit.append(gate, list(qubits), copy=False)
    return circuit


def placed_gates(circuit: QuantumCircuit, wires: Sequence[int] | None = None) -> list[PlacedGate]:
    """A circuit's gates, without its barriers. Qubit i is called i, or `wires[i]` if given."""
    if wires is None:
        wires = range(circuit.num_qubits)
    index = dict(zip(circuit.qubits, wires, strict=True))
    kept = (item for item in circuit.data if item.name != "barrier")
    return [(item.operation, [index[qubit] for qubit in item.qubits]) for item in kept]


def _multiplexer(axis: str, angles: np.ndarray) -> QuantumCircuit:
    """|k>|t> -> |k> R(angles[k]) |t>, about "y" or "z" (Mottonen and others).

    The target is the first qubit. The angles are expanded in Walsh functions, and each term is one
    rotation while CX gates have added a parity of the controls to the target.
    """
    circuit = QuantumCircuit(len(angles).bit_length())
    rotate = circuit.ry if axis == "y" else circuit.rz
    masks, rotations = _walsh_terms(angles)
    previous = 0
    # A last, empty term takes the parity off the target again.
    for mask, rotation in zip([*masks.tolist(), 0], [*rotations.tolist(), 0], strict=True):
        changed, previous = mask ^ previous, mask
        for control in range(changed.bit_length()):
            if changed >> control & 1:
                circuit.cx(control + 1, 0)
        if rotation:
            rotate(rotation, 0)
    return circuit


def _multiplexer_cx(angles: np.ndarray) -> int:
    """The CX gates in `_multiplexer`: at most one for each angle."""
    masks = np.pad(_walsh_terms(angles)[0], 1)
    return int(np.bitwise_count(masks[1:] ^ masks[:-1]).sum())


def _walsh_terms(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angles' non-zero Walsh terms: each one's controls as a bit mask, and its coefficient.

    They come in Gray-code order, in which each mask differs from the next in one bit, or one CX.
    """
    steps = np.arange(len(angles))
    masks = steps ^ (steps >> 1)
    rotations = walsh(angles)[masks] / len(angles)
    needed = np.abs(rotations) > NEGLIGIBLE_ANGLE
    return masks[needed], rotations[needed]
