"""The contract that every QUBO solver keeps, whatever form the problem comes in."""

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.samplers import TabuSampler
from qiskit.quantum_info import SparsePauliOp

import qfr
from qfr.optimize import Dimod, Problem, Qaoa, to_dimod, to_operator
from tests.optimize.problems import graph, least

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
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


@pytest.mark.parametrize("solver", ["qaoa", "anneal", "exact"])
def test_weights_of_zero(solver):
    path = np.eye(3, k=1)
    assert list(qfr.independent_set(path, solver, weights=[0, 2, 0], seed=0).value) == [1]
    assert qfr.independent_set(path, solver, weights=[0, 0, 0], check=False).details["energy"] == 0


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


@pytest.mark.parametrize("solver", ["exact", "qaoa", "anneal"])
@pytest.mark.parametrize("huge", [1e13, -1e13, 1e200])
def test_a_huge_entry_hides_no_small_one(solver, huge):
    result = qfr.solve_qubo(np.diag([huge, -1, -2, 3]), solver, seed=0)
    assert (list(result.value), result.details["proven_optimal"]) == ([huge < 0, 1, 1, 0], True)


def test_a_warning_names_the_function_that_was_called():
    untrained = Qaoa(angles=[0, 0], train=False)
    with pytest.warns(qfr.CheckWarning, match="independent_set"):
        qfr.independent_set(nx.cycle_graph(5), untrained, seed=0)
