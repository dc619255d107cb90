import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

import qfr
from qfr.matching.graphs import (
    Graph,
    matching_problem,
    term_costs,
)
from qfr.matching.graphs.objective import matching_of


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 5))
def test_the_objective_equals_its_lawler_form(seed, size, other):
    rng = np.random.default_rng(seed)
    graphs = [Graph(rng.normal(size=(3, n, n)), rng.normal(size=(n, 2))) for n in (size, other)]
    weights = rng.dirichlet(np.ones(4))
    problem = matching_problem(*graphs, weights)
    order = rng.permutation(problem.size)
    x = np.eye(problem.size)[order].ravel()
    expected = weights @ term_costs(*graphs, matching_of(order, *graphs))
    assert x @ problem.lawler() @ x == pytest.approx(expected) == problem.cost(order)


def test_node_features_break_a_tie(rng):
    orders = [rng.permutation(5) for _ in range(6)]
    pairs = [
        tuple(Graph(np.zeros((1, 5, 5)), f) for f in (features, features[order]))
        for order, features in zip(orders, rng.normal(size=(6, 5, 3)), strict=True)
    ]
    truth = [np.argsort(order) for order in orders]
    assert cross_val_score(qfr.KBGMw(seed=0), pairs, truth, cv=2).min() == 1
