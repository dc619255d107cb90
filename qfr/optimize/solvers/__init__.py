"""The QUBO solvers, their protocol, and the one path on which all of them run.

A solver (`protocol`, `qaoa`, `classical`) only samples a problem that fits it. `solving` does the
rest for all of them, and is the place to start reading.
"""

from qfr.optimize.solvers.check import checked_optimum
from qfr.optimize.solvers.choice import SOLVERS, as_solver
from qfr.optimize.solvers.classical import Anneal, Dimod, Exact
from qfr.optimize.solvers.protocol import DEFAULT_SHOTS, QuboSolver, Samples
from qfr.optimize.solvers.qaoa import Adiabatic, Qaoa
from qfr.optimize.solvers.solving import classical_result, solve_problem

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
