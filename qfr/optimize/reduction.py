"""Shrinking a problem without losing its optimum."""

from dataclasses import replace

import numpy as np

from qfr.optimize.problem import Problem


def reduce(problem: Problem, enough: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The variables that some optimum chooses, as a mask, and the indices still to be decided.

    A variable in conflict with itself is dropped. In an independent-set problem, a vertex is also
    dropped if a neighbour that weighs as much has no conflict that it lacks, since swapping them
    never hurts, and a vertex with no conflict left is chosen. That stops at `enough` vertices.
    """
    chosen = np.zeros(problem.size, bool)
    allowed = ~problem.conflicts.diagonal()
    rows, columns, _ = problem.terms
    # A weight that takes several terms to write is rounded in `matrix`, and may falsely tie.
    if not problem.linear or np.bincount(rows[rows == columns]).max(initial=0) > 1:
        return chosen, np.flatnonzero(allowed)
    gains = -problem.matrix.diagonal()
    left = np.flatnonzero((gains > 0) & allowed)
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
