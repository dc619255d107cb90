"""Seeded results of training and matching, so that no change to them goes unseen."""

import networkx as nx
import numpy as np
import pytest

import qfr
from qfr.matching.graphs import shuffled_pairs
from tests.point_sets import noisy_pairs, region_pairs, turned_pairs, turning_views


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_learned_channels(rng):
    model = qfr.KBGMw(seed=0, check=False).fit(*noisy_pairs(rng, 12, 10, 0.06))
    assert (model.C_, *model.cues_.weights.values()) == (10, 0, 0)
    assert model.weights_.max() == pytest.approx(0.048, abs=0.005)
    assert model.score(*noisy_pairs(rng, 20, 10, 0.06)) == pytest.approx(0.895, abs=0.02)


def test_learned_cues(rng):
    views = turning_views(rng, np.linspace(0, 60, 9), size=15)
    model = qfr.KBGMw(seed=0, check=False).fit(*shuffled_pairs(views[::2], seed=0))
    assert model.cues_.weights == {"turn in depth": 30, "known shape": 30}
    assert model.score(*turned_pairs(rng, 20, size=15)) == pytest.approx(0.987, abs=0.01)


def test_noisy_regions(rng):
    pairs = region_pairs(rng, 10, 10, 30, noise=0.01, moved=True)
    model = qfr.KBGMw(weights="equal", seed=0, check=False)
    assert model.score(*pairs) == pytest.approx(0.91, abs=0.015)


def test_sparse_subgraphs(rng):
    """Only a wide beam, in a good order, finds these."""
    model, found = qfr.KBGMw(weights="equal", seed=0, check=False), 0
    for seed in range(12):
        whole = nx.to_numpy_array(nx.gnp_random_graph(30, 0.2, seed))
        nodes = rng.permutation(30)[:15]
        part = whole[nodes][:, nodes]
        order = model.match(part, whole).value
        found += np.array_equal(whole[order][:, order], part)
    assert found >= 10
