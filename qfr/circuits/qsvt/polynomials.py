"""Polynomials for a circuit to apply to a matrix. They depend on bounds, never on an eigenvalue."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from qfr._util.validation import as_array, as_number
from qfr.circuits.operators.lanczos import Interval
from qfr.errors import InputError

#: Finding the phase factors of this many queries takes about half a minute.
MAX_DEGREE = 100_000
# With this many samples for each degree, none misses a peak by more than 1 - cos(pi / 32), or 0.5%.
_OVERSAMPLING = 16


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A real polynomial on an interval, as a sum of Chebyshev polynomials.

    Attributes:
        coefficients: The weights of T_0, T_1, ..., with the interval mapped onto [-1, 1].
        interval: The lowest and highest argument.

    Examples:
        >>> from qfr.circuits import Polynomial
        >>> float(Polynomial([1, 1], (0, 2))(0.5))
        0.5
    """

    coefficients: np.ndarray
    interval: Interval

    def __post_init__(self) -> None:
        weights = as_array(self.coefficients, "the coefficients", real=True).ravel()
        object.__setattr__(self, "coefficients", weights)

    @property
    def degree(self) -> int:
        """The highest power, which is also the number of queries that a circuit needs."""
        return len(self.coefficients) - 1

    def __call__(self, values: ArrayLike) -> np.ndarray:
        low, high = self.interval
        unit = (2 * np.asarray(values) - low - high) / (high - low)
        return chebyshev.chebval(unit, self.coefficients)

    def sampled(self) -> tuple[np.ndarray, np.ndarray]:
        """Arguments from the top of the interval down, too close to miss a peak, and the values."""
        count = max(_OVERSAMPLING << self.degree.bit_length(), 1024)
        halves = np.concatenate([self.coefficients[:1], self.coefficients[1:] / 2])
        values = scipy.fft.dct(halves, 1, count + 1)
        return _points(self.interval, np.linspace(0, np.pi, count + 1)), values


