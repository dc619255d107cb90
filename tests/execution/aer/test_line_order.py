"""Coupled qubits end up near each other on the line."""

import networkx as nx
import numpy as np

from qfr.execution.aer.line_order import line_order


def test_shuffled_paths_are_put_back_in_line(rng):
    order = rng.permutation(30)
    coupled = np.kron(np.eye(2), np.eye(15, k=1) + np.eye(15, k=-1))[np.ix_(order, order)] > 0
    places = line_order(coupled)
    assert sorted(places) == list(range(30))
    assert np.abs(np.diff(places[np.argwhere(coupled)])).max() == 1


def test_annealing_shortens_the_couplings_of_a_random_graph():
    coupled = nx.to_numpy_array(nx.random_regular_graph(3, 40, seed=1)) > 0
    # The Fiedler vector's order alone gives 284.
    assert np.abs(np.diff(line_order(coupled)[np.argwhere(coupled)])).sum() / 2 <= 245
