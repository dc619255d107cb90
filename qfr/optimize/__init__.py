"""QUBO and independent-set solvers.

`routines` has the public functions, which pose a `Problem` and hand it to `solvers`. `qaoa` trains
QAOA's angles, and `assignment` solves quadratic assignment problems. The other modules are the
classical methods that these share: `reduction`, `local_search`, `restarts` and `proof`.
"""

from qfr.io.graphs.reader import read_graph
from qfr.optimize.conversion import from_dimod, to_dimod, to_operator
from qfr.optimize.problem import Problem
from qfr.optimize.qaoa.objectives import ConstrainedObjective, QaoaObjective
from qfr.optimize.qaoa.prediction import predicted_energy, qaoa_angles
from qfr.optimize.routines import independent_set, solve_qubo
from qfr.optimize.solvers import Adiabatic, Anneal, Dimod, Exact, Qaoa, QuboSolver, Samples

__all__ = [
    "Adiabatic",
    "Anneal",
    "ConstrainedObjective",
    "Dimod",
    "Exact",
    "Problem",
    "Qaoa",
    "QaoaObjective",
    "QuboSolver",
    "Samples",
    "from_dimod",
    "independent_set",
    "predicted_energy",
    "qaoa_angles",
    "read_graph",
    "solve_qubo",
    "to_dimod",
    "to_operator",
]