def approximate(
    function: Callable[[np.ndarray], np.ndarray],
    interval: Interval,
    tol: float,
    *,
    relative: bool = False,
) -> Polynomial:
    """The shortest Chebyshev series that is within `tol` of a smooth real function.

    Args:
        function: Takes an array of arguments, and gives the array of values.
        interval: Where it must be matched: usually a block encoding's `interval`.
        tol: The largest error.
        relative: Whether the error is a share of the function's value at each point.

    Returns:
        The polynomial.

    Examples:
        >>> import numpy as np
        >>> from qfr.circuits import approximate
        >>> approximate(np.exp, (0, 2), 1e-6).degree
        7
    """
    tol = as_number(tol, "tol", 1e-14)

    def values(points: np.ndarray) -> np.ndarray:
        return as_array(function(points), "the function's values", real=True)

    def close(coefficients: np.ndarray) -> bool:
        points, found = Polynomial(coefficients, interval).sampled()
        wanted = values(points)
        return bool(np.all(np.abs(found - wanted) <= tol * (np.abs(wanted) if relative else 1)))

    # The nodes double, from 32 to over twice the highest degree.
    for bits in range(5, MAX_DEGREE.bit_length() + 2):
        # Aliasing spoils the last terms of an interpolation, so only the first half are kept.
        series = _interpolated(values(_points(interval, _nodes(2**bits))))
        series = series[: min(len(series) // 2, MAX_DEGREE + 1)]
        for terms in (series[::2], series[1::2]):
            # An even or an odd function saves a qubit, which rounding error must not spoil.
            if np.abs(terms).max() <= 1e-15 * np.abs(series).max():
                terms[:] = 0
        if close(series):
            # Bisection finds the fewest terms that are still close.
            length = bisect_left(range(len(series)), True, lo=1, key=lambda n: close(series[:n]))
            return Polynomial(series[:length], interval)
    raise InputError(
        f"no polynomial of degree up to {MAX_DEGREE:,} is within {tol:.1g} of the function; "
        "relax tol, or smooth the function"
    )


def require_degree(degree: int, condition: float) -> None:
    """Refuse a polynomial that is too long. `condition` is the scale over the least eigenvalue."""
    if degree > MAX_DEGREE:
        raise InputError(
            f"this needs a polynomial of degree {degree:,}, where the limit is {MAX_DEGREE:,}: the "
            f"block encoding's scale is {condition:.2g} times the lower bound on the eigenvalues; "
            "relax tol, give tighter bounds, or use a better conditioned matrix"
        )


def inverse_degree(interval: Interval, gap: float, sign: int, tol: float) -> int:
    """The degree of `inverse_polynomial`, found without making it."""
    degree = _Residual(interval, gap, sign).degree(tol) - 1
    if interval[0] == -interval[1] and degree % 2 == 0:
        return degree - 1  # on a symmetric interval the polynomial is odd
    return degree


@lru_cache(maxsize=32)
def inverse_polynomial(interval: Interval, gap: float, sign: int, tol: float) -> Polynomial:
    """1/x within the relative error `tol`, wherever |x| >= gap and x has `sign` (unless that is 0).

    It is (1 - R(x)) / x, where R is 1 at zero and at most `tol` on the spectrum, so it stays of
    the order of 1 / gap on the whole interval. With k = (the interval's length) / gap, the degree
    is about sqrt(k) ln(2 / tol) / 2 if zero is at an end or outside, and k ln(4 / tol) / 2 if it
    is in the middle.
    """
    residual = _Residual(interval, gap, sign)
    degree = residual.degree(tol)
    nodes = _nodes(2 << degree.bit_length())
    points = _points(interval, nodes)
    series = _interpolated((1 - residual.at(nodes, degree)) / points)[:degree]
    if interval[0] == -interval[1]:
        series[::2] = 0  # the polynomial is odd, so these are rounding error
    return Polynomial(series[: inverse_degree(interval, gap, sign, tol) + 1], interval)


def log_polynomial(interval: Interval, gap: float, sign: int, tol: float) -> Polynomial:
    """log|x / gap| within about `tol`, as the integral of `inverse_polynomial`."""
    middle, half = (interval[1] + interval[0]) / 2, (interval[1] - interval[0]) / 2
    slope = inverse_polynomial(interval, gap, sign, tol).coefficients
    series = Polynomial(chebyshev.chebint(slope, scl=half), interval)
    # The constant of integration is set at the ends of the interval that the spectrum can reach.
    ends = [end for end in interval if abs(end) >= gap and end * sign >= 0]
    both_sides = len(ends) == 2 and ends[0] * ends[1] < 0
    if not both_sides:
        ends = [max(ends or interval, key=abs)]  # the one that is farthest from zero
    misses = np.log(np.abs(ends) / gap) - series(ends)
    correction = misses
    if both_sides:
        # The two sides need different constants, and the integral of R is a step between them.
        residual = chebyshev.chebsub([1], chebyshev.chebmul([middle, half], slope))
        step = chebyshev.chebint(residual, lbnd=-1)
        correction = chebyshev.chebadd(misses[:1], step * (misses[1] - misses[0]) / step.sum())
    return Polynomial(chebyshev.chebadd(series.coefficients, correction), interval)


class _Residual:
    """R(x), which is 1 at x = 0 and about as small as a polynomial can be outside the gap.

    If zero is outside the interval, R is a shifted Chebyshev polynomial. If it is inside, R is a
    Dolph-Chebyshev window in the angle a of x = middle + half-length cos(a). Its main lobe lies at
    the angle of zero, and ends where the gap does. A mirror image makes it a polynomial in x.
    """

    def __init__(self, interval: Interval, gap: float, sign: int) -> None:
        low, high = self.interval = interval
        self.zero_inside = low < 0 < high
        self.far = max(abs(low), abs(high))
        # A spectrum that is a single point still gets some width.
        widest_gap = 0.99 * self.far
        if self.zero_inside:
            self.gap = min(gap, widest_gap)
            # The spectrum's nearest points to zero, one on each side that it can be on.
            edges = [sign * self.gap] if sign else [self.gap, -self.gap]
            edges = [x for x in edges if low < x < high]
            if not edges:  # the bounds miss the interval, so its longer side is taken
                edges = [math.copysign(self.gap, low + high)]
            self.centre = self._angle(0)
            self.width = min(abs(self._angle(x) - self.centre) for x in edges)
        else:
            self.gap = min(max(gap, min(abs(low), abs(high))), widest_gap)

    def degree(self, tol: float) -> int:
        """The least degree whose side lobes are within `tol` of the peak."""
        # A side lobe has height 1, or up to 2 where a window and its mirror image add.
        needed = (2 if self.zero_inside else 1) / tol

        def is_enough(degree: int) -> bool:
            peak = self._peak(degree)
            return math.isnan(peak) or peak >= needed  # a huge degree overflows

        with np.errstate(over="ignore", invalid="ignore"):
            return bisect_left(range(2**62), True, lo=2, key=is_enough)

    def at(self, angles: np.ndarray, degree: int) -> np.ndarray:
        """The values of R at these angles."""
        if self.zero_inside:
            lobes = self._lobe(angles + self.centre, degree)
            lobes += self._lobe(angles - self.centre, degree)
        else:
            size = np.abs(_points(self.interval, angles))
            lobes = _chebyshev((self.gap - size) / (self.far - self.gap), degree)
        return lobes / self._peak(degree)

    def _peak(self, degree: int) -> float:
        """The value at x = 0 before R is normalised."""
        if self.zero_inside:
            return float(self._lobe(np.array([0, 2 * self.centre]), degree).sum())
        return float(_chebyshev(np.array(self.gap / (self.far - self.gap)), degree))

    def _lobe(self, offsets: np.ndarray, degree: int) -> np.ndarray:
        """The window, at angles this far from its centre."""
        excess = np.sin((self.width - offsets) / 2) * np.sin((self.width + offsets) / 2)
        return _chebyshev(excess / np.cos(self.width / 2) ** 2, degree)

    def _angle(self, x: float) -> float:
        low, high = self.interval
        return 2 * math.atan2(math.sqrt(high - x), math.sqrt(x - low))


def _chebyshev(excess: np.ndarray, degree: int) -> np.ndarray:
    """T_degree(1 + 2 excess), without the rounding error of adding a small excess to 1."""
    above, below = np.sqrt(np.maximum(excess, 0)), np.sqrt(np.clip(-excess, 0, 1))
    return np.cosh(2.0 * degree * np.arcsinh(above)) * np.cos(2.0 * degree * np.arcsin(below))


def _nodes(count: int) -> np.ndarray:
    """The angles of the Chebyshev nodes."""
    return (np.arange(count) + 0.5) * np.pi / count


def _points(interval: Interval, angles: np.ndarray) -> np.ndarray:
    """middle + half-length cos(angles), in a form that is exact at both ends."""
    return interval[0] * np.sin(angles / 2) ** 2 + interval[1] * np.cos(angles / 2) ** 2


def _interpolated(values: np.ndarray) -> np.ndarray:
    """The Chebyshev series through the values at `_nodes`."""
    series = scipy.fft.dct(values) / len(values)
    series[0] /= 2
    return series
