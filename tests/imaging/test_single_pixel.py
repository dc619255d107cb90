import numpy as np
import pytest
from scipy.io import loadmat
from scipy.linalg import hadamard
from skimage.data import camera

import qfr
from qfr.imaging import (
    bucket_signals,
    reconstruct,
    reconstruct_haar,
    resize,
)

LARGE = resize(camera() / 255, 128, 128)
SMALL = resize(LARGE, 8, 8)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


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
