"""Reductions keep an optimum."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qfr.optimize import Problem
from qfr.optimize.reduction import reduce, tightened
from tests.optimize.problems import graph, least


@given(st.integers(0, 999), st.integers(1, 9), st.floats(0.1, 0.9), st.integers(0, 5))
def test_reductions_keep_the_optimum(seed, size, density, enough):
    weights = np.random.default_rng(seed).integers(1, 3, size)
    problem = Problem.from_graph(graph(seed, size, density), weights)
    chosen, left = reduce(problem, enough)
    rest = least(problem.restrict(left).qubo()) if len(left) else 0
    assert problem.energies(chosen) + rest == least(problem.qubo())
    assert not problem.conflicts[np.ix_(chosen, left)].any()


@given(st.integers(0, 999))
def test_tightening_keeps_every_optimum(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-2, 3, (6, 6)) * rng.choice([0, 1, 1, 20], (6, 6))
    problem = Problem.from_qubo(matrix, graph(seed, 6, 0.1))
    np.testing.assert_array_equal(tightened(problem).optima, problem.optima)
