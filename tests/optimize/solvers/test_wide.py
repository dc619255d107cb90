"""QAOA on more qubits than a state vector holds, from training to the check."""

from dataclasses import dataclass
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.circuits import qaoa
from qfr.errors import NoSignalError
from qfr.execution import depolarizing
from qfr.execution.aer import wide
from qfr.optimize import Qaoa, QuboSolver, Samples
from tests.dead import KINDS, dead_backend, no_gates
from tests.optimize.problems import graph

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
RING = nx.cycle_graph(70)
WIDE = Qaoa(qubits=156, depth=2)


@dataclass(frozen=True)
class Ramp(QuboSolver):
    depth: int

    def sample(self, problem, runner):
        time = (np.arange(self.depth) + 0.5) / self.depth
        return Samples.measure(qaoa(problem.qubo(), [*1.2 * time, *0.6 * (time - 1)]), runner)


def test_a_wide_circuit_is_sampled_beside_its_prediction_and_controls():
    result = qfr.independent_set(RING, WIDE, seed=0)
    facts, controls = result.details, result.details["controls"]
    assert (result.passed, result.resources.runs, result.resources.qubits) == (True, 1, 70)
    assert (facts["trained_on"], facts["prediction_exact"]) == ("light cones", True)
    assert facts["mean_energy"] == pytest.approx(facts["predicted_energy"], rel=0.02)
    assert facts["mean_energy"] < controls["product_before_repair"] - 5
    assert controls["uniform"] == controls["product"] == facts["energy"] == -35
    assert result.provenance.shortcuts == (wide.TRUNCATED,)


@pytest.mark.parametrize("kind", [*KINDS, "no gates"])
def test_a_dead_backend_does_not_pass_at_that_width(kind):
    with no_gates() if kind == "no gates" else dead_backend(kind):
        result = qfr.independent_set(RING, Qaoa(qubits=70, depth=1), shots=256, seed=0)
    assert (result.error, result.passed) == (0, False)


@pytest.mark.parametrize("settings", [{"cvar": 0.5}, {"mixer": "constrained"}, {"depth": 6}])
def test_training_that_needs_a_state_vector_is_refused_at_that_width(settings):
    with pytest.raises(qfr.InputError, match="no state vector"):
        qfr.independent_set(RING, Qaoa(qubits=156, **settings))


@pytest.mark.parametrize("depth", [2, 6])
def test_a_users_solver_is_checked_at_that_width(depth):
    path = nx.path_graph(33)
    assert qfr.independent_set(path, Ramp(depth), shots=400, seed=0).passed
    with dead_backend("uniform"):
        assert not qfr.independent_set(path, Ramp(depth), shots=400, seed=0).passed


@pytest.mark.parametrize(("error", "passed"), [(0.003, True), (0.9, False)])
def test_a_noise_model_at_that_width(error, passed):
    run = {"backend": depolarizing(error), "shots": 512, "seed": 0}
    with patch.object(wide, "_MAX_TRAJECTORIES", 16):
        result = qfr.independent_set(nx.path_graph(35), Qaoa(qubits=35, depth=1), **run)
    assert (result.error, result.passed) == (0, passed)


def test_a_simulation_that_truncation_spoils_says_so():
    cubic = nx.random_regular_graph(3, 40, seed=1)
    with patch.object(wide, "BOND", 4):
        result = qfr.independent_set(cubic, WIDE, seed=0)
    assert (result.error, result.status) == (0, "inconclusive")
    assert "truncation has spoiled" in result.reason


def test_what_cannot_be_simulated_can_be_estimated():
    dense, fixed = graph(0, 120, 0.3), Qaoa(qubits=156, angles=[0.1, -0.3], train=False)
    with pytest.raises(qfr.InputError, match="too entangled to simulate"):
        qfr.independent_set(dense, fixed)
    run = {"check": False}
    assert qfr.estimate(qfr.independent_set, dense, fixed, **run).two_qubit_gates == dense.sum()
    assert qfr.estimate(qfr.independent_set, dense, fixed, backend="fake_fez", **run).only_noise
    with pytest.raises(NoSignalError, match="around one coupled pair"):
        qfr.independent_set(dense, fixed, backend="fake_fez")


def test_a_sparse_graph_goes_to_a_device_whole():
    call, run = (nx.cycle_graph(24), "qaoa"), {"backend": "fake_fez", "seed": 0, "shots": 1024}
    with patch.object(wide, "_MAX_TRAJECTORIES", 16):
        result = qfr.independent_set(*call, **run)
        with dead_backend("uniform"):
            assert qfr.independent_set(*call, **run).status == "inconclusive"
    facts = result.details
    assert (result.passed, result.resources.runs, result.resources.qubits) == (True, 1, 24)
    assert facts["mean_energy"] < facts["controls"]["product_before_repair"]
    assert wide.TRAJECTORIES in result.provenance.shortcuts
    cost = qfr.estimate(qfr.independent_set, *call, **run)
    formula = qfr.resources("qaoa", 24, edges=24, backend="fake_fez")
    assert cost.fidelity < cost.local_fidelity
    assert 1 / 1.5 < formula.two_qubit_gates / cost.two_qubit_gates < 1.5


def test_a_warm_start_is_trained_and_predicted_unless_it_is_entangled():
    path, leaning = nx.path_graph(30), np.tile([0.7, 0.2], 15)
    solver = Qaoa(qubits=30, depth=1, initial_state=leaning, optimizer="COBYLA")
    facts = qfr.independent_set(path, solver, seed=0, check=False).details
    assert facts["mean_energy"] == pytest.approx(facts["predicted_energy"], rel=0.03)
    entangled = QuantumCircuit(30)
    entangled.rzz(0.3, 0, 1)
    with pytest.raises(qfr.InputError, match="no entanglement"):
        qfr.independent_set(path, Qaoa(qubits=30, depth=1, initial_state=entangled))
