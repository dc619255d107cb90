"""Whether a set of matches is more than chance and repeated patterns would make.

The model: between unrelated pictures, each candidate agrees with both of two given ones with some
probability p, whatever the others do. A consistent set of k needs two that agree with each other,
and k - 2 more that agree with both. So among N candidates with P agreeing pairs, chance is expected
to make at most P Pr[Binomial(N - 2, p) >= k - 2] such sets. That is the number of false alarms.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, xlog1py

from qfr.matching.images import two_view
from qfr.matching.images.conflicts import ConflictGraph, Poses, consistency_from
from qfr.matching.images.points import grid_cells
from qfr.optimize.restarts import restarts

FALSE_ALARMS = 1e-4
# p is estimated against this many of the set's matches, with each candidate moved this often.
_ANCHORS, _TRIALS = 12, 8
# A rival's matches each agree with at most this share of the set. So many rivals are tried.
_MAX_RIVAL_AGREEMENT, _RIVALS = 0.2, 6
# A rival that lies elsewhere in both pictures may be a second object. It is held against the set
# only up to the size that one look-alike part, such as a window, can have.
_LOOK_ALIKE_MATCHES = 25


@dataclass(frozen=True)
class Odds:
    """How easily chance would make a consistent set.

    Attributes:
        separate: Its matches, counting those whose patches overlap once.
        candidates: N in the model.
        pairs: P.
        chance: p.
        rival: The separate matches of a set that contradicts it.
    """

    separate: int
    candidates: int
    pairs: float
    chance: float
    rival: int = 0

    @property
    def counted(self) -> int:
        """The matches beyond the first two, or the rival's; none unless it is twice the rival."""
        if self.separate < 2 * self.rival:
            return 0
        return max(self.separate - max(self.rival, 2), 0)

    @cached_property
    def log_false_alarms(self) -> float:
        log_pairs = float(np.log10(self.pairs))
        if not self.counted:
            return log_pairs
        trials = max(self.candidates - 2, self.counted)
        return log_pairs + _log10_binomial_tail(self.counted, trials, self.chance)

    def beat(self, false_alarms: float) -> bool:
        """Whether the false alarms are within this threshold."""
        return self.counted > 0 and 10.0**self.log_false_alarms <= false_alarms


def odds(graph: ConflictGraph, chosen: np.ndarray) -> Odds:
    """The odds of the set of the `chosen` vertices, with p measured on this graph, and no rival."""
    separate = separate_matches(graph, chosen)
    kept = np.ones(len(graph.adjacency), bool)
    kept[chosen], kept[separate] = False, True
    rest = np.flatnonzero(kept)
    pairs = max((np.count_nonzero(~graph.adjacency[rest][:, rest]) - len(rest)) / 2, 1)
    chance = _chance_of_agreeing(graph, separate[:_ANCHORS], rest) if len(separate) > 2 else 1.0
    return Odds(len(separate), len(rest), pairs, chance)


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
    for members in restarts(graph.adjacency[contrary][:, contrary], _RIVALS).values():
        separate = separate_matches(graph, contrary[members])
        sizes.append(min(len(separate), _LOOK_ALIKE_MATCHES))
        if len(separate) > _LOOK_ALIKE_MATCHES:
            unexplained = np.setdiff1d(separate, supported)
            sizes += [_count_within(places[unexplained], places[chosen]) for places in sides]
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


def separate_matches(graph: ConflictGraph, chosen: np.ndarray) -> np.ndarray:
    """The chosen matches, less each that overlaps a better one."""
    overlaps, kept = graph.candidates.overlaps[0], np.ones(len(chosen), bool)
    # Row by row, so that a match is settled before any worse one asks after it.
    for worse, better in np.argwhere(np.tril(overlaps[chosen][:, chosen], -1)).tolist():
        if kept[better]:
            kept[worse] = False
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
