import numpy as np
import pytest
from scipy.stats import special_ortho_group

import qfr
from tests.point_sets import (
    region_pairs,
)


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


@pytest.mark.parametrize("form", [{"moved": True}, {"matrices": True}])
@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("sizes", [(10, 40), (15, 30)])
def test_a_part_is_found_in_its_whole(sizes, dimensions, form, rng):
    pairs, truth = region_pairs(rng, 3, *sizes, dimensions, **form)
    assert untrained().score(pairs, truth) == 1
    (part, whole), inside = pairs[0], truth[0]
    backwards = untrained().match(whole, part).value
    assert backwards[inside].tolist() == list(range(len(inside)))
    assert np.sum(backwards == -1) == len(backwards) - len(inside)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_points_in_space_at_any_turn_and_scale(scale, rng):
    points, order = rng.random((20, 3)), rng.permutation(20)
    turned = (points + rng.normal(0, 0.01, (20, 3))) @ special_ortho_group.rvs(3, random_state=rng)
    assert untrained().match(scale * turned[order], points).value.tolist() == order.tolist()
