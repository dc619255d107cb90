from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as bundled

import qfr
from qfr.matching import LabelledGraph, candidates, conflict_graph, interest_points, labelled_graph
from qfr.matching.images.patches import PATCH, align, grid
from qfr.matching.images.significance import odds, rival_size
from qfr.matching.images.solving import kernel
from qfr.matching.images.views import rotations
from qfr.optimize import Problem
from qfr.optimize.restarts import distinct_sets
from tests.photographs import correct, turn, warped

PICTURE = bundled.camera()[::2, ::2]
SOURCE_OF = turn(PICTURE.shape, 70, 1.3)
TURNED = warped(PICTURE, SOURCE_OF).astype(np.uint8)
SEEDS = st.integers(0, 10**6)


def paired(first, second):
    """The conflict graph in which keypoint k of one list is a candidate with k of the other."""
    graphs = (LabelledGraph.from_keypoints(rows, np.eye(len(rows))) for rows in (first, second))
    return conflict_graph(candidates(*graphs, ranking="paper"))


def scattered(rng, count, side=1000):
    return np.column_stack(
        [rng.uniform(0, side, (count, 2)), rng.uniform(3, 8, count), rng.uniform(0, 360, count)]
    )


def test_blobs_have_their_place_and_scale_in_every_view():
    y, x = np.indices((120, 160))
    spot = np.exp(-((x - 100.3) ** 2 + (y - 40.6) ** 2) / (2 * 5**2))
    points = interest_points(spot, 2, tilts=5)
    middle = np.hypot(*(points.positions - [100.3, 40.6]).T)
    assert np.median(middle) < 0.2
    assert points.scales[0] == pytest.approx(5, rel=0.1)


@given(SEEDS)
def test_alignment_recovers_a_small_affine_map(seed):
    rng = np.random.default_rng(seed)
    waves, truth = (
        rng.normal(0, 0.5, (20, 2)),
        np.eye(2, 3) + rng.uniform(-1, 1, (2, 3)) * [0.1, 0.1, 0.6],
    )
    phases = rng.uniform(0, 6, (20, 1))
    first, second = (
        np.sin(waves @ at + phases).sum(axis=0).reshape(1, PATCH, PATCH).astype(np.float32)
        for at in (truth @ grid(), grid()[:2])
    )
    np.testing.assert_allclose(align(first, 3 * second + 1)[0], truth, atol=0.06)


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


@given(SEEDS)
def test_pruning_keeps_a_heaviest_set(seed):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((9, 9)) < rng.random(), 1)
    edges, weights = edges | edges.T, rng.choice([1, 1, 0.8], 9)
    sets = [list(s) for k in range(1, 10) for s in combinations(range(9), k)]
    sets = [s for s in sets if not edges[np.ix_(s, s)].any()]
    known = distinct_sets(edges, 1)[0]
    assert known.tolist() in sets
    settled, left = kernel(Problem.from_graph(edges, weights), weights[known].sum(), seed % 4)
    allowed = [s for s in sets if set(settled) <= set(s) <= {*settled, *left}]
    assert not edges[np.ix_(settled, left)].any()
    assert max(weights[s].sum() for s in allowed) == pytest.approx(
        max(weights[s].sum() for s in sets)
    )


@given(SEEDS)
def test_false_alarms_are_rare_under_the_model_and_a_planted_set_stands_out(seed):
    rng = np.random.default_rng(seed)
    first, second = scattered(rng, 150), scattered(rng, 150)
    # Upright frames make chance agreement far likelier, which the model must notice.
    first[:, 3] = second[:, 3] = 0
    graph = paired(first, second)
    assert not odds(graph, distinct_sets(graph.adjacency, 1)[0]).beat(0.01)
    second[:45] = first[:45]
    assert odds(paired(first, second), np.arange(45)).beat(1e-4)


def test_overlapping_matches_count_once():
    rng = np.random.default_rng(0)
    huddle = scattered(rng, 20, side=4) * [1, 1, 3, 1]
    first, second = (np.vstack([huddle, scattered(rng, 30)]) for _ in range(2))
    assert odds(paired(first, second), np.arange(20)).separate == 1


@pytest.mark.parametrize(("count", "elsewhere", "same"), [(20, 0, 0), (70, 0, 0), (70, 3000, 1)])
def test_a_rival_counts_against_a_set_unless_it_is_a_second_object(count, elsewhere, same):
    rng = np.random.default_rng(0)
    one, other = scattered(rng, count), scattered(rng, count) + np.array([elsewhere, 0, 0, 0])
    shifted = other + np.array([0, 9000, 0, 0])
    graph = paired(np.vstack([one, other]), np.vstack([one, shifted]))
    main = np.arange(count)
    assert replace(odds(graph, main), rival=rival_size(graph, main, main)).beat(1e-4) == same


def test_the_threshold_is_a_keyword():
    rows = scattered(np.random.default_rng(0), 12)
    strict, loose = (
        qfr.match_images(*[(rows, np.eye(12))] * 2, "exact", false_alarms=bound)
        for bound in (1e-30, 1e-3)
    )
    assert (strict.details["same_object"], loose.details["same_object"]) == (False, True)


@pytest.mark.parametrize(
    "detector",
    [cv2.SIFT.create(200), cv2.ORB.create(300), cv2.SIFT.create(200, 3, 0.04, 10, 1.6, cv2.CV_8U)],
    ids=["SIFT", "ORB", "SIFT bytes"],
)
def test_opencvs_keypoints_go_in_as_they_come(detector):
    first, second = (detector.detectAndCompute(picture, None) for picture in (PICTURE, TURNED))
    result = qfr.match_images(first, second, limit=80, seed=0)
    assert result.details["same_object"]
    assert correct(result.value, backward=SOURCE_OF).mean() > 0.9
    assert set(map(tuple, result.value[:, :2])) <= {point.pt for point in first[0]}
    nothing = detector.detectAndCompute(0 * PICTURE, None)
    assert qfr.match_images(first, nothing).value.shape == (0, 4)


def test_bare_positions_and_affine_frames():
    graphs = [labelled_graph(picture, points=200, tilts=0) for picture in (PICTURE, TURNED)]
    bare = [(graph.points.positions, graph.features - graph.features.mean()) for graph in graphs]
    framed = [(np.dstack([g.points.frames, g.points.positions]), g.features) for g in graphs]
    for sides in (bare, framed):
        rows = qfr.match_images(*sides, "exact", limit=60).value
        assert correct(rows, backward=SOURCE_OF).sum() > max(35, 0.9 * len(rows))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ((np.zeros((3, 5)), np.eye(3)), "the second picture: keypoints must be"),
        ((np.ones((3, 4)), np.eye(2)), "a row for each of 3 keypoints"),
        ((np.zeros((3, 4)), np.eye(3)), "no positive size"),
        ((np.ones((3, 4)), np.ones((3, 7))), "differ in length: 3 and 7"),
        ((np.ones((3, 4)), None), "descriptors"),
        (PICTURE[:60, :200], "cannot be compared"),
    ],
)
def test_bad_keypoints_are_refused(second, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.match_images((np.ones((3, 4)), np.eye(3)), second)
