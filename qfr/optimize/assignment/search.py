"""Searching permutations by swaps: robust tabu search (Taillard), and simulated annealing."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from qfr.optimize.assignment.problem import Assignment
from qfr.optimize.kernels import compiled

# The price put on a swap of two dummies, which would otherwise look like a free way to move on.
_POINTLESS = 1e200
# Passing a Walk to a function would cost more than a small swap does.
_inlined: Any = njit(inline="always", fastmath=True)


class Walk(NamedTuple):
    """A permutation, and tables from which any swap's change in cost is read in constant time.

    `right` and the columns of `gradient` are kept in the order of `now`. `pair` is the part of a
    change that the gradient misses. Either `couplings` is empty, or `left` and `right` are.
    """

    now: np.ndarray
    gradient: np.ndarray
    pair: np.ndarray
    left: np.ndarray
    right: np.ndarray
    couplings: np.ndarray
    idle_nodes: np.ndarray
    idle_places: np.ndarray


def tabu_search(
    problem: Assignment, start: np.ndarray, swaps: int, seed: int, patience: int | None = None
) -> np.ndarray:
    """The best permutation met in `swaps` swaps from `start`. Each costs O(terms n^2) at most.

    It stops sooner if `patience` swaps in a row bring no better one.
    """
    if problem.size < 2:
        return start
    return _tabu(_walk_from(problem, start), swaps, seed, patience or swaps)


def annealing(
    problem: Assignment, start: np.ndarray, work: float, heat: float, seed: int
) -> np.ndarray:
    """The best permutation met while cooling, in about `work` arithmetic steps.

    `heat` is the first temperature, as a share of what a typical swap of `start` changes.
    """
    return start if problem.size < 2 else _anneal(_walk_from(problem, start), work, heat, seed)


def _walk_from(problem: Assignment, start: np.ndarray) -> Walk:
    nodes, couplings = np.arange(problem.size), problem.couplings
    if couplings.size:
        left = right = np.empty((0,) * 3)
        gradient = couplings[:, nodes, :, start].sum(axis=0, dtype=float)[:, start]
    else:
        left, right = problem.factors
        right = right[start].take(start, axis=2)
        gradient = left.reshape(problem.size, -1) @ right.reshape(problem.size, -1).T
        # Row j of each factor holds its column j, which is what a swap reads.
        left, right = left.transpose(1, 2, 0), right.transpose(1, 2, 0)
    tables = gradient + problem.linear[:, start], np.zeros_like(gradient), left, right
    plain = [np.ascontiguousarray(table, float) for table in tables]
    return Walk._make([start.astype(np.int64), *plain, couplings, *problem.idle])


@_inlined
def _refresh(walk: Walk, r: int) -> None:
    """Row and column r of `pair`."""
    now, _, pair, left, right, couplings, idle_nodes, idle_places = walk
    for s in range(len(pair)):
        total = 0.0
        for f in range(len(left)):
            a, b = left[f], right[f]
            total += (a[r, r] + a[s, s] - a[r, s] - a[s, r]) * (
                b[r, r] + b[s, s] - b[r, s] - b[s, r]
            )
        if len(couplings):
            x, y = now[r], now[s]
            for i, j, sign in ((r, r, 1.0), (s, s, 1.0), (r, s, -2.0)):
                h = couplings[i, j]
                total += sign * (h[x, x] + h[y, y] - h[x, y] - h[y, x])
        idle = (idle_nodes[r] and idle_nodes[s]) or (idle_places[now[r]] and idle_places[now[s]])
        pair[r, s] = pair[s, r] = _POINTLESS if idle else total / 2


@_inlined
def _swap(walk: Walk, r: int, s: int, step: np.ndarray) -> None:
    """Exchange the places of nodes r and s. `step` is scratch space."""
    now, gradient, _, left, right, couplings, _, _ = walk
    size = len(now)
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
    x, y = now[r], now[s]
    for i in range(len(couplings)):
        for k in range(size):
            step[k] = (couplings[r, i, y, k] - couplings[r, i, x, k]) + (
                couplings[s, i, x, k] - couplings[s, i, y, k]
            )
        for k in range(size):
            gradient[i, k] += step[now[k]]
    for i in range(size):
        gradient[i, r], gradient[i, s] = gradient[i, s], gradient[i, r]
    now[r], now[s] = y, x
    for node in (r, s):
        _refresh(walk, node)


@compiled
def _advance(random: np.uint64) -> tuple[np.uint64, float]:
    """A linear congruential generator's next state, and a number in [0, 1)."""
    random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return random, (random >> np.uint64(40)) / 2.0**24


