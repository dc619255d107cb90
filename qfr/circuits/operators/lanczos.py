"""Placing the ends of a spectrum on a grid, from products with vectors. No eigenvalue is found.

The Lanczos iteration builds a tridiagonal matrix T, whose eigenvalues lie within the spectrum. For
each grid point x, the pivots of T - x tell two things:

- If one is negative, an eigenvalue lies below x (a Sturm sequence).
- If none is, their product gives q, the value at x of an orthonormal polynomial. At most 1 / q^2
  of the starting vector's weight then lies below x (Chebyshev, Markov and Stieltjes).

The same test on -T finds the upper end. `bounds.py` turns the results into bounds.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from qfr._util.limits import require_memory

Interval = tuple[float, float]
WHOLE_LINE: Interval = (-np.inf, np.inf)
# One time in 10,000, a random vector has less than this share of the usual weight on an eigenvalue.
_MIN_WEIGHT = 1e-8
# The most steps, and the most steps times rows: either takes a few seconds. A matrix of any size
# still gets `_MIN_STEPS`.
_MAX_STEPS, _MAX_WORK, _MIN_STEPS = 2**16, 2**29, 32
# The steps times rows, a few milliseconds, that are spent on placing the ends exactly. A step's
# fixed cost is that of `_STEP_OVERHEAD` rows.
_EXACT_WORK, _STEP_OVERHEAD = 2**20, 2**12
# Grid points move outward by this share, so that an eigenvalue on a point counts as inside it.
_NUDGE = 1e-11
# Four complex vectors.
_BYTES_PER_ROW = 64


class Bracket(NamedTuple):
    """What is known after some steps, as pairs of indices into the grid.

    Attributes:
        seen: The nearest points around the part of the spectrum that has been seen.
        certain: The nearest points that the whole spectrum is known to lie between.
        allowed_gap: The search may stop once the two differ by at most this many grid steps. It is
            0 at first and 1 after a few milliseconds, as an eigenvalue very near a point would take
            seconds to place exactly.
    """

    seen: np.ndarray
    certain: np.ndarray
    allowed_gap: int


def brackets(
    multiply: Callable[[np.ndarray], np.ndarray],
    size: int,
    grid: np.ndarray,
    enclosure: Interval = WHOLE_LINE,
) -> Iterator[Bracket]:
    """The Bracket after each Lanczos step.

    Args:
        multiply: A Hermitian matrix's product with a vector, as a new array.
        size: The matrix's number of rows.
        grid: Rising points.
        enclosure: An interval that is already known to hold the spectrum.
    """
    # In each array the first row looks for the lower end of T, and the second for that of -T.
    signs = np.array([[1], [-1]])
    points = np.array([grid, -grid[::-1]])
    points = points * (1 - _NUDGE * np.sign(points))
    # Which points lie below all of T's eigenvalues, and which below all of the matrix's.
    below_seen = np.ones(points.shape, bool)
    below_all = points <= signs * np.reshape(enclosure, (2, 1))
    pivots, log_q = np.ones(points.shape), np.zeros(points.shape)
    previous, vector, off_diagonal = np.zeros(size), random_unit(size), 0.0
    for steps in range(1, min(_MAX_STEPS, max(_MAX_WORK // size, _MIN_STEPS)) + 1):
        product = multiply(vector)
        product -= off_diagonal * previous
        diagonal = float(np.vdot(vector, product).real)
        product -= diagonal * vector
        pivots = signs * diagonal - points - off_diagonal**2 / pivots
        below_seen &= pivots > 0
        pivots[~below_seen] = 1  # those points are settled, and this keeps their logs finite
        off_diagonal = max(float(np.linalg.norm(product)), 1e-300)
        log_q += np.log(pivots) - np.log(off_diagonal)
        below_all = below_seen & (below_all | (2 * log_q > np.log(size / _MIN_WEIGHT)))
        allowed_gap = 1 if steps * max(size, _STEP_OVERHEAD) >= _EXACT_WORK else 0
        yield Bracket(_innermost(below_seen), _innermost(below_all), allowed_gap)
        product /= off_diagonal
        previous, vector = vector, product


def random_unit(size: int) -> np.ndarray:
    """A seeded random unit vector. Refuses a size at which a few such vectors would fill memory."""
    require_memory(_BYTES_PER_ROW * size, f"multiplying a matrix of {size:,} rows by vectors")
    vector = np.random.default_rng(0).normal(size=size)
    return vector / np.linalg.norm(vector)


def _innermost(below: np.ndarray) -> np.ndarray:
    """The index in the grid of each row's last marked point, or of its first point if none is."""
    low, high = np.maximum(below.sum(axis=1), 1) - 1
    return np.array([low, below.shape[1] - 1 - high])
