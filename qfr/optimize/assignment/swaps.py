"""Searching permutations by swaps: robust tabu search (Taillard), and simulated annealing.

Both keep tables from which the change in cost of any swap is read in constant time. A swap that is
made updates them in O(terms n^2).
"""

from typing import NamedTuple

import numpy as np

from qfr._util.compiling import compiled, inlined
from qfr.optimize.assignment.problem import HUGE, Assignment

# The time of a swap that does not grow with the size, in arithmetic steps.
_SWAP_OVERHEAD = 100


class SwapState(NamedTuple):
    """A permutation and its tables. Helpers that take one are inlined, as passing it is slow.

    Attributes:
        current: The permutation.
        gradient: Entry [i, k] is the cost's slope for node i in the place that node k has now.
        pair: Entry [r, s] is the second-order part of a swap's change, which the gradient misses.
            It is huge for two dummies, whose swap would otherwise look like a free move.
        left: U of `Assignment.factors`, with the factor first. It is empty if `couplings` is used.
        right: Likewise V, with its places kept in the order of `current`.
        couplings: `Assignment.couplings`, which is empty if the factors are used.
    """

    current: np.ndarray
    gradient: np.ndarray
    pair: np.ndarray
    left: np.ndarray
    right: np.ndarray
    couplings: np.ndarray
    dummy_nodes: np.ndarray
    dummy_places: np.ndarray


def swap_work(size: int) -> int:
    """The arithmetic steps in one swap for one term, with its overhead."""
    return size**2 + _SWAP_OVERHEAD


def tabu_search(problem: Assignment, start: np.ndarray, swaps: int, seed: int) -> np.ndarray:
    """The best permutation met in `swaps` swaps from `start`. Each costs O(terms n^2) at most."""
    if problem.size < 2:
        return start
    return _tabu(_state_from(problem, start), swaps, seed)


def annealing(
    problem: Assignment, start: np.ndarray, work: float, heat: float, seed: int
) -> np.ndarray:
    """The best permutation met while cooling, in about `work` arithmetic steps.

    `heat` is the first temperature, as a share of what a typical swap of `start` changes.
    """
    if problem.size < 2:
        return start
    return _anneal(_state_from(problem, start), work, heat, seed)


def _state_from(problem: Assignment, start: np.ndarray) -> SwapState:
    """The tables for the permutation `start`. `pair` is left for `_update_pair` to fill."""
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
    contiguous = [np.ascontiguousarray(table, float) for table in tables]
    return SwapState._make([start.astype(np.int64), *contiguous, couplings, *problem.dummies])


@inlined
def _change(gradient: np.ndarray, pair: np.ndarray, r: int, s: int) -> float:
    """What swapping the places of nodes r and s would add to the cost."""
    return gradient[r, s] + gradient[s, r] - gradient[r, r] - gradient[s, s] + pair[r, s]


@inlined
def _update_pair(state: SwapState, r: int) -> None:
    """Compute row and column r of `pair`."""
    current, _, pair, left, right, couplings, dummy_nodes, dummy_places = state
    for s in range(len(pair)):
        total = 0.0
        for f in range(len(left)):
            a, b = left[f], right[f]
            of_nodes = a[r, r] + a[s, s] - a[r, s] - a[s, r]
            total += of_nodes * (b[r, r] + b[s, s] - b[r, s] - b[s, r])
        if len(couplings):
            x, y = current[r], current[s]
            for i, j, sign in ((r, r, 1.0), (s, s, 1.0), (r, s, -2.0)):
                h = couplings[i, j]
                total += sign * (h[x, x] + h[y, y] - h[x, y] - h[y, x])
        both_nodes = dummy_nodes[r] and dummy_nodes[s]
        both_places = dummy_places[current[r]] and dummy_places[current[s]]
        pair[r, s] = pair[s, r] = HUGE if both_nodes or both_places else total / 2


@inlined
def _swap(state: SwapState, r: int, s: int, step: np.ndarray) -> None:
    """Exchange the places of nodes r and s. `step` is scratch space."""
    current, gradient, _, left, right, couplings, _, _ = state
    size = len(current)
    # The gradient is updated from the factors or from the table. The other one is empty.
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
    x, y = current[r], current[s]
    for i in range(len(couplings)):
        for k in range(size):
            from_r = couplings[r, i, y, k] - couplings[r, i, x, k]
            from_s = couplings[s, i, x, k] - couplings[s, i, y, k]
            step[k] = from_r + from_s
        for k in range(size):
            gradient[i, k] += step[current[k]]
    for i in range(size):
        gradient[i, r], gradient[i, s] = gradient[i, s], gradient[i, r]
    current[r], current[s] = y, x
    for node in (r, s):
        _update_pair(state, node)


