import numpy as np
import pytest
from qiskit.circuit import Parameter
from scipy.linalg import expm

import qfr
from qfr import circuits as qc
from qfr.linalg import Hhl
from tests.matrices import random_matrix
from tests.preparations import prepared, turned

A = np.array([[2.0, 0.6], [0.6, 1.2]])
WIDE = random_matrix(np.random.default_rng(3), 4, 3)


def measured():
    return turned().measure_all(inplace=False)


def test_strings_are_short_for_objects():
    short = qfr.solve(A, [1, 2], oracle="trotter", order=4, clock_bits=7, bounds=(0.5, 3), tol=0.01)
    solver = Hhl(oracle=qc.Trotter(order=4), clock_bits=7)
    spelled = qfr.solve(A, [1, 2], solver=solver, bounds=qc.Bounds(0.5, 3), tol=0.01)
    np.testing.assert_array_equal(short.value, spelled.value)
    either, definite = (qfr.solve(A, [1, 2], bounds=qc.Bounds(0.5, 3, sign)) for sign in (0, 1))
    assert definite.resources.qubits == either.resources.qubits - 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qfr.solve(A, [1, 2], order=4), "order would have no effect"),
        (lambda: qfr.eigh(A, oracle=qc.Trotter(), steps=3), "steps would have no effect"),
        (lambda: qfr.QPCA(oracle="density", order=2).fit(WIDE), "order would have no effect"),
        (lambda: qfr.inv(A, solver=Hhl(), clock_bits=5), "clock_bits would have no effect"),
        (lambda: qfr.resources("solve", 4, depth=2), "depth would have no effect"),
        (lambda: qfr.det(A, orakle="dense"), "did you mean 'oracle'.*det takes A, absolute"),
        (lambda: qfr.QPCA(shotz=5), "QPCA takes n_components"),
        (lambda: Hhl(order=4), "Hhl takes oracle, clock, clock_bits"),
        (lambda: qfr.solve(A, [1, 2], solver="newton"), "solver must be 'hhl'"),
        (lambda: qfr.solve(A, [1, 2], oracle=print), "oracle must be one of 'dense'"),
        (lambda: qfr.solve(A, [1, 2], oracle="density"), "only QPCA"),
        (lambda: qfr.solve(A, [1, 2], oracle=qc.DenseOracle(2 * A)), "another matrix"),
        (lambda: qfr.solve(A, [1, 2], bounds=(3, 1)), "upper bound"),
        (lambda: qfr.solve(A, measured()), "must be unitary, and it has a measure"),
        (lambda: qfr.solve(A, turned(Parameter("a"))), r"no value \(a\)"),
        (lambda: qfr.solve(WIDE, turned()), "b has 1 qubits, where 4 rows take 2"),
        (lambda: qfr.solve(WIDE[:3, :3], prepared("gates")), "past the 3 rows"),
        (lambda: qfr.solve(np.ones((2, 2)), [1, 2], oracle="trotter"), "singular"),
        (lambda: qc.UnitaryOracle(A, A, time=1), "not unitary"),
        (lambda: qc.UnitaryOracle(A, turned()), "fixed unitary and its time"),
        (lambda: qfr.inv(A, oracle=qc.UnitaryOracle(A, expm(9j * A), time=9)), "shorter time"),
    ],
)
def test_wrong_keywords_states_and_oracles_are_refused(call, message):
    with pytest.raises(qfr.InputError, match=message):
        call()
