"""The classical solvers by name, and the reference that checks any solver."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import quadratic_assignment

from qfr.errors import InputError
from qfr.optimize.assignment.copies import as_copy
from qfr.optimize.assignment.exact import exact
from qfr.optimize.assignment.growth import grown
from qfr.optimize.assignment.problem import MANY_TERMS, Assignment, nearest_permutation
from qfr.optimize.assignment.relaxations import RELAXATIONS, frank_wolfe, graduated_assignment
from qfr.optimize.assignment.search import annealing, tabu_search

CLASSICAL = ("tabu", "exact", "faq", *RELAXATIONS)
_PROVABLE, _SMALL = 9, 20
_SHORT, _PATIENCE = 40, 8


class Solution(NamedTuple):
    """A permutation, the method that found it, and whether it is proven to be the best."""

    permutation: np.ndarray
    method: str
    proven: bool = False


def thorough_swaps(size: int) -> int:
    """About a second's swaps. A count, unlike a time limit, gives the same answer on each run."""
    return int(min(4e8 / (size**2 + 100), 10 * size**3, size**4 / 2 + 100))


def solve_by(problem: Assignment, method: str, seed: int, swaps: int | None = None) -> Solution:
    """A classical solver's answer, with no Result round it."""
    if method == "exact":
        permutation, proven = exact(problem, _relaxed(problem.balanced()))
        return Solution(permutation, method, proven)
    problem = problem.balanced()
    if method == "tabu":
        return Solution(search(problem, seed, swaps), method)
    if method in RELAXATIONS:
        return Solution(nearest_permutation(RELAXATIONS[method](problem)), method)
    if not _plain(problem):
        raise InputError("SciPy's FAQ takes one pair of matrices; use another solver")
    options = {"rng": np.random.default_rng(seed)}
    found = quadratic_assignment(problem.first[0], problem.second[0], options=options)
    return Solution(found.col_ind, method)


def search(problem: Assignment, seed: int, swaps: int | None = None) -> np.ndarray:
    """Tabu search, from the best start: a relaxation, a grown permutation or an exact copy."""
    size, relaxed = problem.size, _relaxed(problem)
    trial = _SHORT if swaps is None else min(swaps, _SHORT)
    start = tabu_search(problem, relaxed, trial, seed)
    # With many terms, a relaxation that no swaps improve has found a deep minimum.
    settled = len(problem.first) >= MANY_TERMS and size > _SMALL and (start == relaxed).all()
    if settled and swaps is None:
        return start
    for other in (grown(problem), as_copy(problem)):
        if other is not None:
            start = min(start, tabu_search(problem, other, trial, seed), key=problem.cost)
    usual = max(size - trial, 0) + 100_000 // (size**2 + 100) * (size <= 40)
    return tabu_search(problem, start, usual if swaps is None else swaps - trial, seed)


def quick_search(problem: Assignment, seed: int) -> np.ndarray:
    """The first stage of `search`, for uses that can bear an occasional miss."""
    swaps = max(_SHORT, 10_000 // problem.size**2)
    # Many terms that are not tabulated make swaps costly, and the nearest minimum deep.
    costly = len(problem.first) >= MANY_TERMS and not problem.couplings.size
    return tabu_search(problem, _relaxed(problem), swaps, seed, _PATIENCE if costly else None)


def reference_for(problem: Assignment, solver: str, swaps: int | None) -> Solution:
    """The best answer of the methods that `solver`, which made `swaps` swaps, has no part in.

    A proven optimum serves whoever finds it.
    """
    size, scaled, found, seed = problem.size, problem.balanced(), [], 0
    relaxed = nearest_permutation(frank_wolfe(scaled, 30 if _plain(problem) else 5))
    if size <= _PROVABLE and solver != "exact":
        permutation, proven = exact(problem, relaxed)
        return Solution(permutation, "branch and bound", proven)
    if (copy := as_copy(problem)) is not None:
        found.append(Solution(copy, "colour refinement", not problem.linear.any()))
        if found[0].proven:
            return found[0]
    # A matching has one deep minimum, where a plain problem has many shallow ones. There the
    # reference takes a sixth of a thorough search's time, and any that the solver left unused.
    thorough = thorough_swaps(size) if _plain(problem) else None
    work = min(2e3 * size**2, 4e6)
    if thorough:
        unused = 0 if swaps is None else max(thorough - swaps, 0)
        work = (thorough / 6 + unused) * (size**2 + 100)
    shuffled = np.random.default_rng(seed).permutation(size)
    for method, start, heat, share in (
        ("annealing", shuffled, 0.8, 1),
        ("Frank-Wolfe descent, then annealing", relaxed, 0.05, 0.25),
    ):
        found.append(Solution(annealing(scaled, start, work * share, heat, seed), method))
    if solver != "tabu":
        found.append(Solution(search(scaled, seed, thorough), "tabu search"))
    return min(found, key=lambda solution: scaled.cost(solution.permutation))


def _relaxed(problem: Assignment) -> np.ndarray:
    return nearest_permutation(graduated_assignment(problem, steps=6, coldest=8, inertia=0))


def _plain(problem: Assignment) -> bool:
    return len(problem.first) == 1 and not problem.linear.any()
