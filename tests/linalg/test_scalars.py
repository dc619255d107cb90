"""encode, trace, det, logdet and divergence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qfr
from qfr.execution.runner import Runner
from qfr.linalg.arithmetic import log_products
from tests.matrices import random_matrix, with_spectrum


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


@given(st.lists(st.floats(-600, 600), min_size=1, max_size=6))
def test_products_cannot_overflow(logs):
    found = log_products(Runner(), np.array([logs]), 1e-2)[0]
    assert found == pytest.approx(sum(logs), abs=1e-2)


@pytest.mark.parametrize("method", ["product", "histogram"])
@pytest.mark.parametrize(
    "eigenvalues",
    [
        [0.7],
        [-1.3, 2.1, 5],
        [-1.3, -2.1, 5],
        [-1.1, -2, -3],
        [1.05] + [0.05] * 31,
        np.linspace(1, 20, 32),
        [1, 1.0001, 1.0002, 3, 3, -3],
    ],
)
def test_determinant(eigenvalues, method, rng):
    result = qfr.det(with_spectrum(rng, eigenvalues, real=False), method=method, tol=1e-4)
    assert result.value == pytest.approx(np.prod(eigenvalues), rel=1e-4)
    assert any(c.name == "qft_multiplier" for c in result.circuits[:2]) == (
        method == "product" and len(eigenvalues) > 1
    )


def test_repeated_eigenvalues_are_squared_and_multiplied(rng):
    result = qfr.det(with_spectrum(rng, [0.3] * 15 + [1.7]))
    np.testing.assert_allclose(result.details["factors"], [0.3] * 15 + [1.7], rtol=1e-6)
    assert result.resources.runs < 10


@pytest.mark.parametrize("choices", [{"oracle": "trotter", "tol": 1e-4}, {"clock": "flat"}])
def test_determinant_choices(choices, rng):
    matrix = random_matrix(rng, 3, 3, "indefinite")
    result = qfr.det(matrix, method="histogram", **choices)
    assert result.value == pytest.approx(np.linalg.det(matrix), rel=result.tolerance)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarser_clock_raises_the_determinants_error(rng):
    matrix = random_matrix(rng, 4, 20)
    assert qfr.det(matrix, clock_bits=3).error > 1000 * qfr.det(matrix).error


def test_only_the_absolute_value_for_other_matrices(rng):
    matrix = random_matrix(rng, 3, 4, "complex")
    with pytest.raises(qfr.InputError, match=r"not Hermitian.*absolute=True"):
        qfr.det(matrix)
    expected = abs(np.linalg.det(matrix))
    assert qfr.det(matrix, absolute=True).value == pytest.approx(expected, rel=1e-6)


def test_logdet_goes_where_det_cannot():
    with pytest.raises(qfr.InputError, match="use logdet"):
        qfr.det(1e-100 * np.eye(4))
    assert qfr.logdet(1e-100 * np.eye(4)).value == pytest.approx(-400 * np.log(10), abs=1e-6)
    assert qfr.logdet(np.eye(3)).value == pytest.approx(0, abs=1e-6)
    with pytest.raises(qfr.InputError, match="negative"):
        qfr.logdet(np.diag([1, -2]))


@pytest.mark.parametrize("real", [True, False])
def test_divergence(real, rng):
    x, y = (with_spectrum(rng, rng.uniform(0.1, 2, 3), real) for _ in range(2))
    ratios = np.linalg.eigvals(x @ np.linalg.inv(y)).real
    result = qfr.divergence(x, y)
    assert result.value == pytest.approx(np.sum(ratios - np.log(ratios) - 1), rel=1e-6)
    assert {"hhl", "qft_adder", "qft_multiplier"} <= {c.name for c in result.circuits}
    assert qfr.divergence(x, x, method="histogram").value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.diag([1, -1]), "Y is not positive definite"),
        (np.diag([1, 0]), "Y is not positive definite"),
        ([[1, 1], [0, 1]], "Y is not Hermitian"),
        (np.eye(3), "must match"),
    ],
)
def test_divergence_refusals(y, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.divergence(np.eye(2), y)


def test_the_longest_finest_trace_is_exact(rng):
    diagonal = rng.integers(2**50, 2**51, 4096) * -1.0
    result = qfr.trace(np.diag(diagonal), tol=1e-12)
    assert result.value == float(sum(map(int, diagonal)))
