import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qfr
from qfr.linalg import expectation, overlap
from tests.matrices import random_matrix


@pytest.mark.parametrize("kind", ["negative", "complex"])
def test_observables_need_no_tomography(kind, rng):
    matrix, (b, c) = random_matrix(rng, 4, 3, kind), rng.normal(size=(2, 4))
    x, observable = np.linalg.solve(matrix, b), SparsePauliOp(["ZX", "IY"], [1, 0.5])
    measured = expectation(matrix, b, observable)
    assert measured.value == pytest.approx(np.vdot(x, observable.to_matrix() @ x).real, abs=1e-6)
    assert measured.resources.runs == 2
    assert expectation(matrix, b, observable.to_matrix()).resources.runs == 1
    assert overlap(matrix, b, c).value == pytest.approx(c @ x, abs=1e-6)


def test_an_overlap_with_a_circuit_when_the_matrix_is_dilated():
    matrix, vector = np.array([[2, 1], [0, 2.0]]), QuantumCircuit(1)
    vector.ry(1, 0)
    expected = [np.cos(0.5), np.sin(0.5)] @ np.linalg.solve(matrix, [1, -2])
    assert overlap(matrix, [1, -2], vector).value == pytest.approx(expected, abs=1e-6)


def test_an_observable_of_another_size_and_a_heralded_vector_are_refused():
    with pytest.raises(qfr.InputError, match="must have A's 2"):
        expectation(np.eye(2), [1, 2], np.eye(3))
    with pytest.raises(qfr.InputError, match="no success condition"):
        overlap(np.eye(2), [1, 2], qfr.circuits.State(QuantumCircuit(2), success=[0]))
