"""The cue for a turn in depth.

When a rigid object turns in front of a distant camera, its points keep their coordinate along one
direction in each picture, and only slide across it. The axis of the turn can be any, so the two
directions are found for each pair: they are those along which the sorted coordinates agree.
"""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

_ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# The pairs of directions that are refined, and how near to an earlier one another may not be.
_STARTS, _NEARBY = 5, np.arange(-2, 3)
# Log odds: what fitting the geometry gains even on unrelated points, and the lead that the best
# fit needs over one with a different matching.
_GAIN_BY_CHANCE, _MIN_LEAD = 20, 10
# The most that one pair of points can count against a matching, so that an outlier cannot decide.
_MAX_COST = 12


def depth_costs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How badly each point of `first` fits each of `second`, as two views of one rigid object.

    Both are (n, 2) and centred. The costs fade to 0 unless one geometry stands out from chance.
    """
    size, whitened = len(first), [_whitened(points) for points in (first, second)]
    if whitened[0] is None or whitened[1] is None:
        return np.zeros((size, size))
    one, other = whitened[0], whitened[1]
    along = _DIRECTIONS[: len(_DIRECTIONS) // 2] @ one.T, _DIRECTIONS @ other.T
    agreement = np.sort(along[0]) @ np.sort(along[1]).T
    fits = []
    for _ in range(_STARTS):
        i, j = divmod(int(agreement.argmax()), len(_DIRECTIONS))
        agreement[(i + _NEARBY[:, None]) % len(agreement), (j + _NEARBY) % len(_DIRECTIONS)] = 0
        # Pair the points that have the same rank along the two directions.
        ranks = along[0][i].argsort().argsort()
        fits.append(_refined(one, other, along[1][j].argsort()[ranks]))
    evidence, matching, costs = max(fits, key=lambda fit: fit[0])
    rivals = [odds + _MIN_LEAD for odds, found, _ in fits if np.mean(found == matching) < 0.5]
    needed = max([math.lgamma(size + 1) + _GAIN_BY_CHANCE, *rivals])
    if evidence < needed - 10:  # the costs would be under 1%
        return np.zeros((size, size))
    return expit((evidence - needed) / 2) * np.minimum(costs / _MAX_COST, 1)


def _refined(
    one: np.ndarray, other: np.ndarray, matching: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Fit a joint Gaussian to the matched points, match again, and repeat.

    Gives its log likelihood over that of independent points, the matching and the costs.
    """
    for _ in range(6):
        left, correlations, right = np.linalg.svd(one.T @ other[matching] / len(one))
        unexplained = np.maximum(1 - correlations**2, 1e-8)
        stretch = np.sqrt(correlations / unexplained / 2)
        steps = (one @ (left * stretch))[:, None] - other @ (right.T * stretch)
        costs = np.einsum("iak,iak->ia", steps, steps)
        previous, matching = matching, linear_sum_assignment(costs)[1]
        if (matching == previous).all():
            break
    return -len(one) / 2 * math.log(unexplained.prod()), matching, costs


def _whitened(points: np.ndarray) -> np.ndarray | None:
    """The points at unit variance in every direction; None if they lie on a line."""
    spread, axes = np.linalg.eigh(points.T @ points / len(points))
    return points @ (axes / np.sqrt(spread)) if spread[0] > 1e-8 else None
