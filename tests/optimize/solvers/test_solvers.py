"""The contract that every QUBO solver keeps, whatever form the problem comes in."""

from dataclasses import dataclass

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.samplers import TabuSampler
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qfr
from qfr.circuits.qaoa.qubo import ising
from qfr.optimize import (
    Anneal,
    Dimod,
    Problem,
    Qaoa,
    QuboSolver,
    Samples,
    from_dimod,
    proof,
    read_graph,
    to_dimod,
    to_operator,
)
from qfr.optimize.reduction import reduce, tightened
from tests.optimize.problems import RING, TWO, graph, least, states

TABU = Dimod(sampler=TabuSampler(), sampler_options={"num_reads": 8, "timeout": 3})
SOLVERS = ["qaoa", "adiabatic", "anneal", "exact", TABU]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_contract_on_a_qubo(solver, scale, rng):
    matrix = rng.normal(size=(8, 8)) * scale
    given = matrix.copy().view(np.matrix)
    result = qfr.solve_qubo(given, solver=solver, seed=0)
    assert result.value @ matrix @ result.value == pytest.approx(least(matrix), rel=1e-12, abs=0)
    assert result.details["energy"] == pytest.approx(least(matrix), rel=1e-12, abs=0)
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
    matrix, controls = Problem.from_graph(adjacency).qubo(), facts["controls"]
    rows = np.array([[int(bit) for bit in bits[::-1]] for bits in counts])
    marginals, every = np.average(rows, 0, list(counts.values())), states(12)
    energies = np.sum(every @ matrix * every, axis=1)
    product = np.where(every, marginals, 1 - marginals).prod(axis=1) @ energies
    assert controls["product_before_repair"] == pytest.approx(product)
    assert controls["uniform_before_repair"] == pytest.approx(energies.mean())
    assert facts["mean_energy"] == pytest.approx(facts["predicted_energy"], abs=0.05)
    assert controls["greedy_restarts_before_repair"] > controls["greedy_restarts"]
    assert (
        controls["uniform"] == controls["product"] == controls["greedy_restarts"] == energies.min()
    )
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
    dense = qfr.solve_qubo(rng.normal(size=(20, 20)), qubits=8, rounds=20, seed=0)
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
        (np.zeros((2, 2)), {"qubits": 1}, "qubits"),
        (np.broadcast_to(0, (10**5, 10**5)), {}, "limit"),
    ],
)
def test_refusals(adjacency, options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.independent_set(adjacency, **options)


def test_annealing_on_dimacs(data):
    clique = read_graph(data("dimacs") / "C125.9.clq").complement()
    assert len(qfr.independent_set(clique.adjacency, "anneal", seed=0).value) == 34


@given(st.integers(0, 999))
def test_tightening_keeps_every_optimum(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-2, 3, (6, 6)) * rng.choice([0, 1, 1, 20], (6, 6))
    problem = Problem.from_qubo(matrix, graph(seed, 6, 0.1))
    np.testing.assert_array_equal(tightened(problem).optima, problem.optima)


@pytest.mark.parametrize("solver", [*SOLVERS, Qaoa(mixer="standard"), Qaoa(qubits=4, rounds=2)])
def test_a_vertex_with_a_loop_is_never_chosen(solver):
    path = np.eye(7, k=1) + np.diag([1, 0, 0, 0, 0, 0, 1])
    result = qfr.independent_set(path, solver, weights=[9, 1, 1, 1, 1, 1, 9], seed=0)
    assert (list(result.value), result.passed) == ([1, 3, 5], True)


@pytest.mark.parametrize("solver", ["qaoa", "exact"])
def test_an_operator_is_an_ising_model(solver):
    terms = SparsePauliOp(["ZZI", "IZZ", "IIZ", "III", "IIZ"], [1, 1, 0.25, 7, 0.25])
    result = qfr.solve_qubo(terms, solver, seed=0)
    assert (list(result.value), result.details["energy"]) == ([1, 0, 1], 4.5)
    diagonal = terms.to_matrix().diagonal().real
    np.testing.assert_allclose(qfr.QaoaObjective(terms, 1).energies, diagonal)
    assert to_operator(to_dimod(terms)).equiv(terms.simplify())


@pytest.mark.parametrize(
    "Q",
    [
        SparsePauliOp(["ZZ", "IZ"], [1 + 1e-15j, 0.5]),
        SparsePauliOp(["ZZ", "IZ", "XY"], [1, 0.5, 1e-17j]),
        SparsePauliOp(["ZZ", "IZ", "XX"], [1, 0.5, 1e-17]),
        np.array([[-3, 4 + 1e-15j], [0, -2]]),
    ],
)
def test_rounding_in_an_operator_is_no_reason_to_refuse_it(Q):
    assert list(qfr.solve_qubo(Q, "exact").value) == [1, 0]


@pytest.mark.parametrize("solver", ["qaoa", "anneal", "exact"])
def test_weights_of_zero(solver):
    path = np.eye(3, k=1)
    assert list(qfr.independent_set(path, solver, weights=[0, 2, 0], seed=0).value) == [1]
    assert qfr.independent_set(path, solver, weights=[0, 0, 0], check=False).details["energy"] == 0


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("labels", ["bca", [2, 0, 1]])
def test_a_dimod_model_is_answered_in_its_own_terms(vartype, labels):
    b, c, a = labels
    model = dimod.BQM({b: 1, c: -2, a: 0.5}, {(c, b): 3, (a, c): -1}, 4, vartype)
    best, result = dimod.ExactSolver().sample(model).first, qfr.solve_qubo(model, seed=0)
    assert (result.details["sample"], result.details["energy"]) == (best.sample, best.energy)
    order = model.variables if labels == "bca" else range(3)
    assert list(result.value) == [best.sample[label] > 0 for label in order]


def test_a_networkx_graph_is_answered_with_its_nodes():
    assert list(qfr.independent_set(nx.Graph([(1, 2), (1, 0)]), "exact").value) == [0, 2]
    grid = nx.grid_2d_graph(1, 3)
    nx.set_node_attributes(grid, {(0, 0): 1, (0, 1): 5, (0, 2): 1}, "worth")
    assert qfr.independent_set(grid, seed=0).value == [(0, 0), (0, 2)]
    assert qfr.independent_set(grid, weights="worth", seed=0).value == [(0, 1)]
    model = dimod.BQM({"a": -1, "b": -2, "c": -1}, {}, 0, "BINARY")
    result = qfr.solve_qubo(model, "exact", conflicts=nx.DiGraph(["ba", "cc"]))
    assert result.details["sample"] == {"a": 0, "b": 1, "c": 0}


@pytest.mark.parametrize(
    ("Q", "message"),
    [
        (SparsePauliOp(["XZ"]), "only Z terms.*XZ"),
        (SparsePauliOp(["ZZZ"]), "one or two qubits"),
        (SparsePauliOp(["ZZ"], [1j]), "real"),
        (nx.path_graph(3), "independent_set"),
        ([[1e308, 1e308], [0, -1e308]], "scale it"),
    ],
)
def test_what_is_not_a_qubo_is_refused(Q, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve_qubo(Q)


@pytest.mark.parametrize(
    ("solver", "keywords", "message"),
    [
        ("anneal", {"depth": 2}, "no use for depth; it takes reads, sweeps"),
        ("qaoa", {"time_limit": 60}, "no use for time_limit"),
        ("adiabatic", {"cvar": 0.2}, "no use for cvar"),
        ("exact", {"qubits": 5}, "no use for qubits"),
        ("exact", {"penalty": 2}, "no use for penalty"),
        ("qaoa", {"penalty": 1.5, "mixer": "constrained"}, "no use for penalty"),
        ("qaoa", {"sampler_options": {}}, "no use for sampler_options"),
        ("anneal", {"shots": 10}, "no use for shots"),
        ("exact", {"backend": "fake_manila"}, "runs no circuits"),
        (TabuSampler(), {"reads": 3}, "no use for reads"),
        (TabuSampler(), {"sampler_options": {"num_read": 3}}, "did you mean 'num_reads'"),
        (Anneal(reads=2), {"reads": 3}, "twice"),
        ("qaoa", {"dept": 3}, "did you mean 'depth'"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(solver, keywords, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.independent_set(RING, solver, **keywords)


def test_a_penalty_is_used():
    low, high = (qfr.independent_set(RING, penalty=p, seed=0).details for p in (1.5, 7))
    assert low["mixer"] == high["mixer"] == "standard"
    assert low["optimum_probability"] > high["optimum_probability"]


def test_a_string_is_shorthand_for_its_object():
    named = qfr.independent_set(RING, "qaoa", depth=2, cvar=0.3, seed=1)
    built = qfr.independent_set(RING, Qaoa(depth=2), cvar=0.3, seed=1)
    assert named.raw == built.raw


@pytest.mark.parametrize("backend", [None, "fake_manila"])
def test_an_estimate_never_calls_a_dimod_sampler(backend):
    sampler = dimod.TrackingComposite(dimod.ExactSolver())
    assert qfr.estimate(qfr.solve_qubo, TWO, sampler, backend=backend).circuits == 0
    assert not sampler.inputs
    assert qfr.solve_qubo(TWO, sampler).passed
    assert len(sampler.inputs) == 1


@dataclass(frozen=True)
class Leaning(QuboSolver):
    """A user's solver: each qubit leans the way that its own Ising field points."""

    qubits: int = 3
    rounds: int = 2

    def sample(self, problem, runner):
        circuit = QuantumCircuit(problem.size, name="leaning")
        for qubit, field in enumerate(ising(problem.qubo())[1]):
            circuit.ry(2.2 if field > 0 else 0.9, qubit)
        return Samples.measure(circuit, runner)


def test_a_users_solver_gets_parts_accounts_devices_and_estimates():
    result = qfr.independent_set(RING, Leaning(), shots=500, seed=0)
    assert (result.passed, result.details["solver"], result.resources.qubits) == (
        True,
        "Leaning",
        3,
    )
    assert result.resources.shots == 500 * result.details["subproblems"] > 500
    assert 0 < result.details["optimum_frequency"] < 1
    run = {"backend": "fake_manila", "shots": 500, "seed": 0}
    assert qfr.solve_qubo(TWO, Leaning(), **run).passed
    assert qfr.estimate(qfr.solve_qubo, TWO, Leaning(), **run).circuits == 1


@pytest.mark.parametrize(
    "returned", [lambda: [[0, 1]], lambda: Samples([[0]]), lambda: Samples([[1, -1]])]
)
def test_a_solver_that_breaks_the_protocol_is_told(returned):
    class Broken(QuboSolver):
        def sample(self, problem, runner):
            return returned()

    with pytest.raises(qfr.InputError, match="solver"):
        qfr.solve_qubo(TWO, Broken())
