"""All the eigenvalues of a matrix, from one histogram of phase estimation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qfr._util.validation import as_choice
from qfr.circuits import Hamiltonian, Table, spectrum_estimation
from qfr.execution.runner import Runner, register
from qfr.linalg.arithmetic import log_products
from qfr.linalg.estimation import TablePlan
from qfr.linalg.options import Options

METHODS = ("product", "histogram")
# How a determinant's tolerance is split between the clock and the multiplier.
_SPECTRUM_SHARE, PRODUCT_SHARE = 0.25, 0.7


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues (singular values, for a dilated matrix) as logs of magnitudes, and signs."""

    logs: np.ndarray
    signs: np.ndarray
    #: The standard error of the sum of the logs, and a bound on it that was known beforehand.
    stderr: float
    noise_bound: float
    clock_bits: int
    oracle: str
    classical_steps: list[str]


def plan_spectrum(hamiltonian: Hamiltonian, options: Options, tol: float) -> TablePlan:
    """The oracle and table that leave the multiplier its share of a determinant's `tol`."""
    each = _SPECTRUM_SHARE * tol / hamiltonian.size
    return options.estimation.fit(hamiltonian, each, options.bounds)


def read_spectrum(
    runner: Runner, hamiltonian: Hamiltonian, options: Options, tol: float
) -> Spectrum:
    """Cut the histogram into N slices of equal probability, for a determinant within `tol`.

    Slices need no peak to be resolved: where eigenvalues crowd, their errors cancel in the sum.
    """
    size = hamiltonian.size
    oracle, table, bounds, error, steps = plan_spectrum(hamiltonian, options, tol)
    circuit = spectrum_estimation(oracle, table.clock)
    histogram = runner.distribution(circuit, register(circuit, "clock"), {})

    positions = np.abs(table.positions) if hamiltonian.dilated else table.positions
    means = partial(slice_means, histogram, positions, count=size)
    logs = _pool_repeats(means(table.values), means(positions), table)
    negative = means(np.sign(positions)) < 0 if bounds.sign == 0 else bounds.sign < 0
    per_shot = size / np.sqrt(runner.shots or np.inf)
    spread = np.sqrt(histogram @ (table.values - histogram @ table.values) ** 2)
    return Spectrum(
        logs=logs + np.log(table.scale),
        signs=np.where(negative, -1, np.ones(size, int)),
        stderr=float(np.hypot(per_shot * spread, size * error / 2)),
        noise_bound=float(per_shot * 5 * np.ptp(table.values) / 2),
        clock_bits=table.clock.bits,
        oracle=oracle.name,
        classical_steps=[
            *steps,
            "cut the clock's histogram into slices of equal probability",
        ],
    )


def slice_means(
    histogram: np.ndarray, positions: np.ndarray, values: np.ndarray, count: int
) -> np.ndarray:
    """The mean of `values` in each of `count` slices of equal probability, by rising position."""
    order = np.argsort(positions, kind="stable")
    edges = np.concatenate([[0], np.cumsum(histogram[order])])
    totals = np.concatenate([[0], np.cumsum((histogram * values)[order])])
    return np.diff(np.interp(np.linspace(0, edges[-1], count + 1), edges, totals)) * count


def log_determinants(
    runner: Runner, hamiltonians: Sequence[Hamiltonian], options: Options, tol: float, method: str
) -> tuple[np.ndarray, np.ndarray, list[Spectrum]]:
    """Each matrix's log|det| within `tol`, its standard error and its spectrum. Sizes agree."""
    as_choice(method, "method", METHODS)
    spectra = runner.each(lambda one: read_spectrum(runner, one, options, tol), hamiltonians)
    logs = np.array([spectrum.logs for spectrum in spectra])
    stderr = np.array([spectrum.stderr for spectrum in spectra])
    if method == "histogram":
        return logs.sum(axis=1), stderr, spectra
    for spectrum in spectra:
        spectrum.classical_steps.append("split factors into mantissa and exponent, and round them")
    products = log_products(runner, logs, PRODUCT_SHARE * tol)
    # What the multiplier's rounding did is in plain view, as the factors were read first.
    return products, np.hypot(stderr, products - logs.sum(axis=1)), spectra


def _pool_repeats(logs: np.ndarray, positions: np.ndarray, table: Table) -> np.ndarray:
    """Give the slices of one repeated eigenvalue their common mean, which keeps the sum.

    Such slices differ only by the clock's own spread, so a group counts if it is no wider.
    """
    clock = table.clock
    spread = np.sqrt(clock.response(1) @ clock.positions(0) ** 2)
    groups = np.split(np.arange(len(logs)), np.flatnonzero(np.diff(positions) > 3 * spread) + 1)
    pooled = logs.copy()
    for group in groups:
        if positions[group].std() <= 1.001 * spread:
            pooled[group] = logs[group].mean()
    return pooled
