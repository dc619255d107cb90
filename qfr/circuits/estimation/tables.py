"""Tables over clock bins whose average under the clock's response is 1/x or log|x|.

Phase estimation gives bin k for eigenvalue x with probability P(k|x), so a table r yields
f(x) = sum_k P(k|x) r_k. Fitting r over the whole interval that the bounds allow makes f converge
exponentially in the clock's size. A table depends on the bounds alone, never on an eigenvalue.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from qfr.circuits.estimation.clock import MAX_CLOCK_BITS, Clock
from qfr.circuits.operators.bounds import Bounds
from qfr.errors import InputError

# The eigenvalues in each bin at which a fit is checked, as its error ripples once a bin.
_OVERSAMPLING = 8
# The bins at each end of the interval that are fitted one by one. It is the width of a main lobe
# at the finest tolerance.
_FREE_BINS = 12
# Between the ends, the correction is a series in 1/k, of which this many terms reach 1e-12.
_SMOOTH_TERMS = 6
# Only bins this near an eigenvalue enter its row of the fit, which keeps a large clock quick.
_NEAR_BINS = 64
# A correction this large would leave the other entries, and so the success, too small.
_MAX_CORRECTION = 10
# The dampings of the least-squares fit to try, from the strongest down.
_RIDGES = 10.0 ** -np.arange(0, 13, 0.5)


@dataclass(frozen=True)
class Table:
    """`values[k]` for each bin k, which stands for the eigenvalue `positions[k] * clock.bin_width`.

    An inverse table averages to scale / x, within the relative `error`, and lies in [-1, 1].
    A log table averages to log|x / scale|, within the absolute `error`.

    Examples:
        >>> from qfr.circuits import Bounds, inverse_table
        >>> table = inverse_table(Bounds(1, 4, sign=1))
        >>> (table.clock.distributions([2]) @ table.values / table.scale).round(5)
        array([0.5])
    """

    clock: Clock
    values: np.ndarray
    positions: np.ndarray
    scale: float
    error: float


@dataclass(frozen=True)
class _TableSpec:
    """What to fit, for a spectrum scaled to magnitudes in [1 / condition, 1]."""

    condition: float
    #: Whether eigenvalues of both signs can occur.
    signed: bool
    tol: float
    #: True for 1/x, False for log|x|.
    inverse: bool
    #: Whether the clock is the textbook one, whose table is not corrected.
    flat: bool
    #: The least success amplitude to accept at the smallest eigenvalue.
    efficiency: float = 0.0
    #: The turns of the largest eigenvalue's phase, where the oracle leaves no choice.
    span: float | None = None

    @property
    def taper(self) -> float:
        """The Kaiser window's shape, which keeps the weight of its side lobes well below `tol`."""
        return 0.0 if self.flat else 1.2 - 0.66 * math.log(self.tol)

    @property
    def target(self) -> float:
        """The error to reach on the fit's grid: less than `tol`, as it is larger between points."""
        if self.tol > 5e-7:
            return 0.8 * self.tol
        return 0.4 * self.tol  # a stronger taper's ripple is sharper

    def top(self, bits: int, taper: float) -> float:
        """The bin of the largest eigenvalue: as high as keeps its peak from wrapping around."""
        bins = 2**bits
        if self.span:
            return self.span * bins
        if self.flat:
            return bins / 4 if self.signed else bins / 2
        # The spectrum's two ends need a gap between them: a few lobes, and more on a large clock,
        # where side lobes would wrap onto the largest entries.
        gap = min(max(0.9 * taper + 1, bins / 16), bins / 3)
        room = bins - gap
        if self.signed:
            return room / 2
        # The bins below the lowest eigenvalue can serve as the gap.
        return room / max(1 - 1 / self.condition, room / bins)

    def fewest_bits(self) -> int:
        """Where the search for a clock starts. A smaller one leaves the lowest peak too near 0."""
        if self.flat:
            lowest_bin = 0.01 / self.tol  # a flat clock's error falls only as 1 / bin
        elif self.inverse:
            lowest_bin = 0.25 * self.taper
        else:
            lowest_bin = 1.5 * self.taper
        # The answer may be far past MAX_CLOCK_BITS, so that a refusal can say what was needed.
        top_bin = lowest_bin * self.condition
        return next(bits for bits in range(2, 200) if self.top(bits, self.taper) >= top_bin)

    def function(self, positions: np.ndarray, lowest: float) -> np.ndarray:
        """lowest / x or log|x / lowest| at these positions, held constant where |x| < `lowest`."""
        size = np.maximum(np.abs(positions), lowest) / lowest
        return np.sign(positions) / size if self.inverse else np.log(size)


