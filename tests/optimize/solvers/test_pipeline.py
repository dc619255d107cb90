"""Repair, and the search of a problem in parts."""

import numpy as np
import pytest

import qfr
from qfr.circuits import qaoa
from qfr.optimize import Qaoa, QuboSolver, Samples
from tests.dead import dead_backend
from tests.optimize.problems import RING, graph

pytestmark = pytest.mark.filterwarnings("ignore::qfr.CheckWarning")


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


def test_problems_past_the_qubit_budget(rng):
    result = qfr.independent_set(graph(5, 50, 0.2), qubits=10, seed=0)
    assert (result.resources.qubits, result.details["reference_proven"]) == (10, True)
    assert result.details["gap"] <= 1
    dense = qfr.solve_qubo(rng.normal(size=(20, 20)), qubits=8, rounds=20, seed=0)
    assert (dense.resources.qubits, dense.details["gap"]) == (8, 0)


def test_without_repair_the_answer_is_a_sample():
    idle = Qaoa(angles=[0, 0], train=False, initial_state=[1, 0, 0, 0, 0, 0, 0], repair=False)
    with pytest.warns(qfr.CheckWarning, match="off by 0.667"):
        assert list(qfr.independent_set(RING, idle, seed=0).value) == [0]
    parts = qfr.independent_set(RING, Qaoa(repair=False, qubits=4, rounds=3), seed=0)
    assert (parts.passed, parts.details["repair_gain"]) == (True, 0)


@pytest.mark.parametrize("rounds", [None, 7])
def test_a_dense_graph_waits_six_times(rounds):
    sent = []

    class Lister(QuboSolver):
        """Offers every state of a part, after one tiny circuit."""

        qubits = 8

        def sample(self, problem, runner):
            Samples.measure(qaoa([[-1]], [1, -0.5]), runner)
            sent.append(problem.size)
            return Samples(np.arange(2**problem.size)[:, None] >> np.arange(problem.size) & 1)

    solver = Lister()
    solver.rounds = rounds
    run = {"backend": "fake_manila", "shots": 8, "check": False}
    assert qfr.estimate(qfr.independent_set, graph(0, 150, 0.5), solver, **run).rounds == 6
    assert len(sent) > 150 / 8 + (rounds or 90)
