"""An oracle from the user's own unitary."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, quantum_info
from qiskit.circuit import Gate

from qfr._util.validation import as_number, as_square
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.gates.blocks import BasisChange
from qfr.circuits.gates.control import as_unitary, controlled, without_layout
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.oracles.base import Oracle
from qfr.circuits.oracles.powers import RepeatedStep, append_powers
from qfr.errors import InputError

# Up to this width a step is multiplied out for ideal Aer. Squaring a wider one is too slow.
_MAX_MULTIPLIED_QUBITS = 9


class UnitaryOracle(Oracle):
    """Your own exp(iAt), global phase included, as an oracle for A.

    Cost for each pass of an m-qubit clock: m controlled copies of a circuit that has t as its
    parameter, or a multiple of 2^m - 1 copies of a fixed one.

    Args:
        hamiltonian: A itself, which gives the bounds and the check. No gate is made from it.
        unitary: A circuit whose one parameter is t and which is right for every t; or a fixed
            circuit, gate or matrix.
        time: The t of a fixed unitary. For exp(-iAs), as Qiskit's gates have it, give -s.

    Examples:
        >>> import numpy as np, qfr
        >>> from qiskit import QuantumCircuit
        >>> A, step = [[2, 1], [1, 2]], QuantumCircuit(1, global_phase=2 * 0.5)
        >>> _ = step.rx(-2 * 0.5, 0)  # exp(0.5i (2 + X))
        >>> oracle = qfr.circuits.UnitaryOracle(A, step, time=0.5)
        >>> qfr.solve(A, [3, 0], oracle=oracle).value.round(4)
        array([ 2., -1.])
    """

    name = "unitary"

    def __init__(
        self,
        hamiltonian: Hamiltonian | ArrayLike,
        unitary: QuantumCircuit | Gate | ArrayLike,
        *,
        time: float | None = None,
    ) -> None:
        super().__init__(hamiltonian)
        if self.hamiltonian.dilated:
            raise InputError("exp(iAt) is unitary only for a Hermitian A, and this one is not")
        self._unitary = _as_circuit(unitary, self.hamiltonian.num_qubits)
        parameters = 1 if time is None else 0
        if self._unitary.num_parameters != parameters:
            raise InputError(
                "give either a circuit whose one parameter is t, or a fixed unitary and its time"
            )
        if time is not None:
            self.unit_time = as_number(time, "time", -np.inf) / (2 * np.pi)
            if not self.unit_time:
                raise InputError("time must not be zero")
            self._unitary = as_unitary(self._unitary, "the unitary")

    @classmethod
    def of(cls, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """Refuses: there is no such oracle without the unitary."""
        raise InputError("pass UnitaryOracle(A, unitary), and not the class")

    @cached_property
    def _step(self) -> RepeatedStep:
        small = self._unitary.num_qubits <= _MAX_MULTIPLIED_QUBITS
        matrix = quantum_info.Operator(self._unitary).data if small else None
        return RepeatedStep(partial(controlled, self._unitary), matrix)

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append controlled copies of the unitary."""
        if self.unit_time:
            count = round(clock.time / self.unit_time) * clock.zoom
            if not math.isclose(count * self.unit_time, clock.time * clock.zoom):
                raise InputError("the clock's time must be a multiple of the unitary's, over 2 pi")
            append_powers(circuit, self._step, count, system, ticks)
            return
        for bit, tick in enumerate(ticks):
            power = self._unitary.assign_parameters([2 * np.pi * clock.time * (clock.zoom << bit)])
            circuit.compose(controlled(power), [*system, tick], inplace=True)

    def run_key(self) -> Any:
        """The matrix, the unitary and its time."""
        return self.hamiltonian, self._unitary, self.unit_time


def _as_circuit(unitary: Any, width: int) -> QuantumCircuit:
    """A circuit, a gate or a matrix as a new circuit on `width` qubits."""
    if isinstance(unitary, QuantumCircuit):
        unitary = without_layout(unitary, "the unitary")
    elif not isinstance(unitary, Gate):
        matrix = as_square(unitary, "the unitary", 2**width)
        if not np.allclose(matrix @ matrix.conj().T, np.eye(len(matrix)), rtol=0, atol=1e-9):
            raise InputError("the matrix given as the unitary is not unitary")
        padded = np.eye(2**width, dtype=complex)
        padded[: len(matrix), : len(matrix)] = matrix
        unitary = BasisChange(padded)
    if unitary.num_qubits != width:
        raise InputError(f"the unitary has {unitary.num_qubits} qubits, where A takes {width}")
    if isinstance(unitary, QuantumCircuit):
        return unitary.copy()
    circuit = QuantumCircuit(width)
    circuit.append(unitary, circuit.qubits)
    return circuit
