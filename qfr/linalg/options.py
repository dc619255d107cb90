"""The keywords that the routines share, turned into the objects that they stand for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qfr._util.validation import qubits_for
from qfr.circuits import Hamiltonian, Inversion
from qfr.circuits.operators.base import as_operator
from qfr.circuits.operators.bounds import as_bounds
from qfr.circuits.oracles import as_oracle_choice
from qfr.errors import InputError
from qfr.execution.runner import ON_DEVICE, Readout
from qfr.linalg.accuracy import COARSE_TOL, DEFAULT_TOL, as_tol
from qfr.linalg.estimation import Estimation
from qfr.linalg.solvers import Goal, Hhl, LinearSolver, Qsvt

# The asymmetry, relative to the largest entry, that is put down to rounding.
HERMITIAN_SLACK = 1e-10
# From counts, the default tol is this share of the shot noise, so that its bias does not show.
_SHARE_OF_SHOT_NOISE = 0.05
# The keywords that set up phase estimation.
_PHASE_KEYWORDS = ("clock_bits", "clock", "oracle", "order", "steps")


@dataclass(frozen=True)
class Options:
    """One call's keywords, checked. None means that a keyword was not given.

    Routines ask it for what the keywords stand for: the `estimation` settings, the
    `linear_solver`, and the `inversion` that the solver plans for a matrix.
    """

    tol: float | None = None
    clock_bits: int | None = None
    clock: str | None = None
    oracle: Any = None
    order: int | None = None
    steps: int | None = None
    bounds: Any = None
    solver: str | LinearSolver = "hhl"

    def __post_init__(self) -> None:
        if self.tol is not None:
            object.__setattr__(self, "tol", as_tol(self.tol))
        object.__setattr__(self, "bounds", as_bounds(self.bounds))
        if not isinstance(self.solver, LinearSolver) and self.solver not in ("hhl", "qsvt"):
            raise InputError(f"solver must be 'hhl', 'qsvt' or a LinearSolver, not {self.solver!r}")
        if self._phase_keywords:
            _ = self.estimation  # refuses a wrong keyword at once, before any work

    @cached_property
    def estimation(self) -> Estimation:
        """How phases are estimated, for HHL or for anything else."""
        oracle = self.oracle
        if oracle is None and self._is_qsvt:
            oracle = "block"  # beside QSVT, the determinants should diagonalise nothing either
        if self.order is not None or self.steps is not None:
            oracle = as_oracle_choice(oracle, self.order, self.steps)
        clock = "kaiser" if self.clock is None else self.clock
        return Estimation(oracle=oracle, clock=clock, clock_bits=self.clock_bits)

    @property
    def _phase_keywords(self) -> list[str]:
        return [name for name in _PHASE_KEYWORDS if getattr(self, name) is not None]

    @property
    def _is_qsvt(self) -> bool:
        return self.solver == "qsvt" or isinstance(self.solver, Qsvt)

    @cached_property
    def linear_solver(self) -> LinearSolver:
        if isinstance(self.solver, LinearSolver):
            return self.solver
        if self.solver == "qsvt":
            return Qsvt()
        return Hhl(**vars(self.estimation))

    def only_solving(self) -> Options:
        """For a routine that only solves: itself, after refusing keywords that it would ignore."""
        given = self._phase_keywords
        if self._is_qsvt and self.oracle == "block":
            given.remove("oracle")  # QSVT does use a block encoding
        if given and self.solver != "hhl":
            raise InputError(
                f"{' and '.join(given)} would have no effect on this solver: they are short for "
                "the settings of solver='hhl', so give a solver object its own"
            )
        return self

    def tol_for(self, readout: Readout, method: str | None = None) -> float:
        """The user's `tol`, or by default the finest that is worth having with this readout.

        A determinant passes its `method`, as a device's multiplier has a default of its own.
        """
        if self.tol is not None:
            return self.tol
        if not readout.ideal:
            return ON_DEVICE.product_tol if method == "product" else ON_DEVICE.tol
        if self.clock == "flat":
            tol = COARSE_TOL
        elif readout.shots:
            tol = min(COARSE_TOL, _SHARE_OF_SHOT_NOISE / readout.shots**0.5)
        else:
            tol = DEFAULT_TOL
        if isinstance(self.solver, LinearSolver):
            return max(tol, self.solver.usual_tol)
        return tol

    def inversion(self, hamiltonian: Hamiltonian, readout: Readout) -> Inversion:
        """The solver's plan for this matrix."""
        sampled = readout.ideal and bool(readout.shots)
        goal = Goal(self.tol_for(readout), self.bounds, sampled)
        inversion = self.linear_solver.plan(hamiltonian, goal)
        if not isinstance(inversion, Inversion):
            raise InputError(
                f"a solver's plan must be an Inversion, not {type(inversion).__name__}"
            )
        # A solver may invert a non-Hermitian matrix without the dilation's qubit.
        width = hamiltonian.num_qubits
        if inversion.system_qubits not in (width, qubits_for(hamiltonian.size)):
            raise InputError(
                f"the solver's circuit has {inversion.system_qubits} qubits beside its ancillas, "
                f"where {hamiltonian.name} takes {width}"
            )
        return inversion


def nearly_hermitian(matrix: Any, name: str) -> Hamiltonian:
    """The Hamiltonian of a matrix, which counts as Hermitian if only rounding made it otherwise.

    Any other matrix A is *dilated* to the Hermitian [[0, A], [A^H, 0]].
    """
    operator = as_operator(matrix, name)
    return Hamiltonian(operator, name, max(HERMITIAN_SLACK, operator.rounding))


def hermitian(matrix: Any, name: str, why: str) -> Hamiltonian:
    """The Hamiltonian of a matrix that has to be Hermitian, for the reason `why`."""
    hamiltonian = nearly_hermitian(matrix, name)
    if hamiltonian.dilated:
        raise InputError(
            f"{name} is not Hermitian (its asymmetry is {hamiltonian.asymmetry:.1g} of its "
            f"largest entry): {why}"
        )
    return hamiltonian
