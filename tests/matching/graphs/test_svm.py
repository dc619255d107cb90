import numpy as np
import pytest

import qfr
from tests.point_sets import (
    noisy_pairs,
    noisy_stacks,
)


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


def test_learning_finds_the_channels_that_matter(rng):
    train, test = noisy_stacks(rng, 40), noisy_stacks(rng, 40)
    learned = qfr.KBGMw(seed=0).fit(*train)
    rivals = [
        qfr.KBGMw(weights=w, check=False).fit(*train).score(*test)
        for w in ("equal", *np.eye(8)[:4])
    ]
    assert learned.score(*test) > max(rivals) + 0.1
    assert learned.weights_.sum() == pytest.approx(1)
    assert 0 <= learned.weights_.min() <= learned.weights_[3:].sum() < 0.1
    last = learned.history_[-1]
    assert last.objective - last.working_objective <= 0.02 * last.objective


def test_learning_turns_to_invariant_channels_on_rotated_data(rng):
    train, test = (noisy_pairs(rng, 20, 10, 0.01, rotation=180) for _ in range(2))
    assert qfr.KBGMw(seed=0).fit(*train).score(*test) > 0.95
    assert untrained(check=False).fit(*train).score(*test) < 0.8


def test_validation_raises_c_where_a_faint_channel_must_outweigh_a_noisy_one(rng):
    def pairs(count):
        """Channel 0 is exact, but a large common part hides it from the scale."""
        found, truth = noisy_stacks(rng, count, size=8, good=2, bad=0, noise=0)
        for _, second in found:
            second[1] += 2 * rng.normal(size=(8, 8))
            second[0] += 10
        return found, truth

    train, test = pairs(18), pairs(20)
    chosen, fixed = (qfr.KBGMw(C=C, seed=0, check=False).fit(*train) for C in (None, 10))
    assert chosen.C_ > fixed.C_ == 10
    assert chosen.score(*test) > max(fixed.score(*test), 0.98)


def test_a_large_c_is_judged_on_cuts_of_its_own():
    """On the cuts of C = 10 alone, validation would choose 1,000."""
    pairs = noisy_pairs(np.random.default_rng(101), 15, 10, 0.06, rotation=90)
    assert qfr.KBGMw(seed=0, cues=False).fit(*pairs).C_ == 10
