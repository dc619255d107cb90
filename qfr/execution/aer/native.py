"""The lowering for ideal Aer: each block becomes a native instruction, with nothing synthesised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Instruction
from qiskit.circuit.classical import expr
from qiskit.circuit.library import HGate, XGate

from qfr.circuits.gates.blocks import (
    BasisChange,
    Fourier,
    PhasePowers,
    PhaseTable,
    RotationTable,
    rz_table,
)
from qfr.circuits.gates.composite import Composite, Flip
from qfr.circuits.gates.isometry import Isometry, MultiplexedRotation
from qfr.circuits.qaoa.ansatz import GuardedRX, QuadraticPhase
from qfr.circuits.states.encoding import Encoding

_ROTATIONS = {"p", "rx", "ry", "rz", "u", "cp", "rzz", "mcphase"}
_FIXED = {"h", "x", "z", "sdg", "cx", "reset", "unitary"}
_STATEVECTOR_ONLY = {"cz", "ccx", "swap", "cswap"}
# Conjugating an RZ by this makes it an RY.
_Z_TO_Y = np.array([[1, 1], [1j, -1j]]) / np.sqrt(2)
STATEVECTOR, DENSITY, MPS = "statevector", "density_matrix", "matrix_product_state"


class NativeStep(NamedTuple):
    """One native instruction and the indices of its qubits."""

    operation: Instruction
    qubits: Sequence[int]


@dataclass
class NativeProgram:
    """A circuit as instructions that Aer applies directly with `method`, up to `phase`."""

    method: str
    num_qubits: int
    steps: list[NativeStep] = field(default_factory=list)
    phase: float = 0.0
    _lowered: dict[tuple[int, ...], tuple[Composite, "NativeProgram"]] = field(default_factory=dict)

    def add_circuit(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
        self.phase += float(circuit.global_phase)
        index = dict(zip(circuit.qubits, qubits, strict=True))
        for item in circuit.data:
            self.add(item.operation, [index[qubit] for qubit in item.qubits])

    def add(self, gate: Instruction, qubits: Sequence[int]) -> None:
        parts = self._parts(gate)
        if parts is not None:
            for part, local in parts:
                self.add(part, [qubits[i] for i in local])
        elif (native := self._native(gate)) is not None:
            self.steps.append(NativeStep(native, qubits))
        elif isinstance(gate, Composite):
            self._add_composite(gate, qubits)
        elif gate.name != "barrier":
            self.add_circuit(gate.definition, qubits)

    def _add_composite(self, gate: Composite, qubits: Sequence[int]) -> None:
        """A query comes thousands of times, so it is lowered once."""
        if (key := (id(gate.cache), *qubits)) not in self._lowered:
            alone = NativeProgram(self.method, self.num_qubits, _lowered=self._lowered)
            alone.add_circuit(gate.definition, qubits)
            self._lowered[key] = gate, alone
        self.steps += self._lowered[key][1].steps
        self.phase += self._lowered[key][1].phase

    def _native(self, gate: Instruction) -> Instruction | None:
        if gate.name in _ROTATIONS:
            # Qiskit would rebuild its own gate object each time that Aer looks at the circuit.
            return _Raw(gate.name, gate.num_qubits, list(gate.params))
        if gate.name in _FIXED or type(gate) is _Raw:
            return gate
        if isinstance(gate, PhaseTable):
            return _phases(gate.angles)
        if gate.name in _STATEVECTOR_ONLY and self.method == STATEVECTOR:
            return gate
        if isinstance(gate, BasisChange):
            return _Raw("unitary", gate.num_qubits, [gate.matrix])
        if isinstance(gate, RotationTable) and self.method == STATEVECTOR:
            return _rotations(gate.angles)
        if isinstance(gate, MultiplexedRotation) and self.method == STATEVECTOR:
            return _multiplexer(gate.matrices)
        return None

    def _parts(self, gate: Instruction) -> Sequence[tuple[Instruction, Sequence[int]]] | None:
        """A cheaper way than its definition to write a block as other blocks."""
        # A table costs about 100 times more per entry to hand to Aer than a pass costs per
        # amplitude, so tables stay well below the size of the state.
        table_qubits = min(12, max(6, self.num_qubits - 6))
        if isinstance(gate, Encoding):
            return gate.tables()
        if isinstance(gate, Isometry):
            return gate.levels
        if isinstance(gate, RotationTable) and len(gate.angles) > 2**table_qubits:
            # Aer takes in a diagonal far faster than as many 2x2 matrices.
            table = rz_table(gate.angles), range(gate.num_qubits)
            return [(BasisChange(_Z_TO_Y.conj().T), [0]), table, (BasisChange(_Z_TO_Y), [0])]
        if isinstance(gate, Flip) and len(gate.bits) > 2 and self.method == STATEVECTOR:
            controls = range(1 + gate.spare, gate.num_qubits)
            turns = [(XGate(), [q]) for q, bit in zip(controls, gate.bits, strict=True) if not bit]
            return [*turns, (_Raw("mcx", len(controls) + 1, []), [*controls, 0]), *turns]
        if isinstance(gate, PhasePowers):
            return gate.tables(max(1, table_qubits - (gate.num_qubits - gate.bits)))
        if isinstance(gate, QuadraticPhase):
            return gate.tables(table_qubits // 2)
        if isinstance(gate, GuardedRX):
            name = "mcrx" if gate.num_qubits > 1 else "rx"
            return [(_Raw(name, gate.num_qubits, [gate.angle]), range(gate.num_qubits))]
        if isinstance(gate, Fourier) and self.method != MPS and gate.reach >= gate.num_qubits:
            return _fourier_tables(gate.num_qubits, gate.sign, table_qubits - 1)
        return None


class _Raw(Instruction):
    """An Aer instruction by name, without the checks that Qiskit's own classes repeat per entry."""

    def __init__(self, name: str, num_qubits: int, params: list) -> None:
        super().__init__(name, num_qubits, 0, [])
        self._params = params


