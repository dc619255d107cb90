import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import qfr
from qfr.faces.comparison import Comparison, without_owners
from qfr.faces.pictures.amplitudes import to_intensities
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.strangers.derivation import bounded_rule, pair_factor
from qfr.faces.strangers.holdout import HeldOut
from qfr.imaging.ghost import ghost_images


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


#: For each spread of a person's pictures and each size of gallery: own people and strangers named.
GAUSSIAN_RATES = {
    0.4: {2: (0.992, 0), 3: (0.999, 0.003), 5: (1, 0.011), 10: (0.999, 0.021), 40: (1, 0.034)},
    0.8: {
        2: (0.711, 0.01),
        3: (0.837, 0.027),
        5: (0.801, 0.037),
        10: (0.71, 0.036),
        40: (0.531, 0.035),
    },
    3: {
        2: (0.068, 0.046),
        3: (0.068, 0.043),
        5: (0.061, 0.046),
        10: (0.049, 0.038),
        40: (0.04, 0.037),
    },
}


@pytest.mark.parametrize("people", [2, 3, 5, 10, 40])
@pytest.mark.parametrize("spread", GAUSSIAN_RATES)
def test_the_bound_holds_however_hard_people_are_to_tell_apart(people, spread, rng):
    galleries = [drawn_gallery(people, spread, rng) for _ in range(20 + 400 // people)]
    named, accepted = np.mean(
        [[rule.accepts(part).mean() for part in probes] for rule, *probes in galleries], axis=0
    )
    assert accepted < 0.05  # the promise, which no new pin may break
    assert (named, accepted) == pytest.approx(GAUSSIAN_RATES[spread][people], abs=0.002)


@given(st.integers(2, 6), st.floats(1e-3, 1e3))
def test_the_unit_of_a_divergence_does_not_matter(people, unit):
    rng, owners = np.random.default_rng(people), np.repeat(range(people), 4)
    background = rng.lognormal(1, 0.3, len(owners))
    values = background[:, None] * rng.lognormal(0, 0.2, (len(owners), people))
    values[np.arange(len(owners)), owners] /= 3
    scaled = [Comparison.of(one * values, one * background) for one in (1, unit)]
    limits = [derive(found, owners).limits(found) for found in scaled]
    np.testing.assert_allclose(limits[1], unit * limits[0], rtol=1e-6)


@pytest.mark.parametrize(("count", "limits"), [(2, [262.0, 197.4]), (5, [407.4, 317.9])])
def test_the_limits_are_as_pinned(count, limits, enrol, people):
    assert enrol(count).identify(people[[0, 7], 3]).limits == pytest.approx(limits, rel=0.01)


def test_a_rate_is_printed_with_its_interval_or_not_at_all(enrol, lfw):
    assert str(enrol(5).rule()).count("95% interval") == 2
    pair = enrol(2).rule()
    assert pair.false_accepts is None
    assert "strangers" not in str(pair)
    assert "%" not in str(qfr.FaceRecognizer(8, classical=True).fit(lfw[:4], range(4)).rule())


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


@pytest.mark.parametrize(
    ("count", "each", "named", "accepted"), [(2, 5, 0.675, 0), (5, 5, 0.96, 0.005), (5, 1, 0.49, 0)]
)
def test_the_rates_of_small_orl_galleries(count, each, named, accepted, orl):
    faces = np.reshape(to_intensities(orl.images, 16), (40, 10, 16, 16))
    rates = []
    for first in range(0, 40, 10):
        chosen, labels = slice(first, first + count), np.repeat(range(count), each)
        twin = qfr.FaceRecognizer(16, classical=True).fit(np.vstack(faces[chosen, :each]), labels)
        own = twin.identify(np.vstack(faces[chosen, 5:])).names == np.repeat(range(count), 5)
        strangers = twin.identify(np.vstack(np.delete(faces, chosen, axis=0)[:, 7:])).known
        rates.append([own.mean(), strangers.mean()])
    # Within one probe, which another BLAS may decide otherwise.
    assert np.mean(rates, axis=0)[0] == pytest.approx(named, abs=0.05 / count + 1e-9)
    assert np.mean(rates, axis=0)[1] == pytest.approx(accepted, abs=0.003)


@pytest.mark.parametrize(
    ("descriptor", "count", "named", "accepted", "factor"),
    [
        ("state", 20, 90, 0, 2.878),
        ("weights", 10, 38, 1, 1.206),
        ("reduced", 10, 46, 8, 7.423),
        ("reduced", 20, 87, 3, 8.641),
    ],
)
def test_each_descriptor_against_200_strangers(descriptor, count, named, accepted, factor, orl):
    faces = np.reshape(to_intensities(orl.images, 16), (40, 10, 16, 16))
    labels = np.repeat(range(count), 5)
    twin = qfr.FaceRecognizer(16, classical=True, descriptor=descriptor)
    twin.fit(np.vstack(faces[:count, :5]), labels)
    own = twin.identify(np.vstack(faces[:count, 5:])).names == labels
    strangers = twin.identify(np.vstack(faces[20:])).known
    assert (own.sum(), strangers.sum()) == pytest.approx((named, accepted), abs=1)
    assert twin.rule().factor == pytest.approx(factor, rel=0.005)


@pytest.mark.parametrize(("people", "accepted"), [(2, 0.006), (5, 0.019), (40, 0.03)])
def test_the_share_of_unlike_pairs_that_are_taken_for_one_person(people, accepted, rng):
    owners, shares = np.repeat(range(people), 5), []
    for _ in range(100):
        logs = rng.normal(0, 0.3, (len(owners), people))
        logs[np.arange(len(owners)), owners] -= 0.5
        shares.append(norm.cdf(np.log(pair_factor(np.exp(logs), owners)), scale=0.3))
    assert np.mean(shares) == pytest.approx(accepted, abs=0.002)


def test_reduced_with_one_picture_each_keeps_strangers_out_under_hard_light(lfw, rng):
    ramps = np.indices((25, 25)) / 25
    lit = [face * np.exp(np.tensordot(rng.normal(0, 4, 2), ramps, 1)) for face in lfw[:100]]
    twin = qfr.FaceRecognizer(16, classical=True, descriptor="reduced")
    accepted = [
        twin.fit(lit[first : first + 5], range(5)).identify(lit[40:]).known.mean()
        for first in range(0, 40, 5)
    ]
    assert np.mean(accepted) == pytest.approx(0.02, abs=0.01)


def test_a_picture_of_no_face_does_not_loosen_a_calibration(enrol, people):
    probes, labels = list(people[:5, 3]), [*"ABCDE"]
    with_blank = enrol().calibrate([*probes, np.ones((25, 25))], [*labels, "A"])
    assert with_blank.rule() == enrol().calibrate(probes, labels).rule()
