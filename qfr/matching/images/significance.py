"""Whether a consistent set of matches is more than chance and repeated patterns would make.

The model: between unrelated pictures, each candidate agrees with both of two given ones with some
probability p, whatever the others do. A consistent set of k needs two that agree with each other,
and k - 2 more that agree with both. So among N candidates with P agreeing pairs, chance is expected
to make at most P Pr[Binomial(N - 2, p) >= k - 2] such sets. That is the number of false alarms.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import betaln, xlog1py

from qfr.matching.images.conflicts import ConflictGraph, Poses, consistency_from
from qfr.matching.images.labelled import edge_labels
from qfr.matching.images.quick_search import consistent_sets

FALSE_ALARMS = 1e-4
# Patches nearer than this many scales show mostly the same pixels. Other libraries' sizes can be a
# whole patch's, so their points must also be within this many thousandths of the picture.
_OVERLAP, _FOREIGN_OVERLAP = 4.0, 30.0
_ANCHORS, _TRIALS = 12, 8
# A rival's matches each agree with at most this share of the set.
_CONTRARY = 0.2
# A rival that lies elsewhere in both pictures may be a second object. It is held against the set
# only up to the size that one look-alike part, such as a window, can have.
_PART = 25


class Odds(NamedTuple):
    """A set's separate matches, its rival's, those that count, and log10 of the false alarms."""

    separate: int
    rival: int
    counted: int
    log_false_alarms: float

    def beat(self, false_alarms: float, times: int = 1) -> bool:
        """Whether the false alarms are within this threshold, raised to the power `times`."""
        return bool(self.counted and self.log_false_alarms <= times * np.log10(false_alarms))


def odds(graph: ConflictGraph, chosen: np.ndarray, *, rivalled: bool = True) -> Odds:
    """How easily chance would make the set of the `chosen` vertices.

    Matches whose patches overlap count once, and p is measured on this graph. Repeated patterns
    give themselves away by a rival: a consistent set that contradicts this one. Unless `rivalled`
    is false, as many matches as the rival has do not count, and none do unless the set is twice
    its size.
    """
    separate = _separate(graph, chosen)
    rest = np.delete(np.arange(len(graph.adjacency)), np.setdiff1d(chosen, separate))
    pairs = max((np.sum(~graph.adjacency[rest][:, rest]) - len(rest)) / 2, 1)
    rival = _rival(graph, chosen) if rivalled and len(separate) > 2 else 0
    counted = max(len(separate) - max(rival, 2), 0) if len(separate) >= 2 * rival else 0
    log_alarms = np.log(pairs)
    if counted:
        chance = _chance_of_agreeing(graph, separate[:_ANCHORS], rest)
        log_alarms += _log_binomial_tail(counted, len(rest) - 2, chance)
    return Odds(len(separate), rival, counted, float(log_alarms / np.log(10)))


def _separate(graph: ConflictGraph, chosen: np.ndarray) -> np.ndarray:
    """The chosen matches, less each that overlaps a better one."""
    points = graph.candidates.first.points
    own = graph.candidates.pairs[chosen, 0]
    places = points.positions[own]
    x, y = edge_labels(places, points.frames[own], places)
    near = x * x + y * y < _OVERLAP**2
    near &= near.T
    if points.patches is None:
        near &= cdist(places, places) < _FOREIGN_OVERLAP * points.pixel
    kept = np.ones(len(chosen), bool)
    for index in np.flatnonzero(near.sum(axis=1) > 1):
        kept[index] = not (near[index, :index] & kept[:index]).any()
    return chosen[kept]


def _chance_of_agreeing(graph: ConflictGraph, members: np.ndarray, among: np.ndarray) -> float:
    """How often a candidate agrees with two members, once it ends at a random interest point."""
    found, rows = graph.candidates, np.tile(among, _TRIALS)
    places, poses = found.second.points.positions, Poses.of(found)
    low, high = (0, len(places)) if found.choices is None else found.choices[rows].T
    # A fixed seed: the verdict depends on the graph alone.
    ends = places[np.random.default_rng(0).integers(low, high, len(rows))]
    anchors, moved = poses.take(members), poses.take(rows)._replace(ends=ends)
    agreements = np.minimum(
        consistency_from(anchors, moved, graph.measure),
        consistency_from(moved, anchors, graph.measure).T,
    )
    met, size = np.sum(agreements >= graph.t_geom, axis=0), len(members)
    # One more trial that agrees keeps the estimate above zero.
    return float(met @ (met - 1) / (size * (size - 1)) + 1) / (len(rows) + 1)


def _rival(graph: ConflictGraph, chosen: np.ndarray) -> int:
    """The most separate matches in a consistent set that contradicts the chosen one."""
    contrary = np.flatnonzero(np.mean(~graph.adjacency[chosen], axis=0) <= _CONTRARY)
    sides, sizes = np.hsplit(graph.candidates.coordinates, 2), [0]
    for members in consistent_sets(graph.adjacency[np.ix_(contrary, contrary)], 3):
        separate = _separate(graph, contrary[members])
        competing = max(_among(places[separate], places[chosen]) for places in sides)
        sizes.append(max(competing, min(len(separate), _PART)))
    return max(sizes)


def _among(places: np.ndarray, region: np.ndarray) -> int:
    """How many places lie within the ellipse that a region's points fill."""
    offsets = places - region.mean(axis=0)
    distances = np.sum(offsets @ np.linalg.pinv(np.cov(region.T)) * offsets, axis=1)
    return int(np.sum(distances < 2**2))


def _log_binomial_tail(least: int, trials: int, chance: float) -> float:
    """ln Pr[Binomial(trials, chance) >= least], which can be far too small for a float."""
    wins = np.arange(least, trials + 1)
    ways = -np.log(trials + 1) - betaln(wins + 1, trials - wins + 1)
    return float(
        np.logaddexp.reduce(ways + wins * np.log(chance) + xlog1py(trials - wins, -chance))
    )
