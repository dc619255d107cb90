import numpy as np
import pytest

import qfr
from qfr.faces.state.qsvt import trimmed_slices


def test_counts_from_a_large_singular_value_do_not_leak_into_a_small_one():
    values, uneven = np.array([1.0, 1e-4]), np.array([0.508, 0.492])
    np.testing.assert_allclose(trimmed_slices(uneven, values, 2, 10_000), [1e-4, 1])
    np.testing.assert_allclose(trimmed_slices(np.array([0.75, 0.25]), values, 1, np.inf), 0.750025)


@pytest.mark.parametrize(("size", "poses", "ridge", "each"), [(4, 0, 1e-3, 1), (8, None, 1e-2, 3)])
def test_singular_values_below_the_ridge_keep_the_trace_right(size, poses, ridge, each, lfw):
    recognizer = qfr.FaceRecognizer(size, poses=poses, ridge=ridge, solver="qsvt")
    assert recognizer.fit(lfw[: 4 * each], np.repeat(range(4), each)).status == "passed"
