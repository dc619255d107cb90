"""Each person's determinant and trace, from the spectrum of their Z on circuits."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from qfr._util.progress import Progress, batches
from qfr.circuits import Clock, spectrum_estimation
from qfr.execution.runner import Runner, register
from qfr.faces.engines import QuantumEngine
from qfr.faces.state import twin
from qfr.faces.state.circuits import spectrum_oracle
from qfr.faces.state.twin import Spectral
from qfr.linalg.accuracy import Allowance
from qfr.linalg.arithmetic import add, log_products
from qfr.result import worst_error

#: Determinants and traces are small beside the gaps between people, so this much is plenty.
SPECTRUM_TOL = 0.02
_TAPER = 5.0
_BATCH = 8
_MANY_VALUES = 64
_STEPS = (
    "load each person's pictures, their poses and the shared directions as the rows of Z",
    "cut the clock's histogram into slices of equal probability, and average each",
    "round factors and addends to fixed point",
)


def measure_people(
    engine: QuantumEngine,
    people: Sequence[np.ndarray],
    shared: np.ndarray,
    finest: float,
    ridge: float,
    progress: Progress,
) -> tuple[np.ndarray, Spectral]:
    """The people's spectra, good for any ridge from `finest` up, and their sums at `ridge`."""
    runner, spectra = engine.runner.fork(), []
    for part in batches(len(people), _BATCH, "spectra", progress):
        read = partial(_read_spectrum, runner, finest, engine.asked, engine.chosen.clock_bits)
        spectra += runner.each(read, [np.vstack([own, shared]) for own in people[part]])
    longest = max(map(len, spectra))
    table = np.array([np.pad(values, (0, longest - len(values))) for values in spectra])
    return table, sum_spectra(engine, runner, table, people, shared, ridge, progress)


def sum_spectra(
    engine: QuantumEngine,
    runner: Runner,
    spectra: np.ndarray,
    people: Sequence[np.ndarray],
    shared: np.ndarray,
    ridge: float,
    progress: Progress,
) -> Spectral:
    """prod (1 + s^2 / r) by the multiplier, and sum s^2 / (s^2 + r) by the adder, both checked."""
    tol, adder = engine.asked or SPECTRUM_TOL, engine.runner.fork()
    terms = Spectral(np.log1p(spectra / ridge), spectra / (spectra + ridge))
    parts = batches(len(spectra), _BATCH, "determinants", progress)
    # The product's relative error is an absolute one in its log, which is at least this large.
    slip = 0.75 * tol * max(math.log1p(1 / ridge), 1)
    logdets = np.concatenate([log_products(runner, terms.logdets[part], slip) for part in parts])
    found = Spectral(logdets, add(adder, terms.traces, tol / 4)[0])
    exact = twin.measure(people, shared, ridge, shared[:1])[1] if engine.check else found
    counts = np.array([min(len(own) + len(shared), shared.shape[1]) for own in people])
    stages = zip(("logdet", "trace"), (runner, adder), terms, found, exact, strict=True)
    for name, used, each, value, reference in stages:
        per_shot = 1 / math.sqrt(used.shots or math.inf)
        spread = np.sqrt(np.maximum(counts * np.sum(each**2, axis=1) - each.sum(axis=1) ** 2, 0))
        # At the worst, one of the singular values makes the whole sum.
        allowance = Allowance(used, tol, 5 * per_shot * math.sqrt(counts.max()), engine.asked)
        result = allowance.result(
            name, value, stderr=per_shot * spread, oracle="block", classical_steps=_STEPS
        )
        if engine.check:
            result = allowance.check(result, reference, worst_error(value, reference, 1))
        engine.checks.append(result)
    return found


def spectrum_clock(norm: float, ridge: float, tol: float, bits: int | None = None) -> Clock:
    """A clock whose bins are a fraction of sqrt(ridge) wide, in singular values up to `norm`."""
    needed = math.pi * norm / math.sqrt(ridge * 4 * tol)
    return Clock(bits or max(math.ceil(math.log2(needed)), 5), 1.0, _TAPER)


def _read_spectrum(
    runner: Runner, ridge: float, tol: float | None, bits: int | None, rows: np.ndarray
) -> np.ndarray:
    """The squares of the singular values, falling."""
    oracle, norm = spectrum_oracle(rows), float(np.linalg.norm(rows))
    # A few singular values make a small trace, in which each one's error shows. Counts hide it.
    share = 1 if runner.shots else min(min(rows.shape) / _MANY_VALUES, 1)
    clock = spectrum_clock(norm, ridge, share * (tol or SPECTRUM_TOL), bits)
    circuit = spectrum_estimation(oracle, clock)
    histogram = runner.distribution(circuit, register(circuit, "clock"), {})
    cosines = np.cos(2 * np.pi * np.arange(clock.bins) / clock.bins)
    # The clock's own spread shrinks the mean cosine by a factor that is known beforehand.
    squares = norm**2 * (1 + cosines / (clock.response(1) @ cosines)) / 2
    means = trimmed_slices(histogram, squares, min(rows.shape), runner.shots or math.inf)
    # The clock's spread scatters values near zero to both sides. Dropping the negative ones would
    # raise the sum, so they cancel the smallest positive ones.
    return np.diff(np.maximum(np.cumsum(means), 0), prepend=0)[::-1]


def trimmed_slices(
    histogram: np.ndarray, values: np.ndarray, count: int, shots: float
) -> np.ndarray:
    """The mean of `values` in each of `count` slices of equal probability, rising.

    Counts blur where one slice ends, and a few shots from a large singular value would swamp a
    small one. So each slice leaves out as much of its ends as that blur can reach.
    """
    order, edges = np.argsort(values, kind="stable"), np.linspace(0, 1, count + 1)
    shares = histogram[order] / max(histogram.sum(), np.finfo(float).tiny)
    below, totals = (np.append(0, np.cumsum(part)) for part in (shares, shares * values[order]))
    blur = np.minimum(4 * np.sqrt(edges * (1 - edges) / shots), 0.4 / count)
    starts, ends = (edges + blur)[:-1], (edges - blur)[1:]
    return (np.interp(ends, below, totals) - np.interp(starts, below, totals)) / (ends - starts)
