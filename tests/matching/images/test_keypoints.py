import cv2
import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.matching import LabelledGraph, describe, labelled_graph
from tests.photographs import correct, turn, warped

PICTURE = bundled.camera()[::2, ::2]
SOURCE_OF = turn(PICTURE.shape, 70, 1.3)
TURNED = warped(PICTURE, SOURCE_OF).astype(np.uint8)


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
        ((3, np.eye(3)), "a list or an array, not int"),
        ((np.ones((100_001, 4)), np.eye(3)), "past the limit of 100,000"),
        (PICTURE[:60, :200], "cannot be compared"),
    ],
)
def test_bad_keypoints_are_refused(second, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.match_images((np.ones((3, 4)), np.eye(3)), second)


def test_binary_descriptors_must_be_bytes():
    with pytest.raises(qfr.InputError, match="bytes from 0 to 255"):
        LabelledGraph.from_keypoints(np.eye(2), [[0.5], [300]], binary=True)


def test_keypoints_have_no_patches_to_describe():
    with pytest.raises(qfr.InputError, match="no patches"):
        describe(LabelledGraph.from_keypoints(np.eye(2), np.eye(2)).points)


def test_two_bare_points_are_too_few_to_suggest_a_turn():
    side = 50 * np.eye(2), np.eye(2)
    assert len(qfr.match_images(side, side, "exact").value) == 2
