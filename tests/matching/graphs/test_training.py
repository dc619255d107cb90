import numpy as np
import pytest

import qfr
from qfr.matching.graphs import (
    shuffled_pairs,
)
from tests.point_sets import (
    region_pairs,
    turning_views,
    with_missing,
)


def test_a_shape_is_learned_from_pairs_that_share_no_graph_and_no_order(rng):
    views, pairs, truth = turning_views(rng, rng.uniform(0, 50, 12), size=15), [], []
    for first, second in zip(views[::2], views[1::2], strict=True):
        one, other = rng.permutation(15), rng.permutation(15)
        pairs.append((first[one], second[other]))
        truth.append(other.argsort()[one])
    assert len(qfr.KBGMw(C=10, seed=0).fit(pairs, truth).cues_.shape.examples) == 12


def test_training_on_parts_in_space(rng):
    train, test = (region_pairs(rng, 5, 8, 20, 3, noise=0.003, moved=True) for _ in range(2))
    assert qfr.KBGMw(seed=0).fit(*train).score(*test) == 1


@pytest.mark.parametrize("seed", range(3, 11))
def test_a_shape_is_learned_from_five_views_and_bears_missing_parts(seed):
    rng = np.random.default_rng(seed)
    views = turning_views(rng, np.linspace(0, 60, 9), size=15)
    learned = qfr.KBGMw(C=10, seed=0, check=False).fit(*shuffled_pairs(views[::2], seed=0))
    assert learned.score(*with_missing(rng, *shuffled_pairs(views[1::2], seed=1), 2)) > 0.97
