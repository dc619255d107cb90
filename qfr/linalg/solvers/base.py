"""What a linear solver supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from qfr.circuits import Bounds, Hamiltonian, Inversion


@dataclass(frozen=True)
class Goal:
    """What a linear solver is asked for.

    Attributes:
        tol: The relative error allowed in A^-1 b, for any b.
        bounds: The user's bounds on A's singular values, if any were given.
        sampled: True if a noiseless backend is read by shots. Failures then waste shots, so a
            likelier success is worth a longer circuit.

    Examples:
        >>> from qfr.circuits import Hamiltonian
        >>> from qfr.linalg import Goal, Hhl
        >>> Hhl().plan(Hamiltonian([[2, 1], [1, 3]]), Goal(tol=1e-3)).error < 1e-3
        True
    """

    tol: float
    bounds: Bounds | None = None
    sampled: bool = False


class LinearSolver(ABC):
    """A way to apply the inverse of a matrix to a state. Pass an instance as `solver`.

    A subclass supplies `plan`. qfr loads b, amplifies, runs the circuits on any backend, decodes
    and checks. docs/extending.md has a whole example.

    Attributes:
        usual_tol: No default `tol` is finer than this.

    Examples:
        >>> import numpy as np, qfr
        >>> from qiskit import QuantumCircuit
        >>> class Halve(qfr.linalg.LinearSolver):  # only for diag(1, 2)
        ...     def plan(self, hamiltonian, goal):
        ...         circuit = QuantumCircuit(2)
        ...         circuit.cry(2 * np.arccos(1 / 2), 0, 1)
        ...         return qfr.circuits.CircuitInversion(circuit, success=[0], scale=1)
        >>> qfr.solve(np.diag([1, 2]), [3, 1], solver=Halve()).value
        array([3. , 0.5])
    """

    @property
    def usual_tol(self) -> float:
        return 0.0

    @abstractmethod
    def plan(self, hamiltonian: Hamiltonian, goal: Goal) -> Inversion:
        """The circuit that inverts this matrix, with its success condition, scale and cost."""

    def run_key(self) -> Any:
        """What tells this solver from others in the job ledger: by default, all its attributes."""
        return vars(self)
