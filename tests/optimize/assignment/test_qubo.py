"""The assignment problem as a QUBO."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize import Qaoa
from qfr.optimize.assignment import assignment_qubo, solve_assignment
from tests.dead import KINDS, dead_backend
from tests.optimize.assignment.problems import least, random_problem

lenient = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


@given(st.integers(0, 999), st.integers(1, 4))
def test_the_qubos_minimum_is_the_best_permutation(seed, size):
    problem = random_problem(seed, size)
    qubo = assignment_qubo(problem)
    state = qfr.solve_qubo(qubo.problem.qubo(), "exact").value
    assert state.sum() == size
    assert problem.cost(qubo.decode(state)) == pytest.approx(least(problem))


def test_pruned_candidates():
    problem = random_problem(0, 6)
    assert len(assignment_qubo(problem, 2).pairs) == 12
    forced = solve_assignment(problem, "anneal", candidates=np.eye(6)[::-1], check=False)
    assert list(forced.value) == [5, 4, 3, 2, 1, 0]
    with pytest.raises(qfr.InputError, match="no one-to-one"):
        assignment_qubo(problem, np.eye(6, k=1))


@lenient
@pytest.mark.parametrize("kind", KINDS)
def test_completing_dead_counts_does_not_pass(kind):
    with dead_backend(kind):
        result = qfr.solve_qap([[0, 5], [1, 0]], [[0, 3], [2, 0]], Qaoa(depth=2, effort=1), seed=0)
    assert sorted(result.value) == [0, 1]
    assert result.status in ("failed", "inconclusive")
