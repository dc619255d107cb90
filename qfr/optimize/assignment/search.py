"""Searching permutations: robust tabu search (Taillard), and branch and bound."""

import numpy as np

from qfr.errors import InputError
from qfr.optimize.assignment.problem import Assignment
from qfr.optimize.kernels import compiled

MAX_EXACT_NODES = 12


def tabu_search(problem: Assignment, start: np.ndarray, swaps: int, seed: int) -> np.ndarray:
    """The best permutation met in `swaps` swaps from `start`. Each costs O(terms n^2)."""
    if problem.size < 2:
        return start
    left, right = problem.factors
    gradient = problem.gradient(np.eye(problem.size)[start])[:, start]
    # Row j of each factor holds its column j, which is what a swap reads.
    moved = right[start][:, :, start]
    columns = (np.ascontiguousarray(factor.transpose(1, 2, 0)) for factor in (left, moved))
    return _tabu(*columns, np.ascontiguousarray(gradient), start.astype(np.int64), swaps, seed)


def exact(problem: Assignment, start: np.ndarray) -> np.ndarray:
    """An optimal permutation. A good `start` only shortens the search."""
    size = problem.size
    if size > MAX_EXACT_NODES:
        raise InputError(f"the exact solver takes at most {MAX_EXACT_NODES} nodes, not {size}")
    costs = problem.lawler().reshape((size,) * 4)
    # Each pair of nodes is placed somewhere, so its cheapest placing can be taken off.
    apart = ~np.eye(size, dtype=bool)
    floor = np.where(apart[None, :, None, :], costs, np.inf).min(axis=(1, 3))
    pairwise = 2 * (costs - np.where(apart, floor, 0)[:, None, :, None])
    return _branch_and_bound(pairwise, np.einsum("iaia->ia", costs).copy(), start.astype(np.int64))


@compiled
def _refresh(pair: np.ndarray, left: np.ndarray, right: np.ndarray, r: int) -> None:
    """Row and column r of the part of a swap's change that the gradient misses."""
    for s in range(len(pair)):
        total = 0.0
        for f in range(len(left)):
            a, b = left[f], right[f]
            total += (a[r, r] + a[s, s] - a[r, s] - a[s, r]) * (
                b[r, r] + b[s, s] - b[r, s] - b[s, r]
            )
        pair[r, s] = pair[s, r] = total / 2


@compiled
def _tabu(
    left: np.ndarray,
    right: np.ndarray,
    gradient: np.ndarray,
    now: np.ndarray,
    swaps: int,
    seed: int,
) -> np.ndarray:
    """`right` and the columns of `gradient` and `banned` are kept in the order of `now`."""
    size = len(now)
    random = np.uint64(2 * seed + 1)
    pair = np.zeros((size, size))
    for r in range(size):
        _refresh(pair, left, right, r)
    banned = -np.arange(size * size).reshape(size, size)
    step, diagonal = np.empty(size), np.empty(size)
    best, cost, least = now.copy(), 0.0, 0.0
    for turn in range(1, swaps + 1):
        # A move is made at once if it gives a record, or an assignment that is long untried.
        stale, record = turn - 3 * size * size, least - cost - 1e-9 * abs(least)
        lowest, urgent, r, s = 1e300, False, -1, -1
        for i in range(size):
            diagonal[i] = gradient[i, i]
        for i in range(size - 1):
            for j in range(i + 1, size):
                change = gradient[i, j] + gradient[j, i] - diagonal[i] - diagonal[j] + pair[i, j]
                since = min(banned[i, j], banned[j, i])
                if since < stale or change < record:
                    if not urgent or change < lowest:
                        lowest, urgent, r, s = change, True, i, j
                elif change < lowest and not urgent and since < turn:
                    lowest, r, s = change, i, j
        if r < 0:
            continue
        for f in range(len(left)):
            for k in range(size):
                step[k] = right[f, s, k] - right[f, r, k]
            for i in range(size):
                weight = left[f, r, i] - left[f, s, i]
                for k in range(size):
                    gradient[i, k] += weight * step[k]
            for k in range(size):
                right[f, r, k], right[f, s, k] = right[f, s, k], right[f, r, k]
            for k in range(size):
                right[f, k, r], right[f, k, s] = right[f, k, s], right[f, k, r]
        for i in (r, s):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            banned[i, i] = turn + 1 + int(4 * size * ((random >> np.uint64(40)) / 2.0**24) ** 3)
        for i in range(size):
            gradient[i, r], gradient[i, s] = gradient[i, s], gradient[i, r]
            banned[i, r], banned[i, s] = banned[i, s], banned[i, r]
        now[r], now[s] = now[s], now[r]
        _refresh(pair, left, right, r)
        _refresh(pair, left, right, s)
        cost += lowest
        if cost < least:
            least, best = cost, now.copy()
    return best


@compiled
def _branch_and_bound(pairwise: np.ndarray, linear: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Depth-first search. `pairwise` is never negative, so each node's cheapest place bounds it."""
    size = len(best)
    least = 0.0
    for i in range(size):
        least += linear[i, best[i]]
        for j in range(i):
            least += pairwise[i, best[i], j, best[j]]
    costs, spent = np.empty((size + 1, size, size)), np.zeros(size + 1)
    costs[0] = linear
    now, used, depth = np.full(size, -1), np.zeros(size, np.bool_), 0
    while depth >= 0:
        if now[depth] >= 0:
            used[now[depth]] = False
        place = now[depth] + 1
        while place < size and used[place]:
            place += 1
        if place == size:
            now[depth] = -1
            depth -= 1
            continue
        now[depth], used[place] = place, True
        bound = spent[depth + 1] = spent[depth] + costs[depth, depth, place]
        for j in range(depth + 1, size):
            cheapest = 1e300
            for b in range(size):
                costs[depth + 1, j, b] = costs[depth, j, b] + pairwise[depth, place, j, b]
                if not used[b]:
                    cheapest = min(cheapest, costs[depth + 1, j, b])
            bound += cheapest
        if bound < least:
            if depth == size - 1:
                least, best = bound, now.copy()
            else:
                depth += 1
    return best
