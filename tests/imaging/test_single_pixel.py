import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.linalg import hadamard
from skimage.data import camera

import qfr
from benchmarks.imaging import decibels
from qfr import InputError
from qfr.imaging import (
    bucket_signals,
    hadamard_patterns,
    reconstruct,
    reconstruct_haar,
    resize,
)

PICTURE = resize(camera() / 255, 16, 16)
SIGNS = hadamard(256)
LIGHT = (SIGNS + 1) // 2
SCANS = {
    "+1/-1": SIGNS,
    "0/1": LIGHT,
    "H+ then H-": np.r_[LIGHT, 1 - LIGHT],
    "H+ and H- in turn": np.stack([LIGHT, 1 - LIGHT], 1).reshape(512, 256),
}


@pytest.mark.parametrize("scan", SCANS)
def test_a_whole_hadamard_scan_is_exact_with_or_without_its_patterns(scan):
    signals = bucket_signals(PICTURE, SCANS[scan])
    for patterns in (SCANS[scan], None):
        np.testing.assert_allclose(reconstruct(patterns, signals), PICTURE)
        # A detector's offset would otherwise make one white pixel.
        assert abs(reconstruct(patterns, signals + 20) - PICTURE).max() < 0.1


def test_a_split_scan_as_two_columns():
    signals = bucket_signals(PICTURE, SCANS["H+ and H- in turn"]).reshape(-1, 2)
    np.testing.assert_allclose(reconstruct(None, signals), PICTURE)


@pytest.mark.parametrize("method", ["least-squares", "compressive"])
@pytest.mark.parametrize("kind", ["0/1", "+1/-1", "split", "speckle", "half lit"])
@pytest.mark.parametrize("offset", [0, 500])
def test_any_patterns_beat_correlation_and_keep_the_scale(kind, method, offset, rng):
    bits = rng.integers(0, 2, (100, 256))
    patterns = {
        "0/1": bits,
        "+1/-1": 2 * bits - 1,
        "split": np.r_[bits, 1 - bits],
        "speckle": rng.exponential(size=(100, 256)),
        "half lit": rng.permuted(np.tile([0, 1], (100, 128)), axis=1),
    }[kind]
    signals = bucket_signals(PICTURE, patterns) + offset
    found = reconstruct(patterns, signals, method)
    assert found.min() >= 0
    assert (
        decibels(found, PICTURE)
        > decibels(reconstruct(patterns, signals, "correlation"), PICTURE) + 6
    )
    # Where every pattern passes as much light, an offset looks just like a brighter picture.
    if not (offset and kind == "half lit"):
        assert abs(found - PICTURE).mean() < 0.06


@pytest.mark.parametrize("photons", [None, 1e4, 1e6])
def test_more_patterns_do_better(photons, rng):
    patterns = rng.integers(0, 2, (1024, 16, 16))
    signals = bucket_signals(PICTURE, patterns, photons and photons * 1024, seed=0)
    counts = 32, 64, 128, 256, 1024
    quality = [decibels(reconstruct(patterns[:n], signals[:n]), PICTURE) for n in counts]
    assert quality == sorted(quality)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_enough_patterns_are_exact_in_any_unit(unit, rng):
    picture, patterns = rng.random((6, 9)), rng.random((6, 9, 80))
    signals = unit * picture.ravel() @ patterns.reshape(54, 80)
    np.testing.assert_allclose(reconstruct(patterns, signals) / unit, picture, atol=1e-5)


def test_no_light_gives_a_black_picture(rng):
    assert not reconstruct(rng.integers(0, 2, (20, 64)), np.zeros(20)).any()


def test_the_real_car_from_a_quarter_of_its_scan(data):
    scan = np.load(data("ghost") / "hadamard_scheidt" / "complex_hologram.npz")
    patterns, signals = scan["patterns"], scan["buckets"][0, 0]
    coarse = 2 * hadamard_patterns(32, coarse_first=True)[:256].reshape(256, -1).astype(float) - 1
    kept = (coarse @ patterns.T).argmax(axis=1)
    whole, quarter = reconstruct(None, signals), reconstruct(patterns[kept], signals[kept])
    assert np.corrcoef(whole.ravel(), quarter.ravel())[0, 1] > 0.97


def walsh_matrix(side, order):
    """Sorted by sign changes, or else as products of square waves from the slowest up."""
    if order == "sequency":
        return np.array(sorted(hadamard(side), key=lambda row: np.count_nonzero(np.diff(row))))
    rows = np.ones((1, side))
    while len(rows) < side:
        wave = np.tile(np.repeat([1, -1], side // len(rows) // 2), len(rows))
        rows = np.r_[rows, rows * wave]
    return rows


def ordered(order, height, width):
    if order == "sequency-1d":
        return walsh_matrix(height * width, "sequency")
    return np.kron(walsh_matrix(height, order), walsh_matrix(width, order))


@pytest.mark.parametrize("order", ["sequency", "dyadic", "sequency-1d"])
def test_a_scan_in_another_order(order, rng):
    noise = rng.random((4, 8))
    signals = ordered(order, 4, 8) @ noise.ravel()
    np.testing.assert_allclose(reconstruct(None, signals, order=order, shape=(4, 8)), noise)
    picture, signs = resize(camera() / 255, 32, 32), ordered(order, 32, 32)
    for patterns in (signs, signs > 0, np.r_[signs > 0, signs < 0]):
        with pytest.warns(UserWarning, match=f"in {order} order"):
            np.testing.assert_allclose(reconstruct(None, patterns @ picture.ravel()), picture)


def test_an_order_that_the_signals_leave_open_is_asked_for(rng):
    picture = resize(camera() / 255, 32, 32) + rng.normal(0, 0.25, (32, 32))
    signals = ordered("sequency", 32, 32) @ picture.ravel()
    with pytest.raises(InputError, match="--order"):
        reconstruct(None, signals)
    np.testing.assert_allclose(reconstruct(None, signals, order="sequency", signed=True), picture)


@pytest.mark.parametrize("side", [1, 4, 16, 64])
def test_a_picture_that_shows_no_order_is_in_the_natural_one(side, rng):
    picture = rng.random((side, side))
    table = hadamard(side) @ picture @ hadamard(side)
    for signals in (table, table.ravel()):
        np.testing.assert_allclose(reconstruct(None, signals, shape=(side, side)), picture)


LARGE = resize(camera() / 255, 128, 128)
SMALL = resize(LARGE, 8, 8)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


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
