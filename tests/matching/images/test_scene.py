import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as bundled

import qfr
from qfr.matching.images.geometry import rotations
from tests.keypoints import scattered
from tests.photographs import correct, epipolar_error, on_object, posters_in_depth

SEEDS = st.integers(0, 10**6)


def matched(first, second, **options):
    """The match in which keypoint k of one list is a candidate with k of the other."""
    sides = ((np.vstack(rows), np.eye(sum(map(len, rows)))) for rows in (first, second))
    return qfr.match_images(*sides, seed=0, **options)


@settings(max_examples=5)
@given(SEEDS)
def test_objects_that_moved_separately_are_all_matched_and_strays_are_not(seed):
    rng = np.random.default_rng(seed)
    still, moving = scattered(rng, 70, high=(500, 1000)), scattered(rng, 25, (700, 0), (1000, 300))
    moved = moving + np.array([0, 0, 0, 90])
    moved[:, :2] = moving[:, :2] @ rotations(np.radians([90]))[0].T + [1000, 0]
    sides = [still, moving, scattered(rng, 40)], [still, moved, scattered(rng, 40)]
    result = matched(*sides)
    groups = np.digitize(result.graph.candidates.pairs[result.chosen, 0], [70, 95])
    kept = np.bincount(groups, minlength=3)
    assert kept[0] >= 68 and kept[1] >= 23 and kept[2] <= 3
    assert (result.details["surfaces"], result.details["same_object"]) == (2, True)
    assert not result.graph.adjacency[np.ix_(result.chosen, result.chosen)].any()
    assert "the largest surface's matches" in result.odds
    assert matched(*sides, consistency="paper").details["surfaces"] == 1


def test_a_set_that_mingles_with_another_in_one_picture_is_no_surface():
    rng = np.random.default_rng(0)
    wall, pattern = scattered(rng, 120), scattered(rng, 20)
    elsewhere = pattern * [0.5, 0.5, 0.5, 1] + [5000, 0, 0, 90]
    elsewhere[:, :2] = elsewhere[:, :2] @ rotations(np.radians([90]))[0].T
    result = matched([wall, pattern], [wall, elsewhere])
    assert result.details["surfaces"] == 1
    assert result.graph.candidates.pairs[result.chosen].max() < len(wall) < 1.1 * len(result.value)


def test_matches_slid_along_a_repeated_pattern_are_not_taken_for_depth():
    rng = np.random.default_rng(0)
    wall, windows = scattered(rng, 60), scattered(rng, 120)
    slid = windows + np.outer(rng.choice([-600, -300, 300, 600], 120), [1, 0, 0, 0])
    result = matched([wall, windows], [wall, slid])
    assert (result.details["surfaces"], result.details["epipolar"]) == (1, False)
    assert correct(result.value, lambda at: at).mean() > 0.9


def test_a_scene_with_depth_is_matched_at_every_depth():
    pictures = [bundled.gravel()[::2, ::2] / 255, bundled.coins() / 255, bundled.camera() / 255]
    rng = np.random.default_rng(1)
    first, second, truth = posters_in_depth(pictures, rng, 20, size=(320, 240))
    result = qfr.match_images(first, second, seed=0)
    assert result.details["surfaces"] > 1
    assert (result.details["same_object"], result.status) == (True, "passed")
    assert correct(result.value, truth, within=2).mean() > 0.95
    places = rng.uniform(0, 240, (200, 2))
    points = np.hstack([places, truth(places)])
    assert epipolar_error(result.value, points[np.isfinite(points).all(axis=1)]) < 0.5


def real_pair(data, name):
    folder = data("scenes_3d")
    result = qfr.match_images(*(next(folder.glob(f"{name}{side}.*")) for side in "AB"), seed=0)
    assert result.details["same_object"]
    return result, np.loadtxt(folder / f"{name}_points.txt")


@pytest.mark.parametrize("name", ["kampa", "wash", "leafs", "rotunda"])
def test_photographs_with_depth(data, name):
    result, points = real_pair(data, name)
    assert result.details["dense"]
    assert epipolar_error(result.value, points) < 3


def test_photographs_of_two_moved_objects(data):
    result, points = real_pair(data, "breadcube")
    for label in (1, 2):
        assert on_object(result.value, points[points[:, 4] == label, :4]).sum() >= 50
