"""HHL as a linear solver. `Estimation` holds its settings, and chooses the oracle and the table."""

from __future__ import annotations

from dataclasses import dataclass

from qfr._util.keywords import explicit
from qfr.circuits import Hamiltonian, Inversion
from qfr.circuits.estimation.hhl import HhlInversion
from qfr.linalg.accuracy import COARSE_TOL
from qfr.linalg.estimation import Estimation
from qfr.linalg.solvers.base import Goal, LinearSolver


@dataclass(frozen=True, kw_only=True)
class Hhl(Estimation, LinearSolver):
    """The algorithm of Harrow, Hassidim and Lloyd. `solver="hhl"` is short for `Hhl()`.

    Args:
        oracle: "dense" (the default), "block", "trotter", `Trotter(...)`, or an Oracle or
            its class.
        clock: "kaiser" for a tapered clock and a fitted table, or "flat" for the textbook's.
        clock_bits: The clock's size, in place of what the tolerance needs.

    Examples:
        >>> import qfr
        >>> from qfr.circuits import Trotter
        >>> from qfr.linalg import Hhl
        >>> qfr.solve([[2, 1], [1, 3]], [1, -2], solver=Hhl(oracle=Trotter(order=4))).status
        'passed'
    """

    @property
    def usual_tol(self) -> float:
        """The flat clock's error falls too slowly for anything fine."""
        return COARSE_TOL if self.flat else 0.0

    def plan(self, hamiltonian: Hamiltonian, goal: Goal) -> Inversion:
        """HHL on the smallest clock that reaches the goal."""
        # The efficiency is the least success amplitude to accept at the smallest eigenvalue.
        if self.flat:
            efficiency = 0.0  # the textbook's rotations leave no choice
        elif goal.sampled:
            efficiency = 0.75  # failures waste shots, so a larger clock is worth it
        else:
            efficiency = 0.25
        oracle, table, bounds, error, steps = self.plan_table(
            hamiltonian, goal.tol, goal.bounds, efficiency
        )
        inversion = HhlInversion(oracle, table)
        inversion.error, inversion.upper = error, bounds.upper
        inversion.details = {
            **inversion.details,
            "condition": bounds.condition,
            "definite": bounds.sign != 0,
        }
        inversion.classical_steps = [*steps, "make the rotation table from the bounds"]
        return inversion


# An unknown keyword's error then lists the valid ones.
Hhl.__init__ = explicit(Hhl.__init__)  # type: ignore[method-assign]
