"""Seeded outputs, as version 0.2.0 gave them."""

import numpy as np
import pytest

from qfr.imaging import bucket_signals, ghost_image, reconstruct

DOWN, ACROSS = np.mgrid[:8, :8]
SPOT = np.exp(-((ACROSS - 3) ** 2 + (DOWN - 4) ** 2) / 9)


@pytest.mark.parametrize(
    ("method", "pixels"),
    [
        ("compressive", [204.18, 199.98, 199.52]),
        ("least-squares", [205.48, 206.52, 199.1]),
        ("differential", [79.8, 54.72, 79.92]),
        ("correlation", [68.36, 104.32, 92.13]),
    ],
)
def test_reconstruction(method, pixels):
    patterns = np.random.default_rng(0).integers(0, 2, (32, 8, 8))
    signals = bucket_signals(SPOT, patterns, 1e5, seed=0)
    assert signals[:3].tolist() == [3303, 2790, 3137]
    assert reconstruct(patterns, signals, method)[4, 2:5] == pytest.approx(pixels, abs=0.05)


@pytest.mark.parametrize(
    ("method", "counts"),
    [
        ("ghost", [144, 151, 132]),
        ("direct", [157, 165, 145]),
        ("interaction-free", [172, 162, 134]),
    ],
)
def test_ghost_image(method, counts):
    found = ghost_image(SPOT, dose=1e4, background=500, gate=0.1, blur=0.5, method=method, seed=0)
    assert found[4, 2:5].tolist() == counts
