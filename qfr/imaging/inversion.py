"""The likeliest picture behind bucket signals, from any patterns and any number of them.

`single_pixel.reconstruct` calls this for its methods "least-squares" and "compressive". Both rest
on one problem, for patterns A, signals y and the picture's Laplacian L:

    minimise |A x - y|^2 / noise + (x - z)^T P (x - z),    P = RIDGE + L + CURVATURE L^2

P is the inverse covariance of a Gaussian prior around a picture z. The cosine transform makes it
diagonal, so one Cholesky factorisation solves the problem for every z. The mean brightness has no
prior. `noise` is the value under which the signals themselves are likeliest.
"""

import numpy as np
from scipy.fft import dctn, idctn
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize_scalar

from qfr._util.limits import require_memory

# Keeps P invertible, and is ADMM's weight on non-negativity. Photographs hardly depend on it.
_RIDGE = 0.02
# Slopes alone make a smooth picture into steps: without this term a Gaussian spot loses 5 dB, and
# a face 0.4 dB. A black and white mask would do better without it.
_CURVATURE = 0.25
# ADMM's soft thresholds, in units of the picture's roughness. One for both costs masks 1 to 4 dB.
_SLOPE_THRESHOLD, _CURVATURE_THRESHOLD = 0.8, 0.4
# Photographs settle within 10. Masks need these, and go on improving if they have no noise.
_ITERATIONS = 30
# Past this many entries, patterns are held in single precision, to save memory and time.
_MAX_DOUBLE_ENTRIES = 2**22
# A detector's offset is taken out only if it is this many standard errors from zero. Always taking
# it out adds its error to every signal, which costs masks and spots up to 2 dB.
_OFFSET_SIGMAS = 4
# Keeps a divisor or a logarithm finite where the signals are all zero.
_TINY = 1e-300


class PatternSystem:
    """Patterns, as rows, and their signals, made ready to solve for a picture of `shape`."""

    def __init__(self, rows: np.ndarray, signals: np.ndarray, shape: tuple[int, ...]) -> None:
        count, pixels = rows.shape
        require_memory(12 * rows.size + 24 * min(rows.shape) ** 2, "reconstruction")
        down, across = (2 - 2 * np.cos(np.pi * np.arange(side) / side) for side in shape)
        laplacian = down[:, None] + across  # its eigenvalue for each cosine
        self._prior_std = (_RIDGE + laplacian + _CURVATURE * laplacian**2) ** -0.5

        # The patterns in the cosine basis, scaled so that the prior's term becomes |x - z|^2.
        single = rows.size > _MAX_DOUBLE_ENTRIES and count <= pixels
        peak = max(rows.max(), -rows.min())
        patterns = np.empty(rows.shape, np.float32 if single else float)
        np.divide(rows, peak, out=patterns, casting="same_kind")
        patterns = dctn(patterns.reshape(-1, *shape), axes=(1, 2), norm="ortho", overwrite_x=True)
        patterns[:, 0, 0] = 0
        patterns *= self._prior_std.astype(patterns.dtype)
        self._patterns = patterns.reshape(count, pixels)
        # The mean brightness dwarfs the rest, so it is kept apart, as is a detector's offset.
        columns = np.c_[rows.sum(axis=1) / peak / pixels**0.5, np.ones(count), signals / peak]
        if count > pixels + 3:
            reduced = _r_factor(np.c_[self._patterns, columns])
            self._patterns, columns = reduced[:, :pixels].copy(), reduced[:, pixels:]

        self._cholesky, self._signals = _fit_noise(self._patterns, columns, count)
        self._totals = columns[:, 0]
        self._solved_totals = self._solve(self._totals)
        mean = self._solved_totals @ self._signals / (self._solved_totals @ self._totals + 1e-9)
        rest = self._signals - mean * self._totals
        # How much neighbouring pixels differ, as far as the signals tell.
        self._roughness = (max(rest @ self._solve(rest), 0) / count) ** 0.5

    def least_squares(self) -> np.ndarray:
        """The least-squares picture, which is smooth wherever the signals leave it free."""
        return self._nearest(np.zeros(self._prior_std.shape), 1e-9)

    def total_variation(self) -> np.ndarray:
        """The non-negative picture whose slopes and curvatures add up to least.

        ADMM splits the slopes, the curvatures and the pixels off as variables of their own. Each
        one's scaled dual is the part that its threshold cuts away, so that its next target is its
        value plus the old dual, less twice the new one.
        """
        picture = self.least_squares()
        max_slope = _SLOPE_THRESHOLD * self._roughness
        max_curvature = _CURVATURE_THRESHOLD * self._roughness
        slope_dual = np.zeros((2, *picture.shape))
        curvature_dual = pixel_dual = np.zeros(picture.shape)
        for _ in range(_ITERATIONS):
            gradient = _gradient(picture)
            slope, pixel = gradient + slope_dual, picture + pixel_dual
            curvature = _gradient_adjoint(gradient) + curvature_dual
            slope_dual = slope * (max_slope / np.maximum(np.hypot(*slope), max_slope + _TINY))
            curvature_dual = np.clip(curvature, -max_curvature, max_curvature)
            pixel_dual = np.minimum(pixel, 0)
            target = slope - 2 * slope_dual + _CURVATURE * _gradient(curvature - 2 * curvature_dual)
            picture = self._nearest(_gradient_adjoint(target) + _RIDGE * abs(pixel), _RIDGE)
        return picture

    def _nearest(self, p_times_z: np.ndarray, mean_weight: float) -> np.ndarray:
        """The module's problem, solved for the z with this P z. P weighs the mean so much."""
        patterns, cosines = self._patterns, dctn(p_times_z, norm="ortho")
        scaled = (cosines * self._prior_std).ravel()
        misfit = self._solve(self._signals - patterns @ scaled.astype(patterns.dtype))
        mean_precision = self._totals @ self._solved_totals + mean_weight
        mean = (self._totals @ misfit + cosines[0, 0]) / mean_precision
        scaled += (misfit - mean * self._solved_totals).astype(patterns.dtype) @ patterns
        cosines = scaled.reshape(cosines.shape) * self._prior_std
        cosines[0, 0] = mean
        return idctn(cosines, norm="ortho")

    def _solve(self, values: np.ndarray) -> np.ndarray:
        """The inverse of the signals' covariance, times `values`."""
        return cho_solve((self._cholesky, True), values, check_finite=False)


