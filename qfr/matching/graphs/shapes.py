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
# Degrees of freedom of the Student distribution, whose tails allow for an unusual specimen.
_TAILS = 8
_TURNS = np.exp(2j * np.pi * np.arange(18) / 18)
_STARTS, _MOST_CONCENTRATION, _LEAST_SEEN = 6, 10, 0.7
# Log odds against a graph being this shape at all, and those below which labels mean nothing.
_DOUBT, _HOPELESS = 2, -6


class Labelling(NamedTuple):
    """Which point is each part, the (parts, points) probabilities, and the shape's log odds.

    A part that is missing has a number past the last point's.
    """

    order: np.ndarray
    chances: np.ndarray
    evidence: float


class _Statistics(NamedTuple):
    aligned: np.ndarray
    mean: np.ndarray
    concentration: float
    precision: np.ndarray
    smoother: np.ndarray
    log_determinant: float


class _Fit(NamedTuple):
    """Labelled points' log odds, turn, departure from the mean, and that one's squared size."""

    evidence: float
    turn: complex
    departure: np.ndarray
    size: float


@dataclass(frozen=True, eq=False)
class Shape:
    """Centred, unit-spread (examples, parts, 2) points, and whether their orientation matters.

    Inside, a point is x + iy, and a shape is also read as the real vector x0, y0, x1, y1, ...
    """

    examples: np.ndarray
    upright: bool

    def label(self, points: np.ndarray) -> Labelling | None:
        """The likeliest parts of centred, unit-spread points; None if they are not this shape."""
        parts = self.examples.shape[1]
        if not _LEAST_SEEN * parts <= len(points) <= parts:
            return None
        places, model = points @ [1, 1j], self._statistics
        turns = _TURNS[model.concentration * (1 - _TURNS.real) < 6]
        targets = (turns[:, None, None] * model.aligned).reshape(-1, parts)
        # The squared distance from each point to each target's nearest part, but for a constant.
        flat = targets.T.copy().view(float).reshape(-1, 2)
        apart = (-2 * points) @ flat.T + (targets.T.real**2 + targets.T.imag**2).ravel()
        nearest = apart.reshape(len(places), parts, -1).min(axis=1).sum(axis=0)
        starts = {tuple(_nearest(targets[k], places)) for k in nearest.argsort()[:_STARTS]}
        orders = [self._settled(places, np.array(order)) for order in sorted(starts)]
        orders.sort(key=lambda order: -self._fit(places, order).evidence)
        best = max((self._swapped(places, order) for order in orders[:2]), key=lambda x: x.evidence)
        return best if best.evidence > _HOPELESS else None

    @cached_property
    def _statistics(self) -> _Statistics:
        shapes = self.examples @ [1, 1j]
        count, parts = shapes.shape
        mean = shapes[0]
        for _ in range(3):
            turns = np.exp(1j * np.angle(shapes @ mean.conj()))
            aligned = shapes * (turns.conj() * np.exp(1j * np.angle(turns.sum())))[:, None]
            mean = aligned.mean(axis=0)
        # The concentration of a von Mises distribution, from the length of the mean turn.
        length = min(abs(turns.mean()), 0.99) * self.upright
        concentration = min(length * (2 - length**2) / (1 - length**2), _MOST_CONCENTRATION)
        columns = np.concatenate([aligned.real, aligned.imag])
        moments = columns.T @ columns / len(columns)
        # Views of a rigid object span three dimensions, so the rest is noise or deformation.
        noise = np.linalg.eigvalsh(moments)[:-3].sum() / (parts - 4) * count / (count - 1.5)
        noise = max(noise, 1e-6)
        # The 1 lets the whole shape shift, as its centre does when parts are missing.
        signal = np.cov(aligned.view(float).T) + np.kron(2 * _SLANT**2 * moments + 1, np.eye(2))
        spread, axes = np.linalg.eigh(signal + noise * np.eye(2 * parts))
        smoother = (axes * (spread - noise) / (spread + 0.03)) @ axes.T
        precision, log_determinant = (axes / spread) @ axes.T, np.log(spread[:-2]).sum()
        return _Statistics(aligned, mean, concentration, precision, smoother, log_determinant)

    def _fit(self, places: np.ndarray, order: np.ndarray) -> _Fit:
        """The odds are against independent points, and allow for the number of labellings."""
        model, count, seen = self._statistics, len(places), order < len(places)
        ordered = places.take(order, mode="clip") * seen
        turn = np.vdot(model.mean, ordered) or 1
        turn /= abs(turn)
        departure, log_determinant = (
            (ordered / turn - model.mean).view(float),
            model.log_determinant,
        )
        if count < len(order):
            # A missing part is put where the others make it likeliest.
            hidden = ~seen.repeat(2)
            block = model.precision[hidden][:, hidden]
            departure[hidden] -= np.linalg.solve(block, model.precision[hidden] @ departure)
            log_determinant += np.linalg.slogdet(block)[1]
        size, half = departure @ model.precision @ departure, _TAILS / 2 + count - 1
        evidence = math.lgamma(half) - math.lgamma(_TAILS / 2) - half * math.log1p(size / _TAILS)
        evidence += count - log_determinant / 2 - (count - 1) * math.log(_TAILS)
        evidence -= math.log(math.perm(len(order), count)) + model.concentration * (1 - turn.real)
        return _Fit(evidence - _DOUBT, turn, departure, size)

    def _settled(self, places: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Fit the shape's main variations to the labelled points, label again, and repeat."""
        model = self._statistics
        for _ in range(8):
            _, turn, departure, _ = self._fit(places, order)
            target = turn * (model.mean + (model.smoother @ departure).view(complex))
            previous, order = order, _nearest(target, places)
            if (order == previous).all():
                break
        return order

    def _swapped(self, places: np.ndarray, order: np.ndarray) -> Labelling:
        """Swap labels while that helps. The swaps that nearly do give the probabilities."""
        model, parts = self._statistics, len(order)
        blocks = model.precision.reshape(parts, 2, parts, 2).transpose(0, 2, 1, 3)
        own = np.einsum("iikl->ikl", blocks)
        curvature = own + own[:, None] - 2 * blocks
        for _ in range(3 * parts):
            evidence, _, departure, size = self._fit(places, order)
            at = (model.mean.view(float) + departure).reshape(-1, 2)
            slope, step = (model.precision @ departure).reshape(-1, 2), at - at[:, None]
            pull = 2 * (slope[:, None] - slope) + np.einsum("ijkl,ijl->ijk", curvature, step)
            changes = np.einsum("ijk,ijk->ij", step, pull)
            if changes.min() > -1e-6:
                break
            i, j = divmod(changes.argmin(), parts)
            order[[i, j]] = order[[j, i]]
        odds = (1 + np.maximum(changes, 0) / (_TAILS + size)) ** -(_TAILS / 2 + len(places) - 1)
        chances = (odds / odds.sum(axis=1, keepdims=True))[:, np.argsort(order)[: len(places)]]
        return Labelling(order, chances, evidence)


def _nearest(target: np.ndarray, places: np.ndarray) -> np.ndarray:
    costs = np.zeros((len(target),) * 2)
    costs[:, : len(places)] = np.abs(target[:, None] - places) ** 2
    return linear_sum_assignment(costs)[1]
