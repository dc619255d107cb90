import numpy as np
import pytest

import qfr
from tests.matrices import with_spectrum

A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])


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


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_negative_divergence_does_not_pass():
    results = (
        qfr.divergence(A, 1.15 * A, method="histogram", shots=2000, seed=s) for s in range(20)
    )
    negative = next(result for result in results if result.value < 0 and result.error < 0.1)
    assert negative.status == "inconclusive"
    assert "cannot be negative" in negative.reason
