"""The quantum singular value transformation (QSVT) as a linear solver."""

from __future__ import annotations

from dataclasses import dataclass

from qfr._util.keywords import explicit
from qfr._util.validation import as_number
from qfr.circuits import Hamiltonian, Inversion
from qfr.circuits.block_encodings.choice import ENCODING_STEP, hamiltonian_encoding, is_ripple
from qfr.circuits.qsvt.inversion import QsvtInversion
from qfr.linalg.estimation import bounds_steps
from qfr.linalg.solvers.base import Goal, LinearSolver


@dataclass(frozen=True, kw_only=True)
class Qsvt(LinearSolver):
    """Inversion by a polynomial of a block encoding. `solver="qsvt"` is short for `Qsvt()`.

    It needs no clock and no eigenvector, and keeps a sparse matrix sparse.

    Args:
        shift: Leave a multiple of the identity out of the encoding. For a definite matrix that is
            diagonally dominant, the degree then grows as the root of the condition number.
        adder: "fourier" or "ripple", as for `block_encode`.
        peak: The largest size of the scaled polynomial. The chance of success grows as its
            square, and past 0.99 the phase factors take long to find.

    Examples:
        >>> import qfr
        >>> from qfr.linalg import Qsvt
        >>> qfr.solve([[2.5, -1], [-1, 2.5]], [1, 1], solver=Qsvt(), tol=1e-3).details["degree"]
        4
    """

    shift: bool = True
    adder: str = "fourier"
    peak: float = 0.9

    def __post_init__(self) -> None:
        is_ripple(self.adder)  # refuses any other name
        as_number(self.peak, "peak", 0.01, 0.995)

    def plan(self, hamiltonian: Hamiltonian, goal: Goal) -> Inversion:
        """The polynomial of least degree that reaches the goal, on the cheapest encoding."""
        encoding = hamiltonian_encoding(hamiltonian, self.shift, self.adder)
        bounds = hamiltonian.bounds_by_products(goal.bounds)
        inversion = QsvtInversion(encoding, bounds, goal.tol, self.peak)
        inversion.classical_steps = [
            *bounds_steps(goal.bounds),
            ENCODING_STEP,
            "make the polynomial from the bounds, and find its phase factors",
        ]
        return inversion


# An unknown keyword's error then lists the valid ones.
Qsvt.__init__ = explicit(Qsvt.__init__)  # type: ignore[method-assign]
