"""Placing the ends of a spectrum on a grid, from products with vectors. No eigenvalue is found.

The Lanczos iteration gives the orthonormal polynomials of a random vector's weights on the
eigenvalues. A point where they change sign has an eigenvalue beyond it. Where they do not and have
grown to q, at most 1 / q^2 of the weight lies beyond it (Chebyshev, Markov and Stieltjes).
"""

from collections.abc import Callable, Iterator

import numpy as np

from qfr._util.limits import require_memory

Interval = tuple[float, float]
EVERYWHERE: Interval = (-np.inf, np.inf)
# One time in 10,000, a random vector has less than this share of the usual weight on an eigenvalue.
_MIN_SHARE = 1e-8
# The most steps, and the most steps times rows: either takes a few seconds.
_MAX_STEPS, _MAX_WORK = 2**16, 2**29
# An eigenvalue that sits on a point counts as inside it.
_NUDGE = 1e-11
# Four complex vectors.
_BYTES_PER_ROW = 64


def brackets(
    multiply: Callable[[np.ndarray], np.ndarray],
    size: int,
    grid: np.ndarray,
    enclosure: Interval = EVERYWHERE,
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """After each step: its number, and two pairs of indices into the rising `grid`.

    The first pair are the nearest points round what has been seen of a Hermitian matrix's spectrum.
    The second are the nearest that all of it lies between. `enclosure` is known to hold it.
    `multiply` must return a new array.
    """
    # The second row is the mirror image of the first, so that both look for a lower end.
    sides = np.array([[1], [-1]])
    points = np.array([grid, -grid[::-1]])
    points = points * (1 - _NUDGE * np.sign(points))
    outside = np.ones(points.shape, bool)
    cleared = points <= sides * np.reshape(enclosure, (2, 1))
    pivots, growth = np.ones(points.shape), np.zeros(points.shape)
    last, vector, beside = np.zeros(size), random_unit(size), 0.0
    for steps in range(1, min(_MAX_STEPS, max(_MAX_WORK // size, 32)) + 1):
        product = multiply(vector)
        product -= beside * last
        diagonal = float(np.vdot(vector, product).real)
        product -= diagonal * vector
        pivots = sides * diagonal - points - beside**2 / pivots
        outside &= pivots > 0
        pivots[~outside] = 1
        beside = max(float(np.linalg.norm(product)), 1e-300)
        growth += np.log(pivots) - np.log(beside)
        cleared = outside & (cleared | (2 * growth > np.log(size / _MIN_SHARE)))
        yield steps, _pair(outside), _pair(cleared)
        product /= beside
        last, vector = vector, product


def settled(seen: np.ndarray, possible: np.ndarray, steps: int, size: int) -> bool:
    """Whether to stop. A last point in doubt is worth a few milliseconds, and no more."""
    allowed_doubt = 1 if steps * max(size, 2**12) >= 2**20 else 0
    return bool(np.abs(seen - possible).max() <= allowed_doubt)


def random_unit(size: int) -> np.ndarray:
    """The vector that every look at a matrix starts from. Refused if it leaves no room to work."""
    require_memory(_BYTES_PER_ROW * size, f"multiplying a matrix of {size:,} rows by vectors")
    vector = np.random.default_rng(0).normal(size=size)
    return vector / np.linalg.norm(vector)


def _pair(beyond: np.ndarray) -> np.ndarray:
    low, high = np.maximum(beyond.sum(axis=1), 1) - 1
    return np.array([low, beyond.shape[1] - 1 - high])
