"""From a conflict graph to the matches: exact reductions, one call of the solver, the verdict.

The reductions *settle* vertices that some best set is sure to hold, and drop those that it is sure
not to. The vertices that are left for the solver are the *kernel*.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfr._util.validation import as_choice
from qfr.matching.images.conflicts import ConflictGraph
from qfr.matching.images.levels import MatchAttempt
from qfr.optimize import Problem
from qfr.optimize.reduction import reduce
from qfr.optimize.solvers import as_solver
from qfr.optimize.solvers.accounts import summary
from qfr.optimize.solvers.solving import solve_problem
from qfr.result import Result

# A graph this small goes to the solver as it is, so that it can be all one circuit's work.
_MAX_UNREDUCED = 32
# The reductions leave this many vertices even if they could settle all, so that a circuit runs.
_MIN_KERNEL = 8


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ImageMatch(Result):
    """The Result of `match_images`, whose value has a row x1, y1, x2, y2 for each match.

    Attributes:
        pictures: The two grey pictures. None stands for one that was given only as keypoints.
        graph: The conflict graph, with its candidates.
        chosen: The vertices of that graph that are the matches.

    Examples:
        >>> import qfr
        >>> from skimage.data import coins
        >>> a, b = coins()[:150, :200], coins()[20:170, :200]
        >>> match = qfr.match_images(a, b, limit=40, seed=0)
        >>> match.headline
        'The same object: ...'
    """

    pictures: tuple[np.ndarray | None, np.ndarray | None]
    graph: ConflictGraph
    chosen: np.ndarray

    @property
    def headline(self) -> str:
        """The verdict and its figures, in one line."""
        facts = self.details
        return (
            f"{'The same object' if facts['same_object'] else 'No common object'}: "
            f"{facts['matches']} matches from {facts['candidates']} candidates, "
            f"score {facts['score']:.2f}"
        )

    @property
    def odds(self) -> str:
        """The grounds for the verdict, in one line."""
        facts = self.details
        which = "the matches"
        if facts["surfaces"] > 1 or facts["epipolar"]:
            which = "the largest surface's matches"
        return (
            f"{facts['separate_matches']} of {which} are separate, and a rival set has "
            f"{facts['rival_matches']}. False alarms expected: 1e{facts['log10_false_alarms']:.0f}."
        )


class GraphSolver:
    """A QUBO solver with its settings. `execution` holds the keywords of `solve_problem`."""

    def __init__(
        self,
        solver: Any,
        keywords: Mapping[str, Any],
        penalty: float | str | None,
        weighted: bool,
        execution: Mapping[str, Any],
    ) -> None:
        self.solver = as_solver(solver, keywords, penalised=penalty is not None)
        self.penalty, self.execution = penalty, execution
        self.weighted = as_choice(weighted, "weighted", (False, True))
        # Solving an empty problem refuses bad settings before any picture is searched.
        nothing = Problem.from_graph(np.zeros((0, 0)), None, penalty)
        solve_problem(nothing, self.solver, **{**execution, "check": False})

    def match(self, attempt: MatchAttempt, false_alarms: float) -> ImageMatch:
        """Solve an attempt's conflict graph, and judge the solver's own set against chance."""
        graph, found = attempt.scene.graph, attempt.graph.candidates
        whole = graph.problem(self.penalty, self.weighted)
        weights = -whole.matrix.diagonal()
        greedy_weight = float(weights[attempt.scene.greedy].sum())
        settled, left = np.zeros(0, int), np.arange(whole.size)
        if self.solver.uses_circuits and whole.size > _MAX_UNREDUCED:
            settled, left = reduce_to_kernel(whole, greedy_weight, _MIN_KERNEL)
        # As a constant term, the settled vertices still count in each energy, and so in the check's
        # tolerance, which is relative.
        settled_energy = -float(weights[settled].sum())
        remainder = replace(whole.restrict(left), constants=(settled_energy,))
        result = solve_problem(remainder, self.solver, **self.execution)
        solved = left[result.value > 0]
        chosen = np.union1d(settled, solved)

        # The solver's accounts are of the kernel alone, so the reductions here are added to them.
        facts = dict(result.details)
        facts["reduced_variables"] += whole.size - len(left)
        facts["reduction_energy"] += settled_energy
        facts["sampled_energy"] -= settled_energy
        if "controls" in facts:
            facts["controls"] = facts["controls"] | {"greedy": -greedy_weight}
        # The reductions stopped early, to leave work for the circuits. Run to the end, they would
        # also have settled these.
        reducible, _ = reduce_to_kernel(remainder, greedy_weight + settled_energy)
        undecided = max(len(solved) - len(reducible), 0)
        account = summary(facts, "weight" if self.weighted else "size", sign=-1)
        verdict_odds = attempt.odds_of(chosen)
        details = {
            "matches": len(chosen),
            "score": len(chosen) / max(len(found), 1),
            "same_object": verdict_odds.is_significant(false_alarms),
            "log10_false_alarms": verdict_odds.log_false_alarms,
            "separate_matches": verdict_odds.separate,
            "rival_matches": verdict_odds.rival,
            "candidates": len(found),
            "conflicts": int(np.count_nonzero(graph.adjacency)) // 2,
            "level": attempt.level,
            "dense": attempt.dense,
            "guided": attempt.guided,
            "surfaces": attempt.scene.surfaces,
            "epipolar": attempt.scene.epipolar,
            "circuit_share": _circuit_share(facts) if result.resources.runs else 0.0,
            "undecided_matches": undecided,
            **facts,
            "summary": f"{account}\nMatches that reductions alone leave undecided: {undecided}.",
        }
        reference = None
        if result.reference is not None:
            reference = found.coordinates[np.union1d(settled, left[result.reference > 0])]
        steps = _classical_steps(attempt, reduced=len(left) < whole.size)
        value = found.coordinates[chosen]
        result = replace(result.after(*steps), value=value, reference=reference, details=details)
        pictures = found.first.picture, found.second.picture
        return ImageMatch(**vars(result), pictures=pictures, graph=graph, chosen=chosen)


def reduce_to_kernel(
    problem: Problem, known_weight: float, min_size: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that some heaviest set holds, and those still to be decided.

    `known_weight` is the weight of any independent set. Two steps alternate until about `min_size`
    vertices are left: the solver's own reductions, and dropping those in no set that heavy.
    """
    conflicts, weights = problem.conflicts, -problem.matrix.diagonal()
    # The margin is above the rounding of single precision.
    target = known_weight - 1e-4 * abs(known_weight)
    # Drop vertices that agree with too little weight, and settle those with no conflict left. That
    # does most of the work on an easy pair, and needs no product of matrices.
    left = np.flatnonzero(~conflicts @ weights >= target)
    unopposed = left[~conflicts[left][:, left].any(axis=1)]
    settled = unopposed[min_size:]  # the first few stay, so that a kernel is left
    left = np.setdiff1d(left, settled)
    while len(left) > min_size:
        chosen, undecided = reduce(problem.restrict(left), min_size)
        settled, left = np.union1d(settled, left[chosen]), left[undecided]
        if len(left) <= min_size:
            break
        kept = _contenders(conflicts[left][:, left], weights[left], target - weights[settled].sum())
        if len(kept) == len(left):
            break
        left = left[kept]
    return settled, left


