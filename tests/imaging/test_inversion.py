import numpy as np
import pytest
from skimage.data import camera

from benchmarks.imaging import decibels
from qfr.imaging import (
    bucket_signals,
    hadamard_patterns,
    reconstruct,
    resize,
)

PICTURE = resize(camera() / 255, 16, 16)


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


@pytest.mark.parametrize(("name", "expected"), [("spot", 44.3), ("disc", 57.3)])
def test_smooth_and_sharp_pictures_keep_their_quality(name, expected):
    """The weights of slopes and of curvature trade the one against the other."""
    down, across = np.mgrid[:32, :32]
    distances = (across - 14) ** 2 + (down - 15) ** 2
    picture = np.exp(-distances / 50) if name == "spot" else 1.0 * (distances < 80)
    patterns = np.random.default_rng(0).integers(0, 2, (256, 32, 32))
    found = reconstruct(patterns, bucket_signals(picture, patterns))
    assert decibels(found, picture) == pytest.approx(expected, abs=0.3)


def test_a_few_exact_signals_are_given_no_offset():
    rng = np.random.default_rng(0)
    for _ in range(200):
        picture, patterns = rng.random((2, 2)) + 0.2, rng.integers(0, 2, (6, 4))
        if np.linalg.matrix_rank(patterns) == 4:
            found = reconstruct(patterns, patterns @ picture.ravel(), "least-squares")
            np.testing.assert_allclose(found, picture, atol=0.01)
