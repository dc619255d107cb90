"""The exact oracle, from the matrix's eigenvectors."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from qiskit import QuantumCircuit

from qfr.circuits.costs import unitary_cx
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.gates.blocks import BasisChange, PhasePowers
from qfr.circuits.oracles.base import Oracle


class DenseOracle(Oracle):
    """U^t = V exp(2 pi i time t D) V^H, from A = V D V^H: exact, at O(N^3) classical cost.

    One basis change serves every power. Cost on n system and m clock qubits: two n-qubit
    unitaries (about 4^n / 2 CX each), and (m + 1) 2^n - 2 CX for each pass of the clock.

    Args:
        hamiltonian: The matrix, of at most 4,096 rows.

    Examples:
        >>> from qfr.circuits import Clock, DenseOracle
        >>> DenseOracle([[2, 1], [1, 3]]).cx_count(Clock(bits=4, time=0.2))
        8
    """

    name = "dense"
    classical_steps = ("diagonalise the matrix to synthesise exp(iAt)",)
    diagonal = True

    @cached_property
    def _basis_changes(self) -> tuple[BasisChange, BasisChange]:
        basis = self.hamiltonian.eigenbasis[1]
        return BasisChange(basis.conj().T, "to eigenbasis"), BasisChange(basis, "from eigenbasis")

    def enter(self, circuit: QuantumCircuit, system: list) -> None:
        """Append V^H."""
        circuit.append(self._basis_changes[0], system)

    def leave(self, circuit: QuantumCircuit, system: list) -> None:
        """Append V."""
        circuit.append(self._basis_changes[1], system)

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append every power of the diagonal as one block."""
        turns = self.hamiltonian.eigenbasis[0] * clock.time * clock.zoom
        circuit.append(PhasePowers(turns, clock.bits), [*system, *ticks])

    def cx_count(self, clock: Clock) -> int:
        """By formula, so that it holds for sizes that cannot be built."""
        return PhasePowers.most_cx(self.hamiltonian.num_qubits, clock.bits)

    def frame_cx(self) -> int:
        """The two basis changes, by formula."""
        return 2 * unitary_cx(self.hamiltonian.num_qubits)

    def run_key(self) -> Any:
        """The matrix."""
        return self.hamiltonian
