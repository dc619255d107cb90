import numpy as np
import pytest

import qfr

LABELS = np.repeat([*"ABC"], 3)


def test_a_gallery_takes_the_size_that_its_spectra_need(people):
    pictures = np.vstack(people[:3, :3])
    plain = qfr.FaceRecognizer(16, classical=True, poses=0, n_components=1).fit(pictures, LABELS)
    posed = qfr.FaceRecognizer(16, classical=True).fit(pictures, LABELS)
    assert plain.settings_["rank"] <= 5 < 16 <= posed.settings_["rank"]
    smooth = [np.kron(picture[::6, ::6], np.ones((8, 8))) for picture in pictures]
    coarse = qfr.FaceRecognizer(32, classical=True, detect=False).fit(smooth, LABELS)
    assert coarse.settings_["resolution"] == 16


def test_a_gallery_chooses_settings_for_its_own_pictures(enrol):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:16j, -1:1:16j]
    marks = 1 + 0.03 * rng.normal(size=(6, 1, 16, 16))
    lights = np.exp(np.tensordot(rng.normal(size=(6, 5, 4)), [x, y, x > 0, x * y], 1))
    aligned = qfr.FaceRecognizer(16, classical=True).fit(
        np.vstack(marks * lights), np.repeat(range(6), 5)
    )
    assert aligned.settings_["name"] == "relit"
    assert enrol().settings_["name"] == "loose"
    fixed = enrol(poses=0.5, n_components=3)
    assert (fixed.settings_["poses"], len(fixed.eigenfaces_)) == (0.5, 3)


def test_a_small_gallery_under_hard_light_is_relit(lfw, rng):
    ramps = np.indices((25, 25)) / 25
    lit = [face * np.exp(np.tensordot(rng.normal(0, 3, 2), ramps, 1)) for face in lfw[[0, 1] * 8]]
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(lit[:8], [0, 1] * 4)
    assert recognizer.settings_["name"] == "relit"
    assert recognizer.score(lit[8:], [0, 1] * 4) == 1
    assert recognizer.fit(lfw[[0, 1] * 4], [0, 1] * 4).settings_["name"] == "loose"


@pytest.mark.parametrize(("photons", "name"), [(300, "steady"), (1000, "loose")])
def test_with_too_little_to_choose_from_the_dose_decides(photons, name, enrol):
    assert enrol(2, photons=photons).settings_["name"] == name
