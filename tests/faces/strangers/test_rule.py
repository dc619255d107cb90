import numpy as np
import pytest
from skimage.data import lfw_subset

import qfr
from qfr.imaging.ghost import ghost_images


@pytest.mark.parametrize("descriptor", ["state", "weights"])
def test_identify_is_open_and_predict_is_closed(descriptor, enrol, people):
    recognizer = enrol(descriptor=descriptor)
    assert list(recognizer.identify(people[:6, 3]).names) == [*"ABCDE", "unknown"]
    assert set(recognizer.predict(people[:, 3])) == {*"ABCDE"}
    assert recognizer.identify(people[:, 3], threshold=np.inf).known.all()
    assert not recognizer.identify(people[:, 3], threshold=0).known.any()
    assert set(recognizer.set_params(threshold=0).predict(people[:, 3])) == {"unknown"}


@pytest.mark.parametrize("photons", [None, 30, 1000, 30_000])
def test_what_is_no_face_gets_no_name(photons, enrol, rng):
    pictures = [*lfw_subset()[100:140] + 1e-6, *rng.random((10, 30, 30)), np.ones((30, 30))]
    pictures += [rng.poisson(level, (30, 30)) for level in (0.05, 1, 3, 100)]
    assert not enrol().identify(pictures, photons=photons).known.any()


def test_two_people_with_one_picture_each_and_a_stranger(lfw):
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(lfw[:2], [0, 1])
    probes, labels = [*ghost_images(lfw[:2], 2e4, 1), lfw[20]], [0, 1, "unknown"]
    assert list(recognizer.identify(probes).names) == labels
    recognizer.calibrate([*lfw[:2], *lfw[10:14]], [0, 1, *["unknown"] * 4])
    assert recognizer.score(probes[2:] + list(lfw[:2]), ["unknown", 0, 1]) == 1