def clock_bits_needed(bounds: Bounds, tol: float, *, inverse: bool, flat: bool = False) -> int:
    """A lower bound on the clock that a table will need, found without fitting one."""
    return _TableSpec(bounds.condition, bounds.sign == 0, tol, inverse, flat).fewest_bits()


def inverse_table(
    bounds: Bounds,
    tol: float = 1e-6,
    *,
    bits: int | None = None,
    flat: bool = False,
    efficiency: float = 0.25,
    time: float | None = None,
) -> Table:
    """HHL's rotation amplitudes, on the smallest clock that reaches `tol` (or on `bits` qubits).

    Args:
        bounds: Where the eigenvalues can lie.
        tol: The relative error allowed in 1/x.
        bits: The clock's size, in place of what `tol` needs.
        flat: Use the textbook clock, with rotations C/k.
        efficiency: The least success amplitude to accept at the smallest eigenvalue. A larger
            clock buys a likelier success.
        time: The clock's evolution time, if it is not free to choose.

    Returns:
        The table, with its clock.

    Examples:
        >>> from qfr.circuits import Bounds, inverse_table
        >>> inverse_table(Bounds(1, 4, sign=1), 1e-3).error < 1e-3
        True
    """
    return _table(bounds, tol, bits, time, inverse=True, flat=flat, efficiency=efficiency)


def log_table(
    bounds: Bounds,
    tol: float = 1e-6,
    *,
    bits: int | None = None,
    flat: bool = False,
    time: float | None = None,
) -> Table:
    """The value of log|x| to assign to each bin, so that the clock's spread adds no bias.

    Args:
        bounds: Where the eigenvalues can lie.
        tol: The absolute error allowed in log|x|.
        bits: The clock's size, in place of what `tol` needs.
        flat: Use the textbook clock.
        time: The clock's evolution time, if it is not free to choose.

    Returns:
        The table, with its clock.

    Examples:
        >>> from qfr.circuits import Bounds, log_table
        >>> log_table(Bounds(1, 4, sign=1), 1e-3).error < 1e-3
        True
    """
    return _table(bounds, tol, bits, time, inverse=False, flat=flat)


def _table(
    bounds: Bounds, tol: float, bits: int | None, time: float | None, **settings: Any
) -> Table:
    """Fit for a largest magnitude of 1, so that matrices of any scale share the cached fit."""
    span = None if time is None else abs(time) * bounds.upper
    spec = _TableSpec(fitted_condition(bounds), bounds.sign == 0, tol, span=span, **settings)
    unit = _smallest_fit(spec) if bits is None else _best_fit(spec, bits)
    return rescaled(unit, bounds, spec.inverse)


def fitted_condition(bounds: Bounds) -> float:
    """The condition to fit for. A narrower interval would hold too few of the fit's points."""
    return max(round(bounds.condition, 12), 1.5)


def rescaled(unit: Table, bounds: Bounds, inverse: bool) -> Table:
    """A table that was fitted for a largest magnitude of 1, moved to `bounds`."""
    # A negative definite matrix is evolved backwards, which makes its phases positive.
    stretch = bounds.upper * (bounds.sign or 1)
    clock = replace(unit.clock, time=unit.clock.time / stretch)
    return replace(unit, clock=clock, scale=unit.scale * (stretch if inverse else bounds.upper))


@lru_cache(maxsize=64)
def _smallest_fit(spec: _TableSpec) -> Table:
    """The table on the smallest clock that is accurate and efficient enough."""
    for bits in range(spec.fewest_bits(), MAX_CLOCK_BITS + 1):
        table = _fit(spec, bits, spec.taper)
        efficient = table.scale * spec.condition >= spec.efficiency
        if table.error <= spec.target and (efficient or bits == MAX_CLOCK_BITS):
            return table
    raise InputError(
        f"no clock of up to {MAX_CLOCK_BITS} qubits reaches an error of {spec.tol:.1g} at "
        f"condition number {spec.condition:.3g}; relax tol"
    )


@lru_cache(maxsize=64)
def _best_fit(spec: _TableSpec, bits: int) -> Table:
    """The most accurate table on a clock of `bits` qubits."""
    if spec.flat:
        return _fit(spec, bits, spec.taper)
    # A clock that is too small does better with a narrower peak, so weaker tapers are tried too.
    tables = []
    for weakening in (1, 0.75, 0.5, 0.25):
        tables.append(_fit(spec, bits, spec.taper * weakening))
        if tables[-1].error <= spec.target:
            break
    return min(tables, key=lambda table: table.error)