@compiled
def _next_random(random: np.uint64) -> tuple[np.uint64, float]:
    """The next state of Knuth's linear congruential generator, and a number in [0, 1)."""
    random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return random, (random >> np.uint64(40)) / 2.0**24


@compiled
def _tabu(state: SwapState, swaps: int, seed: int) -> np.ndarray:
    """Each turn makes the best swap that is not tabu.

    A swap is tabu if it sends both nodes back to places that they left lately. It is *aspired*, and
    goes before all others, if it sets a record or gives a node a place that it has not had for 3n^2
    turns. That rule drives the search out of a region, and without it QAPLIB's gaps are far larger.
    """
    current, gradient, pair = state.current, state.gradient, state.pair
    size, random = len(current), np.uint64(2 * seed + 1)
    for r in range(size):
        _update_pair(state, r)
    # Entry [i, k] is the turn until which node i may not go back to the place that node k has now.
    # The entries start out distinct, so that the moves do not all become overdue at once.
    tabu_until = -np.arange(size * size).reshape(size, size)
    step, diagonal = np.empty(size), np.empty(size)
    # Costs are counted from that of the start.
    best, cost, least, oldest = current.copy(), 0.0, 0.0, tabu_until.min()
    for turn in range(1, swaps + 1):
        long_ago = turn - 3 * size * size
        # A change below this sets a record by more than rounding.
        record = least - cost - 1e-9 * abs(least)
        # The best swap so far, of nodes r and s. Starting below HUGE rules out two dummies.
        lowest, aspired, r, s = HUGE / 2, False, -1, -1
        for i in range(size):
            diagonal[i] = gradient[i, i]
        # While no move can be overdue, only those that beat the lowest need a closer look.
        all_recent = oldest >= long_ago
        if not all_recent:
            oldest = turn
        for i in range(size - 1):
            for j in range(i + 1, size):
                change = gradient[i, j] + gradient[j, i] - diagonal[i] - diagonal[j] + pair[i, j]
                if all_recent and change >= lowest:
                    continue
                until = min(tabu_until[i, j], tabu_until[j, i])
                oldest = min(oldest, until)
                if until < long_ago or change < record:
                    if change < (lowest if aspired else HUGE / 2):
                        lowest, aspired, r, s = change, True, i, j
                elif change < lowest and not aspired and until < turn:
                    lowest, r, s = change, i, j
        if r < 0:
            continue
        _swap(state, r, s, step)
        for i in (r, s):
            # A random tenure keeps the search from cycling. Most are short.
            random, draw = _next_random(random)
            tabu_until[i, i] = turn + 1 + int(4 * size * draw**3)
        for i in range(size):
            tabu_until[i, r], tabu_until[i, s] = tabu_until[i, s], tabu_until[i, r]
        cost += lowest
        if cost < least:
            least, best = cost, current.copy()
    return best


@compiled
def _anneal(state: SwapState, work: float, heat: float, seed: int) -> np.ndarray:
    """Metropolis sweeps over all swaps. The temperature falls twentyfold as the work is done.

    A swap that is made is far more work than one that is refused, so the hot phase is short.
    """
    current, gradient, pair = state.current, state.gradient, state.pair
    size, random = len(current), np.uint64(2 * seed + 1)
    typical = 0.0  # the mean size of a swap's change
    for r in range(size):
        _update_pair(state, r)
        for s in range(r):
            change = _change(gradient, pair, r, s)
            if change < HUGE / 2:
                typical += abs(change) * 2 / (size * (size - 1))
    # This is `swap_work` for each factor. The table of couplings takes as long as four of them.
    per_swap = (len(state.left) or 4) * (size**2 + _SWAP_OVERHEAD)
    step, best, cost, least, done = np.empty(size), current.copy(), 0.0, 0.0, 0.0
    while done < work:
        for r in range(1, size):
            temperature = heat * typical * 0.05 ** (done / work)
            done += 4 * r + 20  # the work of looking at this row's swaps
            for s in range(r):
                change = _change(gradient, pair, r, s)
                # A chance below exp(-8) is not worth a random number. One sweep of a large problem
                # could far overrun the work, so at twice that no more swaps are made.
                if change >= 8 * temperature or change == 0 or done > 2 * work:
                    continue
                random, draw = _next_random(random)
                if change < 0 or draw < np.exp(-change / temperature):
                    _swap(state, r, s, step)
                    cost, done = cost + change, done + per_swap
                    if cost < least:
                        least, best = cost, current.copy()
    return best
