"""The reference is independent of the solver, and knows when it cannot be trusted."""

from unittest.mock import patch

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import qfr
from qfr.optimize.solvers import reference
from tests.optimize.problems import knapsack

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


def test_the_reference_looks_beyond_the_set_that_annealing_stays_in():
    edges = np.ones((121, 121))
    edges[:85, :85], edges[85:, 85:] = np.kron(np.eye(17), np.roll(np.eye(5), 1, axis=0)), 0

    def stuck(*arguments, **keywords):
        return np.zeros((1, 121), bool)

    with patch.multiple(reference, anneal=stuck, tabu_search=stuck):
        result = qfr.independent_set(edges, qubits=8, rounds=0, seed=0)
    assert (len(result.value), len(result.reference), result.status) == (34, 36, "failed")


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


@pytest.mark.parametrize("size", [30, 150])
def test_ordinary_problems_still_pass(size, rng):
    glass = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < 5 / size), 1)
    assert qfr.solve_qubo(dimod.BQM(np.zeros(size), glass, 0, "SPIN"), "anneal", seed=0).passed
    assert qfr.independent_set(nx.random_regular_graph(3, size, seed=1), "anneal", seed=0).passed
