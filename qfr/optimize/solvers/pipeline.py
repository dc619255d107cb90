"""From a solver's samples to one answer, for a problem of any size.

A problem that fits the solver's qubits is sampled whole, and the best repaired sample is kept. A
larger one gets a large neighbourhood search: a few variables at a time, a *part*, are sampled with
the others held fixed. The pipeline also counts what repair gained beyond the raw samples.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.circuits.qaoa.qubo import quadratic_form
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import Runner
from qfr.optimize.local_search import tabu_search
from qfr.optimize.problem import Problem, best_state
from qfr.optimize.restarts import restarts
from qfr.optimize.solvers.protocol import QuboSolver, Samples

#: Each further qubit doubles the time to simulate a part, and a search needs a hundred parts.
MAX_PART_SIZE = 14
# Repair can take the cube of the size for each sample, so only this many of the lowest get it.
_MAX_REPAIRED = 1024
# Single flips leave even the best of a wide circuit's samples a few percent short. This many of
# them then get a tabu search.
_TABU_STARTS = 32
# A rival is a further solution, built far from the first. That takes circuits, which are wasted
# unless it also gets a few neighbourhoods in which to catch up.
_MAX_RIVALS, _NEIGHBOURHOODS_PER_RIVAL = 3, 5
# On a device, a search in parts waits in the queue at most this often.
_MAX_ROUNDS = 6


@dataclass
class Incumbent:
    """The best state so far, and how much of its energy repair gained beyond the raw samples."""

    state: np.ndarray
    repair_gain: float = 0.0


@dataclass
class Pipeline:
    """One search for a problem's minimum.

    Attributes:
        sample: Samples a part. Its second argument has the indices of the part's variables.
        solver: Supplies the settings `qubits`, `rounds` and `repair`.
        runner: On a noisy backend each round of jobs is a wait in a queue, so parts are sent
            together, each posed with the other variables as they were before the round.
        raw_energy: The best raw sample's energy, if the problem was sampled whole.
        proven: Whether the solver has proven that sample optimal.
        repairs: How often repair beat the best raw sample.
    """

    problem: Problem
    sample: Callable[[Problem, np.ndarray], Samples]
    solver: QuboSolver
    runner: Runner
    rng: np.random.Generator
    progress: Progress = silent
    raw_energy: float | None = field(default=None, init=False)
    proven: bool = field(default=False, init=False)
    repairs: int = field(default=0, init=False)

    @property
    def in_parts(self) -> bool:
        return self.problem.size > (self.solver.qubits or math.inf)

    @property
    def ends_with_tabu(self) -> bool:
        """Whether repair ends with a tabu search. A classical solver does its own searching."""
        wide = self.problem.size > MAX_LISTED_QUBITS and not self.in_parts
        return wide and self.solver.repair and self.solver.uses_circuits

    def solve(self) -> Incumbent:
        if not self.problem.size:
            self.proven = True
            return Incumbent(np.zeros(0, bool))
        return self._solve_in_parts() if self.in_parts else self._solve_whole()

    def _solve_whole(self) -> Incumbent:
        """The best sample. Among equals, the commonest one that needed no repair."""
        problem, empty = self.problem, np.zeros(self.problem.size, bool)
        found = self.sample(problem, np.arange(problem.size))
        raw = found.states[np.argsort(-found.counts, kind="stable")]
        if len(lowest := problem.best(raw)):
            best_raw = baseline = raw[lowest[0]]
        else:
            # No sample is feasible, so all of the answer will be repair's.
            best_raw, baseline = raw[quadratic_form(raw, problem.qubo()).argmin()], empty
        self.raw_energy, self.proven = problem.energy(best_raw), found.proven
        if not self.solver.repair:
            return Incumbent(best_raw)
        states = np.vstack([best_raw, repair_lowest(problem, raw), empty])
        if self.ends_with_tabu:
            starts = states[np.argsort(problem.energies(states), kind="stable")[:_TABU_STARTS]]
            searched = tabu_search(problem.qubo(), starts, self.rng)
            states = np.vstack([states, problem.repair(searched)])
        best = Incumbent(best_state(problem, states))
        self._note_repair(best, problem, baseline, best.state)
        return best

    def _solve_in_parts(self) -> Incumbent:
        """Build a solution a part at a time, and then solve neighbourhoods of it again.

        A variable that conflicts with much of the solution cannot enter it through one small
        neighbourhood. So halfway through, rival solutions are built around a few such variables,
        and all are then improved in turn. On a device, each building takes one round of jobs.
        """
        # The solver's setting `rounds` counts neighbourhoods, and not rounds of jobs.
        problem, total = self.problem, self.solver.rounds
        if total is None:
            total = 40 + problem.size // 3
        early, late = range(total // 2), range(total // 2, total)
        incumbents = self._build([np.ones(problem.size, bool)])
        rounds_per_half = _MAX_ROUNDS // 2
        self._revisit(incumbents, early, total, rounds_per_half - 1)
        rivals = min(_MAX_RIVALS, math.ceil(len(late) / _NEIGHBOURHOODS_PER_RIVAL))
        centres = restarts(problem.conflicts, rivals, away_from=incumbents[0].state)
        if centres:
            incumbents += self._build([~problem.conflicts[centre] for centre in centres])
            self._revisit(incumbents, late, total, rounds_per_half - 1)
        else:
            self._revisit(incumbents, late, total, rounds_per_half)
        best = incumbents[problem.best(np.array([one.state for one in incumbents]))[0]]
        if self.solver.repair:
            before, best.state = best.state, problem.repair(best.state[None])[0]
            self._note_repair(best, problem, before, best.state)
        return best

    def _build(self, regions: list[np.ndarray]) -> list[Incumbent]:
        """A solution within each region, which is a mask of variables and is cleared on the way.

        The most promising variables are sampled first. Ideal Aer takes one part at a time, so that
        each sees what the earlier ones chose, while a device gets them all at once.
        """
        problem, size = self.problem, part_size(self.solver)
        incumbents = [Incumbent(np.zeros(problem.size, bool)) for _ in regions]
        while True:
            parts = []
            for incumbent, unseen in zip(incumbents, regions, strict=True):
                unseen &= ~problem.conflicts[incumbent.state].any(axis=0)
                offered = _by_promise(problem, np.flatnonzero(unseen))
                if self.runner.ideal:
                    offered = offered[:size]
                unseen[offered] = False
                for start in range(0, len(offered), size):
                    parts.append((incumbent, np.sort(offered[start : start + size])))
            if not parts:
                return incumbents
            self._improve(parts)

    def _revisit(self, incumbents: list[Incumbent], turns: range, total: int, rounds: int) -> None:
        """Solve one neighbourhood at each turn, taking the incumbents in rotation.

        On a device the turns are packed into `rounds` rounds of jobs. `total` is the number of
        turns in the whole search, for the progress report.
        """
        problem, size = self.problem, part_size(self.solver)
        neighbourhood = _swap_neighbourhood if problem.constrained else _flip_neighbourhood
        per_round = 1 if self.runner.ideal else max(math.ceil(len(turns) / rounds), 1)
        for start in turns[::per_round]:
            stop, parts = min(start + per_round, turns.stop), []
            for turn in range(start, stop):
                incumbent = incumbents[turn % len(incumbents)]
                if len(free := neighbourhood(problem, incumbent.state, size, self.rng)):
                    parts.append((incumbent, free))
            self.progress("neighbourhoods", start, total)
            self._improve(parts)
            self.progress("neighbourhoods", stop, total)

    def _improve(self, parts: list[tuple[Incumbent, np.ndarray]]) -> None:
        """Sample each incumbent's free variables, and take the best sample unless it is worse."""
        posed = [(self.problem.restrict(free, incumbent.state), free) for incumbent, free in parts]
        samples = self.runner.each(lambda arguments: self.sample(*arguments), posed)
        for (incumbent, free), found in zip(parts, samples, strict=True):
            # An earlier part of this round may have changed the variables that are held.
            part, present = self.problem.restrict(free, incumbent.state), incumbent.state[free]
            offers = repair_lowest(part, found.states) if self.solver.repair else found.states
            states = np.vstack([present, offers])
            ties = states[part.best(states)]
            self._note_repair(incumbent, part, np.vstack([present, found.states]), ties[0])
            # Among equals, the one furthest from the present state lets the search cross plateaus.
            incumbent.state[free] = ties[(ties != present).sum(axis=1).argmax()]

    def _note_repair(
        self, incumbent: Incumbent, part: Problem, raw: np.ndarray, repaired: np.ndarray
    ) -> None:
        """Credit repair with the energy by which its state beats the best of the `raw` ones."""
        gain = float(part.energies(raw).min() - part.energies(repaired))
        if gain > part.resolution:
            self.repairs += 1
            incumbent.repair_gain += gain


