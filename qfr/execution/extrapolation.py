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
# The rates to allow for, as multiples of the typical one.
_RATES = np.linspace(0.3, 2, 20)
# The share of a histogram's counts that is taken to tell of its decaying part.
_SIGNAL = 0.1


class Extrapolated(NamedTuple):
    """Each outcome's frequency at zero noise, and its mean square error."""

    frequencies: dict[int, float]
    variances: dict[int, float]


def amplified(request: Request) -> list[Request]:
    """The requests whose samples `extrapolate` takes."""
    shots = SHOT_FACTOR * request.shots
    # Seeds differ in their high bits, as Aer's nearby seeds replay each other's shots.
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
    decays = np.exp(-np.outer(_RATES * rate, NOISE_SCALES))
    # Least squares, with a multiplier that makes the weights sum to 1.
    system = np.ones((len(table) + 1,) * 2)
    system[:-1, :-1] = decays.T @ decays / len(decays) + np.eye(len(table)) / (_SIGNAL * shots)
    system[-1, -1] = 0
    weights = np.linalg.solve(system, [*decays.mean(axis=0), 1])[:-1]
    found = weights @ table
    # No such rule is exact. Its distance from the cruder one of two runs stands for its bias.
    bias = found - table[0] - (table[0] - table[1]) * np.exp(rate)
    variances = weights**2 @ (table * (1 - table)) / shots + bias**2
    # Projecting onto a distribution would take from every outcome alike, and wipe out rare ones.
    return Extrapolated(
        dict(zip(outcomes, np.maximum(found, 0), strict=True)),
        dict(zip(outcomes, variances, strict=True)),
    )


def _typical_rate(table: np.ndarray, shots: int, width: int) -> float:
    """How fast the histogram's departure from a uniform one shrinks, from scale 1 to 2."""
    uniform = 2.0**-width
    contrast = table[0] @ table[0] - uniform - 1 / shots
    kept = (table[0] @ table[1] - uniform) / contrast if contrast > 0 else 1.0
    # Outside these limits, what is kept is shot noise and tells nothing of the rate.
    return float(-np.log(np.clip(kept, 0.1, 0.99)))
