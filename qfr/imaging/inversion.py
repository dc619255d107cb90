"""The likeliest picture behind bucket signals, from any patterns and any number of them.

`single_pixel.reconstruct` calls this for its methods "least-squares" and "compressive". Both rest
on one problem, for patterns A, signals y and the picture's Laplacian L:

    minimise |A x - y|^2 / noise + (x - z)^T P (x - z),    P = RIDGE + L + CURVATURE L^2

P is the inverse covariance of a Gaussian prior around a picture z. The cosine transform makes it
diagonal, so one Cholesky factorisation solves the problem for every z. The mean brightness has no
prior. `noise` is the value under which the signals themselves are likeliest.

"least-squares" is the solution for z = 0. "compressive" minimises the total variation by the
alternating direction method of multipliers (ADMM), each step of which is this problem for a new z.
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
# ADMM's steps. Photographs settle within 10, but masks then lose up to 7 dB.
_ITERATIONS = 30
# Past this many entries, patterns are held in single precision, to save memory and time.
_MAX_DOUBLE_ENTRIES = 2**22
# A detector's offset is taken out only if it is this many standard errors from zero. Always taking
# it out adds its error to every signal, which costs masks and spots up to 2 dB.
_OFFSET_SIGMAS = 4
# With no more signals than this, the offset's standard error is itself too uncertain to judge by.
# An offset that is not there is then sometimes taken out, and spoils an exact solution.
_MAX_SIGNALS_WITHOUT_OFFSET = 10
# Keeps a divisor or a logarithm finite where the signals are all zero.
_TINY = 1e-300
# Stands for no prior on the mean. It makes the mean 0 where the patterns do not measure it.
_FLAT_PRIOR = 1e-9


class PatternSystem:
    """Patterns, as rows, and their signals, made ready to solve for a picture of `shape`."""

    def __init__(self, rows: np.ndarray, signals: np.ndarray, shape: tuple[int, ...]) -> None:
        count, pixels = rows.shape
        # The patterns in both precisions, and three square matrices for the factorisation.
        require_memory(12 * rows.size + 24 * min(rows.shape) ** 2, "reconstruction")
        down, across = (2 - 2 * np.cos(np.pi * np.arange(side) / side) for side in shape)
        laplacian = down[:, None] + across  # its eigenvalue for each cosine
        self._prior_std = (_RIDGE + laplacian + _CURVATURE * laplacian**2) ** -0.5

        # The patterns in the cosine basis, scaled so that the prior's term becomes |x - z|^2.
        single_precision = rows.size > _MAX_DOUBLE_ENTRIES and count <= pixels
        peak = max(rows.max(), -rows.min())
        patterns = np.empty(rows.shape, np.float32 if single_precision else float)
        np.divide(rows, peak, out=patterns, casting="same_kind")
        patterns = dctn(patterns.reshape(-1, *shape), axes=(1, 2), norm="ortho", overwrite_x=True)
        patterns[:, 0, 0] = 0  # the mean
        patterns *= self._prior_std.astype(patterns.dtype)
        self._patterns = patterns.reshape(count, pixels)
        # The mean brightness dwarfs the rest, so it is kept apart, as is a detector's offset.
        # These columns are what each of the two adds to the signals, and the signals themselves.
        columns = np.c_[rows.sum(axis=1) / peak / pixels**0.5, np.ones(count), signals / peak]
        # More rows than columns can be replaced by a square matrix with the same least squares.
        if count > pixels + 3:
            reduced = _r_factor(np.c_[self._patterns, columns])
            self._patterns, columns = reduced[:, :pixels].copy(), reduced[:, pixels:]

        self._cholesky, self._signals = _fit_noise(self._patterns, columns, count)
        self._totals = columns[:, 0]
        self._solved_totals = self._solve(self._totals)
        mean_precision = self._solved_totals @ self._totals + _FLAT_PRIOR
        mean = self._solved_totals @ self._signals / mean_precision
        rest = self._signals - mean * self._totals
        # How much neighbouring pixels differ, as far as the signals tell.
        self._roughness = (max(rest @ self._solve(rest), 0) / count) ** 0.5

    def least_squares(self) -> np.ndarray:
        """The least-squares picture, which is smooth wherever the signals leave it free."""
        return self._minimiser(np.zeros(self._prior_std.shape), _FLAT_PRIOR)

    def total_variation(self) -> np.ndarray:
        """The non-negative picture whose slopes and curvatures add up to least.

        ADMM keeps three split variables: the slopes, the curvatures and the pixels. In a step, let
        v be one of them as the picture has it, plus its scaled dual u. The new u is the part of v
        that a soft threshold, or non-negativity, cuts away. The split variable is then v - u, and
        the next picture is pulled towards v - 2 u. For the pixels, that is |v|.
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
            picture = self._minimiser(_gradient_adjoint(target) + _RIDGE * abs(pixel), _RIDGE)
        return picture

    def _minimiser(self, p_times_z: np.ndarray, mean_weight: float) -> np.ndarray:
        """The x that solves the module's problem, given P z and P's eigenvalue for the mean.

        It is z plus the patterns' transpose times the solved misfit (Woodbury's identity), in the
        scaled cosine basis. The mean is found apart.
        """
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
    # The first two are a single effect if every pattern passes the same light.
    basis, strengths, _ = np.linalg.svd(columns[:, :2], full_matrices=False)
    effects, signals = basis[:, strengths > 1e-6 * strengths[0]], columns[:, 2]
    freedom = max(count - effects.shape[1], 1)  # the residual's degrees of freedom
    # What the effects explain is taken out of the signals now, while the precision is double.
    centred = np.c_[effects, signals - effects @ (signals @ effects)]
    centred = (centred / (abs(centred).max(axis=0) + _TINY)).astype(gram.dtype)
    best_value, best_factor = np.inf, gram

    def negative_log_likelihood(log10_noise: float) -> float:
        nonlocal best_value, best_factor  # kept, as factorising again would take long
        noise = scale * 10**log10_noise
        covariance = gram.T.copy("F")
        covariance[np.diag_indices(len(gram))] += noise
        try:
            factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return 1e18 * (10 - log10_noise)  # lost in rounding: lead the search to more noise
        whitened = solve_triangular(factor, centred, lower=True, check_finite=False)
        logs = np.log(abs(_r_factor(whitened).diagonal()) + _TINY)
        # The terms are the residual, and the log determinants of the effects and the covariance.
        value = freedom * logs[-1] + logs[:-1].sum() + np.log(factor.diagonal(), dtype=float).sum()
        value += (count - len(gram)) * np.log(noise) / 2  # for the rows that QR dropped
        if value < best_value:
            best_value, best_factor = value, factor
        return value

    # From just above rounding to far above the signals, in decades. A finer search changes nothing.
    bounds = (-10, 4) if gram.dtype == float else (-4.5, 4)
    minimize_scalar(negative_log_likelihood, bounds=bounds, options={"xatol": 0.5})
    factor = best_factor.astype(float, copy=False)
    if effects.shape[1] == 2 and count > _MAX_SIGNALS_WITHOUT_OFFSET:
        # Generalised least squares. R's last two rows are what the totals leave unexplained of the
        # ones and of the signals, and they give the offset and its standard error.
        whitened = solve_triangular(factor, columns, lower=True, check_finite=False)
        (ones_norm, along_ones), (_, residual) = _r_factor(whitened)[1:, 1:]
        if abs(along_ones) > _OFFSET_SIGMAS * abs(residual) / freedom**0.5:
            signals = signals - along_ones / ones_norm * columns[:, 1]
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