def part_size(solver: QuboSolver) -> int:
    """The most variables in one part of a problem that is too large for this solver."""
    return min(solver.qubits or MAX_PART_SIZE, MAX_PART_SIZE)


def repair_lowest(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The states, repaired. Of very many, only those with the lowest penalised energies."""
    if len(states) > _MAX_REPAIRED:
        penalised = quadratic_form(states, problem.qubo())
        states = states[np.argsort(penalised, kind="stable")[:_MAX_REPAIRED]]
    return problem.repair(states)


def _by_promise(problem: Problem, variables: np.ndarray) -> np.ndarray:
    """The variables, with those first that gain the most for each other one that they rule out."""
    ruled_out = problem.conflicts[np.ix_(variables, variables)].sum(axis=1)
    costs = problem.matrix.diagonal()[variables] / (1 + ruled_out)
    return variables[np.argsort(costs, kind="stable")]


def _swap_neighbourhood(
    problem: Problem, state: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `size` variables to free, in a problem with conflicts.

    They are unchosen variables that few chosen ones block, together with those blockers, so that
    the solver can swap the one kind for the other.
    """
    free = np.zeros(problem.size, bool)
    # How many chosen variables must still be freed along with each one. This falls as the
    # neighbourhood grows, which keeps it connected.
    blockers = problem.conflicts[state].sum(axis=0)
    # Noise of over 1 sometimes lets a variable with one more blocker go first.
    noise = 1.5 * rng.random(problem.size)
    while (room := size - free.sum()) > 0:
        cost = np.where(free | state | (blockers >= room), np.inf, blockers + noise)
        if np.isinf(cost.min()):
            break
        freed = problem.conflicts[cost.argmin()] & state & ~free
        blockers -= problem.conflicts[freed].sum(axis=0)
        free[cost.argmin()] = True
        free |= freed
    return np.flatnonzero(free)


def _flip_neighbourhood(
    problem: Problem, state: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """The `size` variables to free, in a problem without conflicts.

    The first is random. Each next one is the cheapest to flip once the earlier ones are flipped.
    """
    fields, diagonal = 2 * problem.matrix @ state, problem.matrix.diagonal()
    change = np.where(state, diagonal - fields, diagonal + fields)
    signs = np.where(state, -1, 1)
    # Without noise, the same few cheap variables would fill every neighbourhood.
    cost = change + np.abs(change).mean() * rng.random(problem.size)
    free = [int(rng.integers(problem.size))]
    while len(free) < size:
        cost += 2 * signs * signs[free[-1]] * problem.matrix[free[-1]]
        cost[free[-1]] = np.inf
        free.append(int(cost.argmin()))
    return np.sort(free)
