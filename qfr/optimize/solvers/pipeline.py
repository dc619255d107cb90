"""From a sampler of small problems to a solution of any, with an account of what repair did."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.circuits.qaoa.qubo import quadratic_form
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.optimize.problem import Problem
from qfr.optimize.reduction import reduce
from qfr.optimize.restarts import restarts
from qfr.optimize.solvers.classical import tabu
from qfr.optimize.solvers.protocol import QuboSolver, Samples

# Many small neighbourhoods search better in the same time than a few large ones.
PART_SIZE = 14
# Repair takes the cube of the size for each sample, and the best answer is among the best samples.
_MAX_REPAIRED = 1024
# Single flips leave even the best of a wide circuit's samples a few percent short. This many of
# them then get a tabu search.
_TABU_STARTS = 32
# A rival solution needs a few neighbourhoods to catch up with the first one.
_MAX_RIVALS, _NEIGHBOURHOODS_PER_RIVAL = 3, 5
#: The most times that a problem in parts waits in a device's queue.
MAX_WAITS = 6

#: Samples each part at once. A part comes with the indices of its variables in the problem.
Sampler = Callable[[list[tuple[Problem, np.ndarray]]], list[Samples]]


@dataclass
class Solution:
    """A state, and how much of its energy repair gained beyond the best raw samples."""

    state: np.ndarray
    repair_gain: float = 0.0


def reduced(problem: Problem, solver: QuboSolver) -> tuple[np.ndarray, np.ndarray]:
    """The variables that reductions choose, as a mask, and the indices of those left to sample."""
    if solver.qubits is None or problem.size <= solver.qubits:
        return np.zeros(problem.size, bool), np.arange(problem.size)
    return reduce(problem, min(solver.qubits, PART_SIZE))


@dataclass
class Pipeline:
    """Samples a problem whole if it fits the solver's qubits, and otherwise in parts.

    Attributes:
        queued: Whether each call of `sample` is a wait in a queue. Parts are then sent together,
            each posed with the other variables as they were before any of them was sampled.
        raw_energy: That of the best raw sample, if the problem was sampled whole.
        proven: Whether the solver has proven that sample optimal.
        repairs: How often repair beat the best raw sample.
    """

    problem: Problem
    sample: Sampler
    solver: QuboSolver
    rng: np.random.Generator
    queued: bool = False
    progress: Progress = silent
    raw_energy: float | None = field(default=None, init=False)
    proven: bool = field(default=False, init=False)
    repairs: int = field(default=0, init=False)

    @property
    def in_parts(self) -> bool:
        return self.problem.size > (self.solver.qubits or math.inf)

    @property
    def searches_on(self) -> bool:
        """Whether repair ends with a tabu search. A classical solver does its own searching."""
        wide = self.problem.size > MAX_LISTED_QUBITS and not self.in_parts
        return wide and self.solver.repair and self.solver.uses_circuits

    def solve(self) -> Solution:
        if not self.problem.size:
            self.proven = True
            return Solution(np.zeros(0, bool))
        return self._by_parts() if self.in_parts else self._whole()

    @property
    def _part_size(self) -> int:
        return min(self.solver.qubits or PART_SIZE, PART_SIZE)

    def _whole(self) -> Solution:
        """The best sample. Among equals, the commonest one that needed no repair."""
        problem, nothing = self.problem, np.zeros(self.problem.size, bool)
        (found,) = self.sample([(problem, np.arange(problem.size))])
        raw = found.states[np.argsort(-found.counts, kind="stable")]
        feasible = problem.best(raw)
        state = raw[feasible[0] if len(feasible) else quadratic_form(raw, problem.qubo()).argmin()]
        self.raw_energy, self.proven = problem.energy(state), found.proven
        if not self.solver.repair:
            return Solution(state)
        states = np.vstack([state, repair_best(problem, raw), nothing])
        if self.searches_on:
            starts = states[np.argsort(problem.energies(states), kind="stable")[:_TABU_STARTS]]
            states = np.vstack([states, problem.repair(tabu(problem, starts, self.rng))])
        solution = Solution(states[problem.best(states)[0]])
        # Where no sample is feasible, all of the answer is repair's.
        before = problem.energies(state if len(feasible) else nothing)
        self._note_repair(solution, before - problem.energies(solution.state))
        return solution

    def _by_parts(self) -> Solution:
        """Build a solution a part at a time, and then solve neighbourhoods of it again.

        No neighbourhood gains by a variable that conflicts with much of the solution. So halfway
        through, rival solutions are built around a few such variables, and all are improved.
        """
        problem, total = self.problem, self.solver.rounds
        if total is None:
            total = 40 + problem.size // 3
        early, late = total // 2, total - total // 2
        solutions = self._built([np.ones(problem.size, bool)])
        self._revisit(solutions, range(early), total, waits=2)
        most = min(_MAX_RIVALS, math.ceil(late / _NEIGHBOURHOODS_PER_RIVAL))
        centres = restarts(problem.conflicts, most, away_from=solutions[0].state)
        solutions += self._built([~problem.conflicts[centre] for centre in centres])
        waited = 4 if centres else 3
        self._revisit(solutions, range(early, total), total, waits=MAX_WAITS - waited)
        best = solutions[problem.best(np.array([one.state for one in solutions]))[0]]
        if self.solver.repair:
            before, best.state = best.state, problem.repair(best.state[None])[0]
            self._note_repair(best, problem.energies(before) - problem.energies(best.state))
        return best

    def _built(self, regions: list[np.ndarray]) -> list[Solution]:
        """A solution within each mask, whose variables are offered the most promising first."""
        problem, size = self.problem, self._part_size
        solutions = [Solution(np.zeros(problem.size, bool)) for _ in regions]
        unseen = [region.copy() for region in regions]
        while True:
            parts = []
            for solution, left in zip(solutions, unseen, strict=True):
                left &= ~problem.conflicts[solution.state].any(axis=0)
                offered = _by_promise(problem, np.flatnonzero(left))
                for start in range(0, len(offered), size):
                    parts.append((solution, np.sort(offered[start : start + size])))
                    left[parts[-1][1]] = False
                    if not self.queued:
                        break
            if not parts:
                return solutions
            self._improve(parts)

    def _revisit(self, solutions: list[Solution], turns: range, total: int, waits: int) -> None:
        """Solve a neighbourhood again at each turn. The solutions take turns."""
        choose = _swaps if self.problem.constrained else _coupled
        step = max(math.ceil(len(turns) / waits), 1) if self.queued else 1
        for start in range(0, len(turns), step):
            wave = turns[start : start + step]
            self.progress("neighbourhoods", wave[0], total)
            taken = [solutions[turn % len(solutions)] for turn in wave]
            size = self._part_size
            self._improve((one, choose(self.problem, one.state, size, self.rng)) for one in taken)
            self.progress("neighbourhoods", wave[-1] + 1, total)

    def _improve(self, chosen: Iterable[tuple[Solution, np.ndarray]]) -> None:
        """Sample each solution's free variables, and take the best sample unless it is worse."""
        parts = [(solution, free) for solution, free in chosen if len(free)]
        posed = [(self.problem.restrict(free, solution.state), free) for solution, free in parts]
        for (solution, free), found in zip(parts, self.sample(posed), strict=True):
            # An earlier part of this wave may have changed the variables that are held.
            part, present = self.problem.restrict(free, solution.state), solution.state[free]
            offers = repair_best(part, found.states) if self.solver.repair else found.states
            states = np.vstack([present, offers])
            ties = states[part.best(states)]
            before = min(part.energies(found.states).min(), part.energies(present))
            self._note_repair(solution, before - part.energies(ties[0]), part)
            # Among equals, one that differs from the present state lets the search drift.
            solution.state[free] = ties[(ties != present).sum(axis=1).argmax()]

    def _note_repair(
        self, solution: Solution, gain: np.ndarray, part: Problem | None = None
    ) -> None:
        if gain > (part or self.problem).resolution:
            self.repairs += 1
            solution.repair_gain += float(gain)


