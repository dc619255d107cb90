from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import coins

import qfr
from qfr.matching.images.significance import odds, rival_size
from qfr.optimize.restarts import distinct_sets
from tests.keypoints import paired, scattered
from tests.photographs import bend, warped

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_false_alarms_are_rare_under_the_model_and_a_planted_set_stands_out(seed):
    rng = np.random.default_rng(seed)
    first, second = scattered(rng, 150), scattered(rng, 150)
    # Upright frames make chance agreement far likelier, which the model must notice.
    first[:, 3] = second[:, 3] = 0
    graph = paired(first, second)
    assert not odds(graph, distinct_sets(graph.adjacency, 1)[0]).is_significant(0.01)
    second[:45] = first[:45]
    assert odds(paired(first, second), np.arange(45)).is_significant(1e-4)


def test_overlapping_matches_count_once():
    rng = np.random.default_rng(0)
    huddle = scattered(rng, 20, high=4) * [1, 1, 3, 1]
    first, second = (np.vstack([huddle, scattered(rng, 30)]) for _ in range(2))
    assert odds(paired(first, second), np.arange(20)).separate == 1


@pytest.mark.parametrize(("count", "elsewhere", "same"), [(20, 0, 0), (70, 0, 0), (70, 3000, 1)])
def test_a_rival_counts_against_a_set_unless_it_is_a_second_object(count, elsewhere, same):
    rng = np.random.default_rng(0)
    one, other = scattered(rng, count), scattered(rng, count) + np.array([elsewhere, 0, 0, 0])
    shifted = other + np.array([0, 9000, 0, 0])
    graph = paired(np.vstack([one, other]), np.vstack([one, shifted]))
    main = np.arange(count)
    assert (
        replace(odds(graph, main), rival=rival_size(graph, main, main)).is_significant(1e-4) == same
    )


def test_the_threshold_is_a_keyword():
    rows = scattered(np.random.default_rng(0), 12)
    strict, loose = (
        qfr.match_images(*[(rows, np.eye(12))] * 2, "exact", false_alarms=bound)
        for bound in (1e-30, 1e-3)
    )
    assert (strict.details["same_object"], loose.details["same_object"]) == (False, True)


def test_the_far_end_of_a_bent_object_is_no_rival():
    picture = coins()
    bent = warped(picture, bend(picture.shape, 0.06))
    options = {"points": 600, "tilts": 0, "guided": False, "consistency": "paper", "check": False}
    facts = qfr.match_images(picture, bent, "anneal", reads=2, seed=0, **options).details
    assert facts["same_object"]
    assert facts["rival_matches"] < 8
