"""The classical assignment solvers by name, and the default one: tabu search from a good start."""

import numpy as np
from scipy.optimize import quadratic_assignment

from qfr.errors import InputError
from qfr.optimize.assignment.beam_search import beam_search
from qfr.optimize.assignment.colour_refinement import find_isomorphism
from qfr.optimize.assignment.exact import exact
from qfr.optimize.assignment.problem import (
    MANY_TERMS,
    Assignment,
    is_plain_qap,
    nearest_permutation,
)
from qfr.optimize.assignment.relaxations import RELAXATIONS, graduated_assignment
from qfr.optimize.assignment.swaps import swap_work, tabu_search

CLASSICAL = ("tabu", "exact", "faq", *RELAXATIONS)
# Enough swaps to reach the minimum near a start.
_TRIAL_SWAPS = 40
# Up to this size the other starts take under a millisecond, and now and then find a better minimum.
_MAX_NODES_ALL_STARTS = 20
# The arithmetic steps that a default search gets beyond one swap a node. Without them it misses the
# best matching of some noisy pairs of 30 points.
_EXTRA_WORK = 100_000
# A small problem's swaps are cheap, so a quick search of it gets this many arithmetic steps. With
# the trial swaps alone, a few in a hundred of the searches that train on Willow end elsewhere.
_QUICK_WORK = 10_000
# The arithmetic steps of a thorough search, which take about a second.
_THOROUGH_WORK = 4e8


def solve_by(
    problem: Assignment, method: str, seed: int, swaps: int | None = None
) -> tuple[np.ndarray, bool]:
    """A classical solver's permutation, and whether it is proven optimal."""
    scaled = problem.balanced()
    if method == "exact":
        return exact(problem, _relaxed(scaled))
    if method == "tabu":
        return search(scaled, seed, swaps), False
    if method in RELAXATIONS:
        return nearest_permutation(RELAXATIONS[method](scaled)), False
    if not is_plain_qap(problem):
        raise InputError("SciPy's FAQ takes one pair of matrices; use another solver")
    options = {"rng": np.random.default_rng(seed)}
    return quadratic_assignment(scaled.first[0], scaled.second[0], options=options).col_ind, False


def thorough_swaps(size: int) -> int:
    """The length of a tabu search that takes about a second, or less if the problem is small.

    A count, unlike a time limit, gives the same answer on each run.
    """
    enough = min(10 * size**3, size**4 / 2 + 100)
    return int(min(_THOROUGH_WORK / swap_work(size), enough))


def search(problem: Assignment, seed: int, swaps: int | None = None) -> np.ndarray:
    """Tabu search, from the best of three starts: a relaxation, a beam search and an isomorphism.

    Each start gets a short trial search, and the one that ends lowest gets the rest of the swaps.
    """
    size, relaxed = problem.size, _relaxed(problem)
    trial = _TRIAL_SWAPS if swaps is None else min(swaps, _TRIAL_SWAPS)
    start = tabu_search(problem, relaxed, trial, seed)
    if swaps is None:
        # With many terms, a relaxation that no swaps improve has found a deep minimum.
        is_deep = len(problem.first) >= MANY_TERMS and np.array_equal(start, relaxed)
        if is_deep and size > _MAX_NODES_ALL_STARTS:
            return start
        swaps = max(size, trial) + _EXTRA_WORK // swap_work(size)
    for other in (beam_search(problem), find_isomorphism(problem)):
        if other is not None:
            start = min(start, tabu_search(problem, other, trial, seed), key=problem.cost)
    return tabu_search(problem, start, swaps - trial, seed)


def quick_search(problem: Assignment, seed: int) -> np.ndarray:
    """The first stage of `search`, for uses that can bear an occasional miss."""
    swaps = max(_TRIAL_SWAPS, _QUICK_WORK // problem.size**2)
    return tabu_search(problem, _relaxed(problem), swaps, seed)


def _relaxed(problem: Assignment) -> np.ndarray:
    """A start from a few quick steps of graduated assignment."""
    return nearest_permutation(graduated_assignment(problem, steps=6, final_beta=8, inertia=0))
