"""The check of an assignment: its cost beside that of a method which the solver had no part in."""

from dataclasses import replace

import numpy as np

from qfr.optimize.assignment.classical import search, thorough_swaps
from qfr.optimize.assignment.colour_refinement import find_isomorphism
from qfr.optimize.assignment.exact import exact
from qfr.optimize.assignment.problem import Assignment, is_plain_qap, nearest_permutation
from qfr.optimize.assignment.relaxations import frank_wolfe
from qfr.optimize.assignment.swaps import annealing, swap_work
from qfr.optimize.solvers.check import checked_optimum
from qfr.optimize.solvers.reference import TOLERANCE
from qfr.result import Result

# Branch and bound takes milliseconds up to this many nodes.
_MAX_NODES_TO_PROVE = 9
# Annealing goes on from where Frank-Wolfe descent stops, so a few steps do as well as many.
_FRANK_WOLFE_STEPS = 5
# A graph matching has one deep minimum. Annealing finds it in this many arithmetic steps for each
# pair of nodes, up to a limit that takes a few milliseconds.
_WORK_PER_PAIR, _MAX_MATCHING_WORK = 2e3, 4e6


def checked_assignment(result: Result, problem: Assignment, swaps: int | None) -> Result:
    """An assignment solver's Result, judged. `swaps` is the user's length of the tabu search."""
    details, cost = result.details, result.details["objective"]
    # Only branch and bound proves an answer, which is then its own reference.
    reference, method, proven = result.value, "branch and bound", details["proven_optimal"]
    thorough = thorough_swaps(problem.size) if is_plain_qap(problem) else None
    if not proven:
        reference, method, proven = _reference(problem, details["solver"], swaps, thorough)
    best = problem.cost(reference)
    if not proven and best - cost > TOLERANCE * abs(best):
        # An answer that far ahead of its reference must be found again, from another seed.
        reference, method = search(problem.balanced(), 1, thorough), "a second tabu search"
        best = problem.cost(reference)
    gap = problem.excess(result.value, reference) if proven else cost - best
    return checked_optimum(
        replace(result, details={**details, "reference_objective": best}),
        reference,
        gap=gap if abs(gap) > problem.resolution else 0.0,
        best=best,
        proven=proven,
        method=method,
        feasible=len(set(result.value.tolist())) == problem.size,
    )


def _reference(
    problem: Assignment, solver: str, swaps: int | None, thorough: int | None
) -> tuple[np.ndarray, str, bool]:
    """The best permutation of the other methods, its method, and whether it is proven optimal.

    `thorough` is the length of a thorough tabu search, or None where a short one will do.
    """
    size, scaled, found = problem.size, problem.balanced(), {}
    relaxed = nearest_permutation(frank_wolfe(scaled, _FRANK_WOLFE_STEPS))
    if size <= _MAX_NODES_TO_PROVE and solver != "exact":
        permutation, proven = exact(problem, relaxed)
        return permutation, "branch and bound", proven
    if (isomorphism := find_isomorphism(problem)) is not None:
        if not problem.linear.any():  # an isomorphism minimises only the quadratic cost
            return isomorphism, "colour refinement", True
        found["colour refinement"] = isomorphism
    if thorough is None:
        work = min(_WORK_PER_PAIR * size**2, _MAX_MATCHING_WORK)
    else:
        # A plain QAP has many shallow minima. It gets a sixth of a thorough search's time, and any
        # of that time which the solver left unused.
        unused = 0 if swaps is None else max(thorough - swaps, 0)
        work = (thorough / 6 + unused) * swap_work(size)
    # One run starts hot from a random permutation. The other stays cool, near the relaxation.
    shuffled = np.random.default_rng(0).permutation(size)
    found["annealing"] = annealing(scaled, shuffled, work, heat=0.8, seed=0)
    polished = annealing(scaled, relaxed, work / 4, heat=0.05, seed=0)
    found["Frank-Wolfe descent, then annealing"] = polished
    if solver != "tabu":
        found["tabu search"] = search(scaled, 0, thorough)
    method = min(found, key=lambda name: scaled.cost(found[name]))
    return found[method], method, False
