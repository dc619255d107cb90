"""Zero-noise extrapolation."""

import numpy as np

import qfr
from qfr.execution import depolarizing
from qfr.execution.extrapolation import NOISE_SCALES, SHOT_FACTOR, extrapolate
from qfr.execution.rounds import Sample


def test_extrapolated_errors_are_as_large_as_they_say(rng):
    true, shots, misses = np.array([0.7, 0.2, 0.1, 0]), 30_000, []
    for _ in range(200):
        noisy = [
            0.25 + (true - 0.25) * np.exp(-np.array([5, 4, 4, 6]) * s / 10) for s in NOISE_SCALES
        ]
        drawn = [
            Sample.unmitigated(dict(enumerate(rng.multinomial(shots, p / p.sum())))) for p in noisy
        ]
        found = extrapolate(drawn, 2)
        misses += [(found.frequencies[k] - true[k]) / found.variances[k] ** 0.5 for k in range(3)]
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.3


def test_extrapolation_removes_most_of_the_error_and_is_paid_for():
    x, run = np.arange(8) ** 2.0, {"tol": 1e-3, "seed": 0, "check": False}
    plain, device = qfr.Device(depolarizing(0.04)), qfr.Device(depolarizing(0.04), zne=True)
    raw, better = (qfr.encode(x, backend=one, **run) for one in (plain, device))
    raw_error, error = (np.linalg.norm(r.value - x / np.linalg.norm(x)) for r in (raw, better))
    assert error < raw_error / 3
    assert (better.stderr > raw.stderr).any()
    assert list(better.circuits.amplified[0]) == [2, 3]
    cost = qfr.estimate(qfr.encode, x, backend=device, **run)
    assert cost.shots == better.resources.shots == 3 * SHOT_FACTOR * raw.resources.shots
