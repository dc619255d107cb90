import numpy as np

import qfr
from qfr.matching.graphs import (
    shuffled_pairs,
)
from qfr.matching.graphs.depth_cue import depth_costs
from tests.point_sets import (
    noisy_pairs,
    turned_pairs,
    turning_views,
    with_missing,
)


def test_a_turn_in_depth(rng, tmp_path):
    views = turning_views(rng, np.linspace(0, 60, 9), size=20)
    learned = qfr.KBGMw(seed=0).fit(*shuffled_pairs(views[::2], seed=0))
    learned.save(tmp_path / "model.json")
    loaded = qfr.KBGMw.load(tmp_path / "model.json")
    pairs, truth = shuffled_pairs(views[1::2], seed=1)
    # Reversing the first graph keeps its order from giving the parts away.
    test = [(first[::-1], second) for first, second in pairs], [m[::-1] for m in truth]
    assert loaded.score(*test) > 0.98
    assert "learned shape" in loaded.checks_[0].provenance.classical_steps[0]
    assert loaded.score(*with_missing(rng, *test, 3)) > 0.97
    others = turned_pairs(rng, 8, size=20)
    assert loaded.score(*others) > 0.93
    assert "two views" in loaded.checks_[0].provenance.classical_steps[0]
    assert loaded.set_params(cues=False, check=False).score(*others) < 0.85


def test_cues_are_silent_on_unrelated_points(model, rng):
    assert model.cues_.shape is None
    costs = [depth_costs(*(p - p.mean(axis=0) for p in rng.random((2, 12, 2)))) for _ in range(20)]
    assert sum(each.max() for each in costs if each is not None) / len(costs) < 0.05


def test_the_depth_cue_helps_even_few_points(rng):
    """Seven points often fall short of the cue's threshold. Cutting it off there scores 0.925."""
    learned = qfr.KBGMw(seed=0, check=False).fit(*turned_pairs(rng, 10, size=10))
    assert learned.score(*turned_pairs(np.random.default_rng(2), 40, size=7)) > 0.97


def test_a_faint_depth_cue_is_not_learned_from_flat_pairs():
    pairs = noisy_pairs(np.random.default_rng(105), 15, 10, 0.06, rotation=90)
    assert qfr.KBGMw(seed=0).fit(*pairs).cues_.weights["turn in depth"] == 0
