"""Tables over clock bins whose average under the clock's response is 1/x or log|x|.

Phase estimation gives bin k for eigenvalue x with probability P(k|x), so a table r yields
f(x) = sum_k P(k|x) r_k. Fitting r over the whole interval that the bounds allow makes f converge
exponentially in the clock's size. A table depends on the bounds alone, never on an eigenvalue.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from qfr.circuits.estimation.clock import MAX_CLOCK_BITS, Clock
from qfr.circuits.operators.bounds import Bounds
from qfr.errors import InputError

# The eigenvalues in each bin at which a fit is checked, as its error ripples once a bin.
_OVERSAMPLING = 8
# The bins at each end of the interval that are fitted one by one: a main lobe's width.
_FREE_BINS = 12
# Between the ends, the correction is a series in 1/k, of which this many terms reach 1e-12.
_SMOOTH_TERMS = 6
# Past this many bins, only the nearest to each eigenvalue enter the fit, which keeps it quick.
_LARGE_CLOCK, _NEAR = 2048, 64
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

    inverse: bool
    condition: float
    signed: bool
    tol: float
    flat: bool
    efficiency: float = 0.0
    #: The turns of the largest eigenvalue's phase, where the oracle leaves no choice.
    span: float | None = None

    @property
    def taper(self) -> float:
        return 0.0 if self.flat else 1.2 - 0.66 * math.log(self.tol)

    @property
    def target(self) -> float:
        """The fit is checked on a grid, so it leaves room for the error between grid points."""
        return self.tol * (0.8 if self.tol > 5e-7 else 0.4)

    def top(self, bits: int, taper: float) -> float:
        """The bin of the largest eigenvalue: as high as keeps its peak from wrapping round."""
        bins = 2**bits
        if self.span:
            return self.span * bins
        # On a large clock the gap grows too, as side lobes would wrap onto the largest entries.
        gap = min(max(0.9 * taper + 1, bins / 16), bins / 3)
        room = bins / 2 if self.flat else bins - gap
        if self.signed:
            return room / 2
        return room if self.flat else room / max(1 - 1 / self.condition, room / bins)

    def fewest_bits(self) -> int:
        """No smaller clock can keep the lowest eigenvalue's peak clear of zero."""
        tapered = self.taper * (0.25 if self.inverse else 1.5)
        lowest = 0.01 / self.tol if self.flat else tapered
        return next(b for b in range(2, 200) if self.top(b, self.taper) >= lowest * self.condition)

    def function(self, positions: np.ndarray, lowest: float) -> np.ndarray:
        """The function wanted, held constant below the lowest eigenvalue."""
        size = np.maximum(np.abs(positions), lowest) / lowest
        return np.sign(positions) / size if self.inverse else np.log(size)


def clock_bits_needed(bounds: Bounds, tol: float, *, inverse: bool, flat: bool = False) -> int:
    """A lower bound on the clock that a table will need, found without fitting one."""
    return _TableSpec(inverse, bounds.condition, bounds.sign == 0, tol, flat).fewest_bits()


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
    return _table(bounds, True, tol, bits, flat, efficiency, time)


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
    return _table(bounds, False, tol, bits, flat, 0.0, time)


def _table(
    bounds: Bounds,
    inverse: bool,
    tol: float,
    bits: int | None,
    flat: bool,
    efficiency: float,
    time: float | None,
) -> Table:
    span = None if time is None else abs(time) * bounds.upper
    goal = _TableSpec(
        inverse, fitted_condition(bounds), bounds.sign == 0, tol, flat, efficiency, span
    )
    return stretched(
        _smallest_fit(goal) if bits is None else _best_fit(goal, bits), bounds, inverse
    )


def fitted_condition(bounds: Bounds) -> float:
    """A narrower interval would hold too few of the points that a table is fitted on."""
    return max(round(bounds.condition, 12), 1.5)


def stretched(unit: Table, bounds: Bounds, inverse: bool) -> Table:
    """A table that was fitted for a largest magnitude of 1, moved to `bounds`."""
    # A negative definite matrix is evolved backwards, which makes its phases positive.
    stretch = bounds.upper * (bounds.sign or 1)
    clock = replace(unit.clock, time=unit.clock.time / stretch)
    return replace(unit, clock=clock, scale=unit.scale * (stretch if inverse else bounds.upper))


@lru_cache(maxsize=64)
def _smallest_fit(goal: _TableSpec) -> Table:
    fewest = goal.fewest_bits()
    for bits in range(fewest, min(fewest + 10, MAX_CLOCK_BITS) + 1):
        table = _fit(goal, bits, goal.taper)
        efficient = table.scale * goal.condition >= goal.efficiency
        if table.error <= goal.target and (efficient or bits == MAX_CLOCK_BITS):
            return table
    raise InputError(
        f"no clock of up to {MAX_CLOCK_BITS} qubits reaches an error of {goal.tol:.1g} at "
        f"condition number {goal.condition:.3g}; relax tol"
    )


