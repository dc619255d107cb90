"""Shrinking a problem without losing its optimum.

The variables that the reductions leave undecided make up the *kernel*, `problem.restrict(left)`.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from qfr.optimize.problem import Problem


class Reduction(NamedTuple):
    """A mask of the variables that some optimum chooses, and the indices of the undecided ones."""

    chosen: np.ndarray
    left: np.ndarray

    @classmethod
    def none(cls, size: int) -> Self:
        return cls(np.zeros(size, bool), np.arange(size))

    def extend(self, kernel_state: np.ndarray) -> np.ndarray:
        """The whole problem's state, from the values of the undecided variables."""
        state = self.chosen.copy()
        state[self.left] = kernel_state
        return state


def reduce(problem: Problem, enough: int = 0) -> Reduction:
    """Settle the variables that need no search.

    A variable in conflict with itself is dropped. In an independent-set problem, a vertex is also
    dropped if a neighbour that weighs as much has no conflict that it lacks, since swapping them
    never hurts, and a vertex with no conflict left is chosen. That stops at `enough` vertices.
    """
    chosen = np.zeros(problem.size, bool)
    allowed = ~problem.conflicts.diagonal()
    rows, columns, _ = problem.terms
    # A weight that takes several terms to write is rounded in `matrix`, and may falsely tie.
    if not problem.linear or np.bincount(rows[rows == columns]).max(initial=0) > 1:
        return Reduction(chosen, np.flatnonzero(allowed))
    gains = -problem.matrix.diagonal()
    left = np.flatnonzero((gains > 0) & allowed)
    while len(left) > enough:
        edges = problem.conflicts[np.ix_(left, left)]
        # Row i is the closed neighbourhood of i: the vertex itself and its neighbours.
        closed = (edges | np.eye(len(left), dtype=bool)).astype(np.float32)
        is_subset = closed @ closed == closed.sum(axis=1)[:, None]
        dominates = edges & is_subset & (gains[left][:, None] >= gains[left])
        # Of two vertices that dominate each other, the first is kept.
        dominated = (dominates & ~np.tril(dominates.T)).any(axis=0)
        alone = edges.sum(axis=1) == 0
        settled = np.concatenate([np.flatnonzero(alone), np.flatnonzero(dominated)])
        settled = settled[: len(left) - enough]
        if not len(settled):
            break
        chosen[left[settled[alone[settled]]]] = True
        left = np.delete(left, settled)
    return Reduction(chosen, left)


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
    # Rounded up, so that the bound holds in exact arithmetic.
    gains = rewards - diagonal + 1e-9 * (rewards + np.abs(diagonal))
    useless = gains < 0
    wasteful = (couplings > np.minimum.outer(gains, gains)) & (couplings > 0)
    if not (useless.any() or wasteful.any()):
        return problem
    conflicts = problem.conflicts | wasteful | np.diag(useless)
    return replace(problem, matrix=np.where(conflicts, 0, problem.matrix), conflicts=conflicts)