@compiled
def _tabu(walk: Walk, swaps: int, seed: int, patience: int) -> np.ndarray:
    now, gradient, pair = walk.now, walk.gradient, walk.pair
    size = len(now)
    random = np.uint64(2 * seed + 1)
    for r in range(size):
        _refresh(walk, r)
    # Its columns are in the order of `now` too.
    banned = -np.arange(size * size).reshape(size, size)
    step, diagonal = np.empty(size), np.empty(size)
    best, cost, least, oldest = now.copy(), 0.0, 0.0, banned.min()
    last = patience
    for turn in range(1, swaps + 1):
        if turn > last:
            break
        # A move is made at once if it gives a record, or an assignment that is long untried.
        stale, record = turn - 3 * size * size, least - cost - 1e-9 * abs(least)
        lowest, urgent, r, s = _POINTLESS / 2, False, -1, -1
        for i in range(size):
            diagonal[i] = gradient[i, i]
        # While nothing can be stale, only the moves that beat the lowest need a closer look.
        fresh = oldest >= stale
        oldest = oldest if fresh else turn
        for i in range(size - 1):
            for j in range(i + 1, size):
                change = gradient[i, j] + gradient[j, i] - diagonal[i] - diagonal[j] + pair[i, j]
                if fresh and change >= lowest:
                    continue
                since = min(banned[i, j], banned[j, i])
                oldest = min(oldest, since)
                if since < stale or change < record:
                    if change < (lowest if urgent else _POINTLESS / 2):
                        lowest, urgent, r, s = change, True, i, j
                elif change < lowest and not urgent and since < turn:
                    lowest, r, s = change, i, j
        if r < 0:
            continue
        _swap(walk, r, s, step)
        for i in (r, s):
            random, draw = _advance(random)
            banned[i, i] = turn + 1 + int(4 * size * draw**3)
        for i in range(size):
            banned[i, r], banned[i, s] = banned[i, s], banned[i, r]
        cost += lowest
        if cost < least:
            least, best, last = cost, now.copy(), turn + patience
    return best


@compiled
def _anneal(walk: Walk, work: float, heat: float, seed: int) -> np.ndarray:
    """The temperature follows the work done, so the hot phase, where swaps are many, is short."""
    now, gradient, pair = walk.now, walk.gradient, walk.pair
    size = len(now)
    random, typical = np.uint64(2 * seed + 1), 0.0
    for r in range(size):
        _refresh(walk, r)
        for s in range(r):
            change = gradient[r, s] + gradient[s, r] - gradient[r, r] - gradient[s, s] + pair[r, s]
            if change < _POINTLESS / 2:
                typical += abs(change) * 2 / (size * (size - 1))
    per_swap = (len(walk.left) or 4) * (size**2 + 100)
    step, best, cost, least, done = np.empty(size), now.copy(), 0.0, 0.0, 0.0
    while done < work:
        for r in range(1, size):
            temperature = heat * typical * 0.05 ** (done / work)
            done += 4 * r + 20
            for s in range(r):
                change = gradient[r, s] + gradient[s, r] - gradient[r, r] - gradient[s, s]
                change += pair[r, s]
                if change >= 8 * temperature or change == 0 or done > 2 * work:
                    continue
                random, draw = _advance(random)
                if change < 0 or draw < np.exp(-change / temperature):
                    _swap(walk, r, s, step)
                    cost, done = cost + change, done + per_swap
                    if cost < least:
                        least, best = cost, now.copy()
    return best