def _fit(spec: _TableSpec, bits: int, taper: float) -> Table:
    """The function's own values at the bins, corrected by least squares for the peaks' spread.

    Eigenvalues are counted in bins, from `lowest` to `top`, and those on `grid` in parts of a bin.
    """
    top = spec.top(bits, taper)
    lowest = top / spec.condition
    clock = Clock(bits, top / 2**bits, taper)
    positions = clock.positions(0 if spec.signed else (lowest + top) / 2)
    response = clock.response(_OVERSAMPLING)
    grid = _sample_points(lowest, top, spec.signed)
    # Zero and the bins next to it have no reciprocal worth aiming at.
    lowest = max(lowest, 0.5)
    # The grid may start a little below `lowest`, and the function must hold there too.
    floor = min(lowest, np.abs(grid).min() / _OVERSAMPLING)
    wanted = spec.function(grid / _OVERSAMPLING, floor)
    # The error of 1/x is relative, and that of log|x| absolute.
    weights = 1 / np.abs(wanted) if spec.inverse else np.ones(len(grid))
    # One row for each fraction of a bin, as several short transforms beat one long one.
    spectra = np.fft.rfft(response.reshape(-1, _OVERSAMPLING).T)

    def errors(table: np.ndarray) -> np.ndarray:
        """At each point of the grid. The table's average is its convolution with the response."""
        averages = np.fft.irfft(np.fft.rfft(table) * spectra, clock.bins)
        on_grid = averages[grid % _OVERSAMPLING, grid // _OVERSAMPLING % clock.bins]
        return weights * (wanted - on_grid)

    def influence(bins: np.ndarray) -> np.ndarray:
        """How much the entries at these bins (columns) move the average at each point (rows)."""
        return weights[:, None] * response[(grid[:, None] - bins * _OVERSAMPLING) % len(response)]

    values = spec.function(positions, floor)
    if not spec.flat:
        # The unknowns are the entries near each end, and a series in 1/k for those between.
        size = np.abs(positions)
        free = (size < lowest + _FREE_BINS) | (size > top - _FREE_BINS)
        ratio = np.divide(lowest + _FREE_BINS, positions, out=np.zeros(clock.bins), where=~free)
        first_power = 3 if spec.inverse else 2  # that of the function's second derivative
        series = np.array([ratio ** (2 * term + first_power) for term in range(_SMOOTH_TERMS)])
        free &= (size > lowest - _NEAR_BINS) & (size < top + _NEAR_BINS)
        reach = min(_NEAR_BINS, clock.bins // 2)
        near = (grid[:, None] // _OVERSAMPLING + np.arange(-reach, reach)) % clock.bins
        of_series = np.einsum("gb,tgb->gt", influence(near), series[:, near])
        design = np.hstack([influence(np.flatnonzero(free)), of_series])
        correction = _gentlest_correction(design, errors(values), spec.target)
        values[free] += correction[:-_SMOOTH_TERMS]
        values += correction[-_SMOOTH_TERMS:] @ series
    peak = np.abs(values).max() if spec.inverse else 1.0  # rotation amplitudes cannot pass 1
    error = float(np.abs(errors(values)).max())
    return Table(clock, values / peak, positions, floor / top / peak, error)


def _sample_points(lowest: float, top: float, signed: bool) -> np.ndarray:
    """Eigenvalue positions, in 1/_OVERSAMPLING of a bin: dense near the ends, sparse between."""
    first = max(1, math.floor(lowest * _OVERSAMPLING))
    last = max(first, math.ceil(top * _OVERSAMPLING))
    edge = np.arange(2 * _FREE_BINS * _OVERSAMPLING)
    between = np.geomspace(first, last, 100).astype(int)
    points = np.unique(np.clip(np.concatenate([first + edge, between, last - edge]), first, last))
    return np.concatenate([points, -points]) if signed else points


def _gentlest_correction(design: np.ndarray, errors: np.ndarray, tol: float) -> np.ndarray:
    """The most damped ridge regression that cuts `errors` to `tol`, or else the best one."""
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    corrections = (singular / (singular**2 + _RIDGES[:, None] ** 2) * (left.T @ errors)) @ right
    remaining = np.abs(corrections @ design.T - errors).max(axis=1)
    too_large = np.abs(corrections).max(axis=1) > _MAX_CORRECTION
    too_large[0] = False  # the most damped is always allowed
    remaining[too_large] = np.inf
    reaches_tol = remaining <= 0.99 * tol  # the margin is for rounding
    if reaches_tol.any():
        return corrections[reaches_tol][0]
    return corrections[remaining.argmin()]
