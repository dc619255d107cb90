"""Branch and bound, with a proof that rounding cannot spoil.

The search runs in floating point, on lower bounds of the costs. It keeps the permutations that
rounding leaves in doubt, up to a limit, and those few are then compared exactly.

A permutation p costs sum_k sum_ij first[k, i, j] second[k, p_i, p_j] + sum_i linear[i, p_i].
`Assignment.lawler` writes that as one symmetric table over pairs of placements.
"""

import numpy as np

from qfr._util.compiling import compiled
from qfr.errors import InputError
from qfr.optimize.assignment.problem import HUGE, Assignment

# The search can meet all n! permutations, which are half a billion at this size.
_MAX_NODES = 12
# The permutations that are kept for an exact comparison. If more are in doubt, nothing is proven.
_MAX_IN_DOUBT = 64


def exact(problem: Assignment, start: np.ndarray) -> tuple[np.ndarray, bool]:
    """The best permutation, and whether that is proven. A good `start` shortens the search.

    There is no proof if too many permutations differ by less than rounding, or products underflow.
    """
    size = problem.size
    if size > _MAX_NODES:
        raise InputError(f"the exact solver takes at most {_MAX_NODES} nodes, not {size}")
    scaled = problem.balanced()  # by a power of two, and so exactly
    lower, upper = _cost_bounds(scaled)
    # The dummy nodes and places that pad a problem cost nothing, and so are interchangeable. A twin
    # is a dummy that follows another, and the search keeps the two in that order.
    twin_nodes, twin_places = (np.append(False, mask[1:] & mask[:-1]) for mask in problem.dummies)
    # The search counts the unplaced nodes' couplings as 0, but rounding can make a bound negative.
    apart = ~np.eye(size, dtype=bool)
    negative = lower.min(axis=(1, 3), where=apart[None, :, None, :], initial=0)[apart].sum()
    found, bounds, ceiling = _branch_and_bound(
        lower, upper, negative, start.astype(np.int64), twin_nodes, twin_places
    )
    best = start
    for permutation in found[bounds <= ceiling]:
        if scaled.excess(permutation, best) < 0:  # the exact difference of their costs
            best = permutation
    # Nothing that was dropped for lack of room can be better, if the worst bound that was kept
    # reaches the ceiling. An empty slot's bound is HUGE.
    all_kept = bounds.max() >= ceiling
    return best, bool(all_kept) and not _underflows(problem, scaled)


def _cost_bounds(problem: Assignment) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the cost [i, a, j, b] of node i in place a with node j in place b.

    Every permutation places each two nodes somewhere, so the least that they can cost is taken off.
    That changes every total by one constant, and leaves no coupling negative.
    """
    size, parts = problem.size, (problem.first, problem.second, problem.linear)
    costs = problem.lawler().reshape((size,) * 4)
    unsigned = Assignment(abs(problem.first), abs(problem.second), abs(problem.linear))
    magnitudes = unsigned.lawler().reshape(costs.shape)
    apart = ~np.eye(size, dtype=bool)
    cheapest = costs.min(axis=(1, 3), where=apart[None, :, None, :], initial=np.inf)
    cheapest = np.where(apart, cheapest, 0)[:, None, :, None]
    # Whole numbers add up exactly while their sums stay well below 2^53. Otherwise each of the
    # additions behind a cost can be off by a relative 2^-53, which is taken four times to be safe.
    whole = not any((part % 1).any() for part in parts) and magnitudes.max() * size**2 < 2**49
    products_per_cost = len(problem.first)  # `first` is a stack of matrices
    additions = products_per_cost + size**2 + 4
    rounding = 0 if whole else 2.0**-51 * additions
    doubt = (magnitudes + np.abs(cheapest)) * rounding
    return costs - cheapest - doubt, costs - cheapest + doubt


def _underflows(given: Assignment, scaled: Assignment) -> bool:
    """Whether some entry or product of the scaled problem is too small to keep all its bits."""
    first = np.abs(scaled.first[given.first != 0]).min(initial=1)
    second = np.abs(scaled.second[given.second != 0]).min(initial=1)
    linear = np.abs(scaled.linear[given.linear != 0]).min(initial=1)
    # Precision is lost below 1e-308. `Assignment.excess` splits each product into exact parts, of
    # which the least is up to 1e32 times smaller.
    return bool(min(first * second, linear) <= 1e-270)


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
    negative: float,
    start: np.ndarray,
    twin_nodes: np.ndarray,
    twin_places: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The permutations with the least lower bounds, those bounds, and the least upper bound.

    The search is depth first, and places node d at depth d. `spent[d]` is the cost among the nodes
    before d, and `added[d, j, b]` is what a later node j in place b would add to it. `negative` is
    the least that the couplings between unplaced nodes can add up to. A branch is cut once its
    lower bound reaches `limit`.
    """
    size = len(start)
    found, bounds = np.zeros((_MAX_IN_DOUBT, size), np.int64), np.full(_MAX_IN_DOUBT, HUGE)
    ceiling = limit = _total(upper, start)
    added, spent = np.empty((size + 1, size, size)), np.zeros(size + 1)
    for i, a in np.ndindex(size, size):
        added[0, i, a] = lower[i, a, i, a]
    current, used, depth = np.full(size, -1), np.zeros(size, np.bool_), 0
    while depth >= 0:
        # Move this node on to its next free place, or go back a node if there is none.
        if current[depth] >= 0:
            used[current[depth]] = False
        place = current[depth] + 1
        if twin_nodes[depth]:
            place = max(place, current[depth - 1] + 1)
        while place < size and (used[place] or (twin_places[place] and not used[place - 1])):
            place += 1
        if place == size:
            current[depth] = -1
            depth -= 1
            continue
        current[depth], used[place] = place, True
        spent[depth + 1] = spent[depth] + added[depth, depth, place]
        # Each later node adds at least what its cheapest free place would.
        bound = spent[depth + 1] + negative
        for j in range(depth + 1, size):
            cheapest = HUGE
            for b in range(size):
                # The table is symmetric, so each pair of placements counts twice.
                added[depth + 1, j, b] = added[depth, j, b] + 2 * lower[depth, place, j, b]
                if not used[b]:
                    cheapest = min(cheapest, added[depth + 1, j, b])
            bound += cheapest
        if bound >= limit:
            continue
        if depth < size - 1:
            depth += 1
        else:
            slot = bounds.argmax()
            found[slot], bounds[slot] = current, bound
            ceiling = min(ceiling, _total(upper, current))
            limit = min(ceiling, bounds.max())
    return found, bounds, ceiling
