"""An optimiser passes only when it is right, and says "proven" only when that is so."""

from fractions import Fraction
from unittest.mock import patch

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp

import qfr
from qfr.circuits.qaoa.qubo import energy_table
from qfr.execution.aer import simulator
from qfr.optimize import Anneal, Problem, Qaoa, QuboSolver, Samples, proof
from qfr.optimize.solvers import reference
from tests.dead import KINDS, dead_backend, heavy_noise, no_gates
from tests.optimize.problems import RING, TWO, exact_energy, graph, states

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
PATHS = np.kron(np.eye(8), np.eye(3, k=1))


def wide(seed, size):
    """Small whole numbers, among a few of any size that may cancel."""
    rng = np.random.default_rng(seed)
    scales = rng.choice([1e-200, 1e-9, 0.1, 1e8, 1e13, 1e17, 1e200], 2)
    return rng.integers(-3, 4, (size, size)) * rng.choice([1, 1, 1, *scales], (size, size))


def test_the_search_leaves_a_rival_set_that_no_neighbourhood_can():
    # Four rings of five look more promising and hold 8. All of them conflict with 11 others.
    edges = np.ones((31, 31))
    edges[:20, :20], edges[20:, 20:] = np.kron(np.eye(4), np.roll(np.eye(5), 1, axis=0)), 0
    stuck, free = (qfr.independent_set(edges, qubits=8, rounds=n, seed=0) for n in (0, 4))
    assert (len(stuck.value), stuck.status) == (8, "failed")
    assert (len(free.value), free.status, free.details["sampled_energy"]) == (11, "passed", -11)
    with dead_backend("zeros"):
        dead = qfr.independent_set(edges, qubits=8, rounds=4, seed=0)
    assert (dead.status, dead.details["sampled_energy"]) == ("failed", 0)


def test_the_reference_looks_beyond_the_set_that_annealing_stays_in():
    edges = np.ones((121, 121))
    edges[:85, :85], edges[85:, 85:] = np.kron(np.eye(17), np.roll(np.eye(5), 1, axis=0)), 0

    def stuck(*arguments, **keywords):
        return np.zeros((1, 121), bool)

    with patch.multiple(reference, anneal=stuck, tabu_search=stuck):
        result = qfr.independent_set(edges, qubits=8, rounds=0, seed=0)
    assert (len(result.value), len(result.reference), result.status) == (34, 36, "failed")


@given(st.integers(0, 9999), st.integers(1, 6))
def test_enumeration_is_exact_at_any_range(seed, size):
    matrix, every = wide(seed, size), states(size)[:, ::-1]
    energies = [exact_energy(matrix, state) for state in every]
    optimal = [mask for mask, energy in enumerate(energies) if energy == min(energies)]
    problem = Problem.from_qubo(matrix)
    assert list(problem.optima) == list(problem.best(every)) == optimal
    assert problem.energy(every[-1]) == float(energies[-1])


@given(st.integers(0, 9999))
def test_an_operator_is_solved_exactly_at_any_range(seed):
    weights = np.triu(wide(seed, 4))
    pairs = [sorted({i, j}) for i in range(4) for j in range(i, 4)]
    terms = [("Z" * len(pair), pair, weights[pair[0], pair[-1]]) for pair in pairs]
    energies = [
        sum(Fraction(w) * (-1) ** int(state[on].sum()) for _, on, w in terms)
        for state in states(4)[:, ::-1]
    ]
    problem = Problem.from_qubo(SparsePauliOp.from_sparse_list(terms, 4))
    assert list(problem.optima) == [m for m, e in enumerate(energies) if e == min(energies)]


