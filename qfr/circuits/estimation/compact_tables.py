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
    rescaled,
)
from qfr.circuits.gates.blocks import PhasePowers
from qfr.circuits.operators.bounds import Bounds
from qfr.circuits.states.encoding import Encoding

# On a larger clock the linear program is slow, and no device could run the circuit.
_MAX_BITS = 5
# The windows to try. A flat one costs no CX to prepare, so it is tried first at each size.
_TAPERS = (0.0, 3.0)
# The evolution times to try, as the share of a turn that the spectrum's phases then span.
_SPANS = np.linspace(0.3, 0.95, 14)
# A table is first fitted at this many eigenvalues, and at four more for each bin.
_FITTED_POINTS = 32
# It is then checked at this many times as many.
_CHECKS_PER_POINT = 8
# The most times that it is fitted, each time with the eigenvalues added where the last fit missed.
_MAX_FITS = 4
# Below this share of the ideal signal, the usual table on a larger clock does better.
_MIN_EFFICIENCY = 0.3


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
    if bits is None:
        sizes = range(2, _MAX_BITS + 1)
    else:
        sizes = range(max(bits, 1), min(bits, _MAX_BITS) + 1)  # that size, if it is small
    condition = fitted_condition(bounds)
    best, least_cost = None, np.inf
    for size, taper in product(sizes, _TAPERS):
        gates = _typical_cx(Clock(size, 1, taper))
        if gates >= least_cost:
            continue  # it would cost more than the best so far, even if it always succeeded
        efficiency, table = _best_over_times(size, taper, condition, bounds.sign == 0, tol, inverse)
        cost = gates / min(efficiency, 1) ** 2  # the gates for each success
        if efficiency >= _MIN_EFFICIENCY and cost < least_cost:
            best, least_cost = table, cost
    if best:
        return rescaled(best, bounds, inverse)
    if inverse:
        return inverse_table(bounds, tol, bits=bits)
    return log_table(bounds, tol, bits=bits)


def _typical_cx(clock: Clock) -> int:
    """What clocks are compared by: the CX gates of HHL on a 4x4 system, a size that devices run."""
    one_pass = unitary_cx(2) + PhasePowers.most_cx(2, clock.bits) + clock.cx_count()
    return Encoding.most_cx(2) + 2 * one_pass + clock.bins


@lru_cache(maxsize=256)
def _best_over_times(
    bits: int, taper: float, condition: float, signed: bool, tol: float, inverse: bool
) -> tuple[float, Table | None]:
    """The table of the strongest signal for magnitudes in [1 / condition, 1], and its efficiency.

    The efficiency is the largest average that the table gives, beside its largest entry.
    """
    lowest = 1 / condition
    grid = np.linspace(lowest, 1, (_FITTED_POINTS + 4 * 2**bits) * _CHECKS_PER_POINT + 1)
    # Squaring crowds the points towards the small eigenvalues, where 1/x is steep.
    grid = (grid**2 + lowest) / (1 + lowest)
    points = np.concatenate([grid, -grid]) if signed else grid
    if inverse:
        wanted = 1 / (points * condition)
        slack, largest = tol * np.abs(wanted), np.abs(wanted).max()
    else:
        wanted = np.log(np.abs(points) * condition**0.5)
        slack, largest = np.full(len(points), tol), max(wanted.max(), 1)
    if signed:
        width, middle = 2.0, 0.0
    else:
        width, middle = 1 - lowest, (grid[0] + grid[-1]) / 2
    efficiency, table = 1e-6, None  # a weaker signal is the program's rounding error
    for span in _SPANS:
        clock = Clock(bits, span / width, taper)
        signal_to_beat = efficiency / largest
        found = _strongest(clock.distributions(points), wanted, slack, signal_to_beat)
        if found is None:
            continue
        values, signal, slack_used = found
        efficiency, positions = signal * largest, clock.positions(middle / clock.bin_width)
        if inverse:
            table = Table(clock, values, positions, signal / condition, slack_used * tol)
        else:
            table = Table(clock, values / signal, positions, condition**-0.5, slack_used * tol)
    return efficiency, table


def _strongest(
    response: np.ndarray, wanted: np.ndarray, slack: np.ndarray, least: float
) -> tuple[np.ndarray, float, float] | None:
    """Values in [-1, 1] that average to signal x wanted, the signal, and the share of slack used.

    Row j of `response` is the clock's distribution at eigenvalue j, and `slack[j]` is the error
    allowed there. This is the exchange method: the program starts on a few rows, and takes in those
    that its solution misses. There is no answer unless the signal is above `least`.
    """
    from scipy.optimize import linprog  # a third of a second, which most runs never need

    bins, fitted = response.shape[1], np.arange(len(wanted)) % _CHECKS_PER_POINT == 0
    # The fitted points may use 90% of the slack and the checked ones 97%, which leaves some for the
    # eigenvalues between them.
    upper, lower = (wanted + 0.9 * slack)[:, None], (wanted - 0.9 * slack)[:, None]
    bounds = [(-1, 1)] * bins + [(0, None)]  # the unknowns are the values, then the signal
    for _ in range(_MAX_FITS):
        rows = np.block([[response[fitted], -upper[fitted]], [-response[fitted], lower[fitted]]])
        solution = linprog([0] * bins + [-1], rows, np.zeros(len(rows)), bounds=bounds).x
        if solution is None or solution[-1] <= least:
            return None
        values, signal = np.clip(solution[:-1], -1, 1), float(solution[-1])
        slack_used = np.abs(response @ values / signal - wanted) / slack
        if slack_used.max() < 0.97:
            return values, signal, float(slack_used.max())
        fitted |= slack_used > 0.91  # past the 90%, by more than rounding
    return None