def _contenders(conflicts: np.ndarray, weights: np.ndarray, target: float) -> np.ndarray:
    """The vertices that may belong to an independent set that weighs at least `target`.

    If two vertices are in such a set, all of its members agree with both. So a pair is struck out
    if the vertices that agree with both weigh less than `target`, until none is left to strike. A
    vertex goes when its pair with itself does.
    """
    left, agree = np.arange(len(conflicts)), ~conflicts
    while True:
        ones = agree.astype(np.float32)
        possible = agree & ((ones * weights[left].astype(np.float32)) @ ones >= target)
        if np.array_equal(possible, agree):
            return left
        kept = possible.diagonal()
        left, agree = left[kept], possible[kept][:, kept]


def _circuit_share(facts: Mapping[str, Any]) -> float:
    """The share of the set that came from the circuits' samples, and not reductions or repair."""
    if not -np.inf < facts["energy"] < 0:
        return 0.0
    return min(max(0.0, facts["sampled_energy"] / facts["energy"]), 1.0)


def _classical_steps(attempt: MatchAttempt, reduced: bool) -> list[str]:
    steps = []
    if not attempt.graph.candidates.first.points.is_external:
        steps.append("find and describe interest points, until a greedy search sees a match")
    steps.append("choose candidates, and build their conflict graph")
    if attempt.guided:
        steps.append("add candidates around the consistent sets that a greedy search found")
    if attempt.scene.has_parts:
        steps.append("find the scene's surfaces and epipolar geometry, and lift conflicts by them")
    if reduced:
        steps.append("settle candidates by exact reductions, and by the greedy search's bound")
    return steps