@pytest.mark.parametrize("seed", range(24))
def test_highs_is_believed_only_where_it_is_right(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    near_ties = -np.diag(1 + rng.choice([1e-13, 1e-8, 1e-3]) * rng.random(9))
    matrix, edges = (wide(seed, 9), None) if seed % 2 else (near_ties, graph(seed, 9, 0.3))
    problem = Problem.from_qubo(matrix, edges)
    monkeypatch.setattr(proof, "ENUMERATED_VARIABLES", 0)
    state, proven = proof.optimum(problem)
    assert not proven or state @ 2 ** np.arange(9) in problem.optima


@pytest.mark.parametrize("solver", ["exact", "qaoa", "anneal"])
@pytest.mark.parametrize("huge", [1e13, -1e13, 1e200])
def test_a_huge_entry_hides_no_small_one(solver, huge):
    result = qfr.solve_qubo(np.diag([huge, -1, -2, 3]), solver, seed=0)
    assert (list(result.value), result.details["proven_optimal"]) == ([huge < 0, 1, 1, 0], True)


@pytest.mark.parametrize("enumerated", [22, 0])
@pytest.mark.parametrize("entry", [(0, 0, 1e8), (0, 1, 1e8), (0, 1, -1e8)])
def test_small_integers_beside_one_of_1e8(entry, enumerated, rng, monkeypatch):
    size = 23 if enumerated else 12
    matrix = rng.integers(-3, 4, (size, size)).astype(float)
    matrix[entry[:2]] = entry[2]
    monkeypatch.setattr(proof, "ENUMERATED_VARIABLES", enumerated)
    facts = qfr.solve_qubo(matrix, "exact", seed=0).details
    assert facts["energy"] == energy_table(matrix).min()
    assert facts["proven_optimal"] == (enumerated > 0 or entry[2] > 0)


def test_a_graph_written_with_huge_penalties_is_proven():
    edges = graph(0, 40, 0.2)
    facts = qfr.solve_qubo(1e12 * edges - np.eye(40), "exact", seed=0).details
    assert facts["proven_optimal"]
    assert facts["energy"] == qfr.independent_set(edges, "anneal", seed=0).details["energy"]


@pytest.mark.parametrize(
    ("solver", "method"),
    [
        ("anneal", "tabu"),
        (SimulatedAnnealingSampler(), "tabu"),
        (TabuSampler(), "anneal"),
        ("exact", "anneal"),
    ],
)
def test_no_solver_is_its_own_reference(solver, method, rng):
    result = qfr.solve_qubo(rng.normal(size=(23, 23)), solver, seed=0)
    assert (result.details["reference_method"], result.status) == (method, "passed")


def test_a_poor_answer_fails(rng):
    result = qfr.solve_qubo(
        rng.normal(size=(30, 30)), Anneal(reads=1, sweeps=1, repair=False), seed=0
    )
    facts = result.details
    assert (result.status, facts["proven_optimal"]) == ("failed", False)
    assert result.error == pytest.approx(facts["gap"] / -facts["reference_energy"])


def knapsack(seed, size):
    """A model with a penalty for the weight, and its optimum by dynamic programming."""
    rng = np.random.default_rng(seed)
    worths, weights = rng.integers(1, 100, size), rng.integers(1, 100, size)
    best, model = np.zeros(weights.sum() // 2 + 1), dimod.CQM()
    for worth, weight in zip(worths, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + worth)
    items = list(dimod.Binaries(range(size)))
    model.set_objective(-dimod.quicksum(map(lambda x, w: int(w) * x, items, worths)))
    model.add_constraint(
        dimod.quicksum(map(lambda x, w: int(w) * x, items, weights)) <= len(best) - 1
    )
    return dimod.cqm_to_bqm(model)[0], -best[-1]


@pytest.mark.parametrize(
    ("solver", "offset"), [("qaoa", True), ("anneal", True), ("anneal", False)]
)
def test_nobody_knows_the_optimum_where_the_methods_disagree(solver, offset):
    model, optimum = knapsack(4, 30)
    constant = model.offset
    if not offset:  # every answer is then within 1% of every other
        model.offset = 0
    result = qfr.solve_qubo(model, solver, seed=0)
    assert optimum == -1434 < 1.01 * (result.details["energy"] + constant - model.offset)
    assert result.status == "inconclusive"
    assert "the optimum is unknown" in result.reason


def test_a_large_constant_does_not_excuse_a_miss(rng):
    model = dimod.BQM(rng.normal(size=(12, 12)), "BINARY")
    model.offset = -1e9
    assert qfr.solve_qubo(model, "anneal", seed=0).passed
    result = qfr.solve_qubo(model, Anneal(reads=1, sweeps=1, repair=False), seed=0)
    assert (result.error < 1e-6, result.status) == (True, "inconclusive")


def test_an_answer_far_below_an_unproven_reference_is_not_vouched_for():
    model, _ = knapsack(6, 30)
    poor = reference.ReferenceSolution(np.zeros(model.num_variables, bool), "anneal")
    with patch("qfr.optimize.solvers.check.reference_for", return_value=poor):
        result = qfr.solve_qubo(model, seed=0)
    assert (result.details["gap"] < 0, result.status) == (True, "inconclusive")


@pytest.mark.parametrize("size", [30, 150])
def test_ordinary_problems_still_pass(size, rng):
    glass = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < 5 / size), 1)
    assert qfr.solve_qubo(dimod.BQM(np.zeros(size), glass, 0, "SPIN"), "anneal", seed=0).passed
    assert qfr.independent_set(nx.random_regular_graph(3, size, seed=1), "anneal", seed=0).passed


