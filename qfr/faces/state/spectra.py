"""Each person's spectrum, and the terms of the divergence that follow from it.

A person is Y = Z^T Z + r I, and `matrices` here are the people's Z. QPCA finds the eigenvalues s^2
of Z^T Z and its eigenvectors. The multiplier circuit then gives the determinant, and the adder the
trace. Both "state" and "reduced" enrol in this way. NumPy's versions serve the twin and the checks.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, lapack

from qfr._util.limits import require_memory
from qfr._util.progress import batches, tracked
from qfr.execution.runner import Runner
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.state import qsvt
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.arithmetic import add, log_products
from qfr.linalg.qpca import NULL_VARIANCE
from qfr.result import worst_error

# The default relative error of the determinants and traces, which are small beside the gaps between
# people.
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
        """The terms of the divergence that no probe v affects: D(X, Y) - <v|Y^-1|v>.

        Here X = |v><v| + probe_ridge I, and Y = Z^T Z + ridge I.
        If the two ridges differ, a constant that all probes and people share is left out.
        """
        return self.logdets - probe_ridge / ridge * self.traces - np.log1p(1 / ridge)


class Spectra(NamedTuple):
    """What enrolment finds for each person.

    Attributes:
        values: The leading s^2, falling and padded with zeros.
        vectors: The eigenvector u of each, as a row. With `solver="qsvt"`, the rows are empty.
        logdets: As in `Sums`, at the ridge of the enrolment.
        traces: Likewise.
    """

    values: np.ndarray
    vectors: np.ndarray
    logdets: np.ndarray
    traces: np.ndarray

    def flag_probabilities(self, ridge: float, states: np.ndarray) -> np.ndarray:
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


def find_spectra(
    engine: Engine, matrices: Sequence[np.ndarray], rank: int, ridge: float
) -> Spectra:
    """The `rank` leading eigenpairs of each person's Z^T Z, by QPCA of its rows, and their sums."""
    count, pixels = len(matrices), matrices[0].shape[1]
    require_memory(8 * count * rank * pixels, "keeping the eigenvectors")
    values, vectors = np.zeros((count, rank)), np.zeros((count, rank, pixels))
    for person, rows in enumerate(tracked(matrices, "spectra", engine.progress)):
        squares, axes = _leading_eigenpairs(engine, rows, rank)
        nonzero = np.count_nonzero(squares > NULL_VARIANCE * squares[0])
        values[person, :nonzero] = squares[:nonzero]
        # Vectors that were read from counts are only nearly orthogonal.
        vectors[person, :nonzero] = np.linalg.qr(axes[:nonzero].T)[0].T
    if engine.classical:
        return Spectra(values, vectors, *Sums.exact(values, ridge))
    return Spectra(values, vectors, *sum_spectra(engine, matrices, values, ridge))


def find_spectra_for_qsvt(
    engine: QuantumEngine, matrices: Sequence[np.ndarray], least_ridge: float, ridge: float
) -> Spectra:
    """Every s^2 and no eigenvector, by phase estimation, and their sums at `ridge`.

    The values are resolved finely enough for sums at any ridge from `least_ridge` up.
    """
    runner, tol = engine.runner.fork(), engine.user_options.tol or _SUMS_TOL
    spectra = [
        qsvt.read_spectrum(runner, rows, least_ridge, tol, engine.user_options.clock_bits)
        for rows in tracked(matrices, "spectra", engine.progress)
    ]
    values = padded_stack(spectra)
    sums = sum_spectra(engine, matrices, values, ridge, histogram_runner=runner)
    return Spectra(values, np.zeros((*values.shape, 0)), *sums)


