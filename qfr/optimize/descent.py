"""The inner loop of repair, which runs on every sample and on every control."""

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
                for b in range(count * constrained):
                    rivals += conflicts[helpful[a], helpful[b]]
                if changes[a] / (1 + rivals) < steepest:
                    best, steepest = helpful[a], changes[a] / (1 + rivals)
            sign = -1 if x[best] else 1
            x[best] = not x[best]
            for k in range(size):
                fields[k] += 2 * sign * matrix[best, k]
                blocked[k] += sign * conflicts[best, k]
