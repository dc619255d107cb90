"""Whether a set of matches is more than chance and repeated patterns would make.

The model: between unrelated pictures, each candidate agrees with both of two given ones with some
probability p, whatever the others do. A consistent set of k needs two that agree with each other,
and k - 2 more that agree with both. So among N candidates with P agreeing pairs, chance is expected
to make at most P Pr[Binomial(N - 2, p) >= k - 2] such sets. That is the number of false alarms.

A repeated pattern beats that model, but can be matched in several ways. So a set is also compared
with its *rival*: a consistent set that contradicts it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, xlog1py

from qfr.matching.images.conflicts import ConflictGraph, consistency_from
from qfr.optimize.restarts import restarts

#: The default threshold: by the model, one unrelated pair in 10,000 at most is called the same.
FALSE_ALARMS = 1e-4
#: A set is worth a closer look, for its scene or as a guide, with at most this many false alarms.
PROMISING_FALSE_ALARMS = 10
#: The size of the sample that estimates p: each candidate is moved at random this many times, and
#: compared with at most this many of the set's matches.
TRIALS, _MAX_ANCHORS = 8, 12
# Each of a rival's matches agrees with at most this share of the set. At a half, the far end of a
# bent object is taken for a rival.
_MAX_RIVAL_AGREEMENT = 0.2
# A rival that lies elsewhere in both pictures may be a second object. It is held against the set
# only up to the size that one look-alike part, such as a window, can have.
_MAX_LOOK_ALIKE = 25


@dataclass(frozen=True)
class Odds:
    """How easily chance would make a consistent set.

    Attributes:
        separate: Its matches, counting those whose patches overlap once.
        candidates: N in the model.
        pairs: P in the model.
        chance: p in the model.
        rival: The separate matches of a set that contradicts it.
    """

    separate: int
    candidates: int
    pairs: float
    chance: float
    rival: int = 0

    @property
    def excess_matches(self) -> int:
        """How many matches count as evidence: those beyond the first two, or beyond the rival's.

        None counts unless the set is at least twice as large as its rival.
        """
        if self.separate < 2 * self.rival:
            return 0
        return max(self.separate - max(self.rival, 2), 0)

    @cached_property
    def log_false_alarms(self) -> float:
        """The base-10 log of the number of false alarms."""
        log_pairs = float(np.log10(self.pairs))
        if not self.excess_matches:
            return log_pairs
        trials = max(self.candidates - 2, self.excess_matches)
        return log_pairs + _log10_binomial_tail(self.excess_matches, trials, self.chance)

    def is_significant(self, false_alarms: float) -> bool:
        """Whether the false alarms are within this threshold."""
        return self.excess_matches > 0 and 10.0**self.log_false_alarms <= false_alarms


def greedy_set(adjacency: np.ndarray) -> np.ndarray:
    """The independent set that a greedy search finds around the most promising vertex."""
    found = list(restarts(adjacency, 1).values())
    return found[0] if found else np.zeros(0, int)


def odds(graph: ConflictGraph, chosen: np.ndarray) -> Odds:
    """The odds of the set of the `chosen` vertices, with p measured on this graph, and no rival."""
    separate = separate_matches(graph, chosen)
    # Matches that do not count for the set do not count as candidates either.
    among = np.delete(np.arange(len(graph.adjacency)), np.setdiff1d(chosen, separate))
    # Each candidate's agreement with itself is taken off, and each pair is then counted twice.
    agreements = np.count_nonzero(~graph.adjacency[among][:, among]) - len(among)
    chance = 1.0
    if len(separate) > 2:
        chance = _chance_of_agreeing(graph, separate[:_MAX_ANCHORS], among)
    return Odds(len(separate), len(among), max(agreements / 2, 1), chance)


def rival_size(graph: ConflictGraph, chosen: np.ndarray, supported: np.ndarray) -> int:
    """The separate matches of a consistent set that contradicts the chosen one.

    Repeated patterns give themselves away by such a rival. The `supported` candidates are other
    parts of the scene, which do not compete for the set's region.
    """
    if len(chosen) < 3:
        return 0
    agreement = np.mean(~graph.adjacency[chosen], axis=0)
    contrary = np.flatnonzero(agreement <= _MAX_RIVAL_AGREEMENT)
    rival = separate_matches(graph, contrary[greedy_set(graph.adjacency[contrary][:, contrary])])
    if len(rival) <= _MAX_LOOK_ALIKE:
        return len(rival)
    # A larger rival counts by those of its matches that lie in the set's own region.
    unexplained, poses = np.setdiff1d(rival, supported), graph.candidates.poses
    in_first = _count_within(poses.starts[unexplained], poses.starts[chosen])
    in_second = _count_within(poses.ends[unexplained], poses.ends[chosen])
    return max(_MAX_LOOK_ALIKE, in_first, in_second)


def separate_matches(graph: ConflictGraph, chosen: np.ndarray) -> np.ndarray:
    """The chosen matches, less each that overlaps a better one."""
    overlaps, kept = graph.candidates.overlaps[0], np.ones(len(chosen), bool)
    # Row by row, so that a match is kept or dropped before any worse one is compared with it.
    for worse, better in np.argwhere(np.tril(overlaps[chosen][:, chosen], -1)).tolist():
        if kept[better]:
            kept[worse] = False
    return chosen[kept]


def _chance_of_agreeing(graph: ConflictGraph, members: np.ndarray, among: np.ndarray) -> float:
    """How often a candidate agrees with two members, once it ends at a random interest point."""
    found, rows = graph.candidates, np.tile(among, TRIALS)
    places, poses = found.second.points.positions, found.poses
    if found.choices is None:
        low, high = 0, len(places)
    else:
        low, high = found.choices[rows].T
    # A fixed seed: the verdict depends on the graph alone.
    ends = places[np.random.default_rng(0).integers(low, high, len(rows))]
    anchors, moved = poses.take(members), poses.take(rows)._replace(ends=ends)
    agreements = np.minimum(
        consistency_from(anchors, moved, graph.measure),
        consistency_from(moved, anchors, graph.measure).T,
    )
    agreeing, size = np.sum(agreements >= graph.t_geom, axis=0), len(members)
    # Each trial counts by the share of the pairs of members with both of which it agrees.
    successes = agreeing @ (agreeing - 1) / (size * (size - 1))
    # One more trial that agrees keeps the estimate above zero.
    return float(successes + 1) / (len(rows) + 1)


def _count_within(places: np.ndarray, region: np.ndarray) -> int:
    """How many places lie within two standard deviations of a region's points."""
    offsets = places - region.mean(axis=0)
    distances = np.sum(offsets @ np.linalg.pinv(np.cov(region.T)) * offsets, axis=1)
    return int(np.sum(distances < 2**2))


def _log10_binomial_tail(least: int, trials: int, chance: float) -> float:
    """log10 Pr[Binomial(trials, chance) >= least], which can be far too small for a float."""
    wins = np.arange(least, trials + 1)
    log_binomials = -np.log(trials + 1) - betaln(wins + 1, trials - wins + 1)
    terms = log_binomials + wins * np.log(chance) + xlog1py(trials - wins, -chance)
    return float(np.logaddexp.reduce(terms) / np.log(10))
