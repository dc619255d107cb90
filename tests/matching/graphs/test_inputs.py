import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import qfr
from qfr.matching.graphs import (
    Graph,
    keypoint_graph,
)


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix, nx.DiGraph]
)
@pytest.mark.parametrize("size", [3, 12])
def test_adjacency_in_any_form(form, size, rng):
    weights, order = np.triu(rng.random((size, size)), 1), rng.permutation(size)
    first = 1e9 + weights + weights.T
    result = untrained().match(form(first[np.ix_(order, order)]), form(first))
    assert (result.value.tolist(), result.status) == (order.tolist(), "passed")


@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.random_regular_graph(3, 20, 0)])
def test_networkx_nodes_keep_their_names(graph, rng):
    other = nx.Graph((f"n{a}", f"n{b}") for a, b in rng.permutation(list(graph.edges)))
    partners = untrained().match(nx.Graph(graph.edges), other).details["partners"]
    assert all(other.has_edge(partners[a], partners[b]) for a, b in graph.edges)


@pytest.mark.parametrize(
    "points",
    [
        np.ones((5, 2)),
        np.outer(range(6), [1, 2]),
        [[0, 0], [0, 0], [1, 0], [0, 2], [3, 3]],
        [[1, 2]],
    ],
)
def test_degenerate_points(points, model):
    points = np.array(points, float)
    (found,) = model.predict([(points, points[::-1])])
    np.testing.assert_array_equal(points[::-1][found], points)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.zeros((601, 2)), "601 nodes, past the limit of 600"),
        (nx.Graph(), "no nodes"),
        (nx.Graph([(0, 1, {"weight": "far"})]), "numbers as weights"),
        (Graph(np.eye(4), features=np.eye(3)), "a row per node"),
        (Graph(np.eye(4), names=("a", "b")), "1 channels and 2 names"),
        (Graph(np.eye(4), features=np.eye(4)), "only one has any"),
    ],
)
def test_bad_graphs_are_refused(graph, message):
    with pytest.raises(qfr.InputError, match=message):
        untrained().match(graph, np.eye(4))


def test_bad_keypoints_and_channel_functions_are_refused():
    with pytest.raises(qfr.InputError, match=r"not of shape \(5, 4\)"):
        keypoint_graph(np.eye(5, 4))
    with pytest.raises(qfr.InputError, match="'mine' gave shape"):
        keypoint_graph(np.eye(5, 2), {"mine": lambda points: points})
