"""Zero-noise extrapolation of a histogram, from runs at one, two and three times the noise.

Under noise of scale s, each frequency is a constant plus terms that decay as exp(-rate s). The
histograms show a typical rate. The weights of the three runs are those with the least mean square
error over rates around it, shot noise included. So a few shots get a cautious extrapolation, and
many get a bold one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qfr.execution.rounds import Request, Sample

#: The multiples of the backend's own noise at which each circuit runs.
NOISE_SCALES = (1, 2, 3)
#: Extrapolation multiplies variances by about this, so each run gets that many times the shots.
SHOT_FACTOR = 16
# The decay rates to allow for, as multiples of the typical one.
_RATES = np.linspace(0.3, 2, 20)
# The assumed square of a frequency's decaying part, over the variance of one shot. It weighs bias
# against shot noise, which is otherwise magnified without limit.
_SIGNAL_TO_NOISE = 0.1


class Extrapolated(NamedTuple):
    """Each outcome's frequency at zero noise, and its mean square error."""

    frequencies: dict[int, float]
    variances: dict[int, float]


def amplified(request: Request) -> list[Request]:
    """The requests whose samples `extrapolate` takes."""
    shots = SHOT_FACTOR * request.shots
    # The seeds differ in their high bits, as nearby seeds give Aer the same shots.
    return [
        request._replace(shots=shots, seed=request.seed ^ ((scale - 1) << 26), noise_scale=scale)
        for scale in NOISE_SCALES
    ]


def extrapolate(samples: Sequence[Sample], width: int) -> Extrapolated:
    """From the samples of a circuit with `width` measured qubits, at each of NOISE_SCALES."""
    outcomes = sorted({outcome for sample in samples for outcome in sample.frequencies})
    table = np.array([[sample.frequencies.get(o, 0.0) for o in outcomes] for sample in samples])
    shots = sum(samples[0].counts.values())
    rate = _typical_rate(table, shots, width)
    weights = _weights(rate, shots)
    found = weights @ table
    # No such rule is exact. Its distance from the cruder one of two runs stands for its bias.
    from_two_runs = table[0] + (table[0] - table[1]) * np.exp(rate)
    bias = found - from_two_runs
    variances = weights**2 @ (table * (1 - table)) / shots + bias**2
    # Negative frequencies are only clipped. Projecting onto a distribution would take from every
    # outcome alike, and wipe out rare ones.
    return Extrapolated(
        dict(zip(outcomes, np.maximum(found, 0), strict=True)),
        dict(zip(outcomes, variances, strict=True)),
    )


def _weights(rate: float, shots: int) -> np.ndarray:
    """The runs' weights that best restore decays of about this `rate`. They sum to 1."""
    runs = len(NOISE_SCALES)
    decays = np.exp(-np.outer(_RATES * rate, NOISE_SCALES))
    shot_noise = np.eye(runs) / (_SIGNAL_TO_NOISE * shots)
    # The normal equations of least squares, bordered by a Lagrange multiplier for the sum.
    system = np.ones((runs + 1, runs + 1))
    system[:-1, :-1] = decays.T @ decays / len(decays) + shot_noise
    system[-1, -1] = 0
    return np.linalg.solve(system, [*decays.mean(axis=0), 1])[:-1]


def _typical_rate(table: np.ndarray, shots: int, width: int) -> float:
    """How fast the histogram's departure from a uniform one shrinks, from scale 1 to 2."""
    uniform = 2.0**-width
    # The squared departure at scale 1, less the part that is shot noise.
    contrast = table[0] @ table[0] - uniform - 1 / shots
    kept = (table[0] @ table[1] - uniform) / contrast if contrast > 0 else 1.0
    # Outside these limits, what is kept is shot noise and tells nothing of the rate.
    return float(-np.log(np.clip(kept, 0.1, 0.99)))
