"""Tables for hardware: the cheapest clock that reaches a coarse tolerance.

On a few clock qubits the best table is a small linear program: make the signal as large as it can
be while every entry stays in [-1, 1] and the average stays within the tolerance. Like the other
tables, it depends on the bounds alone.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from qfr.circuits.clock import Clock
from qfr.circuits.costs import hhl_cx
from qfr.circuits.hamiltonian import Bounds
from qfr.circuits.tables import Table, fitted_condition, inverse_table, log_table, stretched

MAX_COMPACT_BITS = 5
# A flat clock costs no CX to prepare, so it is tried first at each size.
_TAPERS = (0.0, 3.0)
_SPANS = np.linspace(0.3, 0.95, 14)
_POINTS = 32
# The fit is checked at this many times as many points as it was made on.
_CHECKS = 8
# Below this share of the ideal signal, the usual table on a larger clock does better.
_EFFICIENCY = 0.3


def compact_table(
    bounds: Bounds, tol: float = 0.1, *, inverse: bool = True, bits: int | None = None
) -> Table:
    """The inverse or log table with the fewest gates per success; past five qubits, the usual."""
    sizes = range(2, MAX_COMPACT_BITS + 1) if bits is None else [bits] * (bits <= MAX_COMPACT_BITS)
    condition = fitted_condition(bounds)
    best, least = None, np.inf
    for size, taper in product(sizes, _TAPERS):
        gates = hhl_cx(2, size, taper > 0)
        if gates < least:
            efficiency, table = _best(size, taper, condition, bounds.sign == 0, tol, inverse)
            if efficiency >= _EFFICIENCY and (cost := gates / min(efficiency, 1) ** 2) < least:
                best, least = table, cost
    if best:
        return stretched(best, bounds, inverse)
    return (inverse_table if inverse else log_table)(bounds, tol, bits=bits)


@lru_cache(maxsize=256)
def _best(
    bits: int, taper: float, condition: float, signed: bool, tol: float, inverse: bool
) -> tuple[float, Table | None]:
    """The strongest table over evolution times, for magnitudes in [1 / condition, 1]."""
    from scipy.optimize import linprog  # a third of a second, which most runs never need

    checked = np.linspace(1 / condition, 1, (_POINTS + 4 * 2**bits) * _CHECKS + 1)
    # Squaring crowds the points towards the small eigenvalues, where 1/x is steep.
    checked = (checked**2 + 1 / condition) / (1 + 1 / condition)
    fitted = np.arange(len(checked)) % _CHECKS == 0
    points = np.concatenate([checked, -checked]) if signed else checked
    fitted = np.tile(fitted, 1 + signed)
    wanted = 1 / (points * condition) if inverse else np.log(np.abs(points) * condition**0.5)
    size = np.abs(wanted) if inverse else np.ones(len(points))
    # The margin is for the error between the fitted points.
    upper, lower = ((wanted + sign * 0.9 * tol * size)[fitted, None] for sign in (1, -1))
    best: tuple[float, Table | None] = 0.0, None
    for span in _SPANS:
        clock = Clock(bits, span / (2 if signed else 1 - 1 / condition), taper)
        response = clock.distributions(points)
        rows = [[response[fitted], -upper], [-response[fitted], lower]]
        solution = linprog(
            [0] * clock.bins + [-1],
            np.block(rows),
            np.zeros(2 * len(upper)),
            bounds=[(-1, 1)] * clock.bins + [(0, None)],
        ).x
        if solution is None:
            continue
        values, signal = np.clip(solution[:-1], -1, 1), float(solution[-1])
        efficiency = signal * (np.abs(wanted).max() if inverse else max(wanted.max(), 1))
        if efficiency <= max(best[0], 1e-6):
            continue
        if (
            error := float(np.max(np.abs(response @ values / signal - wanted) / size))
        ) < 0.99 * tol:
            positions = clock.positions(0 if signed else checked[[0, -1]].mean() / clock.bin_width)
            scale = signal / condition if inverse else condition**-0.5
            values = values if inverse else values / signal
            best = efficiency, Table(clock, values, positions, scale, error)
    return best
