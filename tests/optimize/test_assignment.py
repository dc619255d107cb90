from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize.assignment import Assignment, assignment_qubo, read_qaplib, solve_assignment
from qfr.optimize.assignment.solvers import CLASSICAL


def random_problem(seed, size):
    """With a general, a symmetric and an antisymmetric term, and a linear part."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, 3, size, size))
    first[1], first[2] = first[1] + first[1].T, first[2] - first[2].T
    return Assignment(first, second, rng.normal(size=(size, size)))


def least(problem):
    return min(problem.cost(np.array(p)) for p in permutations(range(problem.size)))


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from(["exact", "tabu"]))
def test_small_problems_are_solved_exactly(seed, size, solver):
    problem = random_problem(seed, size)
    assert problem.cost(solve_assignment(problem, solver, seed=0).value) == pytest.approx(
        least(problem)
    )


@given(st.integers(0, 999), st.integers(1, 6))
def test_lawler_form_has_the_same_cost(seed, size):
    problem, order = random_problem(seed, size), np.random.default_rng(seed).permutation(size)
    x = np.eye(size)[order].ravel()
    assert x @ problem.lawler() @ x == pytest.approx(problem.cost(order))


@given(st.integers(0, 999), st.integers(1, 4))
def test_the_qubos_minimum_is_the_best_permutation(seed, size):
    problem = random_problem(seed, size)
    qubo = assignment_qubo(problem)
    state = qfr.solve_qubo(qubo.problem.qubo(), "exact").value
    assert state.sum() == size
    assert problem.cost(qubo.decode(state)) == pytest.approx(least(problem))


@pytest.mark.parametrize("solver", [*CLASSICAL, "qaoa", "adiabatic", "anneal"])
@pytest.mark.parametrize("size", [1, 2, 4])
def test_contract(solver, size, rng):
    first, second = rng.integers(0, 9, (2, size, size))
    result = qfr.solve_qap(first, second, solver=solver, seed=0)
    order = result.value
    assert sorted(order) == list(range(size))
    assert result.details["objective"] == np.sum(first * second[np.ix_(order, order)])
    assert result.passed
    assert result.details["reference_proven"]
    assert result.details["gap"] >= 0


def test_pruned_candidates():
    problem = random_problem(0, 6)
    assert len(assignment_qubo(problem, 2).pairs) == 12
    forced = solve_assignment(problem, "anneal", candidates=np.eye(6)[::-1], seed=0)
    assert list(forced.value) == [5, 4, 3, 2, 1, 0]
    with pytest.raises(qfr.InputError, match="no one-to-one"):
        assignment_qubo(problem, np.eye(6, k=1))


@pytest.mark.parametrize(
    ("sizes", "solver", "message"),
    [((2, 3), "tabu", "one size"), ((13, 13), "exact", "at most 12"), ((80, 80), "sm", "limited")],
)
def test_refusals(sizes, solver, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve_qap(*map(np.eye, sizes), solver=solver)


@pytest.mark.parametrize(("name", "best"), [("nug20", 2570), ("bur26a", 5426670), ("had14", 2724)])
def test_qaplib(name, best, data):
    result = qfr.solve_qap(*read_qaplib(data("qaplib") / f"{name}.dat"), seed=0)
    assert result.details["objective"] == best
