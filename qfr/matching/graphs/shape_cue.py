"""The cue from a known shape: a statistical shape model that labels a graph's keypoints.

If all the training graphs show the same parts, such as the corners of one building or the beak and
tail of any duck, they show how that shape varies. Each new graph can then be labelled on its own,
and two points that get the same label are likely partners. `cues.py` turns that into costs.

In this module a point is the complex number x + iy, so that a rotation is a factor of modulus 1.
The statistical model reads the same memory as the real vector x0, y0, x1, y1, ...
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from qfr.matching.graphs.regions import MAX_REFITS

# A shape may be slanted or stretched by about this much beyond what the examples show. Without it,
# views outside the training range are mislabelled.
_SLANT = 0.15
# For the Student distribution. A Gaussian's thin tails refuse unusual graphs when the shape has
# few examples.
_DEGREES_OF_FREEDOM = 8
# Modes of variation with less variance than this are damped while labels are still being sought.
# Otherwise the shape bends to fit wrong labels.
_MIN_MODE_VARIANCE = 0.03
# Labelling starts from the examples, turned in steps of 20 degrees, that lie nearest the points.
_ROTATIONS = np.exp(2j * np.pi * np.arange(18) / 18)
# How many of those are tried. One is not enough when parts are missing.
_STARTS = 6
# Rotations less likely than exp(-this) are not tried, which saves a third of the labelling's time.
_MAX_ROTATION_COST = 6
# The von Mises concentration of the rotation would be infinite for examples that are all turned
# alike. This limit allows a spread of about 18 degrees.
_MAX_CONCENTRATION = 10
# With fewer of its parts than this, almost any points could be the shape.
_MIN_SHARE_OF_PARTS = 0.7
# The log odds that a graph is this shape, before it is seen. At even odds, other kinds of object
# are taken for it.
_PRIOR_LOG_ODDS = -2
# Below these log odds a graph is not labelled, however well its partner fits: a view far outside
# the examples gets wrong labels.
_MIN_LOG_ODDS = -6


class Labelling(NamedTuple):
    """Which point is each part of a shape, and how well the shape then fits.

    Attributes:
        order: Each part's point. A part that is missing has a number past the last point's.
        log_odds: The log odds that the points are the shape, and not independent Gaussians.
        rotation: How the points are turned from the mean shape.
        residual: The points, once turned back, less the mean shape.
    """

    order: np.ndarray
    log_odds: float
    rotation: complex
    residual: np.ndarray


class Shape:
    """A Student model of where a shape's parts lie, with a von Mises model of its rotation.

    Args:
        examples: Centred, unit-spread points, as an (examples, parts, 2) array.
        upright: Whether the examples' orientation says anything about that of new graphs.
    """

    def __init__(self, examples: np.ndarray, upright: bool) -> None:
        self.examples, self.upright = examples, upright
        shapes = examples @ [1, 1j]
        count, parts = shapes.shape
        # Procrustes alignment: turn each example onto the first, and all to their mean rotation.
        rotations = np.exp(1j * np.angle(shapes @ shapes[0].conj()))
        mean_rotation = rotations.mean()
        self._aligned = shapes * np.exp(1j * np.angle(mean_rotation / rotations))[:, None]
        self._mean = self._aligned.mean(axis=0)
        self._concentration = _concentration(abs(mean_rotation)) if upright else 0.0

        coordinates = np.concatenate([self._aligned.real, self._aligned.imag])
        moments = coordinates.T @ coordinates / len(coordinates)
        # Views of a rigid object span three dimensions, and centring removes a fourth. The rest is
        # noise or deformation. Those three use up one and a half of the examples, which have two
        # coordinates each. The floor keeps the covariance of exact copies invertible.
        noise = np.linalg.eigvalsh(moments)[:-3].sum() / (parts - 4) * count / (count - 1.5)
        noise = max(noise, 1e-6)
        # The covariance is the examples' own, plus a random linear map of the shape for its slant,
        # plus a shift of variance 1, as the centre moves when parts are missing.
        slant_and_shift = np.kron(2 * _SLANT**2 * moments + 1, np.eye(2))
        signal, modes = np.linalg.eigh(np.cov(self._aligned.view(float).T) + slant_and_shift)
        variances = signal + noise
        self._precision = (modes / variances) @ modes.T
        self._main_modes = (modes * signal / (variances + _MIN_MODE_VARIANCE)) @ modes.T
        # The two largest variances are that shift, which says nothing about the shape.
        self._log_determinant = np.log(variances[:-2]).sum()

    def label(self, points: np.ndarray) -> Labelling | None:
        """The likeliest parts of centred, unit-spread points; None if they are not this shape."""
        parts = len(self._mean)
        if not _MIN_SHARE_OF_PARTS * parts <= len(points) <= parts:
            return None
        places = points @ [1, 1j]
        # Several examples may suggest one order, which is then refined only once.
        starts = {
            tuple(_nearest_order(target, places)) for target in self._nearest_examples(points)
        }
        labellings = [self._refined(places, np.array(order)) for order in sorted(starts)]
        best = self._after_swaps(places, max(labellings, key=lambda found: found.log_odds))
        if best.log_odds > _MIN_LOG_ODDS:
            return best
        return None

    def _nearest_examples(self, points: np.ndarray) -> np.ndarray:
        """The turned examples that best put some part near each of the points."""
        rotations = _ROTATIONS[self._concentration * (1 - _ROTATIONS.real) < _MAX_ROTATION_COST]
        turned = (rotations[:, None, None] * self._aligned).reshape(-1, len(self._mean))
        # Squared distances, less each point's own squared norm, as [point, part, turned example].
        parts = turned.T.copy().view(float).reshape(-1, 2)
        squares = (-2 * points) @ parts.T + np.einsum("ij,ij->i", parts, parts)
        errors = squares.reshape(len(points), *turned.T.shape).min(axis=1).sum(axis=0)
        return turned[errors.argsort()[:_STARTS]]

    def _refined(self, places: np.ndarray, order: np.ndarray) -> Labelling:
        """Fit the shape's main modes to the labelled points, label them again, and repeat."""
        for _ in range(MAX_REFITS):
            labelling = self._fit(places, order)
            deformation = (self._main_modes @ labelling.residual).view(complex)
            order = _nearest_order(labelling.rotation * (self._mean + deformation), places)
            if np.array_equal(order, labelling.order):
                break
        return labelling

    def _after_swaps(self, places: np.ndarray, labelling: Labelling) -> Labelling:
        """Swap two labels while that helps, as `_refined` can leave near points swapped."""
        parts = len(self._mean)
        blocks = self._precision.reshape(parts, 2, parts, 2).transpose(0, 2, 1, 3)
        diagonal = np.einsum("iikl->ikl", blocks)
        curvature = diagonal + diagonal[:, None] - 2 * blocks
        for _ in range(parts):
            # Swapping parts i and j moves the residual r by some d. With the precision P, that
            # changes the Mahalanobis distance r.P.r by 2 d.P.r + d.P.d, here for every i and j.
            points = (self._mean.view(float) + labelling.residual).reshape(-1, 2)
            slopes = (self._precision @ labelling.residual).reshape(-1, 2)
            steps = points - points[:, None]
            pulls = 2 * (slopes[:, None] - slopes) + np.einsum("ijkl,ijl->ijk", curvature, steps)
            changes = np.einsum("ijk,ijk->ij", steps, pulls)
            if changes.min() > -1e-6:
                break
            i, j = divmod(changes.argmin(), parts)
            order = labelling.order.copy()
            order[[i, j]] = order[[j, i]]
            labelling = self._fit(places, order)
        return labelling

    def _fit(self, places: np.ndarray, order: np.ndarray) -> Labelling:
        """The Labelling in which part i is the point `order[i]`."""
        count, seen = len(places), order < len(places)
        ordered = np.where(seen, places.take(order, mode="clip"), 0)
        rotation = np.exp(1j * np.angle(np.vdot(self._mean, ordered)))
        residual = (ordered / rotation - self._mean).view(float)
        log_determinant = self._log_determinant
        if not seen.all():
            # A missing part is put where the others make it likeliest.
            hidden = ~seen.repeat(2)
            block = self._precision[hidden][:, hidden]
            residual[hidden] -= np.linalg.solve(block, self._precision[hidden] @ residual)
            log_determinant += np.linalg.slogdet(block)[1]
        # Both densities are over the 2 (count - 1) free coordinates of centred points. At unit
        # spread, independent coordinates have a variance of 1/2. Powers of pi cancel.
        mahalanobis = residual @ self._precision @ residual
        power = _DEGREES_OF_FREEDOM / 2 + count - 1
        log_shape = math.lgamma(power) - math.lgamma(_DEGREES_OF_FREEDOM / 2) - log_determinant / 2
        tail = power * math.log1p(mahalanobis / _DEGREES_OF_FREEDOM)
        log_shape -= (count - 1) * math.log(_DEGREES_OF_FREEDOM) + tail
        log_independent = -count
        # All the ways to label the points are equally likely beforehand.
        log_prior = _PRIOR_LOG_ODDS - math.log(math.perm(len(order), count))
        log_prior -= self._concentration * (1 - rotation.real)
        return Labelling(order, log_shape - log_independent + log_prior, rotation, residual)


def _concentration(length: float) -> float:
    """The approximate concentration of a von Mises distribution from its mean vector's length."""
    return min(length * (2 - length**2) / max(1 - length**2, 1e-12), _MAX_CONCENTRATION)


def _nearest_order(parts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each part's point, by least squares. Spare parts get numbers past the last point's."""
    costs = np.zeros((len(parts), len(parts)))
    costs[:, : len(places)] = np.abs(parts[:, None] - places) ** 2
    return linear_sum_assignment(costs)[1]
