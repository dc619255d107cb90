"""The classical answer that a QUBO solver's is checked against. Nothing here sees that answer.

It is a proven optimum where a proof is quick. Otherwise annealing and tabu search both look for the
optimum, and are trusted only if they agree.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from qfr.optimize.local_search import tabu_search
from qfr.optimize.problem import Problem, best_state
from qfr.optimize.proof import ENUMERATED_VARIABLES, optimum
from qfr.optimize.reduction import Reduction, reduce, tightened
from qfr.optimize.restarts import restarts
from qfr.optimize.solvers.classical import Exact, anneal
from qfr.optimize.solvers.pipeline import repair_lowest
from qfr.optimize.solvers.protocol import QuboSolver

#: An optimiser passes within this share of its reference.
TOLERANCE = 0.01
# HiGHS is tried only where it is quick: on an independent-set problem of up to this many vertices.
# A limit on the nodes of its search tree, unlike one on time, gives the same answer on each run.
_MAX_PROVEN_VERTICES, _MAX_HIGHS_NODES = 80, 200
# Each search makes this many runs, which take a tenth of a second at 150 variables. A larger
# problem gets proportionally fewer.
_RUNS, _FULL_RUNS_VARIABLES = 30, 150
# Unless the two searches end at the same energy, they try again with this many times the runs.
_RETRY_FACTOR = 8
# In a dense graph both searches can stay in one basin, so this many far-off sets are tried too.
_RESTARTS = 8
# A large constant in the energy would make any two answers agree within the tolerance. So searches
# must also agree within this share of what they gained over plain descent from random states.
_SHARE_OF_GAIN = 0.25
# The method of each solver or dimod sampler that uses one of ours. That cannot be its reference.
_OWN_METHOD = {"anneal": "anneal", "SimulatedAnnealingSampler": "anneal", "TabuSampler": "tabu"}


class ReferenceSolution(NamedTuple):
    """A state, and the method that found it.

    `disagreement` is the difference between the two searches' energies, or 0 if that is tolerable.
    """

    state: np.ndarray
    method: str
    proven: bool = False
    disagreement: float = 0.0


def reference_for(problem: Problem, solver: QuboSolver, seed: int) -> ReferenceSolution:
    """A proven optimum, or the best that a method other than the solver's finds."""
    reduction, kernel = Reduction.none(problem.size), problem
    start = np.zeros(problem.size, bool)
    # The reductions and the proof are the exact solver's own method, so they cannot check it.
    if not isinstance(solver, Exact) or not problem.size:
        tight = tightened(problem) if problem.size > ENUMERATED_VARIABLES else problem
        reduction = reduce(tight)
        kernel, start = tight.restrict(reduction.undecided), start[reduction.undecided]
        provable_size = _MAX_PROVEN_VERTICES if kernel.linear else ENUMERATED_VARIABLES
        if kernel.size <= provable_size:
            start, proven = optimum(kernel, nodes=_MAX_HIGHS_NODES)
            if proven:
                return ReferenceSolution(reduction.extend(start), "exact", proven=True)
    found = {"anneal": start, "tabu": start}
    rng = np.random.default_rng(seed)
    runs = _RUNS * min(_FULL_RUNS_VARIABLES / kernel.size, 1)
    for count in (math.ceil(runs), math.ceil(_RETRY_FACTOR * runs)):
        annealed = anneal(kernel, int(rng.integers(2**31)), reads=count)
        walked = tabu_search(kernel.qubo(), rng.random((count, kernel.size)) < 0.5, rng)
        for method, states in (("anneal", annealed), ("tabu", walked)):
            found[method] = _best_from(kernel, np.vstack([found[method], states]))
        lower, higher = sorted(problem.energy(reduction.extend(one)) for one in found.values())
        if lower == higher:
            break
    # The searches agree if they end within `slack` of each other.
    descents = kernel.repair(rng.random((_RUNS, kernel.size)) < 0.5)
    gain = max(problem.energy(reduction.extend(best_state(kernel, descents))) - lower, 0)
    slack = min(TOLERANCE * abs(lower), _SHARE_OF_GAIN * gain) + math.ulp(lower)
    disagreement = higher - lower if higher - lower > slack else 0.0
    methods = [method for method in found if method != _own_method(solver)]
    method = methods[kernel.best(np.array([found[one] for one in methods]))[0]]
    return ReferenceSolution(reduction.extend(found[method]), method, disagreement=disagreement)


def _own_method(solver: QuboSolver) -> str | None:
    sampler = getattr(solver, "sampler", None)
    if sampler is None:
        return _OWN_METHOD.get(solver.name)
    # A dimod composite wraps the sampler that does the work as its `child`.
    return _OWN_METHOD.get(type(getattr(sampler, "child", sampler)).__name__)


def _best_from(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The best that these states recombine to, or a restart far from it if that is better."""
    best = _recombined(problem, repair_lowest(problem, states))
    far_sets = restarts(problem.conflicts, _RESTARTS, away_from=best).values()
    far_states = [np.isin(range(problem.size), members) for members in far_sets]
    return best_state(problem, problem.repair(np.array([best, *far_states])))


def _recombined(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The best state, with each region in which another does better taken from that other.

    In a sparse problem, each run is right in some regions and wrong in others. The variables on
    which two states differ fall into groups that nothing couples, so each can be chosen alone.
    This is known as partition crossover.
    """
    best, coupled = best_state(problem, states), (problem.matrix != 0) | problem.conflicts
    for other in states:
        differing = np.flatnonzero(best != other)
        count, groups = csgraph.connected_components(coupled[np.ix_(differing, differing)])
        flips = np.zeros((count, problem.size), bool)
        flips[groups, differing] = True
        improving = problem.energies(best ^ flips) < problem.energies(best)
        best = best ^ flips[improving].any(axis=0)
    return best
