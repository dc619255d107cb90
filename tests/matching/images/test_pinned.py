"""Seeded outputs of the public calls, so that no change to them goes unseen."""

import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.matching import candidates, conflict_graph, describe, interest_points, labelled_graph
from tests.photographs import turn, warped

PICTURE = bundled.camera()[::2, ::2] / 255


@pytest.fixture(scope="module")
def graphs():
    turned = warped(PICTURE, turn(PICTURE.shape, 70, 1.3))
    return [labelled_graph(picture, points=100, tilts=0) for picture in (PICTURE, turned)]


def test_points_and_descriptors():
    points = interest_points(PICTURE, 60, tilts=2)
    assert len(points) == pytest.approx(145, abs=2)
    np.testing.assert_allclose(points.positions[0], [142.647, 166.615], atol=0.01)
    np.testing.assert_allclose(points.scales[:2], [0.927, 2.124], atol=0.01)
    np.testing.assert_allclose(points.orientations[:2], [-3.015, -0.444], atol=0.02)
    sift, gabor = describe(points, "sift"), describe(points, "gabor")
    np.testing.assert_allclose(sift[1:4] @ sift[0], [0.752, 0.814, 0.882], atol=0.01)
    np.testing.assert_allclose(gabor[1:4] @ gabor[0], [0.852, 0.938, 0.956], atol=0.01)


@pytest.mark.parametrize(
    ("ranking", "count", "affine", "paper"),
    [("ratio", 53, 139, 181), ("similarity", 100, 2854, 3131), ("paper", 100, 1620, 1813)],
)
def test_candidates_and_conflicts(graphs, ranking, count, affine, paper):
    found = candidates(*graphs, limit=100, ranking=ranking)
    assert len(found) == pytest.approx(count, abs=1)
    np.testing.assert_allclose(found.coordinates[0], [104.02, 149.49, 143.55, 166.9], atol=0.2)
    for consistency, edges in (("affine", affine), ("paper", paper)):
        adjacency = conflict_graph(found, consistency=consistency).adjacency
        assert adjacency.sum() / 2 == pytest.approx(edges, rel=0.05)


def test_a_match(graphs):
    facts = qfr.match_images(*graphs, limit=100, seed=0).details
    assert facts["matches"] == pytest.approx(43, abs=1)
    assert facts["separate_matches"] == pytest.approx(37, abs=1)
    assert facts["log10_false_alarms"] == pytest.approx(-34, abs=3)
