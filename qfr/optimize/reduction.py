"""Shrinking an independent-set problem without losing its optimum."""

import numpy as np

from qfr.optimize.problem import Problem


def reduce(problem: Problem, enough: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The variables that some optimum chooses, as a mask, and the indices still to be decided.

    A vertex is dropped if a neighbour that weighs as much has no conflict that it lacks, since
    swapping them never hurts. A vertex with no conflict left is chosen. Reduction stops once only
    `enough` vertices are left.
    """
    chosen = np.zeros(problem.size, bool)
    if not problem.linear:
        return chosen, np.arange(problem.size)
    gains = -problem.matrix.diagonal()
    left = np.flatnonzero(gains > 0)
    while len(left) > enough:
        edges = problem.conflicts[np.ix_(left, left)]
        closed = (edges | np.eye(len(left), dtype=bool)).astype(np.float32)
        within = closed @ closed == closed.sum(axis=1)[:, None]
        beats = edges & within & (gains[left][:, None] >= gains[left])
        # Of two twins, only the first beats the other.
        beaten = (beats & ~np.tril(beats.T)).any(axis=0)
        alone = edges.sum(axis=1) == 0
        settled = np.concatenate([np.flatnonzero(alone), np.flatnonzero(beaten)])
        settled = settled[: len(left) - enough]
        if not len(settled):
            break
        chosen[left[settled[alone[settled]]]] = True
        left = np.delete(left, settled)
    return chosen, left
