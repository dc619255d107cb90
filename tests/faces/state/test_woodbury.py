import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfr.faces.pictures.amplitudes import unit_rows
from qfr.faces.state import woodbury


@given(st.integers(1, 20), st.integers(1, 5), st.floats(-4, 0), st.booleans())
def test_the_low_rank_twin_is_the_dense_divergence(own, shared, log_ridge, complex_probe):
    rng, ridge = np.random.default_rng(own), 10**log_ridge
    rows = rng.normal(size=(own + shared, 9)) / 5
    probe = unit_rows(rng.normal(size=9) + complex_probe * 1j * rng.normal(size=9))
    flags, sums = woodbury.flags_and_sums([rows[:own]], rows[own:], ridge, probe[None])
    X, Y = np.outer(probe, probe.conj()) + ridge * np.eye(9), rows.T @ rows + ridge * np.eye(9)
    ratio = np.linalg.solve(Y, X)
    exact = np.trace(ratio).real - np.linalg.slogdet(ratio)[1] - 9
    assert flags[0, 0] / ridge + sums.offsets(ridge, ridge)[0] == pytest.approx(exact, 1e-6)
