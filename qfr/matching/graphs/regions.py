"""Finding where a small set of keypoints lies in a large one, under a similarity transform.

Keypoints are centred and scaled before their channels are made, which makes a part look unlike its
whole. So `builder.py` first looks here for the region that the part shows.

The part's two farthest points are its *ends*. A *placement* puts them on two points of the whole.
Each other point is known by its distances from the ends, and those that score a placement are its
*probes*. The best placements are then refined by iterated closest points.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from qfr._util.compiling import compiled

#: Fitting a model to matched points and matching them again stops after this many iterations,
#: in case it cycles. The cues do the same.
MAX_REFITS = 8
# A placement is scored on at most this many of the part's points, which bounds the time.
_MAX_PROBES = 12
# How many placements are refined. With noise, the best scored one is often wrong.
_PLACEMENTS = 6
# A region counts only if chance would give at most this many fits as good. Otherwise a deformed
# object with missing points is forced onto a wrong region.
_MAX_FALSE_ALARMS = 0.05
# A point that is this unlikely to land so near one of the large set by chance is an exact copy.
_MAX_CHANCE_IF_EXACT = 1e-3


class Region(NamedTuple):
    """A part, placed in a whole.

    Attributes:
        moved: The part's points, turned, scaled and shifted onto the whole.
        partners: The point of the whole for each of them.
        chance: How likely a random point is to lie as near to one of the whole as these do.
        turn: A measure that grows with the angle by which the part was turned.
    """

    moved: np.ndarray
    partners: np.ndarray
    chance: float
    turn: float

    @property
    def is_exact(self) -> bool:
        return self.chance < _MAX_CHANCE_IF_EXACT


def find_region(part: np.ndarray, whole: np.ndarray) -> Region | None:
    """Where a turned, scaled and shifted `part` fits `whole`; None if no better than by chance.

    The points of the whole must be at unit spread.
    """
    in_part, in_whole = cdist(part, part), cdist(whole, whole)
    if len(part) < 3 or not in_part.any():
        return None
    ends = list(divmod(int(in_part.argmax()), len(part)))
    from_ends = in_part[ends].T / in_part.max()
    probes = np.delete(from_ends, ends, axis=0)[:: math.ceil(len(part) / _MAX_PROBES)]
    regions = []
    for a, b in _best_placements(np.ascontiguousarray(probes), in_whole, _PLACEMENTS):
        if in_whole[a, b] > 0:
            costs = cdist(from_ends, in_whole[[a, b]].T / in_whole[a, b])
            regions.append(_iterated_closest_points(part, whole, linear_sum_assignment(costs)[1]))
    if not regions:
        return None
    # Of equally good fits, as a symmetric shape has, take the one that turns least.
    best = min(regions, key=lambda region: (round(region.chance, 12), region.turn))
    # In d dimensions, d points fix a placement. The fit uses up two or three of the points, and
    # each of the others could land that near by chance.
    log_placements = part.shape[1] * math.log(len(whole))
    free_points = len(part) - 2.5
    log_false_alarms = log_placements + free_points * math.log(max(best.chance, 1e-60))
    if log_false_alarms >= math.log(_MAX_FALSE_ALARMS):
        return None
    return best


def _iterated_closest_points(part: np.ndarray, whole: np.ndarray, partners: np.ndarray) -> Region:
    """Fit a similarity transform to the `partners`, match the points again, and repeat."""
    part = part - part.mean(axis=0)
    for _ in range(MAX_REFITS):
        centre = whole[partners].mean(axis=0)
        left, singular_values, right = np.linalg.svd(part.T @ (whole[partners] - centre))
        if np.linalg.det(left @ right) < 0:  # no mirror images
            left[:, -1], singular_values[-1] = -left[:, -1], -singular_values[-1]
        moved = part @ left @ right * (singular_values.sum() / np.vdot(part, part)) + centre
        costs = cdist(moved, whole, "sqeuclidean")
        previous = partners
        nodes, partners = linear_sum_assignment(costs)
        if np.array_equal(partners, previous):
            break
    rms_error = math.sqrt(costs[nodes, partners].mean())
    chance = len(whole) * rms_error ** part.shape[1]
    return Region(moved, partners, chance, turn=-np.trace(left @ right))


@compiled
def _best_placements(probes: np.ndarray, distances: np.ndarray, most: int) -> np.ndarray:
    """The `most` pairs of points (a, b) of the whole on which the part's ends fit best.

    A probe is two distances from the ends, in units of the distance between them. A placement's
    error adds up, for each probe, how nearly some point of the whole is that far from a and b.
    """
    best, errors = np.zeros((most, 2), np.int64), np.full(most, 1e300)
    worst = 0
    for a, b in np.ndindex(distances.shape):
        span, total = distances[a, b], 0.0
        if span < 1e-100:
            continue
        for from_a, from_b in probes:
            least = 1e300
            for c in range(len(distances)):
                off_a, off_b = distances[a, c] - from_a * span, distances[b, c] - from_b * span
                least = min(least, off_a**2 + off_b**2)
            total += least / span**2
            if total >= errors[worst]:
                break
        if total < errors[worst]:
            best[worst, 0], best[worst, 1], errors[worst] = a, b, total
            worst = int(errors.argmax())
    return best
