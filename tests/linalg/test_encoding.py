import numpy as np
import pytest
from qiskit.quantum_info import Statevector

import qfr


@pytest.mark.parametrize(
    ("vector", "state"),
    [([1, 1], [0.5**0.5] * 2), ([0.5773, 0.81654], [0.577296287535, 0.816534749045])],
)
def test_encode_normalises(vector, state):
    np.testing.assert_allclose(qfr.encode(vector).value, state, atol=1e-12)


def test_encode_flattens_and_replays():
    result = qfr.encode([[1, -2, 2], [0, 4j, 0]])
    np.testing.assert_allclose(result.value, np.array([1, -2, 2, 0, 4j, 0]) / 5, atol=1e-14)
    np.testing.assert_allclose(Statevector(result.circuits[0]).data[:6], result.value, atol=1e-12)


@pytest.mark.parametrize("vector", [[], [0, 0], [1, np.nan], "text", None])
def test_encode_refusals(vector):
    with pytest.raises(qfr.InputError):
        qfr.encode(vector)


@pytest.mark.parametrize("tol", [0.02, 0.1, 0.3])
def test_a_truncated_encoding_stays_within_tol_on_fewer_gates(lfw, tol):
    result = qfr.encode(lfw[0][:16, :16], tol=tol)
    assert tol / 4 < result.error <= tol / 2
    assert result.resources.gate_counts()["cx"] < 254
