"""The exact solver says "proven" only when that is so."""

import numpy as np
import pytest

import qfr
from qfr.circuits.qaoa.qubo import energy_table
from qfr.optimize import Problem, proof
from tests.optimize.problems import graph, states, wide_matrix

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


@pytest.mark.parametrize("density", [0, 0.3])
def test_the_integer_program_agrees_with_enumeration(density, rng, monkeypatch):
    problem = Problem.from_qubo(rng.normal(size=(10, 10)), graph(1, 10, density))
    monkeypatch.setattr(proof, "ENUMERATED_VARIABLES", 0)
    state, proven = proof.optimum(problem)
    assert proven
    assert problem.energies(state) == pytest.approx(problem.energies(states(10)).min())


@pytest.mark.parametrize("seed", range(24))
def test_highs_is_believed_only_where_it_is_right(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    near_ties = -np.diag(1 + rng.choice([1e-13, 1e-8, 1e-3]) * rng.random(9))
    matrix, edges = (wide_matrix(seed, 9), None) if seed % 2 else (near_ties, graph(seed, 9, 0.3))
    problem = Problem.from_qubo(matrix, edges)
    monkeypatch.setattr(proof, "ENUMERATED_VARIABLES", 0)
    state, proven = proof.optimum(problem)
    assert not proven or state @ 2 ** np.arange(9) in problem.optima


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


def test_the_time_limit_gives_an_unproven_feasible_set():
    adjacency = graph(0, 300, 0.1)
    with pytest.warns(qfr.CheckWarning):
        result = qfr.independent_set(adjacency, "exact", time_limit=0.001, seed=0)
    assert result.status == "failed"
    assert len(result.value) > 20
    assert not result.details["proven_optimal"]
