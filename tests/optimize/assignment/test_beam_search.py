"""Beam search finds a small sparse graph inside a large one."""

import networkx as nx
import numpy as np
import pytest

from qfr.optimize.assignment import Assignment
from qfr.optimize.assignment.beam_search import beam_search


def subgraph_problem(seed):
    """Ten nodes and twenty dummies. The cost is the number of entries that differ."""
    graph = nx.connected_watts_strogatz_graph(30, 4, 0.6, seed=seed)
    whole = nx.to_numpy_array(graph)
    nodes = np.random.default_rng(seed).permutation(list(nx.bfs_tree(graph, 0))[:10])
    part = whole[np.ix_(nodes, nodes)]
    first = np.pad([part, 1 - part], ((0, 0), (0, 20), (0, 20)))
    return first, np.array([1 - whole, whole])


@pytest.mark.parametrize("small_first", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_a_sparse_subgraph_is_found_from_either_side(seed, small_first):
    small, large = subgraph_problem(seed)
    stacks = (small, large) if small_first else (large, small)
    problem = Assignment(*stacks, np.zeros((30, 30)))
    assert problem.cost(beam_search(problem)) == 0
