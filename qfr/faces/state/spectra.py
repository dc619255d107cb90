"""Each person's spectrum, and from it the part of the divergence that no probe affects.

For Y = Z^T Z + r I, QPCA finds the eigenvalues s^2 of Z^T Z and its eigenvectors. The multiplier
circuit then gives the determinant, and the adder the trace. "state" and "reduced" both enrol so.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qfr._util.limits import require_memory
from qfr._util.progress import batches, tracked
from qfr.execution.runner import Runner
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.state import qsvt
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.arithmetic import add, log_products
from qfr.linalg.qpca import NULL_VARIANCE
from qfr.result import worst_error

# Determinants and traces are small beside the gaps between people, so this much is plenty.
_SUMS_TOL = 0.02
# The people between two reports of progress.
_BATCH = 8
_ROUNDING_STEP = "round factors and addends to fixed point"


class Sums(NamedTuple):
    """For each person, log det(Y / r) and Tr(I - r Y^-1), which are sums over the s^2."""

    logdets: np.ndarray
    traces: np.ndarray

    @classmethod
    def exact(cls, values: np.ndarray, ridge: float) -> "Sums":
        """By NumPy, from a row of s^2 for each person."""
        return cls(np.log1p(values / ridge).sum(axis=1), np.sum(values / (values + ridge), axis=1))

    def offsets(self, ridge: float, probe_ridge: float) -> np.ndarray:
        """D(X, Y) less <v|Y^-1|v>, for X = |v><v| + probe_ridge I and Y = Z^T Z + ridge I.

        If the two ridges differ, a constant that all probes and people share is left out.
        """
        return self.logdets - probe_ridge / ridge * self.traces - np.log1p(1 / ridge)


class Spectra(NamedTuple):
    """What enrolment finds for each person.

    Attributes:
        values: The leading s^2, falling and padded with zeros.
        vectors: A unit row u for each. With `solver="qsvt"`, these rows have no entries.
        logdets: As in `Sums`, at the ridge of the enrolment.
        traces: Likewise.
    """

    values: np.ndarray
    vectors: np.ndarray
    logdets: np.ndarray
    traces: np.ndarray

    def flags(self, ridge: float, states: np.ndarray) -> np.ndarray:
        """By NumPy, r <v|Y^-1|v> for each row v of `states` and each person (columns).

        That is <v|v> less the sum of s^2 / (s^2 + r) |<u|v>|^2 over the person's eigenpairs.
        """
        explained = [
            np.abs(states @ vectors.T) ** 2 @ (values / (values + ridge))
            for values, vectors in zip(self.values, self.vectors, strict=True)
        ]
        return np.sum(np.abs(states) ** 2, axis=1)[:, None] - np.transpose(explained)

    def updated(self, people: Sequence[int], new: "Spectra") -> "Spectra":
        """A copy in which these people, who may be newcomers, have the `new` spectra."""
        tables = []
        for old_table, new_table in zip(self, new, strict=True):
            rows = dict(enumerate(old_table)) | dict(zip(people, new_table, strict=True))
            tables.append(padded_stack([rows[person] for person in range(len(rows))]))
        return Spectra(*tables)


def find_spectra(engine: Engine, people: Sequence[np.ndarray], rank: int, ridge: float) -> Spectra:
    """The `rank` leading eigenpairs of each person's Z^T Z, by QPCA of its rows, and their sums."""
    require_memory(8 * len(people) * rank * people[0].shape[1], "keeping the eigenvectors")
    values = np.zeros((len(people), rank))
    vectors = np.zeros((len(people), rank, people[0].shape[1]))
    for person, rows in enumerate(tracked(people, "spectra", engine.progress)):
        squares, axes = _leading_eigenpairs(engine, rows, rank)
        count = np.count_nonzero(squares > NULL_VARIANCE * squares[0])
        values[person, :count] = squares[:count]
        # Vectors that were read from counts are only nearly orthogonal.
        vectors[person, :count] = np.linalg.qr(axes[:count].T)[0].T
    if engine.classical:
        return Spectra(values, vectors, *Sums.exact(values, ridge))
    return Spectra(values, vectors, *sum_spectra(engine, people, values, ridge))


def estimate_spectra(
    engine: QuantumEngine, people: Sequence[np.ndarray], least_ridge: float, ridge: float
) -> Spectra:
    """For `solver="qsvt"`: every s^2 and no eigenvector, finely enough for `least_ridge` and up."""
    runner, tol, bits = engine.runner.fork(), engine.given.tol or _SUMS_TOL, engine.given.clock_bits
    each = tracked(people, "spectra", engine.progress)
    values = padded_stack(
        [qsvt.read_spectrum(runner, rows, least_ridge, tol, bits) for rows in each]
    )
    sums = sum_spectra(engine, people, values, ridge, histograms=runner)
    return Spectra(values, np.zeros((*values.shape, 0)), *sums)


