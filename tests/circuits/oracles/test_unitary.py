import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from scipy.linalg import expm

import qfr
from qfr import circuits as qc
from qfr import testing
from qfr.execution.hashing.fingerprints import fingerprint
from tests.matrices import relative

A = np.array([[2.0, 0.6], [0.6, 1.2]])


def own_unitaries():
    t, matrix = Parameter("t"), np.array([[2, 0.5], [0.5, 2]])
    free = QuantumCircuit(1, global_phase=2 * t)
    free.rx(-t, 0)
    gate = PauliEvolutionGate(SparsePauliOp(["I", "X"], [2, 0.5]), 0.4)
    return {
        "free time": qc.UnitaryOracle(matrix, free),
        "gate": qc.UnitaryOracle(matrix, gate, time=-0.4),
        "matrix": qc.UnitaryOracle(-matrix, expm(-0.9j * matrix), time=0.9),
        "indefinite": qc.UnitaryOracle(A - 1.5 * np.eye(2), expm(1j * A) / np.exp(1.5j), time=1),
        "dense": qc.DenseOracle(A),
        "trotter": qc.TrotterOracle(A, accuracy=1e-7),
    }


@pytest.mark.parametrize("name", own_unitaries())
def test_an_oracle_that_was_made_beforehand(name):
    oracle = own_unitaries()[name]
    matrix = oracle.hamiltonian.matrix
    testing.check_oracle(oracle)
    assert (
        relative(qfr.solve(matrix, [1, 2], oracle=oracle).value, np.linalg.solve(matrix, [1, 2]))
        < 1e-6
    )
    assert qfr.eigh(matrix, oracle=oracle, seed=0).passed
    assert qfr.det(matrix, oracle=oracle, method="histogram", tol=1e-3).passed
    assert fingerprint(oracle) == fingerprint(own_unitaries()[name])


def test_a_wrong_unitary_fails_the_check_and_the_contract():
    oracle = qc.UnitaryOracle(A, expm(0.5j * A), time=0.6)
    with pytest.warns(qfr.CheckWarning):
        assert qfr.solve(A, [1, 2], oracle=oracle).status == "failed"
    with pytest.raises(AssertionError, match="does not show the eigenvalue"):
        testing.check_oracle(oracle)
