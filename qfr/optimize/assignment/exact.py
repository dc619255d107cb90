"""Branch and bound, with a proof that rounding cannot spoil.

The search runs in floating point, on lower bounds of the costs. It keeps every permutation that
rounding leaves in doubt, and those few are then compared exactly.
"""

import numpy as np

from qfr._util.compiling import compiled
from qfr.errors import InputError
from qfr.optimize.assignment.problem import Assignment

MAX_EXACT_NODES = 12
# The permutations that are kept for an exact comparison. If more are in doubt, nothing is proven.
_MAX_IN_DOUBT = 64
# Stands for infinity, which compiled code may assume never occurs.
_UNSET = 1e300


def exact(problem: Assignment, start: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best permutation, and whether that is proven. A good `start` shortens the search.

    There is no proof if too many permutations differ by less than rounding, or products underflow.
    """
    size = problem.size
    if size > MAX_EXACT_NODES:
        raise InputError(f"the exact solver takes at most {MAX_EXACT_NODES} nodes, not {size}")
    given = problem.first, problem.second, problem.linear
    scaled = problem.balanced()
    parts = scaled.first, scaled.second, scaled.linear
    unsigned = Assignment(abs(scaled.first), abs(scaled.second), abs(scaled.linear))
    costs, sizes = (each.lawler().reshape((size,) * 4) for each in (scaled, unsigned))
    whole = not any((part % 1).any() for part in parts) and sizes.max() * size**2 < 2**49
    # Each pair of nodes is placed somewhere, so its cheapest placing can be taken off.
    apart = ~np.eye(size, dtype=bool)
    floor = np.where(apart[None, :, None, :], costs, np.inf).min(axis=(1, 3))
    floor = np.where(apart, floor, 0)[:, None, :, None]
    # Small whole numbers add up exactly. Otherwise each addition can be off by one rounding.
    rounding = 0 if whole else 2.0**-51 * (len(scaled.first) + size**2 + 4)
    doubt = (sizes + np.abs(floor)) * rounding
    lower, upper = costs - floor - doubt, costs - floor + doubt
    # Dummies are interchangeable, so only one order of them is tried.
    twins = [np.append(False, idle[1:] & idle[:-1]) for idle in problem.dummies]
    found, bounds, ceiling = _branch_and_bound(lower, upper, start.astype(np.int64), *twins)
    best = start
    for permutation in found[bounds <= ceiling]:
        if scaled.excess(permutation, best) < 0:
            best = permutation
    least = [np.abs(p[g != 0]).min(initial=1) for p, g in zip(parts, given, strict=True)]
    all_kept, no_underflow = bounds.max() >= ceiling, min(least[0] * least[1], least[2]) > 1e-270
    return best, bool(all_kept and no_underflow)


@compiled
def _total(costs: np.ndarray, permutation: np.ndarray) -> float:
    total = 0.0
    for i, a in enumerate(permutation):
        for j, b in enumerate(permutation):
            total += costs[i, a, j, b]
    return total


@compiled
def _branch_and_bound(
    lower: np.ndarray,
    upper: np.ndarray,
    start: np.ndarray,
    twin_nodes: np.ndarray,
    twin_places: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The permutations with the least lower bounds, those bounds, and the least upper bound."""
    size = len(start)
    found, bounds = np.zeros((_MAX_IN_DOUBT, size), np.int64), np.full(_MAX_IN_DOUBT, _UNSET)
    ceiling = limit = _total(upper, start)
    # Each node's cheapest place bounds the rest, but for couplings that doubt makes negative.
    negative = 0.0
    costs, spent = np.empty((size + 1, size, size)), np.zeros(size + 1)
    for i, a in np.ndindex(size, size):
        costs[0, i, a] = lower[i, a, i, a]
    for i, j in np.ndindex(size, size):
        least = 0.0
        for a, b in np.ndindex(size, size):
            if i != j and a != b:
                least = min(least, float(lower[i, a, j, b]))
        negative += least
    current, used, depth = np.full(size, -1), np.zeros(size, np.bool_), 0
    while depth >= 0:
        if current[depth] >= 0:
            used[current[depth]] = False
        place = max(current[depth], current[depth - 1] if twin_nodes[depth] else -1) + 1
        while place < size and (used[place] or (twin_places[place] and not used[place - 1])):
            place += 1
        if place == size:
            current[depth] = -1
            depth -= 1
            continue
        current[depth], used[place] = place, True
        bound = spent[depth + 1] = spent[depth] + costs[depth, depth, place]
        for j in range(depth + 1, size):
            cheapest = _UNSET
            for b in range(size):
                costs[depth + 1, j, b] = costs[depth, j, b] + 2 * lower[depth, place, j, b]
                if not used[b]:
                    cheapest = min(cheapest, costs[depth + 1, j, b])
            bound += cheapest
        if bound + negative >= limit:
            continue
        if depth < size - 1:
            depth += 1
        else:
            slot = bounds.argmax()
            found[slot], bounds[slot] = current, bound + negative
            ceiling = min(ceiling, _total(upper, current))
            limit = min(ceiling, bounds.max())
    return found, bounds, ceiling
