import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qfr.circuits import Bounds, approximate
from qfr.circuits.oracles.walk_tables import walk_table
from qfr.circuits.qsvt.polynomials import inverse_degree, inverse_polynomial, log_polynomial
from qfr.errors import InputError

INTERVALS = st.sampled_from(
    [(0.5, 4.5), (0, 4), (-1e-17, 4), (-0.3, 4), (-4, 4), (-4, 1), (-4, -1)]
)


def spectrum(interval, gap, sign):
    """Points that the bounds allow, the ends of the gap among them."""
    points = np.concatenate([np.linspace(*interval, 2001), [-gap, gap]])
    inside = (points >= interval[0]) & (points <= interval[1])
    return points[inside & (np.abs(points) >= gap) & (points * sign >= 0)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(INTERVALS, st.floats(0.05, 3.9), st.booleans(), st.integers(1, 10))
def test_the_polynomials_reach_their_error_and_stay_bounded(interval, gap, definite, digits):
    sign, tol = definite * (1 if sum(interval) >= 0 else -1), 10.0**-digits
    points, inverse = spectrum(interval, gap, sign), inverse_polynomial(interval, gap, sign, tol)
    assert inverse.degree == inverse_degree(interval, gap, sign, tol)
    assert np.abs(inverse(points) * points - 1).max() <= tol * 1.001 + 1e-12
    assert np.abs(inverse.sampled()[1]).max() * gap < 2 + 1.2 * digits
    logs = log_polynomial(interval, gap, sign, tol)(points)
    assert np.abs(logs - np.log(np.abs(points) / gap)).max() <= 2 * tol


def test_a_shifted_definite_matrix_needs_the_root_of_its_condition():
    degrees = [inverse_degree((0, 1), 1 / condition, 1, 1e-3) for condition in (100, 10_000)]
    assert degrees[1] / degrees[0] == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("inverse", [True, False])
@pytest.mark.parametrize(("interval", "sign"), [((0, 4), 1), ((-3, 4), 0), ((-4.5, -0.5), -1)])
def test_a_walk_table_averages_to_its_function(interval, sign, inverse):
    table = walk_table(interval, Bounds(0.5, 4.5, sign), 1e-4, inverse, None, False)
    points = spectrum(interval, 0.5, sign)[::40]
    turns = np.arccos((2 * points - sum(interval)) / np.ptp(interval)) / (2 * np.pi)
    found = table.clock.distributions(turns) @ table.values
    misses = (
        found * points / table.scale - 1 if inverse else found - np.log(abs(points) / table.scale)
    )
    assert np.abs(misses).max() < 1e-4


def test_any_smooth_function_is_approximated_and_an_even_one_stays_even():
    def filtered(v):
        return np.sqrt(1e-3 / (v + 1e-3))

    points = np.linspace(0, 1, 5001)
    found = approximate(filtered, (0, 1), 1e-3, relative=True)(points)
    assert 1e-4 < np.abs(found / filtered(points) - 1).max() < 1.01e-3
    assert not approximate(np.cos, (-3, 3), 1e-8).coefficients[1::2].any()


def test_a_function_with_a_jump_is_refused(monkeypatch):
    monkeypatch.setattr("qfr.circuits.qsvt.polynomials.MAX_DEGREE", 100)
    with pytest.raises(InputError, match="smooth the function"):
        approximate(np.sign, (-1, 1), 1e-3)
