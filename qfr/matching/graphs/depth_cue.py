"""The cue for a turn in depth: the affine epipolar geometry of two sets of keypoints.

When a rigid object turns in front of a distant camera, its points keep their coordinate along one
direction in each picture, and only slide across it. The axis of the turn can be any, so the two
directions are found for each pair: they are those along which the sorted coordinates agree.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from qfr.matching.graphs.regions import MAX_REFITS

# The directions that are tried in each picture, 1.5 degrees apart.
_ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# How many pairs of directions are refined. Each rules out those within two steps of it. Without
# distinct starts there is no rival to show that a fit is ambiguous, and flat pairs are mismatched.
_STARTS = 5
_NEARBY_STEPS = np.arange(-2, 3)
# The cue has half its strength where the best fit's log likelihood ratio is this far above what the
# choice of a matching explains, and this far above that of a rival matching. Without either, the
# cue spoils noisy flat pairs.
_LEAD_OVER_CHANCE, _LEAD_OVER_RIVAL = 20, 10
# Below that the cue fades, and does not stop at once: about ten points or fewer often fall short of
# those leads though their fit is right. It is dropped when it is this far short, at under 1%.
_MAX_SHORTFALL = 10
# The most that one pair of points can count against a matching, so that an outlier cannot decide.
_MAX_COST = 12


class _Fit(NamedTuple):
    """A matching, how well one geometry explains it, and each pairing's cost in that geometry."""

    log_likelihood_ratio: float
    matching: np.ndarray
    costs: np.ndarray


def depth_costs(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """How badly each point of `first` fits each of `second`, as two views of one rigid object.

    Both are (n, 2) and centred. The costs run from 0 to 1. None means that no geometry stands out.
    """
    one, other = _whitened(first), _whitened(second)
    if one is None or other is None:
        return None
    # Reversing both directions changes nothing, so the first picture needs only half of them.
    along_one, along_other = _DIRECTIONS[: len(_DIRECTIONS) // 2] @ one.T, _DIRECTIONS @ other.T
    # Entry [i, j]: how alike the sorted coordinates are along direction i and direction j.
    agreement = np.sort(along_one) @ np.sort(along_other).T
    rows, columns = agreement.shape
    fits = []
    for _ in range(_STARTS):
        i, j = divmod(int(agreement.argmax()), columns)
        agreement[(i + _NEARBY_STEPS[:, None]) % rows, (j + _NEARBY_STEPS) % columns] = 0
        # Pair the points that have the same rank along the two directions.
        ranks = along_one[i].argsort().argsort()
        fits.append(_refined(one, other, along_other[j].argsort()[ranks]))
    best = max(fits, key=lambda fit: fit.log_likelihood_ratio)
    # Choosing the best of n! matchings can explain a log likelihood ratio of log(n!).
    needed = math.lgamma(len(first) + 1) + _LEAD_OVER_CHANCE
    for fit in fits:
        is_rival = np.mean(fit.matching == best.matching) < 0.5
        if is_rival:
            needed = max(needed, fit.log_likelihood_ratio + _LEAD_OVER_RIVAL)
    shortfall = needed - best.log_likelihood_ratio
    if shortfall > _MAX_SHORTFALL:
        return None
    strength = expit(-shortfall / 2)
    return strength * np.minimum(best.costs / _MAX_COST, 1)


def _refined(one: np.ndarray, other: np.ndarray, matching: np.ndarray) -> _Fit:
    """Fit a joint Gaussian to the matched points, match again, and repeat.

    The fit is by canonical correlations. Its likelihood is divided by that of independent points.
    """
    for _ in range(MAX_REFITS):
        left, correlations, right = np.linalg.svd(one.T @ other[matching] / len(one))
        unexplained = np.maximum(1 - correlations**2, 1e-8)
        stretch = np.sqrt(correlations / unexplained / 2)
        gaps = (one @ (left * stretch))[:, None] - other @ (right.T * stretch)
        costs = np.einsum("iak,iak->ia", gaps, gaps)
        previous, matching = matching, linear_sum_assignment(costs)[1]
        if np.array_equal(matching, previous):
            break
    return _Fit(-len(one) / 2 * math.log(unexplained.prod()), matching, costs)


def _whitened(points: np.ndarray) -> np.ndarray | None:
    """The points at unit variance in every direction; None if they lie on a line."""
    spread, axes = np.linalg.eigh(points.T @ points / len(points))
    if spread[0] <= 1e-8:
        return None
    return points @ (axes / np.sqrt(spread))
