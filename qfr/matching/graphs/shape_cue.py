"""The cue from a known shape.

If all the training graphs show the same parts, such as the corners of one building or the beak and
tail of any duck, they show how that shape varies. Each new graph can then be labelled on its own,
and two points that get the same label are likely partners.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

# Beyond what the examples show, a shape may be slanted or stretched by about this much.
_SLANT = 0.15
# Degrees of freedom of the Student distribution, whose tails allow for an unusual example.
_STUDENT_DEGREES = 8
# Labelling starts from the examples, rotated in steps of 20 degrees, that lie nearest the points.
_ROTATIONS, _STARTS = np.exp(2j * np.pi * np.arange(18) / 18), 6
# A rotation that is less likely than exp(-this) is not tried.
_MAX_ROTATION_COST = 6
# However alike the examples are oriented, allow a spread of about 18 degrees.
_MAX_CONCENTRATION = 10
# With fewer of its parts than this, almost any points could be the shape.
_MIN_SHARE_OF_PARTS = 0.7
# The log odds that a graph is this shape before it is seen, and those below which it is not.
_PRIOR_LOG_ODDS, _MIN_LOG_ODDS = -2, -6


class Labelling(NamedTuple):
    """Which point is each part, the (parts, points) probabilities, and the shape's log odds.

    A part that is missing has a number past the last point's.
    """

    order: np.ndarray
    chances: np.ndarray
    log_odds: float


class _Statistics(NamedTuple):
    """The examples after Procrustes alignment, and a Gaussian model of them.

    `concentration` is that of their rotations, as a von Mises distribution. `smoother` keeps a
    residual's main modes of variation.
    """

    aligned: np.ndarray
    mean: np.ndarray
    concentration: float
    precision: np.ndarray
    smoother: np.ndarray
    log_determinant: float


class _Fit(NamedTuple):
    """Labelled points' log odds, rotation, residual from the mean, and squared Mahalanobis norm."""

    log_odds: float
    rotation: complex
    residual: np.ndarray
    mahalanobis: float


