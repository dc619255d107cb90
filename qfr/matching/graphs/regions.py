"""Finding where a small set of keypoints lies in a large one."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from qfr._util.compiling import compiled

# Each placing is scored on this many of the part's points, and the best few are then refined.
_PROBES, _PLACINGS = 12, 6
# A fit counts only if chance would give fewer than this many as good: about one in twenty.
_MAX_LOG_FALSE_ALARMS = -3
# A point this unlikely to land so near one of the large set by chance is an exact copy.
_MAX_CHANCE_IF_EXACT = 1e-3


class Region(NamedTuple):
    """The part moved onto the whole, its points' partners, and whether it is as good as a copy."""

    moved: np.ndarray
    partners: np.ndarray
    exact: bool


def find_region(part: np.ndarray, whole: np.ndarray) -> Region | None:
    """Where a turned, scaled and shifted `part` fits `whole`; None if no better than by chance.

    The part's two farthest points are tried on every two of the whole, which has unit spread.
    """
    inside, between = cdist(part, part), cdist(whole, whole)
    if len(part) < 3 or not inside.any():
        return None
    ends = list(divmod(int(inside.argmax()), len(part)))
    reach = inside[ends].T / inside.max()
    probes = np.delete(reach, ends, axis=0)[:: math.ceil(len(part) / _PROBES)]
    fits = []
    for a, b in _best_placings(np.ascontiguousarray(probes), between, _PLACINGS):
        if between[a, b]:
            costs = cdist(reach, between[[a, b]].T / between[a, b])
            fits.append(_closest_points(part, whole, linear_sum_assignment(costs)[1]))
    if not fits:
        return None
    # Of equally good fits, as a symmetric shape has, take the one that turns least.
    miss, _, moved, partners = min(fits, key=lambda fit: (round(fit[0], 9), fit[1]))
    dimensions = part.shape[1]
    chance = len(whole) * max(miss, 1e-30) ** dimensions
    # The number of such fits that chance would give, as a log.
    expected = dimensions * math.log(len(whole)) + (len(part) - 2.5) * math.log(chance)
    if expected >= _MAX_LOG_FALSE_ALARMS:
        return None
    return Region(moved, partners, chance < _MAX_CHANCE_IF_EXACT)


def _closest_points(
    part: np.ndarray, whole: np.ndarray, partners: np.ndarray
) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Iterated closest points: the miss, a measure of the turn, the moved part, its partners."""
    part = part - part.mean(axis=0)
    for _ in range(5):
        centre = whole[partners].mean(axis=0)
        left, sizes, right = np.linalg.svd(part.T @ (whole[partners] - centre))
        if np.linalg.det(left @ right) < 0:  # no mirror images
            left[:, -1], sizes[-1] = -left[:, -1], -sizes[-1]
        moved = part @ left @ right * (sizes.sum() / np.vdot(part, part)) + centre
        costs = cdist(moved, whole, "sqeuclidean")
        previous, (nodes, partners) = partners, linear_sum_assignment(costs)
        if (partners == previous).all():
            break
    return math.sqrt(costs[nodes, partners].mean()), -np.trace(left @ right), moved, partners


@compiled
def _best_placings(probes: np.ndarray, between: np.ndarray, count: int) -> np.ndarray:
    """The pairs (a, b) from which some point is at each probe's two relative distances."""
    best, misses = np.zeros((count, 2), np.int64), np.full(count, 1e300)
    worst = 0
    for a, b in np.ndindex(between.shape):
        span, total = between[a, b], 0.0
        if span < 1e-100:
            continue
        for near, far in probes:
            least = 1e300
            for c in range(len(between)):
                least = min(
                    least, (between[a, c] - near * span) ** 2 + (between[b, c] - far * span) ** 2
                )
            total += least / span**2
            if total >= misses[worst]:
                break
        if total < misses[worst]:
            best[worst, 0], best[worst, 1], misses[worst] = a, b, total
            worst = int(misses.argmax())
    return best
