"""An optimiser passes only when it is right, and its circuits did their part."""

from unittest.mock import patch

import dimod
import networkx as nx
import numpy as np
import pytest

import qfr
from qfr.execution.aer import simulator
from qfr.optimize import Anneal, Qaoa, QuboSolver, Samples
from qfr.optimize.solvers import reference
from tests.dead import KINDS, dead_backend, heavy_noise, no_gates
from tests.optimize.problems import RING, TWO, graph, knapsack

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
PATHS = np.kron(np.eye(8), np.eye(3, k=1))


def test_a_poor_answer_fails(rng):
    result = qfr.solve_qubo(
        rng.normal(size=(30, 30)), Anneal(reads=1, sweeps=1, repair=False), seed=0
    )
    facts = result.details
    assert (result.status, facts["proven_optimal"]) == ("failed", False)
    assert result.error == pytest.approx(facts["gap"] / -facts["reference_energy"])


def test_an_infeasible_answer_fails():
    stuck = Qaoa(
        mixer="standard", initial_state=np.ones(7), angles=[0, 0], train=False, repair=False
    )
    result = qfr.independent_set(RING, stuck, seed=0)
    assert (len(result.value), result.status) == (7, "failed")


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
