"""Seeded outputs that version 0.2.0 gave too."""

import numpy as np
import pytest

import qfr
from tests.optimize.problems import graph

MATRIX = np.random.default_rng(1).normal(size=(6, 6))


@pytest.mark.parametrize(("solver", "chance"), [("qaoa", 0.4062), ("adiabatic", 0.7900)])
def test_a_qubo(solver, chance):
    result = qfr.solve_qubo(MATRIX, solver, seed=0)
    assert result.value.tolist() == [1, 1, 1, 1, 1, 0]
    assert result.details["optimum_probability"] == pytest.approx(chance, abs=2e-3)


@pytest.mark.parametrize(("penalty", "chance"), [(None, 0.4995), (2, 0.1110)])
def test_an_independent_set(penalty, chance):
    result = qfr.independent_set(graph(3, 12), penalty=penalty, seed=0)
    assert result.value.tolist() == [2, 3, 5, 8, 9]
    assert result.details["optimum_probability"] == pytest.approx(chance, abs=0.01)


@pytest.mark.parametrize("keywords", [{"solver": "exact"}, {"qubits": 8}])
def test_a_graph_past_the_qubits(keywords):
    assert len(qfr.independent_set(graph(5, 40, 0.2), seed=0, **keywords).value) == 12


def test_the_objective():
    value, gradient = qfr.QaoaObjective(MATRIX, 2, cvar=0.5)([0.3, 0.6, -0.5, -0.2])
    expected = [-3.17490452, -1.24823395, -0.17171014, 0.4266098, 1.38340633]
    assert [value, *gradient] == pytest.approx(expected, abs=1e-7)