def _fit_noise(
    patterns: np.ndarray, columns: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor of the signals' covariance, and the signals less any clear offset.

    `columns` are each pattern's total, ones, and the signals. The noise maximises the restricted
    likelihood (REML), in which the first two are fixed effects, of any weights.
    """
    gram = patterns @ patterns.T
    scale = float(gram.trace()) / len(gram) or 1.0
    # They are a single effect if every pattern passes the same light.
    basis, strengths, _ = np.linalg.svd(columns[:, :2], full_matrices=False)
    effects, signals = basis[:, strengths > 1e-6 * strengths[0]], columns[:, 2]
    freedom = max(count - effects.shape[1], 1)
    # The part that they explain is taken out now, while the precision is double.
    centred = np.c_[effects, signals - effects @ (signals @ effects)]
    centred = (centred / (abs(centred).max(axis=0) + _TINY)).astype(gram.dtype)
    least, best = np.inf, gram

    def negative_log_likelihood(log10_noise: float) -> float:
        nonlocal least, best  # the best factor is kept, as each takes long
        noise = scale * 10**log10_noise
        covariance = gram.T.copy("F")
        covariance[np.diag_indices(len(gram))] += noise
        try:
            factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return 1e18 * (10 - log10_noise)  # lost in rounding: lead the search to more noise
        whitened = solve_triangular(factor, centred, lower=True, check_finite=False)
        logs = np.log(abs(_r_factor(whitened).diagonal()) + _TINY)
        value = freedom * logs[-1] + logs[:-1].sum() + np.log(factor.diagonal(), dtype=float).sum()
        value += (count - len(gram)) * np.log(noise) / 2
        if value < least:
            least, best = value, factor
        return value

    # From just above rounding to far above the signals. A finer search changes nothing.
    bounds = -10 if gram.dtype == float else -4.5, 4
    minimize_scalar(negative_log_likelihood, bounds=bounds, options={"xatol": 0.5})
    factor = best.astype(float, copy=False)
    # With ten signals or fewer, the standard error is itself too uncertain to judge by.
    if effects.shape[1] == 2 and count > 10:
        whitened = solve_triangular(factor, columns, lower=True, check_finite=False)
        (length, along), (_, residual) = _r_factor(whitened)[1:, 1:]
        if abs(along) > _OFFSET_SIGMAS * abs(residual) / freedom**0.5:
            signals = signals - along / length * columns[:, 1]
    return factor, signals


def _r_factor(matrix: np.ndarray) -> np.ndarray:
    """R of the QR factorisation, whose columns have the same inner products in fewer rows."""
    return np.asarray(np.linalg.qr(matrix.astype(float, copy=False), mode="r"))


def _gradient(picture: np.ndarray) -> np.ndarray:
    down = np.diff(picture, axis=0, append=picture[-1:])
    across = np.diff(picture, axis=1, append=picture[:, -1:])
    return np.array([down, across])


def _gradient_adjoint(slope: np.ndarray) -> np.ndarray:
    """The transpose of `_gradient`. Of a gradient, it gives the Laplacian."""
    return -np.diff(slope[0], axis=0, prepend=0) - np.diff(slope[1], axis=1, prepend=0)
