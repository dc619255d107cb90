"""The classical answer that checks an optimiser's, and whether it can be trusted."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from qfr.optimize.problem import Problem
from qfr.optimize.proof import ENUMERATED_VARIABLES, optimum
from qfr.optimize.reduction import reduce, tightened
from qfr.optimize.restarts import restarts
from qfr.optimize.solvers.classical import Exact, anneal, tabu
from qfr.optimize.solvers.pipeline import repair_best
from qfr.optimize.solvers.protocol import QuboSolver

#: An optimiser passes within this share of its reference.
TOLERANCE = 0.01
# Branch and bound is tried only where it is quick. A limit on nodes, unlike time, is repeatable.
_MAX_PROVEN_VARIABLES, _MAX_NODES = 80, 200
# The runs of each search, which take a tenth of a second at 150 variables. A larger problem gets
# fewer. Unless the two searches tie, they try once more with several times as many.
_RUNS, _USUAL_VARIABLES, _SWEEPS, _MORE_RUNS = 30, 150, 1000, 8
# Rival sets to look for, far from the best that a search found.
_RESTARTS = 8
# A large constant in the energy would make any two answers agree within the tolerance. So searches
# must also agree within this share of what they gained over plain descent from random states.
_SHARE_OF_GAIN, _DESCENTS = 0.25, 30
# The search that each of these solvers is, which therefore cannot be its reference.
_OWN_METHOD = {"anneal": "anneal", "SimulatedAnnealingSampler": "anneal", "TabuSampler": "tabu"}


class ReferenceSolution(NamedTuple):
    """A solution and its method. `disagreement` is how far apart two searches ended, if too far."""

    state: np.ndarray
    method: str
    proven: bool = False
    disagreement: float = 0.0


def reference_for(problem: Problem, solver: QuboSolver, seed: int) -> ReferenceSolution:
    """A proven optimum, or the best that a method other than the solver's finds.

    Without a proof, annealing and tabu search must agree. Nothing here sees the solver's answer.
    """
    # Reductions settle some variables of `state`. The kernel is the problem on the `free` ones.
    state, free, kernel = np.zeros(problem.size, bool), np.arange(problem.size), problem
    # The reductions are part of the exact solver, so its reference gets the whole problem.
    if not isinstance(solver, Exact):
        tight = tightened(problem) if problem.size > ENUMERATED_VARIABLES else problem
        state, free = reduce(tight)
        kernel = tight.restrict(free)
        if kernel.size <= (_MAX_PROVEN_VARIABLES if kernel.linear else ENUMERATED_VARIABLES):
            state[free], proven = optimum(kernel, nodes=_MAX_NODES)
            if proven:
                return ReferenceSolution(state, "exact", proven=True)
    if not kernel.size:  # there is nothing to search, and nothing was proven
        return ReferenceSolution(state, "anneal")

    def whole(part: np.ndarray) -> np.ndarray:
        joined = state.copy()
        joined[free] = part
        return joined

    rng = np.random.default_rng(seed)
    found = {"anneal": state[free], "tabu": state[free]}
    for effort in (1, _MORE_RUNS):
        for method, states in _searches(kernel, effort, rng).items():
            found[method] = _best_of(kernel, np.vstack([found[method], states]))
        best, worst = sorted(problem.energy(whole(part)) for part in found.values())
        if best == worst:
            break
    descents = kernel.repair(rng.random((_DESCENTS, kernel.size)) < 0.5)
    gain = problem.energy(whole(descents[kernel.best(descents)[0]])) - best
    slack = min(TOLERANCE * abs(best), _SHARE_OF_GAIN * max(gain, 0)) + math.ulp(best)
    disagreement = worst - best if worst - best > slack else 0.0
    methods = [method for method in found if method != _own_method(solver)]
    method = methods[kernel.best(np.array([found[one] for one in methods]))[0]]
    return ReferenceSolution(whole(found[method]), method, disagreement=disagreement)


def _own_method(solver: QuboSolver) -> str | None:
    sampler = getattr(solver, "sampler", None)
    if sampler is None:
        return _OWN_METHOD.get(solver.name)
    # A dimod composite wraps the sampler that does the work as its `child`.
    return _OWN_METHOD.get(type(getattr(sampler, "child", sampler)).__name__)


def _searches(problem: Problem, effort: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    runs = math.ceil(effort * _RUNS * min(_USUAL_VARIABLES / problem.size, 1))
    return {
        "anneal": anneal(problem, int(rng.integers(2**31)), runs, _SWEEPS),
        "tabu": tabu(problem, rng.random((runs, problem.size)) < 0.5, rng),
    }


def _best_of(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The best that can be put together from these states, or a better one from far away."""
    best = _recombined(problem, repair_best(problem, states))
    far = restarts(problem.conflicts, _RESTARTS, away_from=best)
    starts = np.array([best, *(np.isin(range(problem.size), one) for one in far.values())])
    states = problem.repair(starts)
    return states[problem.best(states)[0]]


def _recombined(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The best state, with each region in which another does better taken from that other.

    In a sparse problem, each run is right in some regions and wrong in others. The variables on
    which two states differ fall into groups that nothing couples, so each can be chosen alone.
    """
    best, coupled = states[problem.best(states)[0]], (problem.matrix != 0) | problem.conflicts
    for other in states:
        differing = np.flatnonzero(best != other)
        count, groups = csgraph.connected_components(coupled[np.ix_(differing, differing)])
        flips = np.zeros((count, problem.size), bool)
        flips[groups, differing] = True
        best = best ^ flips[problem.energies(best ^ flips) < problem.energies(best)].any(axis=0)
    return best
