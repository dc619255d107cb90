"""Colour refinement finds a shuffle even where every node looks the same."""

import networkx as nx
import numpy as np

from qfr.optimize.assignment import Assignment
from qfr.optimize.assignment.colour_refinement import find_isomorphism


def isomorphism(first, second):
    return find_isomorphism(Assignment(first[None], -second[None], np.zeros_like(first)))


def test_a_shuffled_regular_graph_is_matched(rng):
    edges, order = nx.to_numpy_array(nx.random_regular_graph(3, 40, seed=0)), rng.permutation(40)
    shuffled = edges[np.ix_(order, order)]
    found = isomorphism(edges, shuffled)
    np.testing.assert_array_equal(shuffled[np.ix_(found, found)], edges)


def test_a_ring_is_not_two_triangles():
    triangles = np.kron(np.eye(2), 1 - np.eye(3))
    assert isomorphism(nx.to_numpy_array(nx.cycle_graph(6)), triangles) is None
