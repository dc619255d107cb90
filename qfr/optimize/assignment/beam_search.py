"""Beam search: placing one node at a time, and keeping the cheapest partial placings.

Swaps and relaxations need a slope towards the answer. A small graph that is an exact copy of part
of a large one gives none, but its first few nodes already fit far better than any others do.
"""

import numpy as np

from qfr._util.compiling import compiled
from qfr.optimize.assignment.problem import MANY_TERMS, Assignment

# The arithmetic steps for the couplings past which no search is made: a few hundredths of a second.
_MAX_WORK = 3e8
_WIDTH = 32
# With few terms to tell the nodes apart, as in one adjacency matrix, many wrong starts look right
# for a while. A beam this much wider finds twice as many sparse subgraphs, and is worth more work.
_WIDENING = 32


def beam_search(problem: Assignment) -> np.ndarray | None:
    """A cheap permutation, or None if the problem is too large to search quickly."""
    dummy_nodes, dummy_places = problem.dummies
    if dummy_places.sum() > dummy_nodes.sum():
        # Dummy places are free, and would tempt every partial placing.
        inverse = beam_search(Assignment(problem.second, problem.first, problem.linear.T))
        return None if inverse is None else np.argsort(inverse)
    size, nodes = problem.size, np.flatnonzero(~dummy_nodes)
    left, right = problem.factors
    work = (len(nodes) * size) ** 2 * left.shape[1]
    few_terms = 1 < len(problem.first) < MANY_TERMS
    if not len(nodes) or work > (8 * _MAX_WORK if few_terms else _MAX_WORK):
        return None
    width = _WIDTH
    if few_terms:
        width, nodes = _WIDENING * _WIDTH, nodes[_most_connected_first(left[nodes][:, :, nodes])]
    alone = problem.linear + np.einsum("ifi,afa->ia", left, right) / 2
    by_factor = None if problem.couplings.size else right.transpose(1, 0, 2).reshape(-1, size**2)
    placings, costs = np.zeros((1, 0), np.int64), np.zeros(1)
    for count, node in enumerate(nodes):
        if by_factor is None:
            blocks = problem.couplings[nodes[:count], node]
        else:
            blocks = (left[nodes[:count], :, node] @ by_factor).reshape(count, size, size)
        totals = _extended(placings, costs, alone[node], blocks).ravel()
        keep = min(width if count else size, len(placings) * (size - count))
        kept = np.argpartition(totals, keep - 1)[:keep]
        placings, costs = np.column_stack([placings[kept // size], kept % size]), totals[kept]
    permutation, best = np.empty(size, np.int64), placings[costs.argmin()]
    permutation[nodes], permutation[dummy_nodes] = best, np.delete(np.arange(size), best)
    return permutation


def _most_connected_first(left: np.ndarray) -> list[int]:
    """Each node next that has the most unusual ties to those before: in a sparse graph, edges."""
    unusual = np.abs(left - left.mean(axis=(0, 2), keepdims=True)).sum(axis=1)
    unusual += unusual.T
    order, ties = [int(unusual.sum(axis=1).argmax())], np.zeros(len(left))
    while len(order) < len(left):
        ties += unusual[order[-1]]
        ties[order[-1]] = -np.inf
        order.append(int(ties.argmax()))
    return order


@compiled
def _extended(
    placings: np.ndarray, costs: np.ndarray, alone: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    """The cost of each partial placing with the next node in each place."""
    totals = np.empty((len(placings), len(alone)))
    for row in range(len(placings)):
        for place in range(len(alone)):
            totals[row, place] = costs[row] + alone[place]
        for node, taken in enumerate(placings[row]):
            for place in range(len(alone)):
                totals[row, place] += blocks[node, taken, place]
        for taken in placings[row]:
            totals[row, taken] = 1e300
    return totals
