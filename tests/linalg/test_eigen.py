"""eigh, QPCA and QICA."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

import qfr
from tests.matrices import random_matrix, with_spectrum


def assert_decomposes(matrix, result, tol):
    values, vectors = result.value
    size = np.linalg.norm(matrix, 2) or 1
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix), atol=tol * size)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=tol * size)
    np.testing.assert_allclose(vectors.conj().T @ vectors, np.eye(len(values)), atol=1e-10)


def test_eigenvalues_of_both_signs():
    values, vectors = qfr.eigh([[0, -0.5], [-0.5, 0]], seed=0).value
    np.testing.assert_allclose(values, [-0.5, 0.5], atol=1e-7)
    np.testing.assert_allclose(vectors, np.array([[1, 1], [1, -1]]) / np.sqrt(2), atol=1e-6)


@given(
    st.lists(st.tuples(st.integers(-2, 2), st.integers(1, 17)), min_size=1, max_size=10),
    st.booleans(),
    st.integers(-8, 8),
)
def test_repeated_clustered_and_zero_eigenvalues(pairs, real, exponent):
    eigenvalues = np.array([centre + 10.0**-gap for centre, gap in pairs]) * 10.0**exponent
    matrix = with_spectrum(np.random.default_rng(0), eigenvalues, real)
    assert_decomposes(matrix, qfr.eigh(matrix, seed=0), 1e-6)


@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), np.eye(5), np.ones((4, 4)), [[-2.0]]])
def test_degenerate_matrices(matrix):
    assert_decomposes(np.array(matrix), qfr.eigh(matrix, seed=0), 1e-6)


@pytest.mark.parametrize(
    ("size", "choices", "tol"),
    [(64, {}, 1e-6), (4, {"oracle": "trotter"}, 1e-6), (4, {"clock": "flat"}, 1e-2)],
)
def test_random_matrices(size, choices, tol, rng):
    matrix = random_matrix(rng, size, 10, "hermitian")
    assert_decomposes(matrix, qfr.eigh(matrix, seed=0, **choices), tol)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarser_clock_raises_the_error(rng):
    matrix = random_matrix(rng, 8, 5)
    errors = [qfr.eigh(matrix, clock_bits=bits, seed=0).error for bits in (3, 6, 12)]
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


def test_eigenvectors_are_states_left_by_the_circuit():
    result = qfr.eigh([[2, 1], [1, -1]], seed=0)
    replayed = Statevector(result.circuits[0]).data.reshape(-1, 2)
    for (peak, state), vector in zip(result.raw[0].items(), result.value[1].T[::-1], strict=True):
        np.testing.assert_allclose(replayed[peak], state, atol=1e-8)
        assert abs(state @ vector) == pytest.approx(np.linalg.norm(state))


def test_eigh_refuses_other_matrices():
    with pytest.raises(qfr.InputError, match="not Hermitian"):
        qfr.eigh([[1, 2], [0, 1]])


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_eigenvalues_that_share_a_peak_are_separated_or_owned_up_to(rng):
    matrix = with_spectrum(rng, [1, 1.0004])
    sharp = qfr.eigh(matrix, shots=10_000, seed=0)
    assert (np.abs(sharp.value[0] - [1, 1.0004]) < 4 * sharp.stderr[0]).all()
    assert "stderr_note" not in sharp.details
    blurred = qfr.eigh(
        with_spectrum(np.random.default_rng(0), [1, 1.03]), shots=10_000, zooms=0, seed=0
    )
    assert "shared a peak" in blurred.details["stderr_note"]
