"""The inner loops of local search: repair, greedy search and tabu search."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def descend(
    states: np.ndarray, matrix: np.ndarray, conflicts: np.ndarray, needed: np.ndarray
) -> None:
    """Repair each row in place, as `Problem.repair` says. A flip must change less than `needed`."""
    size = len(matrix)
    blocked, helpful = np.empty(size, np.int64), np.empty(size, np.int64)
    fields, changes = np.empty(size), np.empty(size)
    constrained = conflicts.any()
    for x in states:
        blocked[:], fields[:] = 0, 0.0
        for j in range(size):
            if x[j]:
                for k in range(size):
                    blocked[k] += conflicts[j, k]
        while True:
            worst, most = -1, 0
            for j in range(size):
                if x[j] and blocked[j] > most:
                    worst, most = j, blocked[j]
            if worst < 0:
                break
            x[worst] = False
            for k in range(size):
                blocked[k] -= conflicts[worst, k]
        for j in range(size):
            if x[j]:
                for k in range(size):
                    fields[k] += 2 * matrix[j, k]
        # The limit only keeps rounding from cycling: a descent takes about one flip a variable.
        for _ in range(20 * size):
            count = 0
            for j in range(size):
                change = matrix[j, j] - fields[j] if x[j] else matrix[j, j] + fields[j]
                if change < needed[j] and not blocked[j]:
                    helpful[count], changes[count] = j, change
                    count += 1
            if not count:
                break
            best, steepest = helpful[0], 0.0
            for a in range(count):
                rivals = 0
                if constrained:
                    for b in range(count):
                        rivals += conflicts[helpful[a], helpful[b]]
                if changes[a] / (1 + rivals) < steepest:
                    best, steepest = helpful[a], changes[a] / (1 + rivals)
            sign = -1 if x[best] else 1
            x[best] = not x[best]
            for k in range(size):
                fields[k] += 2 * sign * matrix[best, k]
                blocked[k] += sign * conflicts[best, k]


@njit(cache=True, nogil=True)
def add_greedily(orders: np.ndarray, matrix: np.ndarray, conflicts: np.ndarray) -> np.ndarray:
    """For each order of the variables, the state that takes each in turn where it helps."""
    states = np.zeros(orders.shape, np.bool_)
    for row in range(len(orders)):
        changes, blocked = np.diag(matrix).copy(), np.diag(conflicts).copy()
        for j in orders[row]:
            if changes[j] < 0 and not blocked[j]:
                states[row, j] = True
                for k in range(len(matrix)):
                    changes[k] += 2 * matrix[j, k]
                    blocked[k] |= conflicts[j, k]
    return states


@njit(cache=True, nogil=True)
def tabu_search(
    states: np.ndarray, matrix: np.ndarray, steps: int, rng: np.random.Generator
) -> None:
    """Replace each row by the best state of a walk that always takes the best flip not just made.

    A flipped variable rests for a random number of steps, as a fixed one lets the walk cycle. Cuts
    need short rests and spin glasses long ones, so each walk draws its own limit.
    """
    size = len(matrix)
    for best in states:
        signs, rests_until = 1.0 - 2.0 * best, np.zeros(size, np.int64)
        changes = np.diag(matrix).copy()
        for on in np.flatnonzero(best):
            changes += 2 * matrix[on]
            changes[on] -= 2 * matrix[on, on]
        changes *= signs
        above_best, longest_rest = 0.0, 3 + int(size * rng.uniform(0.1, 1.0))
        for step in range(steps):
            chosen, least = int(rng.integers(0, size)), np.inf
            for offset in range(chosen, chosen + size):
                j = offset if offset < size else offset - size
                if changes[j] < least and (rests_until[j] <= step or above_best + changes[j] < 0):
                    chosen, least = j, changes[j]
            change, row = changes[chosen], matrix[chosen]
            twice = 2 * signs[chosen]
            for k in range(size):
                changes[k] += twice * signs[k] * row[k]
            changes[chosen], signs[chosen] = -change, -signs[chosen]
            rests_until[chosen] = step + 2 + rng.integers(0, longest_rest)
            above_best += change
            if above_best < 0:
                best[:], above_best = signs < 0, 0.0
