"""Quadratic assignment: classical solvers, and the same problem as a QUBO.

`problem` defines the problem, and `solvers` has the public functions. Start reading with those.
"""

from qfr.io.qaplib import read_qaplib
from qfr.optimize.assignment.problem import Assignment
from qfr.optimize.assignment.qubo import AssignmentQubo, assignment_qubo
from qfr.optimize.assignment.solvers import solve_assignment, solve_qap

__all__ = [
    "Assignment",
    "AssignmentQubo",
    "assignment_qubo",
    "read_qaplib",
    "solve_assignment",
    "solve_qap",
]
