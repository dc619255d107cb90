import warnings

import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.matching import labelled_graph, search
from qfr.optimize import Qaoa
from tests.dead import KINDS, dead_backend

QUICK = {"points": 300, "limit": 100, "tilts": 0, "seed": 0}


PICTURE = bundled.camera()[::2, ::2] / 255


COINS = bundled.coins()[::2, ::2] / 255


@pytest.fixture(scope="module")
def graphs():
    return [labelled_graph(p, points=200, tilts=0) for p in (PICTURE, np.rot90(PICTURE))]


def test_a_problem_that_fits_one_circuit_is_all_the_circuits_work():
    facts = qfr.match_images(PICTURE, np.rot90(PICTURE), limit=10, seed=0).details
    assert (facts["level"], facts["subproblems"], facts["circuit_share"]) == (1, 1, 1)


def test_one_picture_twice_passes_on_a_circuit(graphs):
    result = qfr.match_images(graphs[0], graphs[0], seed=0)
    assert (result.status, result.details["same_object"]) == ("passed", True)
    assert (result.details["conflicts"], result.resources.runs) == (0, 1)
    with dead_backend("zeros"), pytest.warns(qfr.CheckWarning):
        dead = qfr.match_images(graphs[0], graphs[0], seed=0)
    assert (dead.status, f"{dead.details['circuit_share']:.0%}") == ("failed", "0%")


def test_keypoints_and_descriptors_may_come_as_a_list():
    rows = np.array([[0, 0, 2, 0], [50, 0, 2, 0], [0, 50, 2, 0]])
    assert len(qfr.match_images([rows, np.eye(3)], (rows, np.eye(3)), "exact").value) == 3


def test_coordinates_are_the_original_pictures():
    large = np.dstack([np.kron(PICTURE, np.ones((4, 4)))] * 3)
    rows = qfr.match_images(PICTURE, large, "exact", limit=60, seed=0).value
    assert np.median(np.abs((rows[:, :2] + 0.5) * 4 - 0.5 - rows[:, 2:])) < 0.3


def test_different_scenes_do_not_match():
    result = qfr.match_images(PICTURE, COINS, **QUICK)
    assert (result.details["same_object"], result.status) == (False, "passed")
    assert len(result.value) < 10


@pytest.mark.parametrize("blank", [np.zeros((50, 60)), np.full((5, 60_000), 0.7), np.ones((1, 1))])
def test_a_blank_picture_gives_no_matches(blank):
    result = qfr.match_images(blank, COINS[:40, :40], levels=3)
    assert (result.value.shape, result.details["same_object"]) == ((0, 4), False)
    assert result.details["summary"].startswith("No circuit ran")


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_scale_of_the_grey_values_does_not_matter(factor):
    one, other = (labelled_graph(f * COINS[:60], points=30, tilts=0) for f in (1, factor))
    np.testing.assert_allclose(one.features, other.features, atol=1e-2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("limit", [8, 100])
def test_no_match_passes_on_dead_counts(graphs, kind, limit):
    with dead_backend(kind), warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
        assert qfr.match_images(*graphs, limit=limit, seed=0).status in ("failed", "inconclusive")


def test_a_search_on_dead_counts_does_not_pass(graphs):
    with dead_backend("zeros"), pytest.warns(qfr.CheckWarning):
        assert search(graphs[0], graphs[1:], limit=60, seed=0).passed is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shotz": 5}, "match_images takes .*shots"),
        ({"solver": "anneal", "depth": 2}, "no use for depth"),
        ({"solver": "exact", "shots": 10}, "no use for shots"),
        ({"solver": Qaoa(mixer="constrained"), "penalty": 2}, "no use for penalty"),
        ({"tilts": 2, "levels": 2}, "give only one"),
        ({"levels": 5}, "levels"),
        ({"false_alarms": 0}, "false_alarms"),
        ({"consistency": "rigid"}, "'affine', 'paper'"),
        ({"guided": "yes"}, "guided"),
    ],
)
def test_a_bad_keyword_is_refused_before_any_picture_is_read(options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.match_images("none.png", "none.png", **options)


@pytest.mark.parametrize("option", [{"descriptor": "gabor"}, {"points": 9}, {"levels": 1}])
def test_keywords_for_finding_points_are_refused_where_they_are_given(graphs, option):
    for call, second in ((qfr.match_images, graphs[1]), (search, graphs[1:])):
        with pytest.raises(qfr.InputError, match="has no use here"):
            call(graphs[0], second, **option)


def test_repeated_windows_are_not_called_the_same(data):
    first, second = (data("extreme_views") / f"cafe{side}.png" for side in "AB")
    result = qfr.match_images(
        first, second, tilts=0, guided=False, limit=150, rounds=5, check=False
    )
    assert len(result.value) >= 12
    assert not result.details["same_object"]
