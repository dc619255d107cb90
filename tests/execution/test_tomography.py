"""Reading signed amplitudes from counts."""

import numpy as np

import qfr


def test_errors_are_small_and_as_large_as_they_say():
    state, shots = np.array([5, -4, 3, -6]) / np.sqrt(86), 4000
    results = [qfr.encode(state, shots=shots, seed=seed, check=False) for seed in range(30)]
    errors = np.array([result.value - state for result in results])
    stderrs = np.array([result.stderr for result in results])
    # Interference alone gives sqrt(3 / shots). The plain circuit's magnitudes about halve it.
    assert np.sqrt((errors**2).sum(axis=1).mean()) < 0.55 * np.sqrt(3 / shots)
    assert 0.8 < np.sqrt(np.mean((errors / stderrs) ** 2)) < 1.2
