"""Energies and angles that are found with no state vector."""

import networkx as nx
import numpy as np
import pytest

import qfr
from qfr.optimize import Problem, predicted_energy, qaoa_angles


@pytest.mark.parametrize("depth", [1, 2])
def test_the_predicted_energy_is_the_state_vectors(depth):
    Q = Problem.from_graph(nx.connected_watts_strogatz_graph(14, 4, 0.3, seed=0)).qubo()
    angles, objective = qaoa_angles(Q, depth), qfr.QaoaObjective(Q, depth)
    assert predicted_energy(Q, angles) == pytest.approx(objective.energy(angles), abs=1e-10)


def test_the_angles_reach_the_known_optimum_of_a_rings_cut():
    # Farhi, Goldstone and Gutmann: p layers cut (2p + 1) / (2p + 2) of a long ring's edges.
    edges = nx.to_numpy_array(nx.cycle_graph(70))
    Q = edges - 2 * np.eye(70)
    cuts = [-predicted_energy(Q, qaoa_angles(Q, depth)) / 70 for depth in (1, 2, 3)]
    assert cuts == pytest.approx([3 / 4, 5 / 6, 7 / 8], abs=1e-3)


def test_a_first_layer_that_runs_backwards_is_tried():
    # Forwards, the best of the ramps ends at -10.78.
    Q = Problem.from_graph(nx.random_regular_graph(3, 40, seed=40)).qubo()
    assert predicted_energy(Q, qaoa_angles(Q, 2)) == pytest.approx(-11.25, abs=0.02)


@pytest.mark.parametrize(("size", "depth"), [(400, 1), (80, 5)])
def test_a_dense_problem_is_refused_before_it_fills_the_memory(size, depth, monkeypatch):
    monkeypatch.setattr("qfr._util.limits.memory_available", lambda: 2**28)
    with pytest.raises(qfr.InputError, match=r"coupled pairs.*GiB"):
        qaoa_angles(np.ones((size, size)), depth)


def test_too_many_layers_are_refused():
    with pytest.raises(qfr.InputError, match="at most 5"):
        predicted_energy(np.eye(2), [0.1] * 12)
