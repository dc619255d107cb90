"""An oracle from the Pauli decomposition, which diagonalises nothing."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import LieTrotter, SuzukiTrotter

from qfr._util.validation import as_choice, as_count
from qfr.circuits.blocks import Deferred, Repeat
from qfr.circuits.clock import Clock
from qfr.circuits.hamiltonian import Hamiltonian
from qfr.circuits.oracles import Oracle
from qfr.errors import InputError

MAX_TROTTER_QUBITS = 7


class TrotterPower(Gate):
    """(prod_l exp(-i c_l P_l))^count under one control, where `sequence` lists c_l P_l in order.

    Qubits: the n system qubits, then the control. Cost: at most 4n - 2 CX per Pauli rotation.
    `matrix` is the uncontrolled product, multiplied out so that a simulator need not repeat it.
    """

    def __init__(self, sequence: SparsePauliOp, count: int, matrix: np.ndarray) -> None:
        self.sequence = sequence
        self.count = count
        self.matrix = matrix
        super().__init__("trotter_power", sequence.num_qubits + 1, [])

    def _define(self) -> None:
        step = Deferred("trotter_step", self.num_qubits, partial(_controlled_step, self.sequence))
        self.definition = QuantumCircuit(self.num_qubits)
        self.definition.append(Repeat(step, self.count), range(self.num_qubits))

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        idle = np.kron(np.diag([1, 0]), np.eye(len(self.matrix)))
        return np.asarray(idle + np.kron(np.diag([0, 1]), self.matrix), dtype=dtype)

    def inverse(self, annotated: bool = False) -> "TrotterPower":
        return TrotterPower(-self.sequence[::-1], self.count, self.matrix.conj().T)


class TrotterOracle(Oracle):
    """U as `steps` Trotter-Suzuki steps of the given `order`; its error falls as steps^-order.

    Without `steps`, takes enough to move no eigenvalue by more than `accuracy`.
    Cost: steps (2^m - 1) controlled steps for each pass of an m-qubit clock.
    """

    name = "trotter"
    classical_steps = ("decompose the matrix into Pauli strings",)

    def __init__(
        self,
        hamiltonian: Hamiltonian | ArrayLike,
        *,
        order: int = 2,
        steps: int | None = None,
        accuracy: float = 1e-6,
    ) -> None:
        super().__init__(hamiltonian)
        if self.hamiltonian.num_qubits > MAX_TROTTER_QUBITS:
            raise InputError(
                f"the Trotter oracle takes at most {MAX_TROTTER_QUBITS} system qubits, and "
                f"{self.hamiltonian.name} needs {self.hamiltonian.num_qubits}; use oracle='dense'"
            )
        self.order = as_choice(order, "order", (1, 2, 4))
        self._steps = None if steps is None else as_count(steps, "steps")
        self._accuracy = accuracy
        matrix = self.hamiltonian.padded()
        self._scale = float(np.abs(matrix).max()) or 1.0
        paulis = SparsePauliOp.from_operator(matrix / self._scale, atol=1e-15, rtol=1e-15)
        self._paulis = SparsePauliOp(paulis.paulis, paulis.coeffs.real)
        self._bases: dict[float, tuple[SparsePauliOp, np.ndarray]] = {}

    def steps(self, time: float) -> int:
        """The number of steps in one U."""
        if self._steps is not None:
            return self._steps
        # A step of length d perturbs the Hamiltonian by under d^order * weight^(order + 1).
        weight = float(np.abs(self._paulis.coeffs).sum()) * self._scale
        per_radian = (weight / self._accuracy) ** (1 / self.order)
        return max(1, math.ceil(2 * np.pi * abs(time) * weight * per_radian))

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        if clock.time not in self._bases:
            self._bases[clock.time] = self._step(clock.time)
        sequence, matrix = self._bases[clock.time]
        count = self.steps(clock.time) * clock.zoom
        matrix = _unitary_power(matrix, count)
        for bit, control in enumerate(ticks):
            circuit.append(TrotterPower(sequence, count << bit, matrix), [*system, control])
            matrix = _unitary_power(matrix, 2)

    def _step(self, time: float) -> tuple[SparsePauliOp, np.ndarray]:
        """One step's rotations in order, and their product."""
        width = self.hamiltonian.num_qubits
        length = -2 * np.pi * time * self._scale / self.steps(time)
        formula = SuzukiTrotter(self.order)
        rotations = formula.expand(PauliEvolutionGate(self._paulis, length))
        halves = [(label, qubits, angle / 2) for label, qubits, angle in rotations]
        sequence = SparsePauliOp.from_sparse_list(halves, width)
        matrix = np.eye(2**width, dtype=complex)
        paulis = sequence.paulis.matrix_iter(sparse=True)
        for pauli, angle in zip(paulis, sequence.coeffs.real, strict=True):
            matrix = np.cos(angle) * matrix - 1j * np.sin(angle) * (pauli @ matrix)
        return sequence, matrix


def _controlled_step(sequence: SparsePauliOp) -> QuantumCircuit:
    on_one = SparsePauliOp(["I", "Z"], [0.5, -0.5])
    terms = SparsePauliOp.sum([on_one.tensor(term) for term in sequence])
    return LieTrotter().synthesize(PauliEvolutionGate(terms, 1.0))


def _unitary_power(matrix: np.ndarray, count: int) -> np.ndarray:
    """matrix^count by squaring, with a Newton step each time against drift from unitarity."""
    if count == 1:
        return matrix
    half = _unitary_power(matrix, count // 2)
    power = half @ half @ matrix if count % 2 else half @ half
    return 1.5 * power - 0.5 * power @ (power.conj().T @ power)
