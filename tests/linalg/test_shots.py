import numpy as np
import pytest

import qfr
from tests.matrices import random_matrix
from tests.shot_cases import CASES, deviations


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("name", CASES)
def test_standard_errors_are_calibrated(name):
    runs = [deviations(CASES[name](shots=3000, seed=seed)) for seed in range(20)]
    errors, stderr = np.concatenate(runs, axis=1)
    assert 0.65 < np.sqrt(np.mean((errors / stderr) ** 2)) < 1.35


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("name", ["encode, signed", "solve", "det"])
def test_error_falls_as_the_root_of_shots(name):
    def error(shots):
        return np.linalg.norm([CASES[name](shots=shots, seed=seed).error for seed in range(16)])

    assert 5 < error(400) / error(40_000) < 20


def test_the_least_favourable_right_hand_side_is_within_three_percent(rng):
    matrix = random_matrix(rng, 4, 4)
    b = np.linalg.eigh(matrix)[1][:, -1]
    result = qfr.solve(matrix, b, shots=100_000, seed=0)
    assert result.error < 0.03
    assert all(sum(counts.values()) == 100_000 for counts in result.raw)
    assert all(circuit.num_clbits for circuit in result.circuits)


def test_tolerance_does_not_depend_on_the_outcome():
    assert len({CASES["solve"](shots=5000, seed=seed).tolerance for seed in range(3)}) == 1


def test_too_few_shots_fail_the_check(rng):
    with pytest.warns(qfr.CheckWarning):
        assert not qfr.inv(random_matrix(rng, 4, 50), shots=10, seed=0).passed


def test_signs_and_products_from_counts(rng):
    matrix = np.diag([-1.3, 2.0, 3.1])
    result = qfr.det(matrix, shots=20_000, seed=0)
    assert abs(result.value + 8.06) < 4 * result.stderr
    assert qfr.trace(matrix, shots=100).value == pytest.approx(3.8, abs=1e-8)


def test_repeated_eigenvalues_and_components_from_counts(rng):
    values, _ = qfr.eigh(np.ones((3, 3)) - np.eye(3), shots=5000, seed=0).value
    np.testing.assert_allclose(values, [-1, -1, 2], atol=1e-3)
    samples = rng.normal(size=(50, 4)) * [3, 2, 1, 0.5]
    pca = qfr.QPCA(2, shots=5000, seed=0).fit(samples)
    expected = np.linalg.eigvalsh(np.cov(samples.T))[:1:-1]
    np.testing.assert_allclose(pca.explained_variance_, expected, rtol=1e-3)
