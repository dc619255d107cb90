import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.matching import candidates, conflict_graph, interest_points, labelled_graph
from tests.photographs import bend, correct, projective, turn, warped

QUICK = {"points": 400, "limit": 150, "tilts": 0, "seed": 0}
PICTURE = bundled.camera()[::2, ::2] / 255


def test_blobs_have_their_place_and_scale():
    y, x = np.indices((120, 160))
    points = interest_points(np.exp(-((x - 100.3) ** 2 + (y - 40.6) ** 2) / (2 * 5**2)), 1, tilts=0)
    np.testing.assert_allclose(points.positions[0], [100.3, 40.6], atol=0.3)
    assert points.scales[0] == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("descriptor", ["sift", "gabor"])
@pytest.mark.parametrize("source_of", [turn(PICTURE.shape, 130, 1.4), bend(PICTURE.shape)])
def test_turned_and_bent_copies(descriptor, source_of):
    copy = 0.5 * warped(PICTURE, source_of) + 0.2
    result = qfr.match_images(PICTURE, copy, descriptor=descriptor, **QUICK)
    assert len(result.value) > 60
    assert correct(result.value, backward=source_of).mean() > 0.95
    assert result.details["same_object"]
    assert len(result.circuits)
    assert not result.graph.adjacency[np.ix_(result.chosen, result.chosen)].any()


def test_a_steep_view_brings_in_the_tilts():
    source_of = turn(PICTURE.shape, 30, squeeze=2.8)
    options = QUICK | {"tilts": None, "weighted": True}
    rows = qfr.match_images(PICTURE, warped(PICTURE, source_of), "exact", **options).value
    assert correct(rows, backward=source_of).sum() > max(30, 0.8 * len(rows))


def test_coordinates_are_the_original_pictures():
    large = np.dstack([np.kron(PICTURE, np.ones((6, 6)))] * 3)
    rows = qfr.match_images(PICTURE, large, "anneal", **QUICK).value
    assert np.median(np.abs((rows[:, :2] + 0.5) * 6 - 0.5 - rows[:, 2:])) < 1


def test_different_scenes_do_not_match():
    result = qfr.match_images(PICTURE, bundled.coins(), **QUICK)
    assert not result.details["same_object"]
    assert len(result.value) < 10


@pytest.mark.parametrize("blank", [np.zeros((50, 60)), np.full((50, 60), 0.7), np.ones((1, 1))])
def test_a_blank_picture_gives_no_matches(blank):
    result = qfr.match_images(blank, PICTURE, points=50)
    assert (result.value.shape, result.passed, result.details["score"]) == ((0, 4), True, 0)


def test_stages_follow_the_paper():
    first, second = (labelled_graph(p, points=100, tilts=0) for p in (PICTURE, np.rot90(PICTURE)))
    found = candidates(first, second, t_feat=0.7, limit=150, ranking="similarity")
    assert np.all(np.diff(found.similarities) <= 0)
    assert found.similarities.min() > 0.7
    graph = conflict_graph(found)
    shared = (found.pairs[:, None] == found.pairs).any(axis=2) & ~np.eye(len(found), dtype=bool)
    assert shared.any()
    assert graph.adjacency[shared].all()
    expected = len(found) * np.triu(graph.adjacency) - np.eye(len(found))
    np.testing.assert_array_equal(graph.qubo("paper"), expected)
    assert conflict_graph(found, t_geom=0.9).adjacency.sum() > graph.adjacency.sum()
    one, other = first.geometry(found.pairs[:5, 0]), second.geometry(found.pairs[:5, 1])
    assert np.linalg.norm(one - other) < 0.05 * np.linalg.norm(one)


def test_a_strong_oxford_viewpoint(data):
    folder = data("oxford") / "graf"
    rows = qfr.match_images(folder / "img1.png", folder / "img5.png", rounds=5, seed=0).value
    assert correct(rows, projective(np.loadtxt(folder / "H1to5p"))).sum() > max(10, 0.8 * len(rows))
