import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qfr.faces.matrix.descriptors import sparsify


@given(st.integers(2, 9), st.floats(0.01, 1))
def test_sparsified_matrices_stay_positive(size, fraction):
    factor = np.random.default_rng(size).normal(size=(size, 2))
    matrix = sparsify(factor @ factor.T, fraction)
    assert np.linalg.eigvalsh(matrix).min() > -1e-12
    assert np.sum(matrix == 0) >= fraction * size * (size - 1) - 2
