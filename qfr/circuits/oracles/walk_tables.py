"""Tables for a clock that reads the angle a = arccos((x - shift) / scale) of an eigenvalue x.

Averaged under the clock's response, a table is a Chebyshev series in the matrix: term l is the
table's Fourier coefficient l times the window's overlap with itself l ticks on. So a table is a
polynomial's coefficients, divided by those overlaps. It depends on the bounds alone.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from qfr.circuits.estimation.clock import MAX_CLOCK_BITS, Clock
from qfr.circuits.estimation.tables import Table
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.qsvt.polynomials import (
    Interval,
    Polynomial,
    inverse_degree,
    inverse_polynomial,
    log_polynomial,
    require_degree,
)
from qfr.errors import InputError

# The tapers to try, as multiples of log(1 / tol). Any one alone often needs a larger clock.
_TAPERS = (0.3, 0.55, 0.8, 1.05)


@lru_cache(maxsize=32)
def walk_table(
    interval: Interval, bounds: Bounds, tol: float, inverse: bool, bits: int | None, flat: bool
) -> Table:
    """The table for 1/x or log|x| on the smallest clock that reaches `tol`, or on `bits` qubits."""
    spectrum = interval, bounds.lower, bounds.sign
    polynomial = inverse_polynomial if inverse else log_polynomial
    tapers = [0.0] if flat else [-share * math.log(tol) for share in _TAPERS]

    def fits(bits: int, error: float) -> list[Table]:
        """For each taper, the table of the polynomial that has this error."""
        wanted = polynomial(*spectrum, error)
        return [_fit(wanted, Clock(bits, 1.0, taper), bounds, inverse) for taper in tapers]

    if bits is not None:
        # A clock that is too small does better with a shorter, coarser polynomial.
        coarse_to_fine = np.geomspace(0.9, tol / 2, 8)
        errors = [error for error in coarse_to_fine if inverse_degree(*spectrum, error) < 2**bits]
        if not errors:
            raise InputError(f"a walk cannot resolve this matrix with {bits} clock_bits; add more")
        tables = [table for error in errors for table in fits(bits, error)]
        return min(tables, key=lambda table: table.error)
    degree = inverse_degree(*spectrum, tol / 2)
    require_degree(degree, (interval[1] - interval[0]) / 2 / bounds.lower)
    for size in range(max(degree.bit_length(), 2), MAX_CLOCK_BITS + 1):
        # The error is found on a grid, so some room is left for the points between.
        if close := [table for table in fits(size, tol / 2) if table.error <= 0.9 * tol]:
            # The weakest taper has the largest overlaps to divide by, so success is likeliest.
            return close[0]
    raise InputError(
        f"no clock of up to {MAX_CLOCK_BITS} qubits reaches an error of {tol:.1g}; relax tol"
    )


def table_series(clock: Clock, values: np.ndarray) -> np.ndarray:
    """The Chebyshev series that these values average to, over both signs of the angle."""
    series = 2 * _overlaps(clock) * np.fft.fft(values).real / clock.bins
    series[0] /= 2
    return series


def _overlaps(clock: Clock) -> np.ndarray:
    """The window's autocorrelation: its overlap with itself 0, 1, 2, ... ticks on."""
    power = np.abs(np.fft.rfft(clock.window(), 2 * clock.bins)) ** 2
    return np.fft.irfft(power)[: clock.bins]


def _fit(wanted: Polynomial, clock: Clock, bounds: Bounds, inverse: bool) -> Table:
    """The table whose average is nearest to the `wanted` series, with its error within `bounds`."""
    terms = wanted.coefficients[: clock.bins]
    terms = np.pad(np.concatenate([terms[:1], terms[1:] / 2]), (0, clock.bins - len(terms)))
    # Terms l and bins - l share one coefficient, which least squares splits between them.
    overlaps, partner = _overlaps(clock), -np.arange(clock.bins)
    weighted, squares = overlaps * terms, overlaps**2
    values = np.fft.fft((weighted + weighted[partner]) / (squares + squares[partner])).real

    points, found = Polynomial(table_series(clock, values), wanted.interval).sampled()
    low, high = wanted.interval
    # The error counts only where the bounds allow an eigenvalue.
    gap = min(bounds.lower, max(-low, high))
    allowed = (np.abs(points) >= gap) & (points * bounds.sign >= 0)
    points, found = points[allowed], found[allowed]
    if inverse:
        peak = float(np.abs(values).max())
        values, scale, errors = values / peak, 1 / peak, found * points - 1
    else:
        scale, errors = bounds.lower, found - np.log(np.abs(points) / bounds.lower)
    # Bins are placed by their distance from the angle of the eigenvalue 0, which gives their sign.
    zero = math.acos(np.clip((low + high) / (low - high), -1, 1)) / (2 * np.pi)
    positions = zero * clock.bins - np.abs(clock.positions(0))
    return Table(clock, values, positions, scale, float(np.abs(errors).max(initial=0)))
