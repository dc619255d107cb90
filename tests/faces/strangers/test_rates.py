import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from qfr.faces.strangers.rates import Rate


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_people_whose_pictures_all_agree_count_once(hits):
    events, people = np.repeat(np.arange(20) < hits, 5), np.repeat(range(20), 5)
    assert Rate.of(events, people).interval == pytest.approx(binomtest(hits, 20).proportion_ci())


def test_the_interval_covers_the_rate_of_people_who_differ(rng):
    people, covered = np.repeat(range(8), 10), []
    for _ in range(300):
        low, high = Rate.of(rng.random(80) < rng.beta(0.5, 4.5, 8)[people], people).interval
        covered.append(low <= 0.1 <= high)
    assert np.mean(covered) >= 0.95


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), min_size=1))
def test_an_interval_holds_its_share_and_is_never_a_point(trials):
    share, (low, high) = Rate.of(*np.transpose(trials))
    assert 0 <= low <= share <= high <= 1
    assert low < high