def sum_spectra(
    engine: QuantumEngine,
    matrices: Sequence[np.ndarray],
    values: np.ndarray,
    ridge: float,
    histogram_runner: Runner | None = None,
) -> Sums:
    """log prod (1 + s^2 / r) by the multiplier, and sum s^2 / (s^2 + r) by the adder.

    `values` are the s^2 of `matrices`, from which NumPy works out the two checks. Values from
    `qsvt.read_spectrum` have no check of their own. For those, pass the runner that read their
    histograms, so that its circuits and their noise count here.
    """
    multiplier, adder = histogram_runner or engine.runner.fork(), engine.runner.fork()
    tol, rank = engine.user_options.tol or _SUMS_TOL, values.shape[1]
    logs, addends = np.log1p(values / ridge), values / (values + ridge)
    # Rounding to fixed point may use three quarters of `tol` in the product, and a quarter in the
    # sum. The product's relative error is an absolute one in its log, which is at least
    # log(1 + 1 / r).
    product_tol, sum_tol = 0.75 * tol * max(math.log1p(1 / ridge), 1), tol / 4
    parts = batches(len(values), _BATCH, "determinants", engine.progress)
    logdets = np.concatenate([log_products(multiplier, logs[part], product_tol) for part in parts])
    sums = Sums(logdets, add(adder, addends, sum_tol)[0])

    shots = engine.shots or math.inf
    steps, oracle, noise = [_ROUNDING_STEP], None, 0.0
    if histogram_runner:
        steps, oracle = [*qsvt.SPECTRUM_STEPS, _ROUNDING_STEP], "block"
        # Five standard errors, in the worst case that one singular value makes the whole sum.
        noise = 5 * math.sqrt(rank / shots)
    elif engine.shots:
        noise = math.inf  # no formula carries the shot noise of QPCA through to these sums
    exact = Sums.exact(exact_values(matrices)[:, :rank], ridge) if engine.check else None
    stages = ("logdet", multiplier, logs), ("trace", adder, addends)
    for index, (name, runner, terms) in enumerate(stages):
        value, stderr = sums[index], None
        if histogram_runner:
            # Each shot of a histogram draws one of the terms at random.
            stderr = rank * terms.std(axis=1) / math.sqrt(shots)
        budget = ErrorBudget(runner, tol, noise, engine.user_options.tol)
        result = budget.result(name, value, stderr=stderr, oracle=oracle, classical_steps=steps)
        if exact:
            result = budget.check(result, exact[index], worst_error(value, exact[index], floor=1))
        engine.checks.append(result)
    return sums


def flags_and_sums_by_woodbury(
    own_rows: Sequence[np.ndarray], shared: np.ndarray, ridge: float, states: np.ndarray
) -> tuple[np.ndarray, Sums]:
    """By NumPy, r <v|Y^-1|v> for each row v of `states` and each person (columns), and the Sums.

    This is the twin's quick way where no eigenvector is cut off: when a gallery tries out settings,
    and for `solver="qsvt"`. A person's Z is their `own_rows` A above the `shared` rows S. By
    Woodbury's identity S is factorised only once, into T = (I + S^T S / r)^-1/2. With the Cholesky
    factor L L^T = I + A T^2 A^T / r,

        r Y^-1 = T (I - B^T B) T,    where B = L^-1 A T / sqrt(r).
    """
    variances, eigenvectors = eigh(shared @ shared.T)
    axes = eigenvectors.T @ shared / np.sqrt(ridge)
    # T divides by these along the axes, and leaves every other direction alone.
    scales = np.sqrt(1 + np.maximum(variances, 0) / ridge)

    def times_t(rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ axes.T / (scales * (1 + scales))) @ axes

    probes = times_t(states)
    explained, logdets, traces = [], [], []
    for rows in map(times_t, own_rows):
        factor = cholesky(np.eye(len(rows)) + rows @ rows.T / ridge, lower=True)
        inverse = lapack.dtrtri(factor, lower=True)[0] / np.sqrt(ridge)  # L^-1 / sqrt(r)
        explained.append(np.sum(np.abs(inverse @ (rows @ probes.T)) ** 2, axis=0))
        logdets.append(2 * np.log(factor.diagonal()).sum())
        # Tr(T B^T B T) is Tr(B^T B), less what T takes away along the axes.
        along_axes = inverse @ (rows @ axes.T) / scales
        traces.append(len(rows) - ridge * np.sum(inverse**2) - np.sum(along_axes**2))
    flags = np.sum(np.abs(probes) ** 2, axis=1)[:, None] - np.transpose(explained)
    return flags, Sums(logdets + 2 * np.log(scales).sum(), traces + np.sum(1 - scales**-2))


def exact_values(matrices: Sequence[np.ndarray]) -> np.ndarray:
    """By NumPy, every s^2 of each person's rows, falling and padded with zeros."""
    spectra = [np.linalg.eigvalsh(rows @ rows.T)[::-1][: rows.shape[1]] for rows in matrices]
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
    """The largest eigenvalues of Z^T Z and their vectors, by QPCA with deflation.

    They are found in groups, and each group is projected out of Z's `rows` before the next.
    """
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
    negligible = NULL_VARIANCE * np.sum(rows**2)
    variances, vectors = [], []
    for group in groups:
        group_variances, axes = engine.pca(rows, group, center=False)
        variances.append(group_variances)
        vectors.append(axes)
        rows = rows - rows @ axes.T @ axes
        if np.sum(rows**2) < negligible:
            break
    # QPCA takes the mean over the rows, where Z^T Z is the sum.
    squares = len(rows) * np.concatenate(variances)
    order = np.argsort(-squares, kind="stable")
    return squares[order], np.vstack(vectors)[order]
