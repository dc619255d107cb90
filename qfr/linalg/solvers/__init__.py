"""Linear solvers: the protocol, qfr's own, and their names."""

from qfr.linalg.solvers.base import Goal, LinearSolver
from qfr.linalg.solvers.hhl import Hhl
from qfr.linalg.solvers.qsvt import Qsvt

SOLVERS: dict[str, type[LinearSolver]] = {"hhl": Hhl, "qsvt": Qsvt}

__all__ = ["SOLVERS", "Goal", "Hhl", "LinearSolver", "Qsvt"]