@dataclass(frozen=True, eq=False)
class Shape:
    """Centred, unit-spread (examples, parts, 2) points, and whether their orientation matters.

    Inside, a point is the complex number x + iy, one of `places`, and a rotation is a factor of
    modulus 1. A shape is also read as the real vector x0, y0, x1, y1, ...
    """

    examples: np.ndarray
    upright: bool

    def label(self, points: np.ndarray) -> Labelling | None:
        """The likeliest parts of centred, unit-spread points; None if they are not this shape."""
        parts = self.examples.shape[1]
        if not _MIN_SHARE_OF_PARTS * parts <= len(points) <= parts:
            return None
        places, model = points @ [1, 1j], self._statistics
        rotations = _ROTATIONS[model.concentration * (1 - _ROTATIONS.real) < _MAX_ROTATION_COST]
        targets = (rotations[:, None, None] * model.aligned).reshape(-1, parts)
        # The squared distance from each point to each target's nearest part, but for a constant.
        flat = targets.T.copy().view(float).reshape(-1, 2)
        apart = (-2 * points) @ flat.T + (targets.T.real**2 + targets.T.imag**2).ravel()
        nearest = apart.reshape(len(places), parts, -1).min(axis=1).sum(axis=0)
        starts = {tuple(_assign(targets[k], places)) for k in nearest.argsort()[:_STARTS]}
        orders = [self._alternate(places, np.array(order)) for order in sorted(starts)]
        orders.sort(key=lambda order: -self._fit(places, order).log_odds)
        improved = [self._improve_by_swaps(places, order) for order in orders[:2]]
        best = max(improved, key=lambda labelling: labelling.log_odds)
        return best if best.log_odds > _MIN_LOG_ODDS else None

    @cached_property
    def _statistics(self) -> _Statistics:
        shapes = self.examples @ [1, 1j]
        examples, parts = shapes.shape
        mean = shapes[0]
        for _ in range(3):
            rotations = np.exp(1j * np.angle(shapes @ mean.conj()))
            aligned = shapes * (rotations.conj() * np.exp(1j * np.angle(rotations.sum())))[:, None]
            mean = aligned.mean(axis=0)
        # The concentration of a von Mises distribution, from the length of the mean rotation.
        length = min(abs(rotations.mean()), 0.99) if self.upright else 0.0
        concentration = min(length * (2 - length**2) / (1 - length**2), _MAX_CONCENTRATION)
        columns = np.concatenate([aligned.real, aligned.imag])
        moments = columns.T @ columns / len(columns)
        # Views of a rigid object span three dimensions, so the rest is noise or deformation.
        noise = np.linalg.eigvalsh(moments)[:-3].sum() / (parts - 4) * examples / (examples - 1.5)
        noise = max(noise, 1e-6)
        # The 1 lets the whole shape shift, as its centre does when parts are missing.
        signal = np.cov(aligned.view(float).T) + np.kron(2 * _SLANT**2 * moments + 1, np.eye(2))
        spread, axes = np.linalg.eigh(signal + noise * np.eye(2 * parts))
        smoother = (axes * (spread - noise) / (spread + 0.03)) @ axes.T
        # The two largest variances are that shift, which says nothing about the shape.
        precision, log_determinant = (axes / spread) @ axes.T, np.log(spread[:-2]).sum()
        return _Statistics(aligned, mean, concentration, precision, smoother, log_determinant)

    def _fit(self, places: np.ndarray, order: np.ndarray) -> _Fit:
        """The odds of the Student density against that of independent Gaussian points.

        They allow for the number of labellings, and for how likely the rotation is.
        """
        model, count, seen = self._statistics, len(places), order < len(places)
        ordered = places.take(order, mode="clip") * seen
        rotation = np.vdot(model.mean, ordered) or 1
        rotation /= abs(rotation)
        residual = (ordered / rotation - model.mean).view(float)
        log_determinant = model.log_determinant
        if count < len(order):
            # A missing part is put where the others make it likeliest.
            hidden = ~seen.repeat(2)
            block = model.precision[hidden][:, hidden]
            residual[hidden] -= np.linalg.solve(block, model.precision[hidden] @ residual)
            log_determinant += np.linalg.slogdet(block)[1]
        mahalanobis = residual @ model.precision @ residual
        # Centred points have 2 (count - 1) free coordinates.
        exponent = _STUDENT_DEGREES / 2 + count - 1
        log_odds = math.lgamma(exponent) - math.lgamma(_STUDENT_DEGREES / 2)
        log_odds -= exponent * math.log1p(mahalanobis / _STUDENT_DEGREES)
        log_odds += count - log_determinant / 2 - (count - 1) * math.log(_STUDENT_DEGREES)
        rotation_cost = model.concentration * (1 - rotation.real)
        log_odds -= math.log(math.perm(len(order), count)) + rotation_cost
        return _Fit(log_odds + _PRIOR_LOG_ODDS, rotation, residual, mahalanobis)

    def _alternate(self, places: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Fit the shape's main variations to the labelled points, label again, and repeat."""
        model = self._statistics
        for _ in range(8):
            _, rotation, residual, _ = self._fit(places, order)
            target = rotation * (model.mean + (model.smoother @ residual).view(complex))
            previous, order = order, _assign(target, places)
            if (order == previous).all():
                break
        return order

    def _improve_by_swaps(self, places: np.ndarray, order: np.ndarray) -> Labelling:
        """Swap labels while that helps. The swaps that nearly do give the probabilities."""
        model, parts = self._statistics, len(order)
        blocks = model.precision.reshape(parts, 2, parts, 2).transpose(0, 2, 1, 3)
        own = np.einsum("iikl->ikl", blocks)
        curvature = own + own[:, None] - 2 * blocks
        for _ in range(3 * parts):
            log_odds, _, residual, mahalanobis = self._fit(places, order)
            # Swapping i and j moves the residual r by some d, and r.P.r by 2 d.P.r + d.P.d.
            at = (model.mean.view(float) + residual).reshape(-1, 2)
            slope, step = (model.precision @ residual).reshape(-1, 2), at - at[:, None]
            pull = 2 * (slope[:, None] - slope) + np.einsum("ijkl,ijl->ijk", curvature, step)
            changes = np.einsum("ijk,ijk->ij", step, pull)
            if changes.min() > -1e-6:
                break
            i, j = divmod(changes.argmin(), parts)
            order[[i, j]] = order[[j, i]]
        exponent = _STUDENT_DEGREES / 2 + len(places) - 1
        odds = (1 + np.maximum(changes, 0) / (_STUDENT_DEGREES + mahalanobis)) ** -exponent
        chances = (odds / odds.sum(axis=1, keepdims=True))[:, np.argsort(order)[: len(places)]]
        return Labelling(order, chances, log_odds)


def _assign(target: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each target's point, by least squares. Spare targets get numbers past the last point's."""
    costs = np.zeros((len(target),) * 2)
    costs[:, : len(places)] = np.abs(target[:, None] - places) ** 2
    return linear_sum_assignment(costs)[1]
