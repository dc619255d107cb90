"""From two graphs to the assignment problem that matches them.

`objective.py` writes the problem for two graphs as they are. This module adds the classical work
that keypoints may need first: a cue's costs, or bringing a part and its whole to one scale.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from qfr.matching.graphs.channels import Families
from qfr.matching.graphs.cues import STEPS, Cues
from qfr.matching.graphs.inputs import Graph, centred_graph
from qfr.matching.graphs.objective import matching_of, matching_problem, term_costs
from qfr.matching.graphs.regions import Region, find_region
from qfr.optimize.assignment import Assignment
from qfr.optimize.assignment.classical import quick_search

_REGION_STEP = "find classically where one set of keypoints lies in the other, and align them"
_RECENTRING_STEP = "centre and scale the keypoints on a first, classical matching"


class PreparedPair(NamedTuple):
    """The two graphs for which a problem is written.

    Attributes:
        kept: The nodes of each given graph that `first` and `second` stand for, in rising order.
        step: The classical work that was done on them, if any.
        costs: A cue's cost of each pairing, if one applies.
    """

    first: Graph
    second: Graph
    kept: tuple[np.ndarray, np.ndarray]
    step: str | None = None
    costs: np.ndarray | None = None

    def given_matching(self, permutation: np.ndarray, size: int) -> np.ndarray:
        """The problem's answer as a matching of the given graphs. The first has `size` nodes."""
        matching = matching_of(permutation, self.first, self.second)
        given, matched = np.full(size, -1), matching >= 0
        given[self.kept[0][matched]] = self.kept[1][matching[matched]]
        return given


@dataclass(frozen=True, eq=False)
class ProblemBuilder:
    """Writes a pair as an assignment problem. `weights` are already divided by the scales."""

    families: Families
    weights: np.ndarray
    outlier_cost: float | None = None
    cues: Cues = field(default_factory=Cues)

    def prepare(self, first: Graph, second: Graph) -> PreparedPair:
        """The pair after the first kind of classical work that applies to it, if any does."""
        given = PreparedPair(first, second, (np.arange(first.size), np.arange(second.size)))
        if first.points is None or second.points is None:
            return given
        all_nodes_match = first.size == second.size and self.outlier_cost is None
        # Pictures have an up, which the channels can use. Points in space mostly have none, so
        # they are aligned even if neither set is a part of the other.
        region = None
        if not all_nodes_match or first.points.shape[1] == 3:
            region = region_of(first, second)
        if region and region.is_exact:
            return region_pair(first, second, region, self.families)
        if cue := self.cues.costs(first, second):
            name, costs = cue
            return given._replace(step=STEPS[name], costs=costs)
        if not all_nodes_match:
            return self._rescaled(given, region)
        if region:
            return region_pair(first, second, region, self.families)
        return given

    def problem(self, first: Graph, second: Graph, costs: np.ndarray | None = None) -> Assignment:
        """The objective on the graphs as they are, plus any costs for pairing two nodes."""
        problem = matching_problem(first, second, self.weights, self.outlier_cost)
        if costs is not None:
            # Like node features, a cue counts once for each node.
            problem.linear[: first.size, : second.size] += first.size * costs
        return problem

    def solve(self, first: Graph, second: Graph, costs: np.ndarray | None = None) -> np.ndarray:
        """A short tabu search's matching for `problem`."""
        return matching_of(quick_search(self.problem(first, second, costs), 0), first, second)

    def _rescaled(self, given: PreparedPair, region: Region | None) -> PreparedPair:
        """The pair aligned by a roughly fitting region, or else centred on a first matching."""
        first, second = given.first, given.second
        matching = self.solve(first, second)
        nodes = np.flatnonzero(matching >= 0)
        if len(nodes) < 3:  # too few to centre and scale by
            return given
        # With an outlier cost the region is not used, as it would force outliers into the matching.
        if region and self.outlier_cost is None:
            # An object that has turned in depth and lost a few points still fits a region, but one
            # with some wrong points in it. The first matching then costs less.
            if first.size <= second.size:
                region_cost = self._cost(region.moved, second.points[region.partners])
            else:
                region_cost = self._cost(first.points[region.partners], region.moved)
            if region_cost <= self._cost(first.points[nodes], second.points[matching[nodes]]):
                return region_pair(first, second, region, self.families)
        first = centred_graph(first.points, self.families, nodes)
        second = centred_graph(second.points, self.families, matching[nodes])
        return PreparedPair(first, second, given.kept, _RECENTRING_STEP)

    def _cost(self, points: np.ndarray, partners: np.ndarray) -> float:
        """The objective of matching these points row by row, in graphs of them alone."""
        first, second = centred_graph(points, self.families), centred_graph(partners, self.families)
        return float(self.weights @ term_costs(first, second, np.arange(first.size)))


def region_of(first: Graph, second: Graph) -> Region | None:
    """Where the smaller of two keypoint graphs lies in the larger. On a tie, the first is moved."""
    if first.size <= second.size:
        return find_region(first.points, second.points)
    return find_region(second.points, first.points)


def region_pair(first: Graph, second: Graph, region: Region, families: Families) -> PreparedPair:
    """The smaller graph, aligned with the larger, and only the larger one's nodes in `region`."""
    inside, every_node = np.sort(region.partners), np.arange(len(region.moved))
    part = centred_graph(region.moved, families)
    if first.size <= second.size:
        second = centred_graph(second.points[inside], families)
        return PreparedPair(part, second, (every_node, inside), _REGION_STEP)
    first = centred_graph(first.points[inside], families)
    return PreparedPair(first, part, (inside, every_node), _REGION_STEP)


def on_all_nodes(problem: Assignment, pair: PreparedPair, size: int) -> Assignment:
    """The problem of a region, enlarged to `size` nodes in the numbering of the given graphs.

    `KBGMw.problem` returns this form. Its best matching is that of the region's own problem.
    """
    if problem.size >= size:
        return problem
    # The nodes outside the region are interchangeable, and take the places outside it.
    extra = size - problem.size
    first = np.pad(problem.first, [(0, 0), (0, extra), (0, extra)])
    second = np.pad(problem.second, [(0, 0), (0, extra), (0, extra)])
    linear = np.pad(problem.linear, (0, extra))
    # Leaving the region costs more than a whole matching within it, so it never pays.
    linear[: problem.size, problem.size :] = 1 + 2 * abs(problem.cost(np.arange(problem.size)))
    # Padding put the outside nodes last, so all now go back to their given numbers.
    rows, columns = (np.append(k, np.delete(np.arange(size), k)).argsort() for k in pair.kept)
    return replace(
        problem,
        first=first[:, rows[:, None], rows],
        second=second[:, columns[:, None], columns],
        linear=linear[np.ix_(rows, columns)],
    )
