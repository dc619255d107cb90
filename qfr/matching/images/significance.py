"""Whether a set of matches is more than chance and repeated patterns would make.

The model: between unrelated pictures, each candidate agrees with both of two given ones with some
probability p, whatever the others do. A consistent set of k needs two that agree with each other,
and k - 2 more that agree with both. So among N candidates with P agreeing pairs, chance is expected
to make at most P Pr[Binomial(N - 2, p) >= k - 2] such sets. That is the number of false alarms.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, xlog1py

from qfr.matching.images import two_view
from qfr.matching.images.conflicts import ConflictGraph, Poses, consistency_from
from qfr.matching.images.points import grid_cells
from qfr.optimize.restarts import distinct_sets

FALSE_ALARMS = 1e-4
# p is estimated against this many of the set's matches, with each candidate moved this often.
_ANCHORS, _TRIALS = 12, 8
# A rival's matches each agree with at most this share of the set.
_MAX_RIVAL_AGREEMENT = 0.2
# A rival that lies elsewhere in both pictures may be a second object. It is held against the set
# only up to the size that one look-alike part, such as a window, can have.
_LOOK_ALIKE_MATCHES = 25


class Odds(NamedTuple):
    """A set's separate matches, its rival's, those that count, and log10 of the false alarms."""

    separate: int
    rival: int
    counted: int
    log_false_alarms: float

    def beat(self, false_alarms: float) -> bool:
        """Whether the false alarms are within this threshold."""
        return self.counted > 0 and 10.0**self.log_false_alarms <= false_alarms


def odds(graph: ConflictGraph, chosen: np.ndarray, rival: int = 0) -> Odds:
    """How easily chance would make the set of the `chosen` vertices.

    Matches whose patches overlap count once, and p is measured on this graph. As many matches as a
    `rival` has do not count, and none do unless the set is twice its size.
    """
    separate = _separate(graph, chosen)
    rest = np.delete(np.arange(len(graph.adjacency)), np.setdiff1d(chosen, separate))
    pairs = max((np.sum(~graph.adjacency[rest][:, rest]) - len(rest)) / 2, 1)
    counted = max(len(separate) - max(rival, 2), 0) if len(separate) >= 2 * rival else 0
    log_alarms = np.log10(pairs)
    if counted:
        chance = _chance_of_agreeing(graph, separate[:_ANCHORS], rest)
        log_alarms += _log10_binomial_tail(counted, len(rest) - 2, chance)
    return Odds(len(separate), rival, counted, float(log_alarms))


def rival_size(graph: ConflictGraph, chosen: np.ndarray, supported: np.ndarray) -> int:
    """The most separate matches in a consistent set that contradicts the chosen one.

    Repeated patterns give themselves away by such a rival. The `supported` candidates are other
    parts of the scene, which do not compete for the set's region.
    """
    if len(chosen) < 3:
        return 0
    agreement = np.mean(~graph.adjacency[chosen], axis=0)
    contrary = np.flatnonzero(agreement <= _MAX_RIVAL_AGREEMENT)
    sides, sizes = np.hsplit(graph.candidates.coordinates, 2), [0]
    for members in distinct_sets(graph.adjacency[np.ix_(contrary, contrary)], 3):
        separate = _separate(graph, contrary[members])
        unexplained = np.setdiff1d(separate, supported)
        competing = max(_count_within(places[unexplained], places[chosen]) for places in sides)
        sizes.append(max(competing, min(len(separate), _LOOK_ALIKE_MATCHES)))
    return max(sizes)


def epipolar_false_alarms(matrix: np.ndarray, poses: Poses, witnesses: np.ndarray) -> float:
    """log10 of how many geometries chance would give as much support among the `witnesses`.

    These are the candidates off a known plane. Any two of them fix a geometry, so the model is the
    one above, with p measured by shuffling their ends. Those in one cell of the picture count once.
    """
    fitting = witnesses[two_view.on_epipolar_lines(matrix, poses.take(witnesses))]
    counted = len(np.unique(grid_cells(poses.starts)[fitting])) - 2
    if counted < 1:
        return np.inf
    rows, count = np.tile(witnesses, _TRIALS), len(witnesses)
    ends = np.random.default_rng(0).permutation(poses.ends[rows])
    shuffled = poses.take(rows)._replace(ends=ends)
    chance = (two_view.on_epipolar_lines(matrix, shuffled).sum() + 1) / (len(rows) + 1)
    log_pairs = float(np.log10(count * (count - 1) / 2))
    return log_pairs + _log10_binomial_tail(counted, count - 2, chance)


def _separate(graph: ConflictGraph, chosen: np.ndarray) -> np.ndarray:
    """The chosen matches, less each that overlaps a better one."""
    near = graph.candidates.overlaps[0][chosen][:, chosen]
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


def _count_within(places: np.ndarray, region: np.ndarray) -> int:
    """How many places lie within the ellipse that a region's points fill."""
    offsets = places - region.mean(axis=0)
    distances = np.sum(offsets @ np.linalg.pinv(np.cov(region.T)) * offsets, axis=1)
    return int(np.sum(distances < 2**2))


def _log10_binomial_tail(least: int, trials: int, chance: float) -> float:
    """log10 Pr[Binomial(trials, chance) >= least], which can be far too small for a float."""
    wins = np.arange(least, trials + 1)
    ways = -np.log(trials + 1) - betaln(wins + 1, trials - wins + 1)
    terms = ways + wins * np.log(chance) + xlog1py(trials - wins, -chance)
    return float(np.logaddexp.reduce(terms) / np.log(10))
