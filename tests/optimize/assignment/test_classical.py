"""The classical searches, with seeded answers so that no change to them goes unseen."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize.assignment import read_qaplib, solve_assignment
from qfr.optimize.assignment.beam_search import beam_search
from qfr.optimize.assignment.swaps import annealing, tabu_search
from tests.optimize.assignment.problems import least, random_problem

COSTS = {"tabu": 10660, "faq": 11189, "ga": 10727, "gnccp": 10836}
COSTS |= {"sm": 12881, "smac": 13658, "pgm": 13061, "ipfp": 13201, "rrwm": 13720}


@pytest.mark.parametrize("solver", COSTS)
def test_cost(solver):
    first, second = np.random.default_rng(3).integers(20, size=(2, 12, 12))
    result = qfr.solve_qap(first, second, solver, seed=0, check=False)
    assert result.details["objective"] == COSTS[solver]


@pytest.mark.parametrize(("name", "best"), [("nug20", 2570), ("bur26a", 5426670), ("had14", 2724)])
def test_qaplib(name, best, data):
    result = qfr.solve_qap(*read_qaplib(data("qaplib") / f"{name}.dat"), seed=0)
    assert result.details["objective"] == best


@pytest.mark.parametrize("terms", [3, 7])
@given(st.integers(0, 999), st.integers(2, 5), st.integers(0, 2))
def test_each_search_alone_solves_small_problems(terms, seed, size, dummies):
    """Seven terms are searched on the table of couplings, and three on the terms themselves."""
    problem = random_problem(seed, size, terms)
    problem.first[:, :dummies] = problem.first[:, :, :dummies] = problem.linear[:dummies] = 0
    start, best = np.arange(size), pytest.approx(least(problem), abs=1e-4)
    assert problem.cost(tabu_search(problem, start, 300, seed)) == best
    assert problem.cost(solve_assignment(problem, "exact").value) == best
    assert problem.cost(annealing(problem, start, 1e5, 0.4, seed)) <= problem.cost(start)
    if dummies < size <= 4:
        assert problem.cost(beam_search(problem)) == best


def test_faq_takes_only_one_pair_of_matrices():
    with pytest.raises(qfr.InputError, match="one pair"):
        solve_assignment(random_problem(0, 3), "faq")
