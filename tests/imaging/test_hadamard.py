import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard
from skimage.data import camera, gravel

from qfr import InputError
from qfr.imaging import (
    bucket_signals,
    hadamard_patterns,
    reconstruct,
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


@pytest.mark.parametrize("side", [4, 16, 64])
def test_a_picture_that_shows_no_order_is_in_the_natural_one(side, rng):
    picture = rng.random((side, side))
    table = hadamard(side) @ picture @ hadamard(side)
    for signals in (table, table.ravel()):
        with pytest.warns(UserWarning, match="the natural one was assumed"):
            np.testing.assert_allclose(reconstruct(None, signals, shape=(side, side)), picture)


@pytest.mark.parametrize("order", ["sequency", "dyadic", "sequency-1d"])
def test_a_texture_in_another_order_is_not_silently_scrambled(order):
    signals = ordered(order, 32, 32) @ resize(gravel() / 255, 32, 32).ravel()
    with pytest.warns(UserWarning, match="do not show the scan's order"):
        reconstruct(None, signals)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("picture", [PICTURE, np.ones((1, 1)), np.ones((8, 8))])
def test_a_scan_that_confirms_the_natural_order_gets_no_warning(picture):
    np.testing.assert_allclose(reconstruct(None, hadamard(picture.size) @ picture.ravel()), picture)


LARGE = resize(camera() / 255, 128, 128)
SMALL = resize(LARGE, 8, 8)


@given(st.integers(0, 1000), st.booleans())
def test_a_hadamard_scan_is_inverted_exactly_in_any_order(seed, signed):
    order = np.random.default_rng(seed).permutation(64)
    patterns = (hadamard(64) if signed else 255 * hadamard_patterns(8))[order]
    np.testing.assert_allclose(reconstruct(patterns, bucket_signals(SMALL, patterns)), SMALL)
