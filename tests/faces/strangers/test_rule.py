import logging
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import lfw_subset

import qfr
from qfr.faces.comparison import Comparison, without_owners
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.strangers.derivation import bounded_rule
from qfr.faces.strangers.holdout import HeldOut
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


def test_raw_data_is_questioned(enrol, people, rng):
    raw = [rng.integers(32, size=(500, 2)), 1000 + people[0, 3], np.ones((9, 9))]
    found = enrol().identify(raw, threshold=1e9)
    assert not found.known.any()
    for cause, note in zip(["events", "bias", "flat"], found.reasons, strict=True):
        assert cause in note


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


def derive(found, owners):
    strangers = Comparison.of(without_owners(found.values, owners), found.background)
    return bounded_rule(HeldOut(found, strangers, owners, altered=False), Exposure(), "state")


def drawn_gallery(people, spread, rng):
    """A rule, and probes of its people and of strangers, where faces are Gaussian points."""
    centres = rng.normal(size=(people + 100, 16))
    means = centres[:people] + rng.normal(0, spread / 2, (people, 16))

    def compared(owners):
        probes = centres[owners] + rng.normal(0, spread, (len(owners), 16))
        return Comparison.of(np.sum((probes[:, None] - means) ** 2, axis=2), 1e6)

    owners = np.repeat(range(people), 5)
    rule = derive(compared(owners), owners)
    return rule, compared(owners), compared(np.arange(people, people + 100))


@pytest.mark.parametrize("people", [2, 3, 5, 10, 40])
@pytest.mark.parametrize(("spread", "least_named"), [(0.4, 0.9), (0.8, 0.1), (3, 0)])
def test_the_bound_holds_however_hard_people_are_to_tell_apart(people, spread, least_named, rng):
    galleries = [drawn_gallery(people, spread, rng) for _ in range(20 + 400 // people)]
    named, accepted = np.mean(
        [[rule.accepts(part).mean() for part in probes] for rule, *probes in galleries], axis=0
    )
    assert accepted < 0.05
    assert named > least_named


@given(st.integers(2, 6), st.floats(1e-3, 1e3))
def test_the_unit_of_a_divergence_does_not_matter(people, unit):
    rng, owners = np.random.default_rng(people), np.repeat(range(people), 4)
    background = rng.lognormal(1, 0.3, len(owners))
    values = background[:, None] * rng.lognormal(0, 0.2, (len(owners), people))
    values[np.arange(len(owners)), owners] /= 3
    scaled = [Comparison.of(one * values, one * background) for one in (1, unit)]
    limits = [derive(found, owners).limits(found) for found in scaled]
    np.testing.assert_allclose(limits[1], unit * limits[0], rtol=1e-6)


def test_a_small_gallery_under_hard_light_is_relit(lfw, rng):
    ramps = np.indices((25, 25)) / 25
    lit = [face * np.exp(np.tensordot(rng.normal(0, 3, 2), ramps, 1)) for face in lfw[[0, 1] * 8]]
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(lit[:8], [0, 1] * 4)
    assert recognizer.settings_["name"] == "relit"
    assert recognizer.score(lit[8:], [0, 1] * 4) == 1
    assert recognizer.fit(lfw[[0, 1] * 4], [0, 1] * 4).settings_["name"] == "loose"


@pytest.mark.parametrize(("count", "limits"), [(2, [262.0, 197.4]), (5, [407.4, 317.9])])
def test_the_limits_are_as_pinned(count, limits, enrol, people):
    assert enrol(count).identify(people[[0, 7], 3]).limits == pytest.approx(limits, rel=0.01)


def test_a_rate_is_printed_with_its_interval_or_not_at_all(enrol, lfw):
    assert str(enrol(5).rule()).count("95% interval") == 2
    pair = enrol(2).rule()
    assert pair.false_accepts is None
    assert "strangers" not in str(pair)
    assert "%" not in str(qfr.FaceRecognizer(8, classical=True).fit(lfw[:4], range(4)).rule())


@pytest.mark.parametrize(
    ("photons", "limits"),
    [(None, [213.8184, 189.8441, 193.629]), (3000, [49.3652, 73.8455, 71.5723])],
)
def test_format_2_keeps_the_limits_that_it_gave(photons, limits, people, tmp_path):
    # The file holds a rule for 3,000 photons, and none for clean pictures.
    stored = qfr.FaceRecognizer.load(Path(__file__).with_name("gallery-format-2-rules.npz"))
    stored.save(tmp_path / "again")
    for recognizer in (stored, qfr.FaceRecognizer.load(tmp_path / "again")):
        found = recognizer.set_params(seed=0).identify(people[[0, 1, 6], 3], photons=photons)
        np.testing.assert_allclose(found.limits, limits, rtol=1e-5)
    assert "%" not in str(stored.rule(3000))
    assert "95% interval" in str(stored.add(people[4, :3], [*"EEE"]).rule())
