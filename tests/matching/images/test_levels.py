import numpy as np
import pytest
from skimage import data as bundled

import qfr
from tests.photographs import bend, correct, projective, steep_view, turn, warped

PICTURE = bundled.camera()[::2, ::2] / 255


@pytest.mark.parametrize("descriptor", ["sift", "gabor"])
@pytest.mark.parametrize("source_of", [turn(PICTURE.shape, 130, 1.4), bend(PICTURE.shape)])
def test_turned_and_bent_copies_settle_at_the_first_level(descriptor, source_of):
    copy = 0.5 * warped(PICTURE, source_of) + 0.2
    result = qfr.match_images(PICTURE, copy, descriptor=descriptor, limit=100, seed=0)
    facts = result.details
    assert len(result.value) > 60
    assert correct(result.value, backward=source_of, within=2).mean() > 0.95
    assert (facts["same_object"], facts["level"], facts["guided"]) == (True, 1, False)
    assert result.status == "passed"
    assert not result.graph.adjacency[np.ix_(result.chosen, result.chosen)].any()
    np.testing.assert_array_equal(result.value, result.graph.candidates.coordinates[result.chosen])
    assert facts["circuit_share"] == facts["sampled_energy"] / -len(result.value) > 0


def test_two_steep_views_need_the_last_level():
    rng, wall = np.random.default_rng(0), np.full((240, 240), 0.5)
    first, into = steep_view(PICTURE, wall, 5, 20, rng)
    second, onto = steep_view(PICTURE, wall, 5, 110, rng)
    result = qfr.match_images(first, second, points=500, limit=200, weighted=True, seed=0)
    assert (result.details["same_object"], result.details["level"]) == (True, 4)
    assert correct(result.value, projective(onto @ np.linalg.inv(into))).mean() > 0.9
    assert not qfr.match_images(first, second, "exact", levels=1).details["same_object"]


def test_an_extreme_view(data):
    folder = data("extreme_views")
    result = qfr.match_images(folder / "shopA.png", folder / "shopB.png", levels=3, seed=0)
    right = correct(result.value, projective(np.loadtxt(folder / "shop_H.txt")), within=10)
    assert right.sum() >= max(10, 0.8 * len(right))
    assert result.details["same_object"]


def test_a_mirror_image_is_no_scene_with_depth(data):
    first, second = (qfr.read_image(data("oxford") / "leuven" / f"img{i}.png") for i in (1, 2))
    facts = qfr.match_images(first, second[:, ::-1], levels=2, check=False, seed=0).details
    assert (facts["same_object"], facts["epipolar"]) == (False, False)
