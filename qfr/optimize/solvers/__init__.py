"""The QUBO solvers, their protocol, and the one path on which all of them run."""

from qfr.optimize.solvers.adiabatic import Adiabatic
from qfr.optimize.solvers.choice import SOLVERS, as_solver
from qfr.optimize.solvers.classical import Anneal, Dimod, Exact
from qfr.optimize.solvers.protocol import DEFAULT_SHOTS, QuboSolver, Samples
from qfr.optimize.solvers.qaoa import Qaoa
from qfr.optimize.solvers.solving import classical_result, solve_problem
from qfr.optimize.solvers.verdict import checked_optimum

__all__ = [
    "DEFAULT_SHOTS",
    "SOLVERS",
    "Adiabatic",
    "Anneal",
    "Dimod",
    "Exact",
    "Qaoa",
    "QuboSolver",
    "Samples",
    "as_solver",
    "checked_optimum",
    "classical_result",
    "solve_problem",
]


# Until images.py and assignment/solvers.py use as_solver.
_solve = solve_problem


def solve_problem(problem, solver="qaoa", **more):  # type: ignore
    run = {k: more.pop(k) for k in ("backend", "shots", "seed", "check", "progress") if k in more}
    return _solve(problem, as_solver(solver, defaults=more), **run)


def solver_name(solver, others=()):  # type: ignore
    return solver if solver in others else as_solver(solver, others=others).name


def gap_accounts(gap, resolution, proven):  # type: ignore
    gap = gap if abs(gap) > resolution else 0.0
    return {"gap": gap, "reference_proven": proven, "proven_optimal": proven and gap <= 0}