@lru_cache(maxsize=64)
def _best_fit(goal: _TableSpec, bits: int) -> Table:
    """A clock that is too small does better with a narrower peak, so try weaker tapers too."""
    tables = []
    for weakening in (1,) if goal.flat else (1, 0.75, 0.5, 0.25):
        tables.append(_fit(goal, bits, goal.taper * weakening))
        if tables[-1].error <= goal.target:
            break
    return min(tables, key=lambda table: table.error)


def _fit(goal: _TableSpec, bits: int, taper: float) -> Table:
    top = goal.top(bits, taper)
    lowest = top / goal.condition
    clock = Clock(bits, top / 2**bits, taper)
    positions = clock.positions(0 if goal.signed else (lowest + top) / 2)
    response = clock.response(_OVERSAMPLING)
    grid = _sample_points(lowest, top, goal.signed)
    # Zero and the bins next to it have no reciprocal worth aiming at.
    lowest = max(lowest, 0.5)
    aim = min(lowest, np.abs(grid).min() / _OVERSAMPLING)
    wanted = goal.function(grid / _OVERSAMPLING, aim)
    weights = 1 / np.abs(wanted) if goal.inverse else np.ones(len(grid))
    # One row for each fraction of a bin, as several short transforms beat one long one.
    spectra = np.fft.rfft(response.reshape(-1, _OVERSAMPLING).T)

    def averaged(table: np.ndarray) -> np.ndarray:
        between = np.fft.irfft(np.fft.rfft(table) * spectra, clock.bins)
        return weights * between[grid % _OVERSAMPLING, grid // _OVERSAMPLING % clock.bins]

    def seen_at(bins: np.ndarray) -> np.ndarray:
        return weights[:, None] * response[(grid[:, None] - bins * _OVERSAMPLING) % len(response)]

    values = goal.function(positions, aim)
    miss = weights * wanted - averaged(values)
    if not goal.flat:
        # Bins near the ends of the interval are free. Between them a few powers of 1/k suffice.
        size = np.abs(positions)
        free = (size < lowest + _FREE_BINS) | (size > top - _FREE_BINS)
        ratio = np.where(free, 0, (lowest + _FREE_BINS) / np.where(free, 1, positions))
        first_power = 3 if goal.inverse else 2
        smooth = np.array([ratio ** (2 * term + first_power) for term in range(_SMOOTH_TERMS)])
        if clock.bins <= _LARGE_CLOCK:
            terms = np.column_stack([*map(averaged, smooth)])
        else:
            # Far bins hardly matter to a small correction, and the error below counts them all.
            near = (grid[:, None] // _OVERSAMPLING + np.arange(-_NEAR, _NEAR)) % clock.bins
            terms = np.einsum("gb,tgb->gt", seen_at(near), smooth[:, near])
            free &= (size > lowest - _NEAR) & (size < top + _NEAR)
        design = np.hstack([seen_at(np.flatnonzero(free)), terms])
        correction = _gentlest_correction(design, miss, goal.target)
        values[free] += correction[:-_SMOOTH_TERMS]
        values += correction[-_SMOOTH_TERMS:] @ smooth
        miss = weights * wanted - averaged(values)
    peak = np.abs(values).max() if goal.inverse else 1.0
    return Table(clock, values / peak, positions, aim / top / peak, float(np.abs(miss).max()))


def _sample_points(lowest: float, top: float, signed: bool) -> np.ndarray:
    """Eigenvalue positions, in 1/_OVERSAMPLING of a bin: dense near the ends, sparse between."""
    first = max(1, math.floor(lowest * _OVERSAMPLING))
    last = max(first, math.ceil(top * _OVERSAMPLING))
    edge = np.arange(2 * _FREE_BINS * _OVERSAMPLING)
    between = np.geomspace(first, last, 100).astype(int)
    points = np.unique(np.clip(np.concatenate([first + edge, between, last - edge]), first, last))
    return np.concatenate([points, -points]) if signed else points


def _gentlest_correction(design: np.ndarray, miss: np.ndarray, tol: float) -> np.ndarray:
    """The most damped least-squares solution that reaches `tol`, else the best of moderate size."""
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    corrections = (singular / (singular**2 + _RIDGES[:, None] ** 2) * (left.T @ miss)) @ right
    errors = np.abs(corrections @ design.T - miss).max(axis=1)
    errors[1:][np.abs(corrections[1:]).max(axis=1) > 10] = np.inf
    return corrections[np.argmin(np.maximum(errors, 0.99 * tol))]
