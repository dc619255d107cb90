"""Linear solvers: the protocol, and qfr's own two."""

from qfr.linalg.solvers.base import Goal, LinearSolver
from qfr.linalg.solvers.hhl import Hhl
from qfr.linalg.solvers.qsvt import Qsvt

__all__ = ["Goal", "Hhl", "LinearSolver", "Qsvt"]
