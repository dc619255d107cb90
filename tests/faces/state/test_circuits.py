import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit

from qfr.circuits import amplitude_encoding
from qfr.execution.runner import Runner
from qfr.faces.state.circuits import eigenbasis_filter, to_eigenbasis


@given(st.integers(1, 16), st.floats(-5, 0))
def test_the_flag_rises_as_the_inverse_says(rank, log_ridge):
    rng, ridge = np.random.default_rng(rank), 10**log_ridge
    vectors = np.linalg.qr(rng.normal(size=(16, rank)))[0].T
    values, probe = np.geomspace(1, 1e-5, rank), rng.normal(size=16)
    person = eigenbasis_filter(values, to_eigenbasis(vectors), ridge).circuit
    circuit = QuantumCircuit(5).compose(amplitude_encoding(probe)).compose(person)
    matrix = vectors.T * values @ vectors + ridge * np.eye(16)
    expected = ridge * probe @ np.linalg.solve(matrix, probe) / (probe @ probe)
    assert Runner().distribution(circuit, [4], {})[1] == pytest.approx(expected, abs=1e-9)
