"""An oracle from the Pauli decomposition, which diagonalises nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import LieTrotter, SuzukiTrotter

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice, as_count
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.gates.blocks import Repeat
from qfr.circuits.gates.composite import Counted
from qfr.circuits.operators.base import SizeOnly
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.oracles.base import Oracle
from qfr.circuits.oracles.powers import RepeatedStep, append_powers
from qfr.errors import InputError

# A dense matrix has 4^n Pauli strings, and each is multiplied into the step's matrix.
MAX_TROTTER_QUBITS = 7


@dataclass(frozen=True)
class Trotter:
    """The choice of a Trotter oracle, for whichever matrix a routine has to evolve under.

    `oracle="trotter"` is short for `Trotter()`.

    Args:
        order: Of the product formula: 1, 2 or 4.
        steps: In one evolution. By default, as many as the tolerance needs.

    Examples:
        >>> import qfr
        >>> from qfr.circuits import Trotter
        >>> qfr.solve([[2, 1], [1, 3]], [1, -2], oracle=Trotter(order=4)).value.round(4)
        array([ 1., -1.])
    """

    order: int = 2
    steps: int | None = None
    name: ClassVar[str] = "trotter"
    exact: ClassVar[bool] = False
    diagonal: ClassVar[bool] = False

    def __post_init__(self) -> None:
        as_choice(self.order, "order", (1, 2, 4))
        if self.steps is not None:
            object.__setattr__(self, "steps", as_count(self.steps, "steps"))

    def steps_for(self, time: float, weight: float, accuracy: float) -> int:
        """The steps in one U, for Pauli strings whose weights' sizes add up to `weight`."""
        if self.steps is not None:
            return self.steps
        # A step of length d perturbs the Hamiltonian by under d^order * weight^(order + 1).
        per_radian = (weight / accuracy) ** (1 / self.order)
        return max(1, math.ceil(2 * np.pi * abs(time) * weight * per_radian))

    def of(self, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """The oracle for one matrix, which moves no eigenvalue by more than `accuracy`."""
        if isinstance(hamiltonian.operator, SizeOnly):  # from qfr.resources, which builds nothing
            return _SizedTrotter(hamiltonian, self, accuracy)
        return TrotterOracle(hamiltonian, order=self.order, steps=self.steps, accuracy=accuracy)


# An unknown keyword's error then lists the valid ones.
Trotter.__init__ = explicit(Trotter.__init__)  # type: ignore[method-assign]


class TrotterOracle(Oracle):
    """U as a product of Pauli rotations. Its error falls as steps^-order.

    Cost: steps (2^m - 1) controlled steps for each pass of an m-qubit clock, and at most 4n - 2 CX
    for each rotation on n qubits.

    Args:
        hamiltonian: The matrix, on at most 7 qubits. A SparsePauliOp's terms are used as they are.
        order: Of the product formula: 1, 2 or 4.
        steps: In one U.
        accuracy: Without `steps`, the most that any eigenvalue may move.

    Examples:
        >>> from qfr.circuits import TrotterOracle
        >>> TrotterOracle([[2, 1], [1, 3]], accuracy=0.01).steps(time=0.1)
        51
    """

    name = "trotter"
    exact = False

    def __init__(
        self,
        hamiltonian: Hamiltonian | ArrayLike | SparsePauliOp,
        *,
        order: int = 2,
        steps: int | None = None,
        accuracy: float = 1e-6,
    ) -> None:
        super().__init__(hamiltonian)
        if self.hamiltonian.num_qubits > MAX_TROTTER_QUBITS:
            raise InputError(
                f"the Trotter oracle takes at most {MAX_TROTTER_QUBITS} system qubits, and "
                f"{self.hamiltonian.name} needs {self.hamiltonian.num_qubits}; use oracle='block'"
            )
        self._choice = Trotter(order, steps)
        self.order = order
        self._accuracy = accuracy
        self._paulis, self._scale = self.hamiltonian.paulis()
        if self.hamiltonian.operator.paulis() is None:
            self.classical_steps = ("decompose the matrix into Pauli strings",)
        self._steps_by_time: dict[float, RepeatedStep] = {}

    @classmethod
    def of(cls, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """The second-order oracle that moves no eigenvalue by more than `accuracy`."""
        return cls(hamiltonian, accuracy=accuracy)

    def run_key(self) -> Any:
        """The matrix and the settings."""
        return self.hamiltonian, self._choice, self._accuracy

    def steps(self, time: float) -> int:
        """The number of steps in one U."""
        weight = float(np.abs(self._paulis.coeffs).sum()) * self._scale
        return self._choice.steps_for(time, weight, self._accuracy)

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append a controlled power of one step for each clock qubit."""
        if clock.time not in self._steps_by_time:
            self._steps_by_time[clock.time] = self._step(clock.time)
        count = self.steps(clock.time) * clock.zoom
        append_powers(circuit, self._steps_by_time[clock.time], count, system, ticks)

    def _step(self, time: float) -> RepeatedStep:
        width = self.hamiltonian.num_qubits
        length = -2 * np.pi * time * self._scale / self.steps(time)
        formula = SuzukiTrotter(self.order)
        rotations = formula.expand(PauliEvolutionGate(self._paulis, length))
        # A rotation by an angle a is exp(-i P a / 2), so each string's coefficient is a / 2.
        halves = [(label, qubits, angle / 2) for label, qubits, angle in rotations]
        sequence = SparsePauliOp.from_sparse_list(halves, width)
        # The step's matrix, for ideal Aer to square.
        matrix = np.eye(2**width, dtype=complex)
        paulis = sequence.paulis.matrix_iter(sparse=True)
        for pauli, angle in zip(paulis, sequence.coeffs.real, strict=True):
            matrix = np.cos(angle) * matrix - 1j * np.sin(angle) * (pauli @ matrix)
        return RepeatedStep(partial(_controlled_step, sequence), matrix)


class _SizedTrotter(Oracle):
    """An upper bound on the cost for a matrix of which only the size and structure are known."""

    name = "trotter"
    exact = False

    def __init__(self, hamiltonian: Hamiltonian, choice: Trotter, accuracy: float) -> None:
        super().__init__(hamiltonian)
        self._choice, self._accuracy = choice, accuracy

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        matrix: Any = self.hamiltonian.operator
        # The spectrum is [1, condition]. The strings' weights add up to `spread` times its radius.
        width, radius = self.hamiltonian.num_qubits, (matrix.condition - 1) / 2
        if matrix.structure == "banded":
            # Each diagonal above the main one takes about N strings.
            strings, spread = 2**width * (matrix.per_row // 2), width / 2
        else:
            # Scattered entries need nearly every string, as dense ones do.
            strings = 2**width * (2**width + 1) // 2
            spread = strings**0.5
        steps = self._choice.steps_for(clock.time, 1 + radius * (1 + spread), self._accuracy)
        # A formula of order 2 applies each string twice, and one of order 4 is five of those.
        rotations = strings * {1: 1, 2: 2, 4: 10}[self._choice.order]
        step = Counted(len(system + ticks), rotations * (4 * width - 2), 2 * rotations)
        circuit.append(Repeat(step, steps * clock.zoom * (clock.bins - 1)), system + ticks)


def _controlled_step(sequence: SparsePauliOp) -> QuantumCircuit:
    """Each string's rotation where a last qubit is 1, whose projector is (I - Z) / 2."""
    on_one = SparsePauliOp(["I", "Z"], [0.5, -0.5])
    terms = SparsePauliOp.sum([on_one.tensor(term) for term in sequence])
    return LieTrotter().synthesize(PauliEvolutionGate(terms, 1.0))
