import numpy as np
import pytest

from qfr import circuits as qc
from qfr import testing
from qfr.linalg import Hhl
from qfr.optimize import Adiabatic, Anneal, Exact, Qaoa
from tests.matrices import random_matrix

A = np.array([[2.0, 0.6], [0.6, 1.2]])
WIDE = random_matrix(np.random.default_rng(3), 4, 3)


@pytest.mark.parametrize(
    "oracle", ["dense", "block", qc.Trotter(order=4), qc.DensityOracle([[1, 0.5]])]
)
def test_our_oracles_keep_their_contract(oracle):
    testing.check_oracle(oracle)


def test_block_encodings_keep_the_operators_contract():
    encoding = qc.block_encode(A, shift=True)
    testing.check_operator(encoding)
    testing.check_operator(encoding @ qc.block_encode([[2, 1j], [0, 2]]))


@pytest.mark.parametrize(
    ("solver", "matrix"),
    [
        ("hhl", WIDE[:3, :3]),
        ("hhl", [[2, 1j], [0, 2]]),
        (Hhl(oracle="trotter"), A),
        (Hhl(oracle="block"), A),
        ("qsvt", A),
        ("qsvt", [[2, 1j], [0, 2]]),
    ],
)
def test_our_linear_solvers_keep_their_contract(solver, matrix):
    testing.check_linear_solver(solver, matrix, tol=0.1)


@pytest.mark.parametrize("solver", [Qaoa(), Adiabatic(), Anneal(), Exact()], ids=repr)
def test_our_qubo_solvers_keep_their_contract(solver):
    testing.check_qubo_solver(solver)


def test_a_solver_with_the_wrong_scale_breaks_the_contract():
    class Boastful(Hhl):
        def plan(self, hamiltonian, goal):
            inversion = super().plan(hamiltonian, goal)
            inversion.scale *= 1.1
            return inversion

    with pytest.raises(AssertionError, match="scale times"):
        testing.check_linear_solver(Boastful())