def repair_best(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The most promising of some states, repaired."""
    if len(states) > _MAX_REPAIRED:
        promise = quadratic_form(states, problem.qubo())
        states = states[np.argsort(promise, kind="stable")[:_MAX_REPAIRED]]
    return problem.repair(states)


def _by_promise(problem: Problem, variables: np.ndarray) -> np.ndarray:
    """The variables, by what each gains for each of the others that it rules out."""
    rivals = problem.conflicts[np.ix_(variables, variables)].sum(axis=1)
    return variables[np.argsort(problem.matrix.diagonal()[variables] / (1 + rivals), kind="stable")]


def _swaps(problem: Problem, state: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Unchosen variables with few chosen rivals, together with those rivals."""
    free = np.zeros(problem.size, bool)
    needed = problem.conflicts[state].sum(axis=0)
    noise = 1.5 * rng.random(problem.size)
    while (room := size - free.sum()) > 0:
        # Variables whose rivals are already free come cheap, so the neighbourhood is connected.
        cost = np.where(free | state | (needed >= room), np.inf, needed + noise)
        if np.isinf(cost.min()):
            break
        rivals = problem.conflicts[cost.argmin()] & state & ~free
        needed -= problem.conflicts[rivals].sum(axis=0)
        free[cost.argmin()] = True
        free |= rivals
    return np.flatnonzero(free)


def _coupled(
    problem: Problem, state: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """A random variable, and those strongly coupled to it that are cheap to flip."""
    fields, diagonal = 2 * problem.matrix @ state, problem.matrix.diagonal()
    change = np.where(state, diagonal - fields, diagonal + fields)
    signs = np.where(state, -1, 1)
    cost = change + np.abs(change).mean() * rng.random(problem.size)
    free = [int(rng.integers(problem.size))]
    while len(free) < size:
        cost += 2 * signs * signs[free[-1]] * problem.matrix[free[-1]]
        cost[free[-1]] = np.inf
        free.append(int(cost.argmin()))
    return np.sort(free)
