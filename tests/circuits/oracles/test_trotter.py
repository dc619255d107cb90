import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy.linalg import expm

import qfr
from qfr import circuits as qc
from qfr.execution import synthesise
from tests.matrices import random_matrix


@pytest.mark.parametrize("order", [1, 2, 4])
def test_trotter_error_falls_at_its_order(order, rng):
    matrix = random_matrix(rng, 4, 3, "hermitian")
    exact = expm(2j * np.pi * 0.02 * matrix)

    def error(steps):
        circuit = QuantumCircuit(3)
        oracle = qc.TrotterOracle(matrix, order=order, steps=steps)
        oracle.evolve(circuit, qc.Clock(1, 0.02), [0, 1], [2])
        return np.linalg.norm(Operator(synthesise(circuit)).data[4:, 4:] - exact)

    assert np.log2(error(2) / error(4)) == pytest.approx(order, abs=0.15)


def test_the_cost_from_a_size_alone_bounds_the_built_circuits(rng):
    built = qfr.solve(random_matrix(rng, 4, 4), np.ones(4), oracle="trotter", tol=0.1)
    cx = qc.tally(built.circuits[0]).cx
    bound = qfr.resources("solve", 4, condition=4, oracle="trotter", tol=0.1).two_qubit_gates
    assert cx <= bound <= 20 * cx
