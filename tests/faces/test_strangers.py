import logging

import numpy as np
import pytest
from skimage.data import lfw_subset

import qfr
from qfr.faces import evaluate
from qfr.faces.exposure import counted_photons
from qfr.faces.probes import Comparison
from qfr.faces.strangers import Rule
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


def test_a_clear_lead_makes_up_for_being_near_a_blank():
    # A smooth face that leads by far; a scene that barely passes both tests; and a blank.
    table = np.array([[100, 400, 400], [75, 100, 100], [100, 400, 400]])
    found = Comparison(table, np.array([95, 100, 20]), 0 * table, 0 * table, np.zeros(3, bool))
    named = table[:, 0] <= Rule(0.78, background_factor=1.15, joint=0.65).limits(found)
    assert named.tolist() == [True, False, False]


def test_raw_data_is_questioned(enrol, people, rng):
    raw = [rng.integers(32, size=(500, 2)), 1000 + people[0, 3], np.ones((9, 9))]
    found = enrol().identify(raw, threshold=1e9)
    assert not found.known.any()
    for cause, note in zip(["events", "bias", "flat"], found.notes, strict=True):
        assert cause in note


def test_counts_give_away_their_dose(lfw):
    [ghost] = ghost_images(lfw[:1], 3000, 0)
    for picture in (ghost, 7 * ghost, ghost / ghost.max()):
        assert counted_photons(picture, None) == pytest.approx(ghost.sum())
    assert counted_photons(np.rint(255 * lfw[0]), None) is counted_photons(lfw[0], 1000) is None
    for picture in (ghost + 0.3 * lfw[0], np.random.default_rng(0).gamma(8 * ghost + 1e-9)):
        assert counted_photons(picture, None) == pytest.approx(3000, rel=0.25)


def test_a_dark_photograph_with_a_few_edges_is_not_counts():
    dark = np.ones((32, 32))
    dark[5:12, 5:12] = dark[21:28, 15:22] = 40
    assert counted_photons(dark, None) is None


def test_two_people_with_one_picture_each_and_a_stranger(lfw):
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(lfw[:2], [0, 1])
    probes, labels = [*ghost_images(lfw[:2], 2e4, 1), lfw[20]], [0, 1, "unknown"]
    assert list(recognizer.identify(probes).names) == labels
    recognizer.calibrate([*lfw[:2], *lfw[10:14]], [0, 1, *["unknown"] * 4])
    assert recognizer.score(probes[2:] + list(lfw[:2]), ["unknown", 0, 1]) == 1


def test_calibration_exposes_clean_pictures_and_says_its_rates(enrol, people, caplog, tmp_path):
    with caplog.at_level(logging.INFO, "qfr"):
        recognizer = enrol(photons=5000).calibrate(
            np.tile(people[:, 3], (4, 1, 1)), [*"ABCDEFGH"] * 4
        )
    assert "%) of enrolled people's pictures and accepts" in caplog.text
    recognizer.save(tmp_path / "g")
    loaded = qfr.FaceRecognizer.load(tmp_path / "g")
    assert loaded.rule() == recognizer.rule()
    assert loaded.score(ghost_images(people[:, 3], 5000, 1), [*"ABCDE", *["unknown"] * 3]) > 0.8
    assert loaded.fit(people[:2, 0], ["x", "y"]).threshold is None


def test_calibration_without_strangers(enrol, people):
    probes, labels = ghost_images([*people[:5, 3]] * 6, 10_000, 0), [*"ABCDE"] * 6
    recognizer = enrol().calibrate(probes, labels, false_rejects=0.1)
    assert 0.9 <= recognizer.identify(probes).known.mean() < 1
    with pytest.raises(qfr.InputError, match="no label matches"):
        recognizer.calibrate(probes[:1], ["Z"])


def test_verification(enrol, people):
    recognizer = enrol()
    assert recognizer.verify(people[1, 3], "B")
    assert list(recognizer.verify(people[[0, 1, 7], 3], "A")) == [True, False, False]
    pairs = recognizer.verify(people[[6, 6, 0, 0], 0], people[[6, 7, 0, 1], 3])
    assert list(pairs) == [True, False, True, False]
    assert list(recognizer.classes_) == [*"ABCDE"]
    with pytest.raises(qfr.InputError, match="nobody called 'Z'"):
        recognizer.verify(people[0, 0], "Z")


def test_an_evaluation_with_strangers(people):
    labels, twin = np.repeat([*"ABCDEFGH"], 4), qfr.FaceRecognizer(12, classical=True)
    found = evaluate(np.vstack(people), labels, twin, train=3, strangers=3, splits=2, seed=0)
    assert set(found.summary()) == {"qfr", "eigenfaces", "Fisherfaces", "Fisherfaces with poses"}
    shown, named, counts = found.curves.confusion()
    assert (shown[-1], named[-1], counts[-1].sum(), counts.sum()) == ("stranger", "unknown", 6, 16)
    assert found.curves.named_rightly == np.trace(counts[:-1, :-1]) / 10
    assert found.curves.strangers_accepted == 1 - counts[-1, -1] / 6
    assert found.curves.rank_curve()[[0, -1]].tolist() == [found.accuracy, 1]
    assert found.curves.equal_error_rate < 0.1
    assert found.to_dict()["status"] is None


@pytest.mark.parametrize(("photons", "least"), [(None, 0.9), (3000, 0.8)])
def test_orl_with_strangers(photons, least, orl):
    twin, plan = qfr.FaceRecognizer(classical=True), {"strangers": 20, "baselines": False}
    found = evaluate(orl.images, orl.labels, twin, photons=photons, seed=0, **plan)
    assert found.accuracy > found.curves.named_rightly - 0.01 > least - 0.01
    assert found.curves.strangers_accepted < 0.12
