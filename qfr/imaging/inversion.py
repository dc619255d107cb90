"""The likeliest picture behind bucket signals, from any patterns and any number of them.

Both estimates rest on one problem, for patterns A, signals y and the picture's Laplacian L:

    minimise |A x - y|^2 / noise + (x - z)^T (FLOOR + L + BENDING L^2) (x - z)

The cosine transform makes the second term diagonal, so one factorisation solves it for every z.
`noise` is the value under which the signals themselves are likeliest.
"""

import numpy as np
from scipy.fft import dctn, idctn
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize_scalar

from qfr._util.limits import require_memory

# The floor keeps the second term invertible. Penalising bends gains about 0.3 dB on photographs.
_FLOOR, _BENDING = 0.02, 0.25
# More iterations of ADMM no longer improve the picture.
_ITERATIONS = 30
# The soft thresholds for slopes and for bends, in units of the picture's roughness.
_SHRINK, _SHRINK_BEND = 0.8, 0.4
# Past this many entries, patterns are held in single precision.
_LARGE = 2**22
# A detector's offset is taken out only if it is this many standard errors from zero.
_OFFSET_SIGMAS = 4


class PatternSystem:
    """Patterns, as rows, and their signals, made ready to solve for a picture of `shape`."""

    def __init__(self, rows: np.ndarray, signals: np.ndarray, shape: tuple[int, ...]) -> None:
        count, pixels = rows.shape
        require_memory(12 * rows.size + 24 * min(rows.shape) ** 2, "reconstruction")
        down, across = (2 - 2 * np.cos(np.pi * np.arange(side) / side) for side in shape)
        laplacian = down[:, None] + across
        # The prior's standard deviation of each cosine coefficient.
        self._spread = (_FLOOR + laplacian + _BENDING * laplacian**2) ** -0.5
        single = rows.size > _LARGE and count <= pixels
        level = max(rows.max(), -rows.min())
        waves = np.empty(rows.shape, np.float32 if single else float)
        np.divide(rows, level, out=waves, casting="same_kind")
        waves = dctn(waves.reshape(-1, *shape), axes=(1, 2), norm="ortho", overwrite_x=True)
        # The mean brightness dwarfs the rest, so it is kept apart, as is a detector's offset.
        waves[:, 0, 0] = 0
        waves *= self._spread.astype(waves.dtype)
        # Each pattern in the cosine basis, scaled so that the second term becomes |x - z|^2.
        self._waves = waves.reshape(count, pixels)
        columns = np.c_[rows.sum(axis=1) / level / pixels**0.5, np.ones(count), signals / level]
        if count > pixels + 3:
            reduced = _r_factor(np.c_[self._waves, columns])
            self._waves, columns = reduced[:, :pixels].copy(), reduced[:, pixels:]
        self._factor, self._signals = _fit_noise(self._waves, columns, count)
        self._totals = columns[:, 0]
        self._weighed_totals = self._weighed(self._totals)
        mean = self._weighed_totals @ self._signals / (self._weighed_totals @ self._totals + 1e-9)
        rest = self._signals - mean * self._totals
        # How much neighbouring pixels differ, as far as the signals tell.
        self._roughness = (max(rest @ self._weighed(rest), 0) / count) ** 0.5

    def least_squares(self) -> np.ndarray:
        """The least-squares picture, which is smooth wherever the signals leave it free."""
        return self._nearest(np.zeros(self._spread.shape), 1e-9)

    def total_variation(self) -> np.ndarray:
        """The non-negative picture whose slopes and bends add up to least, by ADMM."""
        picture = self.least_squares()
        limits = _SHRINK * self._roughness, _SHRINK_BEND * self._roughness
        # The scaled dual variables of the three splits: slopes, bends and non-negativity.
        dual_slope, dual_bend, dual_light = 0 * _gradient(picture), 0 * picture, 0 * picture
        for _ in range(_ITERATIONS):
            slope = _gradient(picture)
            bend, light = _gradient_adjoint(slope) + dual_bend, picture + dual_light
            slope += dual_slope
            dual_slope = slope * (limits[0] / np.maximum(np.hypot(*slope), limits[0] + 1e-300))
            dual_bend, dual_light = np.clip(bend, -limits[1], limits[1]), np.minimum(light, 0)
            pull = _gradient_adjoint(
                slope - 2 * dual_slope + _BENDING * _gradient(bend - 2 * dual_bend)
            )
            picture = self._nearest(pull + _FLOOR * abs(light), _FLOOR)
        return picture

    def _nearest(self, pull: np.ndarray, mean_weight: float) -> np.ndarray:
        """The solution for the z at which (FLOOR + L + BENDING L^2) z is `pull`."""
        waves, cosines = self._waves, dctn(pull, norm="ortho")
        wanted = (cosines * self._spread).ravel()
        misfit = self._weighed(self._signals - waves @ wanted.astype(waves.dtype))
        mean = (self._totals @ misfit + cosines[0, 0]) / (
            self._totals @ self._weighed_totals + mean_weight
        )
        wanted += (misfit - mean * self._weighed_totals).astype(waves.dtype) @ waves
        cosines = wanted.reshape(pull.shape) * self._spread
        cosines[0, 0] = mean
        return idctn(cosines, norm="ortho")

    def _weighed(self, values: np.ndarray) -> np.ndarray:
        """The inverse of the signals' covariance, times `values`."""
        return cho_solve((self._factor, True), values, check_finite=False)


