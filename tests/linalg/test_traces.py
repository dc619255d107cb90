import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

import qfr
from qfr.execution.backends import local_backend
from tests.matrices import random_matrix


@given(st.lists(st.integers(-(2**20), 2**20), min_size=1, max_size=9), st.integers(-60, 60))
def test_trace_is_exact_on_fixed_point_numbers(integers, exponent):
    assert qfr.trace(np.diag(integers) * 2.0**exponent).value == sum(integers) * 2.0**exponent


def test_trace_of_a_complex_matrix(rng):
    matrix = random_matrix(rng, 6, 5, "complex")
    assert qfr.trace(matrix).value == pytest.approx(np.trace(matrix), rel=1e-8)


def test_trace_is_the_adders_output(rng):
    result = qfr.trace(np.diag([3, -9, 2]))
    assert result.raw[0] == {"111100": 1}
    assert Statevector(result.circuits[0]).probabilities_dict()["111100"] == pytest.approx(1)
    assert result.value == -4
    matrix = rng.normal(size=(5, 5))
    assert qfr.trace(matrix, tol=1e-2).error > 1000 * qfr.trace(matrix).error


def test_the_longest_finest_trace_is_exact(rng):
    diagonal = rng.integers(2**50, 2**51, 4096) * -1.0
    result = qfr.trace(np.diag(diagonal), tol=1e-12)
    assert result.value == float(sum(map(int, diagonal)))


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_devices_simulator_without_its_noise_runs_as_a_device():
    backend = AerSimulator.from_backend(local_backend("fake_manila"), noise_model=None)
    result = qfr.trace([[2, 1], [1, 3]], backend=backend, seed=0)
    assert (result.status, result.provenance.readout) == ("passed", "counts")
