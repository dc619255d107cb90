"""The classical solvers by name, and the reference that checks any solver."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import quadratic_assignment

from qfr.errors import InputError
from qfr.optimize.assignment.beam_search import beam_search
from qfr.optimize.assignment.colour_refinement import find_isomorphism
from qfr.optimize.assignment.exact import exact
from qfr.optimize.assignment.problem import MANY_TERMS, Assignment, nearest_permutation
from qfr.optimize.assignment.relaxations import RELAXATIONS, frank_wolfe, graduated_assignment
from qfr.optimize.assignment.swaps import annealing, swap_work, tabu_search

CLASSICAL = ("tabu", "exact", "faq", *RELAXATIONS)
# Branch and bound takes milliseconds up to this many nodes.
_MAX_NODES_TO_PROVE = 9
# Enough swaps to reach the minimum near a start.
_TRIAL_SWAPS = 40
# Up to these sizes, it costs little to try the other starts, and to make a long search.
_MAX_NODES_ALL_STARTS, _MAX_NODES_LONG_SEARCH = 20, 40


class AssignmentSolution(NamedTuple):
    """A permutation, the method that found it, and whether it is proven to be the best."""

    permutation: np.ndarray
    method: str
    proven: bool = False


def thorough_swaps(size: int) -> int:
    """About a second's swaps. A count, unlike a time limit, gives the same answer on each run."""
    return int(min(4e8 / swap_work(size), 10 * size**3, size**4 / 2 + 100))


def solve_by(
    problem: Assignment, method: str, seed: int, swaps: int | None = None
) -> AssignmentSolution:
    """A classical solver's answer, with no Result round it."""
    if method == "exact":
        permutation, proven = exact(problem, _relaxed(problem.balanced()))
        return AssignmentSolution(permutation, method, proven)
    problem = problem.balanced()
    if method == "tabu":
        return AssignmentSolution(search(problem, seed, swaps), method)
    if method in RELAXATIONS:
        return AssignmentSolution(nearest_permutation(RELAXATIONS[method](problem)), method)
    if not _is_plain_qap(problem):
        raise InputError("SciPy's FAQ takes one pair of matrices; use another solver")
    options = {"rng": np.random.default_rng(seed)}
    found = quadratic_assignment(problem.first[0], problem.second[0], options=options)
    return AssignmentSolution(found.col_ind, method)


def search(problem: Assignment, seed: int, swaps: int | None = None) -> np.ndarray:
    """Tabu search, from the best start: a relaxation, a beam search or an isomorphism."""
    size, relaxed = problem.size, _relaxed(problem)
    trial = _TRIAL_SWAPS if swaps is None else min(swaps, _TRIAL_SWAPS)
    start = tabu_search(problem, relaxed, trial, seed)
    # With many terms, a relaxation that no swaps improve has found a deep minimum.
    deep = len(problem.first) >= MANY_TERMS and np.array_equal(start, relaxed)
    if deep and swaps is None and size > _MAX_NODES_ALL_STARTS:
        return start
    for other in (beam_search(problem), find_isomorphism(problem)):
        if other is not None:
            start = min(start, tabu_search(problem, other, trial, seed), key=problem.cost)
    if swaps is None:
        swaps = max(size, trial)
        if size <= _MAX_NODES_LONG_SEARCH:
            swaps += 100_000 // swap_work(size)
    return tabu_search(problem, start, swaps - trial, seed)


def quick_search(problem: Assignment, seed: int) -> np.ndarray:
    """The first stage of `search`, for uses that can bear an occasional miss."""
    swaps = max(_TRIAL_SWAPS, 10_000 // problem.size**2)
    return tabu_search(problem, _relaxed(problem), swaps, seed)


def reference_for(problem: Assignment, solver: str, swaps: int | None) -> AssignmentSolution:
    """The best answer of the methods that `solver`, which made `swaps` swaps, has no part in.

    A proven optimum serves whoever finds it.
    """
    size, scaled, found, seed = problem.size, problem.balanced(), [], 0
    relaxed = nearest_permutation(frank_wolfe(scaled, 30 if _is_plain_qap(problem) else 5))
    if size <= _MAX_NODES_TO_PROVE and solver != "exact":
        permutation, proven = exact(problem, relaxed)
        return AssignmentSolution(permutation, "branch and bound", proven)
    if (copy := find_isomorphism(problem)) is not None:
        found.append(AssignmentSolution(copy, "colour refinement", not problem.linear.any()))
        if found[0].proven:
            return found[0]
    # A matching has one deep minimum, where a plain problem has many shallow ones. There the
    # reference takes a sixth of a thorough search's time, and any that the solver left unused.
    thorough = _reference_swaps(problem)
    work = min(2e3 * size**2, 4e6)
    if thorough:
        unused = 0 if swaps is None else max(thorough - swaps, 0)
        work = (thorough / 6 + unused) * swap_work(size)
    shuffled = np.random.default_rng(seed).permutation(size)
    found.append(
        AssignmentSolution(annealing(scaled, shuffled, work, heat=0.8, seed=seed), "annealing")
    )
    polished = annealing(scaled, relaxed, work / 4, heat=0.05, seed=seed)
    found.append(AssignmentSolution(polished, "Frank-Wolfe descent, then annealing"))
    if solver != "tabu":
        found.append(AssignmentSolution(search(scaled, seed, thorough), "tabu search"))
    return min(found, key=lambda solution: scaled.cost(solution.permutation))


def second_opinion(problem: Assignment) -> AssignmentSolution:
    """For an answer that beat its reference: a tabu search of another seed, which must agree."""
    swaps = _reference_swaps(problem)
    return AssignmentSolution(search(problem.balanced(), 1, swaps), "a second tabu search")


def _reference_swaps(problem: Assignment) -> int | None:
    """The swaps of a tabu search that checks an answer. None is the default, for a matching."""
    return thorough_swaps(problem.size) if _is_plain_qap(problem) else None


def _relaxed(problem: Assignment) -> np.ndarray:
    return nearest_permutation(graduated_assignment(problem, steps=6, coldest=8, inertia=0))


def _is_plain_qap(problem: Assignment) -> bool:
    """Whether it is one pair of matrices with no linear part, as `solve_qap` is given."""
    return len(problem.first) == 1 and not problem.linear.any()
