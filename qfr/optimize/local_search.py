"""Local search by single flips, compiled by Numba: steepest descent for repair, and tabu search.

With the *fields* 2 matrix @ x, diagonal included, choosing variable j changes the energy by
matrix[j, j] + fields[j], and dropping it by matrix[j, j] - fields[j]. Both searches update these
as they go, and so read the effect of any flip in constant time.
"""

import numpy as np
from numba import njit

# A tabu search flips each variable this many times on average. In the same time, more searches of
# this length beat a few longer ones.
_TABU_SWEEPS = 20


@njit(cache=True, nogil=True)
def descend(
    states: np.ndarray, matrix: np.ndarray, conflicts: np.ndarray, thresholds: np.ndarray
) -> None:
    """Repair each row in place, as `Problem.repair` says.

    Variable j is flipped only if that lowers the energy by more than `-thresholds[j]`.
    """
    size, constrained = len(matrix), conflicts.any()
    # A variable's blockers are the chosen variables that it conflicts with.
    blockers, fields = np.empty(size, np.int64), np.empty(size)
    # The variables whose flip would lower the energy, and the change that each would make.
    helpful, changes = np.empty(size, np.int64), np.empty(size)
    for x in states:
        blockers[:], fields[:] = 0, 0.0
        for j in range(size):
            if x[j]:
                _add_row(blockers, 1, conflicts, j)
        # Drop the chosen variable with the most blockers, until none has any.
        while constrained:
            worst, most = -1, 0
            for j in range(size):
                if x[j] and blockers[j] > most:
                    worst, most = j, blockers[j]
            if worst < 0:
                break
            x[worst] = False
            _add_row(blockers, -1, conflicts, worst)
        for j in range(size):
            if x[j]:
                _add_row(fields, 2, matrix, j)
        # The limit only keeps rounding from cycling: a descent takes about one flip a variable.
        for _ in range(20 * size):
            count = 0
            for j in range(size):
                change = matrix[j, j] - fields[j] if x[j] else matrix[j, j] + fields[j]
                if change < thresholds[j] and not blockers[j]:
                    helpful[count], changes[count] = j, change
                    count += 1
            if not count:
                break
            # Make the flip that gains the most for each helpful flip that it rules out.
            best, steepest = helpful[0], 0.0
            for a in range(count):
                ruled_out = 0
                if constrained:
                    for b in range(count):
                        ruled_out += conflicts[helpful[a], helpful[b]]
                if changes[a] / (1 + ruled_out) < steepest:
                    best, steepest = helpful[a], changes[a] / (1 + ruled_out)
            sign = -1 if x[best] else 1
            x[best] = not x[best]
            _add_row(fields, 2 * sign, matrix, best)
            _add_row(blockers, sign, conflicts, best)


def tabu_search(qubo: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each start, the best state that a tabu search from it meets.

    Each step makes the best flip, even uphill, of the variables that were not flipped lately.
    """
    states, symmetric = np.array(starts, bool, order="C"), qubo / 2 + qubo.T / 2
    for state in states:
        _tabu_walk(state, symmetric, _TABU_SWEEPS * len(qubo), rng)
    return states


@njit(cache=True, nogil=True)
def _tabu_walk(best: np.ndarray, matrix: np.ndarray, steps: int, rng: np.random.Generator) -> None:
    """Walk from `best`, and overwrite it with each new record.

    A flipped variable is *tabu*: it may flip again only to set a record. That lasts for a number of
    steps, its *tenure*, which is random because a fixed one lets the walk cycle. Max-cut problems
    need short tenures and spin glasses long ones, so each walk draws its own longest tenure.
    """
    size = len(matrix)
    # A sign is 1 where a flip would choose the variable, and -1 where it would drop it.
    signs, tabu_until = 1.0 - 2.0 * best, np.zeros(size, np.int64)
    # The change of energy that each flip would make, built as sign x (sign x diagonal + field).
    changes = np.diag(matrix) * signs
    for chosen in np.flatnonzero(best):
        changes += 2 * matrix[chosen]
    changes *= signs
    above_best, longest_tenure = 0.0, 3 + int(size * rng.uniform(0.1, 1.0))
    for step in range(steps):
        # The scan starts at a random variable, so that ties fall at random. If all are tabu, that
        # variable is flipped.
        flipped, least = int(rng.integers(0, size)), np.inf
        for offset in range(flipped, flipped + size):
            j = offset if offset < size else offset - size
            if changes[j] < least and (tabu_until[j] <= step or above_best + changes[j] < 0):
                flipped, least = j, changes[j]
        change, row, factor = changes[flipped], matrix[flipped], 2 * signs[flipped]
        for k in range(size):
            changes[k] += factor * signs[k] * row[k]
        changes[flipped], signs[flipped] = -change, -signs[flipped]
        tabu_until[flipped] = step + 2 + rng.integers(0, longest_tenure)
        above_best += change
        if above_best < 0:
            best[:], above_best = signs < 0, 0.0


@njit(inline="always")
def _add_row(total: np.ndarray, factor: int, matrix: np.ndarray, row: int) -> None:
    """total += factor * matrix[row]. Array expressions would double the time of a repair."""
    for k in range(len(total)):
        total[k] += factor * matrix[row, k]
