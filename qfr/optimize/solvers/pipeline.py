"""From a sampler of small problems to a solution of any, with an account of who did what."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qfr._util.progress import Progress, batches, silent
from qfr.circuits.qubo import quadratic_form
from qfr.optimize.problem import Problem
from qfr.optimize.reduction import reduce
from qfr.optimize.solvers.protocol import QuboSolver, Samples

# Many small neighbourhoods search better in the same time than a few large ones.
NEIGHBOURHOOD = 14
_MOST_REPAIRED = 1024
_RIVALS, _ROUNDS_PER_RIVAL = 3, 5


@dataclass
class Pipeline:
    """Samples a problem whole if it fits the solver's qubits; else reduces it, and samples parts.

    `repair_gain` adds up how much repair lowered the answer's energy beyond the best raw samples.
    """

    sample: Callable[[Problem], Samples]
    solver: QuboSolver
    rng: np.random.Generator
    progress: Progress = silent
    #: The best raw sample of a problem that was sampled whole, and whether it is proven optimal.
    raw_energy: float | None = field(default=None, init=False)
    proven: bool = field(default=False, init=False)
    repaired: int = field(default=0, init=False)
    repair_gain: float = field(default=0.0, init=False)
    reduced: int = field(default=0, init=False)
    reduction_energy: float = field(default=0.0, init=False)

    def solve(self, problem: Problem) -> np.ndarray:
        budget = self.solver.qubits
        if budget is None or problem.size <= budget:
            return self._whole(problem)
        state, left = reduce(problem, min(budget, NEIGHBOURHOOD))
        self.reduced = problem.size - len(left)
        self.reduction_energy = float(problem.energies(state))
        kernel = problem.restrict(left)
        if kernel.size <= budget:
            state[left], self.raw_energy = self._whole(kernel), None
        else:
            state[left] = self._search(kernel, min(budget, NEIGHBOURHOOD))
        return state

    def accounts(self) -> dict[str, Any]:
        """What the reductions and repair did."""
        return {
            "energy_before_repair": self.raw_energy,
            "reduced_variables": self.reduced,
            "reduction_energy": self.reduction_energy,
            "repaired_subproblems": self.repaired,
            "repair_gain": self.repair_gain,
        }

    def _whole(self, problem: Problem) -> np.ndarray:
        """The best sample. Among equals, the commonest one that needed no repair."""
        nothing = np.zeros(problem.size, bool)
        if not problem.size:
            self.proven = True
            return nothing
        found = self.sample(problem)
        raw = found.states[np.argsort(-found.counts, kind="stable")]
        state = raw[next(iter(problem.best(raw)), quadratic_form(raw, problem.qubo()).argmin())]
        self.raw_energy, self.proven = problem.energy(state), found.proven
        if not self.solver.repair:
            return state
        states = np.vstack([state, repair_best(problem, raw), nothing])
        best = states[problem.best(states)[0]]
        # Where no sample is feasible, all of the answer is repair's.
        before = problem.energies(state if self.raw_energy < np.inf else nothing)
        self._note_repair(problem, before, problem.energies(best))
        return best

    def _search(self, problem: Problem, size: int) -> np.ndarray:
        """Build a solution from nothing, a part at a time, then revisit neighbourhoods of it.

        No neighbourhood gains by a variable that conflicts with more chosen ones than half its
        size. So in the later rounds, rival solutions are built around a few such variables.
        """
        rounds = 40 + problem.size // 3 if self.solver.rounds is None else self.solver.rounds
        choose = _swaps if problem.constrained else _coupled
        restarts = range(rounds // 2, rounds, max(-(-rounds // (2 * _RIVALS)), _ROUNDS_PER_RIVAL))
        far = np.ones(problem.size, bool)
        state, earlier = self._built(problem, far, size), []
        for part in batches(rounds, 1, "neighbourhoods", self.progress):
            if part.start in restarts:
                far &= problem.conflicts[state].sum(axis=0) > max(size // 2, 2)
                if far.any():
                    centre = np.flatnonzero(far)[problem.conflicts[far][:, far].sum(1).argmin()]
                    earlier.append((state, self.repair_gain))
                    far[centre], self.repair_gain = False, 0.0
                    state = self._built(problem, ~problem.conflicts[centre], size)
            state = self._improve(problem, state, choose(problem, state, size, self.rng))
        found = [*earlier, (state, self.repair_gain)]
        state, self.repair_gain = found[problem.best(np.array([one for one, _ in found]))[0]]
        if not self.solver.repair:
            return state
        final = problem.repair(state[None])[0]
        self._note_repair(problem, problem.energies(state), problem.energies(final))
        return final

    def _built(self, problem: Problem, among: np.ndarray, size: int) -> np.ndarray:
        """A solution of the variables `among`, which are offered the most promising first."""
        state, unseen = np.zeros(problem.size, bool), among.copy()
        while (open_ := np.flatnonzero(unseen & ~problem.conflicts[state].any(axis=0))).size:
            rivals = problem.conflicts[np.ix_(open_, open_)].sum(axis=1)
            promise = problem.matrix.diagonal()[open_] / (1 + rivals)
            free = np.sort(open_[np.argsort(promise, kind="stable")[:size]])
            state, unseen[free] = self._improve(problem, state, free), False
        return state

    def _improve(self, problem: Problem, state: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The state with its `free` variables replaced by the best sample, unless that is worse."""
        if not len(free):
            return state
        part = problem.restrict(free, state)
        raw = self.sample(part).states
        states = np.vstack([state[free], repair_best(part, raw) if self.solver.repair else raw])
        ties = states[part.best(states)]
        before = min(part.energies(raw).min(), part.energies(state[free]))
        self._note_repair(part, before, part.energies(ties[0]))
        # Among equals, one that differs from the present state lets the search drift.
        improved = state.copy()
        improved[free] = ties[(ties != state[free]).sum(axis=1).argmax()]
        return improved

    def _note_repair(self, problem: Problem, before: Any, after: Any) -> None:
        if after < before - problem.resolution:
            self.repaired += 1
            self.repair_gain += float(before - after)


def repair_best(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The most promising of some states, repaired."""
    if len(states) > _MOST_REPAIRED:
        promise = quadratic_form(states, problem.qubo())
        states = states[np.argsort(promise, kind="stable")[:_MOST_REPAIRED]]
    return problem.repair(states)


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
