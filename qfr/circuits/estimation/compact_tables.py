"""Tables for hardware: the cheapest clock that reaches a coarse tolerance.

On a few clock qubits the best table is a small linear program: make the signal as large as it can
be while every entry stays in [-1, 1] and the average stays within the tolerance. Like the other
tables, it depends on the bounds alone.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from qfr.circuits.costs import unitary_cx
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.estimation.tables import (
    Table,
    fitted_condition,
    inverse_table,
    log_table,
    stretched,
)
from qfr.circuits.gates.blocks import PhasePowers
from qfr.circuits.operators.bounds import Bounds

MAX_COMPACT_BITS = 5
# A flat clock costs no CX to prepare, so it is tried first at each size.
_TAPERS = (0.0, 3.0)
# The shares of a turn to try for the spectrum.
_SPANS = np.linspace(0.3, 0.95, 14)
# The eigenvalues that a table is fitted on, beside four for each bin.
_POINTS = 32
# The fit is checked at this many times as many points as it was made on.
_CHECKS = 8
# How often missed points are added to those before a fit is given up.
_EXCHANGES = 4
# Below this share of the ideal signal, the usual table on a larger clock does better.
_EFFICIENCY = 0.3


def compact_table(
    bounds: Bounds, tol: float = 0.1, *, inverse: bool = True, bits: int | None = None
) -> Table:
    """The inverse or log table with the fewest gates per success; past five qubits, the usual.

    Args:
        bounds: Where the eigenvalues can lie.
        tol: The error allowed: relative in 1/x, absolute in log|x|.
        inverse: True for 1/x, False for log|x|.
        bits: The clock's size, in place of the cheapest that reaches `tol`.

    Returns:
        The table, with its clock.

    Examples:
        >>> from qfr.circuits import Bounds, compact_table
        >>> compact_table(Bounds(1, 2, sign=1), 0.1).clock.bits
        2
    """
    sizes = [size for size in range(1, MAX_COMPACT_BITS + 1) if size == bits]
    if bits is None:
        sizes = list(range(2, MAX_COMPACT_BITS + 1))
    condition = fitted_condition(bounds)
    best, least = None, np.inf
    for size, taper in product(sizes, _TAPERS):
        gates = _typical_cx(Clock(size, 1, taper))
        if gates < least:
            efficiency, table = _best(size, taper, condition, bounds.sign == 0, tol, inverse)
            if efficiency >= _EFFICIENCY and (cost := gates / min(efficiency, 1) ** 2) < least:
                best, least = table, cost
    if best:
        return stretched(best, bounds, inverse)
    return (inverse_table if inverse else log_table)(bounds, tol, bits=bits)


def _typical_cx(clock: Clock) -> int:
    """What clocks are compared by: the gates of a 4x4 system, the largest that a device can run."""
    return (
        2 + clock.bins + 2 * (unitary_cx(2) + PhasePowers.most_cx(2, clock.bits) + clock.cx_count())
    )


@lru_cache(maxsize=256)
def _best(
    bits: int, taper: float, condition: float, signed: bool, tol: float, inverse: bool
) -> tuple[float, Table | None]:
    """The strongest table over evolution times, for magnitudes in [1 / condition, 1]."""
    grid = np.linspace(1 / condition, 1, (_POINTS + 4 * 2**bits) * _CHECKS + 1)
    # Squaring crowds the points towards the small eigenvalues, where 1/x is steep.
    grid = (grid**2 + 1 / condition) / (1 + 1 / condition)
    points = np.concatenate([grid, -grid]) if signed else grid
    wanted = 1 / (points * condition) if inverse else np.log(np.abs(points) * condition**0.5)
    slack = tol * (np.abs(wanted) if inverse else np.ones(len(points)))
    best: tuple[float, Table | None] = 1e-6, None
    worth = np.abs(wanted).max() if inverse else max(wanted.max(), 1)
    for span in _SPANS:
        clock = Clock(bits, span / (2 if signed else 1 - 1 / condition), taper)
        found = _strongest(clock.distributions(points), wanted, slack, best[0] / worth)
        if found:
            values, signal, share = found
            positions = clock.positions(0 if signed else grid[[0, -1]].mean() / clock.bin_width)
            scale = signal / condition if inverse else condition**-0.5
            values = values if inverse else values / signal
            best = signal * worth, Table(clock, values, positions, scale, share * tol)
    return best


def _strongest(
    response: np.ndarray, wanted: np.ndarray, slack: np.ndarray, least: float
) -> tuple[np.ndarray, float, float] | None:
    """Values in [-1, 1] that average to signal x wanted, the signal, and the share of slack used.

    The program starts on a few points, and takes in those that its solution misses. There is no
    answer unless the signal is above `least`.
    """
    from scipy.optimize import linprog  # a third of a second, which most runs never need

    bins, fitted = response.shape[1], np.arange(len(wanted)) % _CHECKS == 0
    upper, lower = ((wanted + sign * 0.9 * slack)[:, None] for sign in (1, -1))
    for _ in range(_EXCHANGES):
        rows = np.block([[response[fitted], -upper[fitted]], [-response[fitted], lower[fitted]]])
        bounds = [(-1, 1)] * bins + [(0, None)]
        solution = linprog([0] * bins + [-1], rows, np.zeros(len(rows)), bounds=bounds).x
        if solution is None or solution[-1] <= least:
            return None
        values, signal = np.clip(solution[:-1], -1, 1), float(solution[-1])
        shares = np.abs(response @ values / signal - wanted) / slack
        if shares.max() < 0.97:
            return values, signal, float(shares.max())
        fitted |= shares > 0.91
    return None
