"""From two graphs to the assignment problem that matches them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from qfr.matching.graphs.channels import Bank
from qfr.matching.graphs.cues import STEPS, Cues
from qfr.matching.graphs.inputs import Graph, graph_in_frame
from qfr.matching.graphs.objective import matching_of, matching_problem, misfit
from qfr.matching.graphs.regions import Region, find_region
from qfr.optimize.assignment import Assignment
from qfr.optimize.assignment.classical import quick_search


class View(NamedTuple):
    """Two graphs that stand for the nodes `kept` of the two given, and the work that made them.

    `costs` are the cues', for pairing two nodes.
    """

    first: Graph
    second: Graph
    kept: tuple[np.ndarray, np.ndarray]
    steps: list[str]
    costs: np.ndarray | float = 0.0

    def lifted(self, matching: np.ndarray, size: int) -> np.ndarray:
        """A matching of these graphs as one of the given graphs, of which the first has `size`."""
        whole = np.full(size, -1)
        whole[self.kept[0]] = np.append(self.kept[1], -1)[matching]
        return whole

    def lowered(self, matching: np.ndarray) -> np.ndarray:
        """The reverse of `lifted`, for a matching of exactly the kept nodes."""
        return np.searchsorted(self.kept[1], matching[self.kept[0]])


@dataclass(frozen=True, eq=False)
class Poser:
    """What it takes to pose a pair. `weights` are already divided by the scales."""

    bank: Bank
    weights: np.ndarray
    outlier_cost: float | None = None
    cues: Cues = field(default_factory=lambda: Cues({}))

    def pose(self, first: Graph, second: Graph) -> tuple[Assignment, View]:
        """The problem, and the graphs that it is about."""
        view = self._view(first, second)
        return self.problem(view.first, view.second, view.costs), view

    def problem(self, first: Graph, second: Graph, costs: np.ndarray | float = 0.0) -> Assignment:
        """The objective on the graphs as they are, with these costs for pairing two nodes."""
        problem = matching_problem(first, second, self.weights, self.outlier_cost)
        problem.linear[: first.size, : second.size] += first.size * costs
        return problem

    def solve(self, first: Graph, second: Graph, costs: np.ndarray | float = 0.0) -> np.ndarray:
        """A short tabu search's matching for `problem`."""
        return matching_of(quick_search(self.problem(first, second, costs), 0), first, second)

    def _view(self, first: Graph, second: Graph) -> View:
        plain = View(first, second, (np.arange(first.size), np.arange(second.size)), [])
        if first.points is None or second.points is None:
            return plain
        whole = first.size == second.size and self.outlier_cost is None
        # Pictures have an up, which the channels can use. Points in space mostly have none.
        if whole and first.points.shape[1] == 2:
            return self._cued(plain)
        found = region_view(first, second, self.bank)
        if found and (whole or found[1].exact):
            return found[0]
        if (cued := self._cued(plain)).steps or whole:
            return cued
        matching = self.solve(first, second)
        if np.sum(matching >= 0) < 3:
            return plain
        framed = framed_view(first, second, matching, self.bank)
        if not found or self.outlier_cost is not None:
            return framed
        near, placed = found[0], _as_matching(found[1], first, second)
        if (placed == matching).all() or (placed == (matching := self.solve(*framed[:2]))).all():
            return framed
        # Compare the two answers on their own nodes, where the nodes left out can mislead neither.
        other = _on_matched(first.points, second.points, matching, self.bank)
        ours, theirs = (
            misfit(view.first, view.second, view.lowered(answer), self.weights)
            for view, answer in ((near, placed), (other, matching))
        )
        return near if ours < theirs else framed

    def _cued(self, view: View) -> View:
        costs, used = self.cues(view.first, view.second)
        return view._replace(costs=costs, steps=[STEPS[name] for name in used])


def framed_view(first: Graph, second: Graph, matching: np.ndarray, bank: Bank) -> View:
    """Both keypoint graphs, centred and scaled by their matched nodes alone."""
    nodes = np.flatnonzero(matching >= 0)
    return View(
        graph_in_frame(first.points, bank, nodes),
        graph_in_frame(second.points, bank, matching[nodes]),
        (np.arange(first.size), np.arange(second.size)),
        ["centre and scale the keypoints on a first, classical matching"],
    )


def region_view(first: Graph, second: Graph, bank: Bank) -> tuple[View, Region] | None:
    """The smaller keypoint graph and the region of the larger that it fits, if there is one."""
    flipped = first.size > second.size
    part, whole = (second, first) if flipped else (first, second)
    if (region := find_region(part.points, whole.points)) is None:
        return None
    one, other = (whole.points, region.moved) if flipped else (region.moved, whole.points)
    view = _on_matched(one, other, _as_matching(region, first, second), bank)
    view.steps.append(
        "find classically where one set of keypoints lies in the other, and align them"
    )
    return view, region


def on_all_nodes(problem: Assignment, view: View, size: int) -> Assignment:
    """A region's problem among `size` nodes, where it never pays to leave the region."""
    if problem.size >= size:
        return problem
    # The nodes outside the region are interchangeable, and take the places outside it.
    rows, columns = (np.append(kept, np.delete(np.arange(size), kept)) for kept in view.kept)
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


def _on_matched(first: np.ndarray, second: np.ndarray, matching: np.ndarray, bank: Bank) -> View:
    """The graphs of the matched points alone, each in its given order."""
    kept = np.flatnonzero(matching >= 0), np.sort(matching[matching >= 0])
    return View(
        graph_in_frame(first[kept[0]], bank), graph_in_frame(second[kept[1]], bank), kept, []
    )
