import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as bundled

import qfr
from qfr.matching import candidates, conflict_graph, labelled_graph
from qfr.matching.images.geometry import rotations
from tests.keypoints import paired, scattered
from tests.photographs import correct, turn, warped

PICTURE = bundled.camera()[::2, ::2]
SOURCE_OF = turn(PICTURE.shape, 70, 1.3)
TURNED = warped(PICTURE, SOURCE_OF).astype(np.uint8)
SEEDS = st.integers(0, 10**6)


def test_stages_follow_the_paper():
    first, second = (labelled_graph(p, points=60, tilts=0) for p in (PICTURE, np.rot90(PICTURE)))
    products = first.features @ second.features.T
    found = candidates(first, second, t_feat=0.85, limit=2000, ranking="paper")
    assert sorted(found.pairs.tolist()) == np.argwhere(products > 0.85).tolist()
    assert np.all(np.diff(found.similarities) <= 0)
    few = candidates(first, second, t_feat=0.7, limit=150, ranking="paper")
    np.testing.assert_allclose(few.similarities, np.sort(products.ravel())[::-1][:150], atol=1e-6)
    graph = conflict_graph(few, consistency="paper")
    shared = (few.pairs[:, None] == few.pairs).any(axis=2) & ~np.eye(len(few), dtype=bool)
    assert shared.any()
    assert graph.adjacency[shared].all()
    expected = len(few) * np.triu(graph.adjacency) - np.eye(len(few))
    np.testing.assert_array_equal(graph.qubo("paper"), expected)
    assert conflict_graph(few, 0.9, consistency="paper").adjacency.sum() > graph.adjacency.sum()
    one, other = first.geometry(few.pairs[:5, 0]), second.geometry(few.pairs[:5, 1])
    assert np.linalg.norm(one - other) < 0.05 * np.linalg.norm(one)


@pytest.mark.parametrize("options", [{"ranking": "similarity"}, {"ranking": "paper"}])
def test_the_papers_choices_find_the_match(options):
    result = qfr.match_images(
        PICTURE, TURNED, points=150, tilts=0, limit=80, consistency="paper", seed=0, **options
    )
    assert result.details["same_object"]
    assert correct(result.value, backward=SOURCE_OF).mean() > 0.9


@given(SEEDS, st.sampled_from(["affine", "paper"]))
def test_a_rotation_and_zoom_is_wholly_consistent_and_a_stray_is_not(seed, consistency):
    rng = np.random.default_rng(seed)
    rows, zoom, degrees = scattered(rng, 8), rng.uniform(0.3, 3), rng.uniform(0, 360)
    moved = rows * [zoom, zoom, zoom, 1] + [1e5, 0, 0, degrees]
    moved[:, :2] = moved[:, :2] @ rotations(np.radians([degrees]))[0].T
    moved[7, 3] += 100
    graph = conflict_graph(paired(rows, moved).candidates, consistency=consistency)
    assert graph.consistency[:7, :7].min() > 0.99
    assert graph.adjacency[7, :7].all()
