"""From two graphs to the assignment problem that matches them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from qfr.matching.graphs.channels import Bank
from qfr.matching.graphs.cues import STEPS, Cues
from qfr.matching.graphs.inputs import Graph, graph_in_frame
from qfr.matching.graphs.objective import matching_of, matching_problem, mean_cost
from qfr.matching.graphs.regions import Region, find_region
from qfr.optimize.assignment import Assignment
from qfr.optimize.assignment.classical import quick_search


class AlignedPair(NamedTuple):
    """Two graphs that stand for the nodes `kept` of the two given, and the work that made them.

    `costs` are the cues', for pairing two nodes.
    """

    first: Graph
    second: Graph
    kept: tuple[np.ndarray, np.ndarray]
    steps: list[str]
    costs: np.ndarray | float = 0.0

    def to_given(self, matching: np.ndarray, size: int) -> np.ndarray:
        """A matching of these graphs as one of the given graphs, of which the first has `size`."""
        whole = np.full(size, -1)
        whole[self.kept[0]] = np.append(self.kept[1], -1)[matching]
        return whole

    def from_given(self, matching: np.ndarray) -> np.ndarray:
        """The reverse of `to_given`, for a matching of exactly the kept nodes."""
        return np.searchsorted(self.kept[1], matching[self.kept[0]])


@dataclass(frozen=True, eq=False)
class ProblemBuilder:
    """Writes a pair as an assignment problem. `weights` are already divided by the scales."""

    bank: Bank
    weights: np.ndarray
    outlier_cost: float | None = None
    cues: Cues = field(default_factory=lambda: Cues({}))

    def build(self, first: Graph, second: Graph) -> tuple[Assignment, AlignedPair]:
        """The problem, and the graphs that it is about."""
        pair = self._aligned(first, second)
        return self.problem(pair.first, pair.second, pair.costs), pair

    def problem(self, first: Graph, second: Graph, costs: np.ndarray | float = 0.0) -> Assignment:
        """The objective on the graphs as they are, with these costs for pairing two nodes."""
        problem = matching_problem(first, second, self.weights, self.outlier_cost)
        problem.linear[: first.size, : second.size] += first.size * costs
        return problem

    def solve(self, first: Graph, second: Graph, costs: np.ndarray | float = 0.0) -> np.ndarray:
        """A short tabu search's matching for `problem`."""
        return matching_of(quick_search(self.problem(first, second, costs), 0), first, second)

    def _aligned(self, first: Graph, second: Graph) -> AlignedPair:
        """Keypoints are centred and scaled as a whole, which makes a part look unlike its whole."""
        given = AlignedPair(first, second, (np.arange(first.size), np.arange(second.size)), [])
        if first.points is None or second.points is None:
            return given
        all_match = first.size == second.size and self.outlier_cost is None
        # Pictures have an up, which the channels can use. Points in space mostly have none.
        if all_match and first.points.shape[1] == 2:
            return self._with_cues(given)
        found = region_pair(first, second, self.bank)
        if found and (all_match or found[1].exact):
            return found[0]
        cued = self._with_cues(given)
        if cued.steps or all_match:
            return cued
        matching = self.solve(first, second)
        if np.sum(matching >= 0) < 3:  # too few to centre and scale by
            return given
        if found and self.outlier_cost is None:
            in_region, region = found
            if self._region_fits_better(given, in_region, region, matching):
                return in_region
        return _recentred_pair(first, second, matching, self.bank)

    def _region_fits_better(
        self, given: AlignedPair, in_region: AlignedPair, region: Region, matching: np.ndarray
    ) -> bool:
        """Each matching is costed on its own nodes, where those left out can mislead neither."""
        by_region = _as_matching(region, given.first, given.second)
        if np.array_equal(by_region, matching):
            return False
        matched = _on_matched(given.first.points, given.second.points, matching, self.bank)
        region_cost, other_cost = (
            mean_cost(pair.first, pair.second, pair.from_given(answer), self.weights)
            for pair, answer in ((in_region, by_region), (matched, matching))
        )
        return region_cost < other_cost

    def _with_cues(self, pair: AlignedPair) -> AlignedPair:
        costs, used = self.cues.costs(pair.first, pair.second)
        return pair._replace(costs=costs, steps=[STEPS[name] for name in used])


def _recentred_pair(first: Graph, second: Graph, matching: np.ndarray, bank: Bank) -> AlignedPair:
    """Both keypoint graphs, centred and scaled by their matched nodes alone."""
    nodes = np.flatnonzero(matching >= 0)
    return AlignedPair(
        graph_in_frame(first.points, bank, nodes),
        graph_in_frame(second.points, bank, matching[nodes]),
        (np.arange(first.size), np.arange(second.size)),
        ["centre and scale the keypoints on a first, classical matching"],
    )


def region_pair(first: Graph, second: Graph, bank: Bank) -> tuple[AlignedPair, Region] | None:
    """The smaller keypoint graph and the region of the larger that it fits, if there is one."""
    flipped = first.size > second.size
    part, whole = (second, first) if flipped else (first, second)
    if (region := find_region(part.points, whole.points)) is None:
        return None
    one, other = (whole.points, region.moved) if flipped else (region.moved, whole.points)
    pair = _on_matched(one, other, _as_matching(region, first, second), bank)
    pair.steps.append(
        "find classically where one set of keypoints lies in the other, and align them"
    )
    return pair, region


def on_all_nodes(problem: Assignment, pair: AlignedPair, size: int) -> Assignment:
    """A region's problem among `size` nodes, where it never pays to leave the region."""
    if problem.size >= size:
        return problem
    # The nodes outside the region are interchangeable, and take the places outside it.
    rows, columns = (np.append(kept, np.delete(np.arange(size), kept)) for kept in pair.kept)
    rows, columns, extra = rows.argsort(), columns.argsort(), size - problem.size
    first, second = (
        np.pad(s, [(0, 0), (0, extra), (0, extra)]) for s in (problem.first, problem.second)
    )
    linear = np.pad(problem.linear, (0, extra))
    linear[: problem.size, problem.size :] = 1 + 2 * abs(problem.cost(np.arange(problem.size)))
    return replace(
        problem,
        first=first[:, rows[:, None], rows],
        second=second[:, columns[:, None], columns],
        linear=linear[np.ix_(rows, columns)],
    )


def _as_matching(region: Region, first: Graph, second: Graph) -> np.ndarray:
    if first.size <= second.size:
        return region.partners
    matching = np.full(first.size, -1)
    matching[region.partners] = np.arange(second.size)
    return matching


def _on_matched(
    first: np.ndarray, second: np.ndarray, matching: np.ndarray, bank: Bank
) -> AlignedPair:
    """The graphs of the matched points alone, each in its given order."""
    kept = np.flatnonzero(matching >= 0), np.sort(matching[matching >= 0])
    return AlignedPair(
        graph_in_frame(first[kept[0]], bank), graph_in_frame(second[kept[1]], bank), kept, []
    )
