"""The lowering for ideal Aer: each block becomes Aer's own instructions, with nothing synthesised.

This is no shortcut, as Aer still applies every gate. It only takes them in a more compact form:
a table of rotations as one `multiplexer`, a table of phases as one `diagonal`, and so on.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Instruction
from qiskit.circuit.classical import expr
from qiskit.circuit.library import HGate, XGate

from qfr.circuits.gates import blocks
from qfr.circuits.gates.composite import Composite, Flip
from qfr.circuits.gates.isometry import MultiplexedRotation
from qfr.circuits.qaoa.ansatz import GuardedRX, QuadraticPhase
from qfr.circuits.states.encoding import Encoding
from qfr.errors import BackendError

#: Aer's methods of simulation.
STATEVECTOR, DENSITY, MPS = "statevector", "density_matrix", "matrix_product_state"
# The standard gates that Aer applies with every method, and those that need a state vector.
_NATIVE = {"h", "x", "z", "sdg", "p", "rx", "ry", "rz", "u", "reset"}
_NATIVE |= {"cx", "cp", "rzz", "mcphase", "unitary"}
_STATEVECTOR_ONLY = {"cz", "ccx", "swap", "cswap"}
# Limits on the width of a table that merges several gates. The first only keeps tables from being
# empty on a narrow state. Without the second, a solve on 23 qubits takes about a fifth longer.
_MIN_TABLE_QUBITS, _MAX_TABLE_QUBITS = 6, 12
# Conjugating an RZ by this makes it an RY.
_Z_TO_Y = blocks.BasisChange(np.array([[1, 1], [1j, -1j]]) / np.sqrt(2))


class NativeProgram:
    """Instructions that Aer applies directly with `method`, to a state of `num_qubits`.

    Attributes:
        steps: Each instruction, and the indices of its qubits.
        phase: The global phase that the steps leave out.
    """

    def __init__(self, method: str, num_qubits: int) -> None:
        self.method = method
        self.steps: list[tuple[Instruction, Sequence[int]]] = []
        self.phase = 0.0
        # Handing Aer a table's entry costs about 100 times more than passing over an amplitude. So
        # a table that merges several gates is kept 6 qubits narrower than the state.
        self._table_qubits = int(np.clip(num_qubits - 6, _MIN_TABLE_QUBITS, _MAX_TABLE_QUBITS))
        # For each composite gate on its qubits: the gate, its steps, and its global phase.
        self._composites: dict[tuple[int, ...], tuple[Composite, slice, float]] = {}

    def add(self, gate: Instruction, qubits: Sequence[int]) -> None:
        """Append any gate."""
        if (parts := self._parts(gate)) is not None:
            for part, local in parts:
                self.add(part, [qubits[index] for index in local])
        elif (instruction := self._instruction(gate)) is not None:
            self.steps.append((instruction, qubits))
        elif isinstance(gate, Composite):
            self._add_composite(gate, qubits)
        else:
            self.add_circuit(gate.definition, qubits)

    def add_circuit(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
        """Append a circuit's gates."""
        self.phase += float(circuit.global_phase)
        for gate, on in blocks.placed_gates(circuit, qubits):
            self.add(gate, on)

    def _add_composite(self, gate: Composite, qubits: Sequence[int]) -> None:
        """A query comes thousands of times, so it is lowered once and its steps are repeated."""
        key = id(gate.cache), *qubits  # copies of a gate share its cache
        if key in self._composites:
            _, steps, phase = self._composites[key]
            self.steps += self.steps[steps]
            self.phase += phase
            return
        start, phase = len(self.steps), self.phase
        self.add_circuit(gate.definition, qubits)
        # The gate is kept, so that no other can take its id.
        self._composites[key] = gate, slice(start, len(self.steps)), self.phase - phase

    def _instruction(self, gate: Instruction) -> Instruction | None:
        """The one instruction that does what this gate does, if there is one."""
        if gate.name in _NATIVE or type(gate) is _Raw:
            return gate
        if isinstance(gate, blocks.PhaseTable):
            return _Raw("diagonal", gate.num_qubits, np.exp(1j * gate.angles).tolist())
        if isinstance(gate, blocks.BasisChange):
            return _Raw("unitary", gate.num_qubits, [gate.matrix])
        if isinstance(gate, GuardedRX):
            return _Raw("mcrx" if gate.num_qubits > 1 else "rx", gate.num_qubits, [gate.angle])
        if self.method != STATEVECTOR:
            return None
        if isinstance(gate, blocks.RotationTable | MultiplexedRotation):
            matrices = list(gate.matrices.astype(complex, order="C"))
            name = "multiplexer" if len(matrices) > 1 else "unitary"
            return _Raw(name, gate.num_qubits, matrices)
        return gate if gate.name in _STATEVECTOR_ONLY else None

    def _parts(self, gate: Instruction) -> Sequence[tuple[Instruction, Sequence[int]]] | None:
        """A cheaper way than its definition to write a block as other gates, if there is one."""
        if isinstance(gate, Encoding):
            return gate.tables()  # its definition would keep them in memory
        if isinstance(gate, blocks.RotationTable) and len(gate.angles) > 2**self._table_qubits:
            # Aer takes in a diagonal about twice as fast as the same number of 2 x 2 matrices.
            table = blocks.rz_table(gate.angles), range(gate.num_qubits)
            return [(_Z_TO_Y.inverse(), [0]), table, (_Z_TO_Y, [0])]
        if isinstance(gate, Flip) and len(gate.bits) > 2 and self.method == STATEVECTOR:
            controls = range(gate.num_qubits - len(gate.bits), gate.num_qubits)
            zeros = [(XGate(), [q]) for q, bit in zip(controls, gate.bits, strict=True) if not bit]
            return [*zeros, (_Raw("mcx", len(controls) + 1, []), [*controls, 0]), *zeros]
        if isinstance(gate, blocks.PhasePowers):
            system_width = gate.num_qubits - gate.bits
            return gate.tables(max(1, self._table_qubits - system_width))
        if isinstance(gate, QuadraticPhase):
            return gate.tables(self._table_qubits // 2)
        if isinstance(gate, blocks.Fourier) and self.method != MPS and gate.is_exact:
            return _fourier_tables(gate.num_qubits, gate.sign, self._table_qubits - 1)
        return None


class _Raw(Instruction):
    """An Aer instruction by name, without the checks that Qiskit's own classes repeat per entry."""

    def __init__(self, name: str, num_qubits: int, params: list) -> None:
        super().__init__(name, num_qubits, 0, [])
        self._params = params


def assemble(steps: Iterable[tuple[Instruction, Sequence]], wires: Sequence) -> QuantumCircuit:
    """A circuit of these instructions, whose qubits stand for `wires`, in that order."""
    circuit = QuantumCircuit(len(wires))
    qubit = dict(zip(wires, circuit.qubits, strict=True))
    for instruction, on in steps:
        # `append` would check and copy every parameter.
        circuit._append(CircuitInstruction(instruction, [qubit[wire] for wire in on]))
    return circuit


def set_state(state: np.ndarray) -> Instruction:
    """The instruction that gives all of a circuit's qubits, in their order, this unit vector."""
    return _Raw("set_statevector", len(state).bit_length() - 1, [np.asarray(state, complex)])


def initialize(state: np.ndarray) -> Instruction:
    """The instruction that gives only some qubits this unit vector. It is slower for each entry."""
    return _Raw("initialize", len(state).bit_length() - 1, state.tolist())


def channel(superoperator: np.ndarray) -> Instruction:
    """The instruction for a column-stacked superoperator."""
    return _Raw("superop", (len(superoperator).bit_length() - 1) // 2, [superoperator])


def is_unitary(circuit: QuantumCircuit) -> bool:
    """Whether the circuit leaves a pure state."""
    return not {"partial_swaps", "reset"} & circuit.count_ops().keys()


def semiclassical(circuit: QuantumCircuit, output: Sequence[int]) -> QuantumCircuit:
    """The circuit for Aer, with each qubit measured as soon as it serves only as a control.

    A controlled phase then becomes a one-qubit phase on the condition of that outcome (Griffiths
    and Niu), which gives the same counts. Every controlled phase must have such a control, as in
    Fourier arithmetic, so no two-qubit gate is left. The qubits `output` give the lowest bits.
    """
    order = list(dict.fromkeys([*output, *range(circuit.num_qubits)]))
    program = NativeProgram(MPS, circuit.num_qubits)
    program.add_circuit(circuit, np.argsort(order).tolist())
    steps = list(enumerate(program.steps))
    # Controlled phases commute with measurement, so they do not count as uses.
    last_use = {qubit: at for at, (gate, qubits) in steps if gate.name != "cp" for qubit in qubits}
    lowered = QuantumCircuit(len(order), len(order))
    for at, (gate, qubits) in steps:
        if gate.name == "cp":
            control, target = sorted(qubits, key=last_use.__getitem__)
            gate, qubits = _Raw("p", 1, gate.params), [target]
            # Aer's own form of a condition. An `if_test` for each gate is far slower to hand over.
            gate.condition_expr = expr.lift(lowered.clbits[control])
        lowered._append(CircuitInstruction(gate, [lowered.qubits[qubit] for qubit in qubits]))
        for qubit in qubits:
            if last_use[qubit] == at:
                lowered.measure(qubit, qubit)
    # Without a last reset Aer would overlook the conditions, and move each measurement to the end.
    lowered.reset(0)
    return lowered


def run(backend: Any, circuit: QuantumCircuit, method: str, **options: Any) -> Any:
    """The result of one job of native instructions."""
    if method == MPS:
        options["device"] = "CPU"  # Aer has no MPS for a GPU
    # Fusion would turn cheap tables into dense matrices, and truncation would renumber qubits.
    options |= {"method": method, "fusion_enable": False, "enable_truncation": False}
    return result_of(backend.run(circuit, **options))


def result_of(job: Any) -> Any:
    """A job's result. Backends report some failures, such as lack of memory, without raising."""
    result = job.result()
    if not result.success:
        raise BackendError(f"the backend failed: {str(result.status).splitlines()[0]}")
    return result


@cache
def _fourier_tables(width: int, sign: int, group: int) -> list[blocks.PlacedGate]:
    """The QFT with the controlled phases on each qubit merged, `group` to a table."""
    gates: list[blocks.PlacedGate] = []
    for target in range(width):
        for first in range(0, target, group):
            count = min(group, target - first)
            angles = sign * np.pi * np.arange(2**count) / 2 ** (target - first)
            phases = np.exp(1j * np.outer([0, 1], angles)).ravel().tolist()
            controls = range(first, first + count)
            gates.append((_Raw("diagonal", count + 1, phases), [*controls, target]))
        gates.append((HGate(), [target]))
    # The gates are in the inverse transform's order.
    return gates[::-1] if sign > 0 else gates
