import numpy as np
import pytest

import qfr
from qfr.execution.backends import depolarizing
from tests.dead import dead_backend
from tests.matrices import random_matrix, with_spectrum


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


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("size", [2, 4, 8])
def test_no_logdet_passes_on_a_uniform_histogram(size, rng):
    with dead_backend("uniform"):
        for condition in (2, 10):
            matrix = random_matrix(rng, size, condition)
            assert not qfr.logdet(matrix, method="histogram", shots=4096, seed=0).passed


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize(("noise", "status"), [(1e-3, "passed"), (0.03, "inconclusive")])
def test_a_determinant_that_noise_alone_gives_needs_clean_counts(noise, status):
    matrix = np.diag([1, 1.9, 2, 2, 2.1, 2.2, 2.3, 3])
    result = qfr.det(matrix, method="histogram", backend=depolarizing(noise), shots=2000, seed=0)
    assert result.error < result.tolerance
    assert result.status == status


def test_an_unchecked_logdet_takes_its_sign_from_the_circuits():
    quick = {"method": "histogram", "check": False}
    with pytest.raises(qfr.InputError, match="negative"):
        qfr.logdet(np.diag([1, -2]), **quick)
    result = qfr.logdet(np.diag([1, -2]), absolute=True, **quick)
    assert (result.value, result.status) == (pytest.approx(np.log(2)), None)
    assert qfr.det(np.diag([1, -2]), **quick).value == pytest.approx(-2)
