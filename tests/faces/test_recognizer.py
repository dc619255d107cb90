import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import qfr
from qfr.imaging.ghost import ghost_images

NAMES = ["ann", "bo", "cy"]


@pytest.fixture(scope="module")
def twin(lfw):
    return qfr.FaceRecognizer(classical=True).fit(lfw[:3], NAMES)


def test_ranking_and_any_size_or_scale(twin, lfw):
    found = twin.identify([np.kron(lfw[1], np.ones((3, 2))) * 255, lfw[1]])
    np.testing.assert_allclose(*found.divergences)
    names, values = zip(*found.ranking()[0], strict=True)
    assert names[0] == "bo"
    assert list(values) == sorted(values)


def test_cross_validation(lfw):
    images = np.array(ghost_images([*lfw[:3]] * 4, 2e4, 0))
    twin = qfr.FaceRecognizer(8, classical=True)
    assert cross_val_score(twin, images, NAMES * 4, cv=2).min() == 1
    pair = images[np.arange(12) % 3 < 2]
    assert cross_val_score(twin, pair, NAMES[:2] * 4, cv=2, scoring="roc_auc").min() == 1
    scores = twin.fit(lfw[:3], NAMES).decision_function(images[:3])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("change", "labels", "message"),
    [
        (lambda faces: [], [], "no pictures"),
        (lambda faces: faces[0], "ab", r"pass \[picture\]"),
        (lambda faces: np.dstack([faces[0]] * 3), "ab", "grey"),
        (lambda faces: [faces[0], faces[1] * 0], ["a", "b"], "picture 1 is all black"),
        (lambda faces: [faces[0] * np.nan, faces[1]], ["a", "b"], "picture 0 contains NaN"),
        (lambda faces: faces, ["a"], "2 pictures"),
        (lambda faces: faces, ["a", None], "labels"),
        (lambda faces: faces, ["a", "a"], "two people"),
        (lambda faces: [faces[0]] * 2, ["a", "b"], "all the same"),
    ],
)
def test_bad_enrolments(change, labels, message, lfw):
    with pytest.raises(qfr.InputError, match=message):
        qfr.FaceRecognizer(classical=True).fit(change(lfw[:2]), labels)
