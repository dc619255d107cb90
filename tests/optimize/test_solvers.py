"""The contract that every QUBO solver keeps, and what is particular to QAOA."""

from itertools import product

import dimod
import numpy as np
import pytest
from dwave.samplers import TabuSampler
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.optimize import Problem, from_dimod, proof, read_graph, to_dimod
from qfr.optimize.reduction import reduce

SOLVERS = ["qaoa", "adiabatic", "anneal", "exact", TabuSampler()]


def graph(seed, size, density=0.4):
    edges = np.triu(np.random.default_rng(seed).random((size, size)) < density, 1)
    return edges | edges.T


def states(size):
    return np.array([*product((0, 1), repeat=size)])


def least(matrix):
    return min(x @ matrix @ x for x in states(len(matrix)))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_contract_on_a_qubo(solver, scale, rng):
    matrix = rng.normal(size=(8, 8)) * scale
    given = matrix.copy()
    result = qfr.solve_qubo(given, solver=solver, seed=0)
    assert result.value @ matrix @ result.value == pytest.approx(least(matrix))
    assert result.details["energy"] == pytest.approx(least(matrix))
    assert (result.passed, result.details["gap"], result.details["proven_optimal"]) == (
        True,
        0,
        True,
    )
    assert bool(len(result.circuits)) == (solver in ("qaoa", "adiabatic"))
    np.testing.assert_array_equal(given, matrix)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("adjacency", "size"),
    [
        (np.zeros((0, 0)), 0),
        (np.zeros((1, 1)), 1),
        (np.zeros((40, 40)), 40),
        (1 - np.eye(6), 1),
        (1 - np.eye(30), 1),
        (np.kron(np.eye(6), np.roll(np.eye(5), 1, axis=0)), 12),
        (graph(0, 10), -least(Problem.from_graph(graph(0, 10)).qubo())),
    ],
)
def test_contract_on_graphs(solver, adjacency, size):
    options = {"qubits": 10, "rounds": 3} if solver in ("qaoa", "adiabatic") else {}
    chosen = qfr.independent_set(adjacency, solver=solver, seed=0, **options).value
    assert len(chosen) == size
    assert list(chosen) == sorted(set(chosen))
    assert not adjacency[np.ix_(chosen, chosen)].any()


@pytest.mark.parametrize("solver", SOLVERS)
def test_weights(solver):
    path = np.eye(3, k=1)
    assert list(qfr.independent_set(path, solver, weights=[1, 2.5, 1], seed=0).value) == [1]


@given(st.integers(0, 999), st.integers(1, 9), st.floats(0.1, 0.9), st.integers(0, 5))
def test_reductions_keep_the_optimum(seed, size, density, enough):
    weights = np.random.default_rng(seed).integers(1, 3, size)
    problem = Problem.from_graph(graph(seed, size, density), weights)
    chosen, left = reduce(problem, enough)
    rest = least(problem.restrict(left).qubo()) if len(left) else 0
    assert problem.energies(chosen) + rest == least(problem.qubo())
    assert not problem.conflicts[np.ix_(chosen, left)].any()


@given(st.integers(0, 999))
def test_repair_leaves_feasible_local_minima(seed):
    rng = np.random.default_rng(seed)
    problem = Problem.from_qubo(rng.normal(size=(6, 6)), graph(seed, 6, 0.3))
    repaired = problem.repair(states(6))
    energies = problem.energies(repaired)
    assert np.all(np.isfinite(energies) & (energies <= problem.energies(states(6)) + 1e-9))
    assert np.all(energies - 1e-9 <= problem.energies(repaired[:, None] ^ np.eye(6, dtype=bool)).T)
    assert least(problem.qubo()) == pytest.approx(problem.energies(states(6)).min())


@pytest.mark.parametrize("density", [0, 0.3])
def test_the_integer_program_agrees_with_enumeration(density, rng, monkeypatch):
    problem = Problem.from_qubo(rng.normal(size=(10, 10)), graph(1, 10, density))
    monkeypatch.setattr(proof, "ENUMERATED_VARIABLES", 0)
    state, proven = proof.optimum(problem)
    assert proven
    assert problem.energies(state) == pytest.approx(problem.energies(states(10)).min())


def test_the_time_limit_gives_an_unproven_feasible_set():
    adjacency = graph(0, 300, 0.1)
    with pytest.warns(qfr.CheckWarning):
        result = qfr.independent_set(adjacency, "exact", time_limit=0.001, seed=0)
    assert result.status == "failed"
    assert len(result.value) > 20
    assert not result.details["proven_optimal"]


def test_the_accounts_are_what_the_samples_show():
    adjacency = graph(3, 12)
    result = qfr.independent_set(adjacency, seed=0, shots=4000)
    facts, (counts,) = result.details, result.raw
    best = sum(n for bits, n in counts.items() if bits.count("1") == len(result.value)) / 4000
    assert (
        facts["optimum_frequency"] == best == pytest.approx(facts["optimum_probability"], abs=0.03)
    )
    assert "".join(str(int(v in result.value)) for v in range(12))[::-1] in counts
    assert facts["repair_gain"] == 0
    assert set(facts["controls"]) == {"greedy", "uniform"}
    paper = qfr.independent_set(adjacency, mixer="standard", penalty="paper", seed=0).details
    assert facts["optimum_probability"] > 5 * paper["optimum_probability"]
    assert facts["optimum_probability"] > 5 * facts["uniform_probability"]


def test_a_slower_sweep_is_more_adiabatic():
    quick, slow = (qfr.independent_set(graph(2, 8), "adiabatic", steps=n, seed=0) for n in (4, 80))
    assert slow.details["optimum_probability"] > max(0.7, 2 * quick.details["optimum_probability"])


def test_problems_past_the_qubit_budget(rng):
    result = qfr.independent_set(graph(5, 50, 0.2), qubits=10, seed=0)
    assert (result.resources.qubits, result.details["reference_proven"]) == (10, True)
    assert result.details["gap"] <= 1
    dense = qfr.solve_qubo(rng.normal(size=(20, 20)), qubits=8, seed=0)
    assert (dense.resources.qubits, dense.details["gap"]) == (8, 0)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_dimod_round_trip(vartype):
    model = dimod.BQM({"b": 1, "a": -2, 7: 0.5}, {("a", "b"): 3, (7, "a"): -1}, 4, vartype)
    matrix, offset, labels = from_dimod(model)
    for x in states(3):
        values = 2 * x - 1 if vartype == "SPIN" else x
        assert x @ matrix @ x + offset == model.energy(dict(zip(labels, values, strict=True)))
        assert to_dimod(matrix.T).energy(dict(enumerate(x))) == x @ matrix @ x


@pytest.mark.parametrize(
    ("adjacency", "options", "message"),
    [
        (np.ones((2, 3)), {}, "square"),
        (np.zeros((2, 2)), {"solver": "magic"}, "dimod sampler"),
        (np.zeros((2, 2)), {"weights": [1, -1]}, "positive"),
        (np.zeros((2, 2)), {"penalty": 0.5}, "penalty"),
        (np.zeros((2, 2)), {"qubits": 50}, "qubits"),
        (np.broadcast_to(0, (10**5, 10**5)), {}, "limit"),
    ],
)
def test_refusals(adjacency, options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.independent_set(adjacency, **options)


def test_annealing_on_dimacs(data):
    clique = read_graph(data("dimacs") / "C125.9.clq").complement()
    assert len(qfr.independent_set(clique.adjacency, "anneal", seed=0).value) == 34
