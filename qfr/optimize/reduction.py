"""Shrinking a problem without losing its optimum.

The variables that are left undecided make up the *kernel*, `problem.restrict(undecided)`.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from qfr.optimize.problem import Problem


class Reduction(NamedTuple):
    """A mask of the variables that some optimum chooses, and the indices of the undecided ones."""

    chosen: np.ndarray
    undecided: np.ndarray

    @classmethod
    def none(cls, size: int) -> Self:
        """The reduction that decides nothing."""
        return cls(np.zeros(size, bool), np.arange(size))

    def extend(self, kernel_state: np.ndarray) -> np.ndarray:
        """The whole problem's state, from the values of the undecided variables."""
        state = self.chosen.copy()
        state[self.undecided] = kernel_state
        return state


def reduce(problem: Problem, min_size: int = 0) -> Reduction:
    """Settle the variables that need no search.

    A variable in conflict with itself is dropped. In an independent-set problem two more rules
    apply, until only `min_size` vertices are undecided. A vertex with no neighbour is chosen. And a
    vertex is dropped if a neighbour *dominates* it: that one weighs at least as much and has no
    further conflicts, so choosing it instead never hurts.
    """
    chosen = np.zeros(problem.size, bool)
    allowed = ~problem.conflicts.diagonal()
    rows, columns, _ = problem.terms
    # A weight that is the sum of several terms is rounded in `matrix`, and may falsely tie.
    weights_are_rounded = np.bincount(rows[rows == columns]).max(initial=0) > 1
    if not problem.linear or weights_are_rounded:
        return Reduction(chosen, np.flatnonzero(allowed))
    gains = -problem.matrix.diagonal()
    undecided = np.flatnonzero((gains > 0) & allowed)
    while len(undecided) > min_size:
        edges, weights = problem.conflicts[np.ix_(undecided, undecided)], gains[undecided]
        # Row i is the closed neighbourhood of i: the vertex itself and its neighbours.
        closed = (edges | np.eye(len(undecided), dtype=bool)).astype(np.float32)
        is_subset = closed @ closed == closed.sum(axis=1)[:, None]
        dominates = edges & is_subset & (weights[:, None] >= weights)
        # Of two vertices that dominate each other, the first is kept.
        dominated = (dominates & ~np.tril(dominates.T)).any(axis=0)
        isolated = edges.sum(axis=1) == 0
        settled = np.concatenate([np.flatnonzero(isolated), np.flatnonzero(dominated)])
        settled = settled[: len(undecided) - min_size]
        if not len(settled):
            break
        chosen[undecided[settled]] = isolated[settled]
        undecided = np.delete(undecided, settled)
    return Reduction(chosen, undecided)


def tightened(problem: Problem) -> Problem:
    """The same problem, with conflicts in place of the penalties that no optimum would pay.

    If a variable costs more than it can ever gain, alone or beside one other, a state improves by
    dropping it. Penalties are often huge, so this also narrows the range of the coefficients.
    """
    if problem.linear:
        return problem
    diagonal = problem.matrix.diagonal()
    couplings = 2 * (problem.matrix - np.diag(diagonal))
    rewards = -np.minimum(couplings, 0).sum(axis=1)
    # The most that choosing each variable can gain, rounded up to hold in exact arithmetic.
    gains = rewards - diagonal + 1e-9 * (rewards + np.abs(diagonal))
    useless = gains < 0
    wasteful = (couplings > np.minimum.outer(gains, gains)) & (couplings > 0)
    if not (useless.any() or wasteful.any()):
        return problem
    conflicts = problem.conflicts | wasteful | np.diag(useless)
    return replace(problem, matrix=np.where(conflicts, 0, problem.matrix), conflicts=conflicts)