@pytest.mark.parametrize("qubits", [8, 6])
def test_samples_that_are_worse_than_random_bits_do_not_pass(qubits):
    cubic = nx.random_regular_graph(3, 8, seed=1)
    wrong, right = (
        Qaoa(angles=[0.6, beta], train=False, mixer="standard", qubits=qubits)
        for beta in (0.4, -0.4)
    )
    result = qfr.independent_set(cubic, wrong, seed=0)
    assert (result.error, result.status) == (0, "inconclusive")
    assert "no better than random bits" in result.reason
    assert qfr.independent_set(cubic, right, seed=0).passed


def test_a_high_mean_is_forgiven_where_the_optimum_is_likely():
    class Gambler(QuboSolver):
        def sample(self, problem, runner):
            circuit = qfr.circuits.amplitude_encoding([0, 0, 0.65, 0.76])
            return Samples.measure(circuit, runner)

    result = qfr.solve_qubo([[-1, 30], [0, -2]], Gambler(), seed=0)
    assert result.details["mean_energy"] > result.details["controls"]["uniform_before_repair"]
    assert result.passed


@pytest.mark.parametrize("solver", ["qaoa", "adiabatic", Qaoa(qubits=4, rounds=3)])
def test_no_gates_and_heavy_noise_do_not_pass(solver):
    with no_gates():
        assert not qfr.independent_set(RING, solver, seed=0).passed
    assert not qfr.independent_set(RING, solver, backend=heavy_noise(), seed=0).passed


def test_an_infeasible_answer_fails():
    stuck = Qaoa(
        mixer="standard", initial_state=np.ones(7), angles=[0, 0], train=False, repair=False
    )
    result = qfr.independent_set(RING, stuck, seed=0)
    assert (len(result.value), result.status) == (7, "failed")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "call",
    [
        lambda: qfr.independent_set(PATHS, seed=0),
        lambda: qfr.independent_set(graph(1, 16), qubits=6, rounds=3, seed=0),
        lambda: qfr.solve_qubo(np.eye(3), seed=0),
        lambda: qfr.solve_qubo(TWO, Qaoa(depth=1, train="samples", effort=0.1), seed=0),
    ],
)
def test_repair_does_not_excuse_a_dead_backend(call, kind):
    with dead_backend(kind):
        assert not call().passed


@pytest.mark.parametrize("backend", [None, "fake_manila"])
@pytest.mark.parametrize("bit", [0, 1])
def test_a_backend_that_is_stuck_on_the_optimum_does_not_pass(bit, backend):
    def stuck(result, index):
        return {bit * (2 ** result.results[index].header["memory_slots"] - 1): 1024}

    matrix = (1 - 2 * bit) * np.eye(3)
    assert qfr.solve_qubo(matrix, seed=0).passed
    with (
        patch.object(simulator, "outcomes", stuck),
        patch("qfr.execution.aer.local.outcomes", stuck),
    ):
        result = qfr.solve_qubo(matrix, backend=backend, seed=0)
    assert (list(result.value), result.passed) == ([bit] * 3, False)


def test_a_run_without_circuits_says_so():
    result = qfr.solve_qubo(np.eye(30), seed=0)
    assert (result.status, result.resources.runs, result.error) == ("inconclusive", 0, 0)
    assert "no circuit ran" in result.reason
    assert result.details["summary"].startswith("No circuit ran")


def test_the_summary_says_who_found_what():
    result = qfr.independent_set(PATHS, seed=0)
    facts = result.details
    assert result.passed
    assert (facts["sampled_energy"], facts["reduction_energy"], facts["repair_gain"]) == (
        -14,
        -2,
        0,
    )
    assert "the circuits' samples found -14, reductions -2 and repair 0" in facts["summary"]
    idle = Qaoa(angles=[0, 0], train=False)
    assert (
        "found 0, reductions 0 and repair -3" in qfr.independent_set(RING, idle).details["summary"]
    )
