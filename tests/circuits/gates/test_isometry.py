import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator

import qfr
from qfr.circuits import Isometry
from qfr.execution import synthesise


def basis_gates(gate):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return synthesise(circuit)


@given(st.integers(1, 16), st.integers(1, 16), st.booleans(), st.integers(0, 99))
@example(8, 8, False, 0)
@example(8, 8, True, 1)
@example(2, 2, False, 3)
def test_the_gates_give_the_columns_at_the_stated_cost(rows, rank, sparse, seed):
    rng = np.random.default_rng(seed)
    whole = np.linalg.qr(rng.normal(size=(rows, rows)))[0]
    if sparse:
        whole = np.eye(rows)[rng.permutation(rows)] * rng.choice([-1, 1], rows)
    columns = whole[:, :rank]
    gate = Isometry(columns)
    circuit = basis_gates(gate)
    matrix = Operator(circuit).data
    np.testing.assert_allclose(matrix[:rows, : columns.shape[1]], columns, atol=1e-9)
    np.testing.assert_allclose(gate.apply(np.eye(len(matrix))), matrix, atol=1e-9)
    np.testing.assert_allclose(Operator(basis_gates(gate.inverse())).data, matrix.T, atol=1e-9)
    assert circuit.count_ops().get("cx", 0) <= gate.cx_count()


def test_the_stated_cost_is_close(rng):
    gate = Isometry(np.linalg.qr(rng.normal(size=(64, 8)))[0])
    assert gate.cx_count() == 476
    assert basis_gates(gate).count_ops()["cx"] > 0.95 * 476


@pytest.mark.parametrize(
    ("columns", "message"),
    [([[1, 1], [0, 1]], "orthonormal"), ([[1, 0]], "no wider than tall"), ([[1j], [0]], "real")],
)
def test_bad_columns(columns, message):
    with pytest.raises(qfr.InputError, match=message):
        Isometry(columns)
