import numpy as np
import pytest

import qfr
from tests.matrices import random_matrix


def test_columns_of_very_different_scales_and_zero():
    b = np.array([[1e-200, 0, 1e200], [2e-200, 0, 0]])
    result = qfr.solve(np.diag([2, -4]), b)
    np.testing.assert_allclose(result.value[0], [5e-201, 0, 5e199], rtol=1e-6)


@pytest.mark.parametrize("amplify", [True, 1, 2, 9, 20])
def test_amplification_keeps_the_solution(amplify):
    plain = qfr.solve(np.diag([1, -9, 10]), [0, 1, 1])
    amplified = qfr.solve(np.diag([1, -9, 10]), [0, 1, 1], amplify=amplify)
    np.testing.assert_allclose(amplified.value, plain.value, atol=1e-9)
    if amplify is True:
        assert (
            amplified.resources.success_probability > 0.5 > 20 * plain.resources.success_probability
        )


def test_a_large_inverse_shares_its_circuits_among_many_columns(rng):
    assert qfr.inv(random_matrix(rng, 256, 4), check=False).resources.runs <= 16
