import warnings
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize import Anneal, Qaoa
from qfr.optimize.assignment import Assignment, assignment_qubo, read_qaplib, solve_assignment
from qfr.optimize.assignment.beam_search import beam_search
from qfr.optimize.assignment.classical import CLASSICAL
from qfr.optimize.assignment.swaps import annealing, tabu_search
from tests.dead import KINDS, dead_backend

lenient = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


def random_problem(seed, size, terms=3):
    """With a general, a symmetric and an antisymmetric term, and a linear part."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, terms, size, size))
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


@pytest.mark.parametrize(("size", "solver"), [(8, "sm"), (8, "tabu"), (25, "tabu"), (25, "sm")])
def test_a_poor_answer_fails(size, solver, rng):
    sparse = rng.integers(1, 99, (size, size)) * (rng.random((size, size)) < 0.15)
    options = {"swaps": 0} if solver == "tabu" else {}
    with pytest.warns(qfr.CheckWarning):
        result = qfr.solve_qap(sparse, rng.integers(99, size=(size, size)), solver, **options)
    assert result.status == "failed"
    assert result.details["objective"] > 1.01 * result.details["reference_objective"]
    assert not result.details["proven_optimal"]
    assert solver not in result.details["reference_method"]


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


@lenient
@pytest.mark.parametrize("kind", KINDS)
def test_completing_dead_counts_does_not_pass(kind):
    with dead_backend(kind):
        result = qfr.solve_qap([[0, 5], [1, 0]], [[0, 3], [2, 0]], Qaoa(depth=2, effort=1), seed=0)
    assert sorted(result.value) == [0, 1]
    assert result.status in ("failed", "inconclusive")


def test_pruned_candidates():
    problem = random_problem(0, 6)
    assert len(assignment_qubo(problem, 2).pairs) == 12
    forced = solve_assignment(problem, "anneal", candidates=np.eye(6)[::-1], check=False)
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


def test_an_optimum_that_annealing_misses_still_passes(data):
    result = qfr.solve_qap(*read_qaplib(data("qaplib") / "chr15b.dat"), seed=0)
    assert (result.status, result.details["objective"]) == ("passed", 7990)
    assert result.details["reference_method"] == "a second tabu search"
