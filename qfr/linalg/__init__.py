"""Linear algebra on circuits.

Every routine has the same steps. It turns its keywords into `Options`, builds circuits, has a
`Runner` run them, and decodes the value. An `ErrorBudget`, fixed before the run, then makes the
Result and checks it against the classical answer.
"""

from qfr.linalg.determinants import det, logdet
from qfr.linalg.divergences import divergence
from qfr.linalg.eigen import eigh
from qfr.linalg.encoding import encode
from qfr.linalg.observables import expectation, overlap
from qfr.linalg.solvers import Goal, Hhl, LinearSolver, Qsvt
from qfr.linalg.systems import inv, solution, solve
from qfr.linalg.traces import trace

__all__ = [
    "Goal",
    "Hhl",
    "LinearSolver",
    "Qsvt",
    "det",
    "divergence",
    "eigh",
    "encode",
    "expectation",
    "inv",
    "logdet",
    "overlap",
    "solution",
    "solve",
    "trace",
]
