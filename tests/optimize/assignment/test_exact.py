"""Branch and bound says "proven" only when that is so."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr

lenient = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


@lenient
@given(
    st.integers(0, 999),
    st.sampled_from([1, 1e8, 1e13, 1e20, -1e20, 1e200, 1e-200]),
    st.sampled_from([1, 0.1]),
    st.sampled_from(["exact", "tabu", "sm"]),
)
def test_proven_is_true_at_any_range(seed, large, unit, solver):
    first, second = np.random.default_rng(seed).integers(-3, 4, (2, 5, 5)) * float(unit)
    first[0, 1], first[2, 3] = large, -large

    def cost(order):
        moved = second[np.ix_(order, order)]
        return sum(Fraction(a) * Fraction(b) for a, b in zip(first.flat, moved.flat, strict=True))

    result, best = qfr.solve_qap(first, second, solver), min(map(cost, permutations(range(5))))
    assert result.details["objective"] == pytest.approx(float(cost(result.value)), rel=1e-9)
    assert not result.details["proven_optimal"] or cost(result.value) == best
    assert not result.details["reference_proven"] or cost(result.reference) == best
    assert not result.passed or cost(result.value) - best <= abs(best) / 100
    assert result.details["reference_proven"] or large != 1


def test_ties_that_rounding_could_hide_are_not_proven_by_branch_and_bound():
    flat, exact = np.ones((7, 7)), {"solver": "exact", "check": False}
    assert qfr.solve_qap(flat, flat, **exact).details["proven_optimal"]
    assert not qfr.solve_qap(flat / 10, flat / 3, **exact).details["proven_optimal"]
