"""From a sampler of small problems to a solution of any, with an account of who did what."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qfr._util.progress import Progress, batches, silent
from qfr.optimize.problem import Problem
from qfr.optimize.reduction import reduce
from qfr.optimize.samplers import Draw

Sampler = Callable[[Problem], Draw]
# Many small neighbourhoods search better in the same time than a few large ones.
NEIGHBOURHOOD = 14


@dataclass
class Pipeline:
    """Samples a problem whole if it fits `budget` qubits; else reduces it, and samples parts.

    `repair_gain` adds up how much repair lowered the energy beyond the best raw sample.
    """

    sampler: Sampler
    budget: int
    rounds: int | None
    rng: np.random.Generator
    progress: Progress = silent
    draws: list[Draw] = field(default_factory=list)
    frequencies: list[float] = field(default_factory=list)
    repaired: int = 0
    repair_gain: float = 0.0
    reduced: int = 0
    reduction_energy: float = 0.0

    def solve(self, problem: Problem) -> np.ndarray:
        if problem.size <= self.budget:
            return self._whole(problem)
        state, left = reduce(problem, min(self.budget, NEIGHBOURHOOD))
        self.reduced = problem.size - len(left)
        self.reduction_energy = float(problem.energies(state))
        kernel = problem.restrict(left)
        state[left] = self._whole(kernel) if kernel.size <= self.budget else self._search(kernel)
        return state

    def accounts(self) -> dict[str, Any]:
        """What the circuits, the reductions and repair each did. Probabilities are means."""

        def mean(values: list[float]) -> float | None:
            return float(np.mean(values)) if values else None

        return {
            "optimum_probability": mean([draw.probability for draw in self.draws]),
            "optimum_frequency": mean(self.frequencies),
            "uniform_probability": mean([draw.uniform_probability for draw in self.draws]),
            "angles": self.draws[0].angles if len(self.draws) == 1 else None,
            "subproblems": len(self.draws),
            "reduced_variables": self.reduced,
            "reduction_energy": self.reduction_energy,
            "repaired_subproblems": self.repaired,
            "repair_gain": self.repair_gain,
        }

    def _whole(self, problem: Problem) -> np.ndarray:
        return self._improve(problem, np.zeros(problem.size, bool), np.arange(problem.size))

    def _search(self, problem: Problem) -> np.ndarray:
        """Build a solution from nothing, a part at a time, then revisit neighbourhoods of it."""
        size = min(self.budget, NEIGHBOURHOOD)
        state, unseen = np.zeros(problem.size, bool), np.ones(problem.size, bool)
        while (open_ := np.flatnonzero(unseen & ~problem.conflicts[state].any(axis=0))).size:
            rivals = problem.conflicts[np.ix_(open_, open_)].sum(axis=1)
            promise = problem.matrix.diagonal()[open_] / (1 + rivals)
            free = np.sort(open_[np.argsort(promise, kind="stable")[:size]])
            state, unseen[free] = self._improve(problem, state, free), False
        rounds = self.rounds if self.rounds is not None else 40 + problem.size // 3
        choose = _swaps if problem.constrained else _coupled
        for _ in batches(rounds, 1, "neighbourhoods", self.progress):
            state = self._improve(problem, state, choose(problem, state, size, self.rng))
        final = problem.repair(state[None])[0]
        self._note_repair(problem, problem.energies(state), problem.energies(final))
        return final

    def _improve(self, problem: Problem, state: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The state with its `free` variables replaced by the best sample, unless that is worse."""
        if not len(free):
            return state
        part = problem.restrict(free, state)
        draw = self.sampler(part)
        raw, current = part.energies(draw.states), part.energies(state[free])
        repaired = part.repair(draw.states)
        energies = part.energies(repaired)
        self.draws.append(draw._replace(states=draw.states[:0]))
        hits = draw.counts[raw <= draw.optimum + part.resolution]
        self.frequencies.append(hits.sum() / draw.counts.sum())
        if energies.min() > current + part.resolution:
            return state
        self._note_repair(part, min(raw.min(), current), energies.min())
        # Among equals, one that differs from the present state lets the search drift.
        ties = repaired[energies <= energies.min() + part.resolution]
        improved = state.copy()
        improved[free] = ties[(ties != state[free]).sum(axis=1).argmax()]
        return improved

    def _note_repair(self, problem: Problem, before: Any, after: Any) -> None:
        if after < before - problem.resolution:
            self.repaired += 1
            self.repair_gain += float(before - after)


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
