"""The contract that every assignment solver keeps."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize import Anneal, Qaoa
from qfr.optimize.assignment import Assignment, solve_assignment
from qfr.optimize.assignment.classical import CLASSICAL
from tests.optimize.assignment.problems import least, random_problem

lenient = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from(["exact", "tabu"]))
def test_small_problems_are_solved_exactly(seed, size, solver):
    problem = random_problem(seed, size)
    assert problem.cost(solve_assignment(problem, solver, seed=0).value) == pytest.approx(
        least(problem)
    )


@lenient
@pytest.mark.parametrize("solver", [*CLASSICAL, "qaoa", "adiabatic", "anneal"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_contract(solver, size, rng):
    first, second = rng.integers(0, 9, (2, size, size))
    result = qfr.solve_qap(first, second, solver=solver, seed=0)
    order = result.value
    assert sorted(order) == list(range(size))
    assert result.details["objective"] == np.sum(first * second[np.ix_(order, order)])
    best = least(Assignment(first[None], second[None], 0 * first))
    assert result.details["reference_proven"]
    assert result.details["gap"] == result.details["objective"] - best
    assert result.passed == (result.details["objective"] <= 1.01 * best)
    assert result.passed or solver not in ("tabu", "exact", "qaoa", "adiabatic", "anneal")


@pytest.mark.parametrize("solver", ["tabu", "exact", "anneal"])
def test_any_scale_and_np_matrix(solver, rng):
    first, second = rng.integers(1, 99, (2, 4, 4))
    expected = qfr.solve_qap(first, second).value.tolist()
    with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
        matrices = np.matrix(first), np.matrix(second)
    for pair in (matrices, (first * 1e200, second), (first * 1e-200, second * 1e200)):
        assert qfr.solve_qap(*pair, solver, seed=0).value.tolist() == expected
    for scale, message in ((1e200, "overflow"), (1e-200, "underflow")):
        with pytest.raises(qfr.InputError, match=message):
            qfr.solve_qap(first * scale, second * scale, solver)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("tabu", {"shotz": 5}, "did you mean 'shots'"),
        ("tabu", {"shots": 5}, "no use for shots: it takes swaps"),
        ("tabu", {"backend": "fake_torino"}, "no use for backend"),
        ("tabu", {"candidates": 2}, "no use for candidates"),
        ("tabu", {"depth": 2}, "no use for depth"),
        ("exact", {"swaps": 2}, "no use for swaps"),
        ("qaoa", {"swaps": 2}, "no use for swaps"),
        ("anneal", {"depth": 2}, "no use for depth"),
        ("tabby", {}, "must be tabu, exact"),
    ],
)
def test_unused_arguments_are_refused(solver, options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve_qap(np.eye(3), np.eye(3), solver, **options)


def test_solver_objects(rng):
    pair = rng.integers(1, 9, (2, 3, 3))
    assert qfr.solve_qap(*pair, Anneal(reads=20), seed=0).passed
    result = qfr.solve_qap(*pair, Qaoa(depth=2, effort=1), candidates=2, seed=0)
    assert (result.status, result.details["depth"], result.resources.qubits) == ("passed", 2, 6)
    assert "kept 6 of the 9" in result.details["summary"]


@pytest.mark.parametrize(
    ("sizes", "solver", "message"),
    [((2, 3), "tabu", "one size"), ((13, 13), "exact", "at most 12"), ((80, 80), "sm", "limited")],
)
def test_refusals(sizes, solver, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve_qap(*map(np.eye, sizes), solver=solver)
