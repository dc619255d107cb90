import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.linalg import hadamard
from skimage.data import camera

import qfr
from qfr.imaging import (
    GhostSetup,
    bucket_signals,
    hadamard_patterns,
    reconstruct,
    reconstruct_haar,
    resize,
)
from qfr.imaging.ghost import METHODS

PICTURE = resize(camera() / 255, 128, 128)
SMALL = resize(PICTURE, 8, 8)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dose", [3e4, 1e7])
@pytest.mark.parametrize("lab", [{}, {"background": 1e6, "gate": 0.01, "trigger": 0.4, "blur": 1}])
def test_snr_follows_the_poisson_prediction(method, dose, lab):
    setup = GhostSetup(dose=dose, efficiency=0.7, method=method, **lab)
    measured = setup.measured_snr(PICTURE, setup.acquire(PICTURE, 0))
    assert measured == pytest.approx(setup.predicted_snr(PICTURE), rel=0.05)


def test_ghost_imaging_wins_only_against_background():
    def snr(method, **lab):
        return GhostSetup(dose=1e5, trigger=0.5, gate=1e-3, method=method, **lab).predicted_snr(
            PICTURE
        )

    assert snr("direct") == pytest.approx(snr("ghost") * 2**0.5)
    assert snr("ghost", background=1e6) > 3 * snr("direct", background=1e6)


def test_frames_add_up_to_the_exposure():
    frames = GhostSetup(1e6).frames(SMALL, 300, seed=0)
    assert frames.shape == (300, 8, 8)
    np.testing.assert_allclose(frames.sum(axis=0), GhostSetup(1e6).signal(SMALL), rtol=0.15)


@given(st.integers(0, 1000), st.booleans())
def test_a_hadamard_scan_is_inverted_exactly_in_any_order(seed, signed):
    order = np.random.default_rng(seed).permutation(64)
    patterns = (hadamard(64) if signed else 255 * hadamard_patterns(8))[order]
    np.testing.assert_allclose(reconstruct(patterns, bucket_signals(SMALL, patterns)), SMALL)


def test_differential_beats_correlation_on_a_bright_object(rng):
    patterns = rng.exponential(size=(2000, 8, 8))
    buckets = bucket_signals(SMALL, patterns, 1e9, seed=0)
    plain, differential = (
        correlation(reconstruct(patterns, buckets, method), SMALL)
        for method in ("correlation", "differential")
    )
    assert 0.8 < plain < differential - 0.03


def test_the_real_car_and_target(data):
    car = np.load(data("ghost") / "hadamard_scheidt" / "complex_hologram.npz")
    patterns, buckets = car["patterns"], car["buckets"][0, 16]
    expected = (patterns.astype(int) @ buckets).reshape(32, 32)
    for given_patterns in (patterns, None):
        np.testing.assert_allclose(
            1024 * reconstruct(given_patterns, buckets, signed=True), expected
        )
    target = loadmat(data("ghost") / "wavelet_spirit" / "Jaszczak_Haar_4_128x128.mat")
    assert correlation(reconstruct_haar(target["W"], 4), target["F"]) > 0.85


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((3, 4)), np.ones(4)), "4 buckets"),
        ((np.ones((4, 6)), np.ones(4)), "give shape"),
        ((np.eye(4), np.ones(4), "hadamard"), "not a whole Hadamard"),
        ((hadamard(4), np.ones(4), "differential"), "no negative"),
        ((None, np.ones(5)), "give the patterns"),
    ],
)
def test_bad_measurements(arguments, cause):
    with pytest.raises(qfr.InputError, match=cause):
        reconstruct(*arguments)
