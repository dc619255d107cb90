"""An assignment problem's forms have the same cost."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.optimize.assignment.problems import random_problem


@given(st.integers(0, 999), st.integers(1, 6))
def test_lawler_form_has_the_same_cost(seed, size):
    problem, order = random_problem(seed, size), np.random.default_rng(seed).permutation(size)
    x = np.eye(size)[order].ravel()
    assert x @ problem.lawler() @ x == pytest.approx(problem.cost(order))