def sum_spectra(
    engine: QuantumEngine,
    people: Sequence[np.ndarray],
    values: np.ndarray,
    ridge: float,
    histograms: Runner | None = None,
) -> Sums:
    """prod (1 + s^2 / r) by the multiplier, and sum s^2 / (s^2 + r) by the adder.

    Both are checked against NumPy's sums for the `people` whose s^2 the `values` are. Values from
    `qsvt.read_spectrum` have no check of their own, so the runner of those `histograms` is passed
    on, and their circuits and their noise count here.
    """
    multiplier, adder = histograms or engine.runner.fork(), engine.runner.fork()
    tol, rank = engine.given.tol or _SUMS_TOL, values.shape[1]
    logs, addends = np.log1p(values / ridge), values / (values + ridge)
    # Rounding may use up this much of `tol`. The product's relative error is an absolute one in
    # its log, and that log is at least log(1 + 1 / r).
    product_tol, sum_tol = 0.75 * tol * max(math.log1p(1 / ridge), 1), tol / 4
    parts = batches(len(values), _BATCH, "determinants", engine.progress)
    logdets = np.concatenate([log_products(multiplier, logs[part], product_tol) for part in parts])
    found = Sums(logdets, add(adder, addends, sum_tol)[0])

    # No formula carries the shot noise of QPCA through to these sums.
    steps, oracle, noise = [_ROUNDING_STEP], None, math.inf if engine.shots else 0.0
    if histograms:
        steps, oracle = [*qsvt.SPECTRUM_STEPS, _ROUNDING_STEP], "block"
        # Five standard errors, in the worst case that one singular value makes the whole sum.
        noise = 5 * math.sqrt(rank / (engine.shots or math.inf))
    exact = Sums.exact(exact_values(people)[:, :rank], ridge) if engine.check else None
    stages = ("logdet", multiplier, logs), ("trace", adder, addends)
    for index, (name, runner, terms) in enumerate(stages):
        budget, value = ErrorBudget(runner, tol, noise, engine.given.tol), found[index]
        # Each shot of a histogram draws one of the terms at random.
        stderr = rank * terms.std(axis=1) / math.sqrt(engine.shots or math.inf)
        result = budget.result(
            name, value, stderr=stderr if histograms else None, oracle=oracle, classical_steps=steps
        )
        if exact:
            result = budget.check(result, exact[index], worst_error(value, exact[index], 1))
        engine.checks.append(result)
    return found


def exact_values(people: Sequence[np.ndarray]) -> np.ndarray:
    """By NumPy, every s^2 of each person's rows, falling and padded with zeros."""
    spectra = [np.linalg.eigvalsh(rows @ rows.T)[::-1][: rows.shape[1]] for rows in people]
    return np.maximum(padded_stack(spectra), 0)


def padded_stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays stacked along a new first axis, each padded with zeros to the largest shape."""
    shape = np.max([np.shape(array) for array in arrays], axis=0).astype(int)
    stack = np.zeros((len(arrays), *shape))
    for index, array in enumerate(arrays):
        corner: tuple[Any, ...] = index, *map(slice, np.shape(array))
        stack[corner] = array
    return stack


def _leading_eigenpairs(
    engine: Engine, rows: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those of Z^T Z, in groups. Each group is projected out of the rows before the next."""
    count = min(rank, *rows.shape)
    if engine.classical or count == 1:
        groups = [count]
    elif engine.shots:
        # From counts, a large eigenpair's noise would swamp the small ones.
        groups = [1] * count
    else:
        # The first is the person's mean face, with most of the variance. Without it, QPCA resolves
        # the others with half the circuits.
        groups = [1, count - 1]
    negligible, variances, vectors = NULL_VARIANCE * np.sum(rows**2), [], []
    for group in groups:
        found, axes = engine.pca(rows, group, center=False)
        variances.append(found)
        vectors.append(axes)
        rows = rows - rows @ axes.T @ axes
        if np.sum(rows**2) < negligible:
            break
    # QPCA takes the mean over the rows, where Z^T Z is the sum.
    squares = len(rows) * np.concatenate(variances)
    order = np.argsort(-squares, kind="stable")
    return squares[order], np.vstack(vectors)[order]
