"""What phase estimation needs from a Hamiltonian, and the exact way to provide it."""

from abc import ABC, abstractmethod
from functools import cached_property

from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr.circuits.blocks import BasisChange, PhasePowers
from qfr.circuits.clock import Clock
from qfr.circuits.hamiltonian import Hamiltonian


class Oracle(ABC):
    """Controlled powers of U = exp(2 pi i time A), between `enter` and `leave`."""

    name: str
    classical_steps: tuple[str, ...]
    #: True where the powers act on eigenvector indices, in the basis that `enter` changes to.
    diagonal = False
    #: Qubits that are reset and reused. An oracle that needs any is not unitary.
    work_qubits = 0

    def __init__(self, hamiltonian: Hamiltonian | ArrayLike) -> None:
        given = hamiltonian
        self.hamiltonian = given if isinstance(given, Hamiltonian) else Hamiltonian(given)

    def enter(self, circuit: QuantumCircuit, system: list) -> None:  # noqa: B027
        """Append whatever must come before the first power."""

    def leave(self, circuit: QuantumCircuit, system: list) -> None:  # noqa: B027
        """Append whatever must come after the last power."""

    @abstractmethod
    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append U^(zoom t) on `system` (then the work qubits), where `ticks` holds t."""


class DenseOracle(Oracle):
    """U^t = V exp(2 pi i time t D) V^H, from A = V D V^H: exact, at O(N^3) classical cost.

    One basis change serves every power. Cost on n system and m clock qubits: two n-qubit
    unitaries (about 4^n / 2 CX each), and (m + 1) 2^n - 2 CX for each pass of the clock.
    """

    name = "dense"
    classical_steps = ("diagonalise the matrix to synthesise exp(iAt)",)
    diagonal = True

    @cached_property
    def _basis_changes(self) -> tuple[BasisChange, BasisChange]:
        basis = self.hamiltonian.eigenbasis[1]
        return BasisChange(basis.conj().T, "to eigenbasis"), BasisChange(basis, "from eigenbasis")

    def enter(self, circuit: QuantumCircuit, system: list) -> None:
        circuit.append(self._basis_changes[0], system)

    def leave(self, circuit: QuantumCircuit, system: list) -> None:
        circuit.append(self._basis_changes[1], system)

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        turns = self.hamiltonian.eigenbasis[0] * clock.time * clock.zoom
        circuit.append(PhasePowers(turns, clock.bits), [*system, *ticks])
