"""Each person's spectrum on circuits, and from it their determinant and trace."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from qfr._util.limits import require_memory
from qfr._util.progress import Progress, batches, silent
from qfr.circuits import BlockOracle, Clock, Hamiltonian, gram_encoding, spectrum_estimation
from qfr.execution.runner import Runner, register
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.state.twin import Eigenbases, Spectral
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.arithmetic import add, log_products
from qfr.linalg.qpca import NULL_VARIANCE
from qfr.result import worst_error

#: Determinants and traces are small beside the gaps between people, so this much is plenty.
SPECTRUM_TOL = 0.02
# The Kaiser window's shape, whose side lobes are then well below that tolerance.
_TAPER = 5.0
# The people between two reports of progress.
_BATCH = 8
# With this many singular values, their errors average out.
_MANY_VALUES = 64
_ROWS_STEP = "load each person's pictures, their poses and the shared directions as the rows of Z"
_SLICING_STEP = "cut the clock's histogram into slices of equal probability, and average each"
_ROUNDING_STEP = "round factors and addends to fixed point"


def find_eigenbases(
    engine: Engine, people: Sequence[np.ndarray], rank: int, progress: Progress = silent
) -> Eigenbases:
    """The `rank` leading eigenpairs of Z^T Z, by QPCA of each person's rows."""
    require_memory(8 * len(people) * rank * people[0].shape[1], "keeping the eigenvectors")
    values = np.zeros((len(people), rank))
    vectors = np.zeros((len(people), rank, people[0].shape[1]))
    for part in batches(len(people), 1, "spectra", progress):
        [rows] = people[part]
        # QPCA needs two rows.
        rows = np.pad(rows, [(0, max(2 - len(rows), 0)), (0, 0)])
        squares, axes = _leading_eigenpairs(engine, rows, min(rank, *rows.shape))
        count = np.count_nonzero(squares > NULL_VARIANCE * squares[0])
        values[part, :count] = squares[:count]
        # Vectors that were read from counts are only nearly orthogonal.
        vectors[part, :count] = np.linalg.qr(axes[:count].T)[0].T
    return Eigenbases(values, vectors)


def _leading_eigenpairs(
    engine: Engine, rows: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """From counts, one at a time by deflation, as a large one's noise would swamp the small."""
    # QPCA takes the mean of the rows' squares, where Z^T Z is their sum.
    if not engine.shots:
        variances, axes = engine.principal(rows, count, center=False)
        return len(rows) * variances, axes
    squares, axes = np.zeros(count), np.zeros((count, rows.shape[1]))
    negligible = NULL_VARIANCE * np.sum(rows**2)
    for place in range(count):
        [variance], [axis] = engine.principal(rows, 1, center=False)
        squares[place], axes[place] = len(rows) * variance, axis
        rows = rows - np.outer(rows @ axis, axis)
        if np.sum(rows**2) < negligible:
            break
    order = np.argsort(-squares, kind="stable")
    return squares[order], axes[order]


def estimate_spectra(
    engine: QuantumEngine,
    runner: Runner,
    people: Sequence[np.ndarray],
    ridge: float,
    progress: Progress,
) -> np.ndarray:
    """Every s^2 of each person's rows, by phase estimation, for any ridge from `ridge` up."""
    read = partial(_read_spectrum, runner, ridge, engine.asked, engine.chosen.clock_bits)
    spectra = []
    for part in batches(len(people), _BATCH, "spectra", progress):
        spectra += runner.each(read, people[part])
    longest = max(map(len, spectra))
    return np.array([np.pad(values, (0, longest - len(values))) for values in spectra])


def sum_spectra(
    engine: QuantumEngine,
    runner: Runner,
    spectra: np.ndarray,
    ridge: float,
    exact: Spectral | None,
    progress: Progress,
    *,
    from_histograms: bool,
) -> Spectral:
    """prod (1 + s^2 / r) by the multiplier, and sum s^2 / (s^2 + r) by the adder.

    Both are checked against the `exact` sums, if those are given. Spectra that came
    `from_histograms` have no check of their own, so their noise counts here.
    """
    tol, adder = engine.asked or SPECTRUM_TOL, engine.runner.fork()
    terms = Spectral(np.log1p(spectra / ridge), spectra / (spectra + ridge))
    parts = batches(len(spectra), _BATCH, "determinants", progress)
    # The product's relative error is an absolute one in its log, which is at least this large.
    slip = 0.75 * tol * max(math.log1p(1 / ridge), 1)
    logdets = np.concatenate([log_products(runner, terms.logdets[part], slip) for part in parts])
    found = Spectral(logdets, add(adder, terms.traces, tol / 4)[0])

    steps, oracle, per_shot, count = [_ROUNDING_STEP], None, 0.0, spectra.shape[1]
    # No formula carries the shot noise of QPCA through to these sums.
    noise = math.inf if runner.shots else 0.0
    if from_histograms:
        steps, oracle = [_ROWS_STEP, _SLICING_STEP, _ROUNDING_STEP], "block"
        per_shot = 1 / math.sqrt(runner.shots or math.inf)
        # At the worst, one of the singular values makes the whole sum.
        noise = 5 * per_shot * math.sqrt(count)
    for stage, (name, used) in enumerate([("logdet", runner), ("trace", adder)]):
        each, value = terms[stage], found[stage]
        spread = np.sqrt(np.maximum(count * np.sum(each**2, axis=1) - each.sum(axis=1) ** 2, 0))
        allowance = ErrorBudget(used, tol, noise, engine.asked)
        stderr = per_shot * spread if from_histograms else None
        result = allowance.result(name, value, stderr=stderr, oracle=oracle, classical_steps=steps)
        if exact is not None:
            result = allowance.check(result, exact[stage], worst_error(value, exact[stage], 1))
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
    # The walk of Z Z^T or Z^T Z, whichever is smaller, shows s at the phases +-2 arccos(s / |Z|).
    # Small ones are resolved as well as large ones, so the clock grows only with 1 / sqrt(r).
    oracle = BlockOracle(Hamiltonian(gram_encoding(rows, of_rows=len(rows) < rows.shape[1])))
    norm = float(np.linalg.norm(rows))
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