def _fit_noise(waves: np.ndarray, columns: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor of the signals' covariance, and the signals less any clear offset.

    `columns` are each pattern's total, ones, and the signals. The noise maximises the restricted
    likelihood, in which the first two have any weights.
    """
    gram = waves @ waves.T
    scale = float(gram.trace()) / len(gram) or 1.0
    fixed = np.linalg.svd(columns[:, :2], full_matrices=False)
    free = fixed.U[:, 1e-6 * fixed.S[0] < fixed.S]
    spare = max(count - free.shape[1], 1)
    # The part that the first two explain is taken out now, while the precision is double.
    centred = np.c_[free, columns[:, 2] - free @ (columns[:, 2] @ free)]
    centred = (centred / (abs(centred).max(axis=0) + 1e-300)).astype(gram.dtype)
    best: list = [np.inf, None]

    def negative_log_likelihood(exponent: float) -> float:
        noise = scale * 10**exponent
        covariance = gram.T.copy("F")
        covariance[np.diag_indices(len(gram))] += noise
        try:
            factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return 1e18 * (10 - exponent)
        white = solve_triangular(factor, centred, lower=True, check_finite=False)
        sizes = np.log(abs(_r_factor(white).diagonal()) + 1e-300)
        value = spare * sizes[-1] + sizes[:-1].sum() + np.log(factor.diagonal(), dtype=float).sum()
        value += (count - len(gram)) * np.log(noise) / 2
        if value < best[0]:
            best[:] = value, factor
        return value

    lowest = -10 if gram.dtype == float else -4.5
    minimize_scalar(
        negative_log_likelihood, bounds=(lowest, 4), method="bounded", options={"xatol": 0.5}
    )
    factor, signals = best[1].astype(float, copy=False), columns[:, 2]
    if free.shape[1] == 2 and count > 10:
        white = solve_triangular(factor, columns, lower=True, check_finite=False)
        (size, along), (_, rest) = _r_factor(white)[1:, 1:]
        if abs(along) > _OFFSET_SIGMAS * abs(rest) / spare**0.5:
            signals = signals - along / size * columns[:, 1]
    return factor, signals


def _r_factor(matrix: np.ndarray) -> np.ndarray:
    """R of the QR factorisation, whose columns have the same inner products in fewer rows."""
    return np.asarray(np.linalg.qr(matrix.astype(float, copy=False), mode="r"))


def _gradient(picture: np.ndarray) -> np.ndarray:
    down, across = (
        np.diff(picture, 1, 0, append=picture[-1:]),
        np.diff(picture, 1, 1, append=picture[:, -1:]),
    )
    return np.array([down, across])


def _gradient_adjoint(slope: np.ndarray) -> np.ndarray:
    """The transpose of `_gradient`. Of a gradient, it gives the Laplacian."""
    return -np.diff(slope[0], axis=0, prepend=0) - np.diff(slope[1], axis=1, prepend=0)
