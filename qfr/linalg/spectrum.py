"""The logarithm of a determinant, from one histogram of phase estimation.

On the maximally mixed state each of the N eigenvalues has weight 1/N in the clock's histogram. So
the histogram is cut into N slices of equal probability, and each slice gives one factor. No peak
has to be resolved: where eigenvalues crowd, the errors of neighbouring factors cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qfr._util.validation import as_choice
from qfr.circuits import Clock, Hamiltonian, spectrum_estimation
from qfr.execution.runner import Runner, register
from qfr.linalg.arithmetic import log_products
from qfr.linalg.estimation import TablePlan
from qfr.linalg.options import Options

# The shares of a determinant's tolerance that go to the clock and to the multiplier. The
# multiplier gets more, as each bit costs it three qubits.
_CLOCK_SHARE, PRODUCT_SHARE = 0.25, 0.7
# The shot noise that a check allows for, in standard deviations of the worst histogram.
_MAX_DEVIATIONS = 5


@dataclass(frozen=True)
class Spectrum:
    """The factors of a determinant, as signs and the logs of their magnitudes.

    A factor equals an eigenvalue only if that has a peak of its own.
    """

    logs: np.ndarray
    signs: np.ndarray
    #: The standard error of the sum of the logs, and a bound on it that was known beforehand.
    stderr: float
    noise_bound: float
    clock_bits: int
    oracle: str
    classical_steps: list[str]


def log_determinants(
    runner: Runner, hamiltonians: Sequence[Hamiltonian], options: Options, tol: float, method: str
) -> tuple[np.ndarray, np.ndarray, list[Spectrum]]:
    """For matrices of one size, each log|det| within `tol`, its standard error and its factors."""
    as_choice(method, "method", ("product", "histogram"))
    spectra = runner.each(partial(_read_spectrum, runner, options, tol, method), hamiltonians)
    logs = np.array([spectrum.logs for spectrum in spectra])
    stderr = np.array([spectrum.stderr for spectrum in spectra])
    if method == "histogram":
        return logs.sum(axis=1), stderr, spectra
    products = log_products(runner, logs, PRODUCT_SHARE * tol)
    # The factors are known, so the multiplier's rounding error is known too.
    return products, np.hypot(stderr, products - logs.sum(axis=1)), spectra


def plan_spectrum(hamiltonian: Hamiltonian, options: Options, tol: float) -> TablePlan:
    """The oracle and the table of log|x|, for the clock's share of a determinant's `tol`."""
    each_factor = _CLOCK_SHARE * tol / hamiltonian.size
    return options.estimation.plan_table(hamiltonian, each_factor, options.bounds)


def _read_spectrum(
    runner: Runner, options: Options, tol: float, method: str, hamiltonian: Hamiltonian
) -> Spectrum:
    """Run one phase estimation, and cut its histogram into the determinant's factors."""
    size = hamiltonian.size
    oracle, table, bounds, error, steps = plan_spectrum(hamiltonian, options, tol)
    steps = [*steps, "cut the clock's histogram into slices of equal probability"]
    if method == "product":
        steps.append("split factors into mantissa and exponent, and round them")
    circuit = spectrum_estimation(oracle, table.clock)
    histogram = runner.distribution(circuit, register(circuit, "clock"), {})

    # A non-Hermitian matrix's dilation shows each singular value with both signs. Both go in one
    # slice.
    positions = np.abs(table.positions) if hamiltonian.dilated else table.positions
    means = partial(_slice_means, histogram, positions, count=size)
    if bounds.sign:  # a definite matrix
        signs = np.full(size, bounds.sign)
    else:
        signs = np.where(means(np.sign(positions)) < 0, -1, 1)
    # The sum of the logs is N times the table's mean over the shots.
    scale = size / np.sqrt(runner.shots) if runner.shots else 0.0
    deviation = np.sqrt(histogram @ (table.values - histogram @ table.values) ** 2)
    logs = _pool_repeats(means(table.values), means(positions), table.clock)
    return Spectrum(
        logs=logs + np.log(table.scale),
        signs=signs,
        stderr=float(np.hypot(scale * deviation, size * error / 2)),
        noise_bound=float(scale * _MAX_DEVIATIONS * np.ptp(table.values) / 2),
        clock_bits=table.clock.bits,
        oracle=oracle.name,
        classical_steps=steps,
    )


def _slice_means(
    histogram: np.ndarray, positions: np.ndarray, values: np.ndarray, count: int
) -> np.ndarray:
    """The mean of `values` in each of `count` slices of equal probability, by rising position."""
    order = np.argsort(positions, kind="stable")
    cumulative = np.concatenate([[0], np.cumsum(histogram[order])])
    totals = np.concatenate([[0], np.cumsum((histogram * values)[order])])
    edges = np.linspace(0, cumulative[-1], count + 1)
    return np.diff(np.interp(edges, cumulative, totals)) * count


def _pool_repeats(logs: np.ndarray, positions: np.ndarray, clock: Clock) -> np.ndarray:
    """Give the slices of a repeated eigenvalue their common mean, which keeps the sum.

    They cut one peak into parts, and would otherwise differ. Equal factors also spare the
    multiplier most of its runs. Slices count as one eigenvalue's if they lie three peak widths from
    the rest, and spread no more than one peak does.
    """
    peak_width = np.sqrt(clock.response(1) @ clock.positions(0) ** 2)  # a standard deviation
    gaps = np.flatnonzero(np.diff(positions) > 3 * peak_width) + 1
    pooled = logs.copy()
    for group in np.split(np.arange(len(logs)), gaps):
        if positions[group].std() <= 1.001 * peak_width:
            pooled[group] = logs[group].mean()
    return pooled