def _phases(angles: np.ndarray) -> Instruction:
    return _Raw("diagonal", len(angles).bit_length() - 1, np.exp(1j * angles).tolist())


def _rotations(angles: np.ndarray) -> Instruction:
    cos, sin = np.cos(angles / 2), np.sin(angles / 2)
    return _multiplexer(np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2))


def _multiplexer(matrices: np.ndarray) -> Instruction:
    """One matrix on the first qubits for each value of the others."""
    count, side, _ = matrices.shape
    name = "multiplexer" if count > 1 else "unitary"
    return _Raw(name, (count * side).bit_length() - 1, list(matrices.astype(complex, order="C")))


def lower_for_aer(circuit: QuantumCircuit, method: str | None = None) -> NativeProgram:
    """Lower a logical circuit. By default, the method is the cheapest that is exact for it."""
    method = method or (STATEVECTOR if is_unitary(circuit) else DENSITY)
    program = NativeProgram(method, circuit.num_qubits)
    program.add_circuit(circuit, range(circuit.num_qubits))
    return program


def is_unitary(circuit: QuantumCircuit) -> bool:
    """Whether the circuit leaves a pure state."""
    return not {"partial_swaps", "superop", "reset"} & circuit.count_ops().keys()


def assemble(steps: Sequence[NativeStep], qubits: Sequence[int]) -> QuantumCircuit:
    """A circuit of `steps` whose wires are the listed qubits, in that order."""
    circuit = QuantumCircuit(len(qubits))
    wire = dict(zip(qubits, circuit.qubits, strict=True))
    for operation, on in steps:
        circuit._append(CircuitInstruction(operation, [wire[qubit] for qubit in on]))
    return circuit


def semiclassical(circuit: QuantumCircuit, output: Sequence[int]) -> QuantumCircuit:
    """A native circuit that measures each qubit as soon as it is only a control, `output` lowest.

    A controlled phase is then a phase on the condition of that outcome (Griffiths and Niu), which
    gives the same counts. Each must have such a control, as in Fourier arithmetic, where no
    two-qubit gate is then left.
    """
    steps = lower_for_aer(circuit, MPS).steps
    last_turn = {q: at for at, (gate, on) in enumerate(steps) if gate.name != "cp" for q in on}
    order = [*output, *(qubit for qubit in range(circuit.num_qubits) if qubit not in output)]
    native = QuantumCircuit(len(order), len(order))
    wire, bit = (dict(zip(order, bits, strict=True)) for bits in (native.qubits, native.clbits))
    for at, (gate, on) in enumerate(steps):
        if gate.name == "cp":
            control, target = sorted(on, key=last_turn.__getitem__)
            gate, on = _Raw("p", 1, gate.params), [target]
            # Aer's own form of a condition. An `if_test` for each gate is far slower to hand over.
            gate.condition_expr = expr.lift(bit[control])
        native._append(CircuitInstruction(gate, [wire[qubit] for qubit in on]))
        for qubit in on:
            if last_turn[qubit] == at:
                native.measure(wire[qubit], bit[qubit])
    # Without a last reset Aer would overlook the conditions, and move each measurement to the end.
    native.reset(0)
    return native


def initialize(state: np.ndarray, qubits: Sequence[int]) -> NativeStep:
    """The step that continues a simulation from a state that Aer returned earlier."""
    return NativeStep(_Raw("initialize", len(qubits), state.astype(complex).tolist()), qubits)


def channel(superoperator: np.ndarray) -> Instruction:
    """The instruction for a column-stacked superoperator."""
    return _Raw("superop", (len(superoperator).bit_length() - 1) // 2, [superoperator])


def set_state(state: np.ndarray) -> Instruction:
    """The same for all of a circuit's qubits, in their order, which is much faster."""
    return _Raw("set_statevector", len(state).bit_length() - 1, [np.asarray(state, complex)])


@cache
def _fourier_tables(width: int, sign: int, group: int) -> list[tuple[Instruction, list[int]]]:
    """The QFT with the controlled phases on each qubit merged, `group` to a table."""

    def backward() -> Iterator[tuple[Instruction, list[int]]]:
        for target in range(width):
            for first in range(0, target, group):
                count = min(group, target - first)
                angles = sign * np.pi * np.arange(2**count) / 2 ** (target - first)
                phases = np.exp(1j * np.outer([0, 1], angles)).ravel().tolist()
                yield _Raw("diagonal", count + 1, phases), [*range(first, first + count), target]
            yield HGate(), [target]

    return list(backward())[::-sign]
