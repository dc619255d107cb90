"""Beam search: placing one node at a time, and keeping the cheapest partial placings.

Swaps and relaxations need a slope towards the answer. A small graph that is an exact copy of part
of a large one gives none, but its first few nodes already fit far better than any others do.
"""

import numpy as np

from qfr._util.compiling import compiled
from qfr.optimize.assignment.problem import HUGE, MANY_TERMS, Assignment

# No search is made past this many arithmetic steps for the couplings: a few hundredths of a second.
_MAX_WORK = 3e8
# The partial placings that are kept. With few terms to tell the nodes apart, as in one adjacency
# matrix, many wrong ones look right for a while, and the narrow beam misses most sparse subgraphs.
_NARROW_BEAM, _WIDE_BEAM = 32, 1024


def beam_search(problem: Assignment) -> np.ndarray | None:
    """A cheap permutation, or None if the problem is too large to search quickly."""
    dummy_nodes, dummy_places = problem.dummies
    if dummy_places.sum() > dummy_nodes.sum():
        # Dummy places are free, and would tempt every partial placing. So swap the two sides.
        inverse = beam_search(Assignment(problem.second, problem.first, problem.linear.T))
        return None if inverse is None else np.argsort(inverse)
    size, nodes = problem.size, np.flatnonzero(~dummy_nodes)
    left, right = problem.factors
    # This is a graph matching with few features. A plain QAP, of one term, is not counted as one.
    few_terms = 1 < len(problem.first) < MANY_TERMS
    # With few terms no other start finds a subgraph, so the search is worth more work.
    most_work = 8 * _MAX_WORK if few_terms else _MAX_WORK
    if not len(nodes) or (len(nodes) * size) ** 2 * left.shape[1] > most_work:
        return None
    width = _NARROW_BEAM
    if few_terms:
        width, nodes = _WIDE_BEAM, nodes[_most_connected_first(left[nodes][:, :, nodes])]
    # The cost of each node in each place, apart from its couplings to the other nodes.
    alone = problem.linear + np.einsum("ifi,afa->ia", left, right) / 2
    has_table = problem.couplings.size > 0
    if not has_table:
        by_factor = right.transpose(1, 0, 2).reshape(-1, size**2)
    # A row of `placings` has the places of the nodes so far.
    placings, costs = np.zeros((1, 0), np.int64), np.zeros(1)
    for count, node in enumerate(nodes):
        if has_table:
            couplings = problem.couplings[nodes[:count], node]
        else:
            couplings = (left[nodes[:count], :, node] @ by_factor).reshape(count, size, size)
        totals = _extended(placings, costs, alone[node], couplings).ravel()
        # Every place of the first node is kept, as nothing tells them apart yet.
        keep = min(width, len(placings) * (size - count)) if count else size
        kept = np.argpartition(totals, keep - 1)[:keep]
        parents, places = np.divmod(kept, size)
        placings, costs = np.column_stack([placings[parents], places]), totals[kept]
    permutation, best = np.empty(size, np.int64), placings[costs.argmin()]
    permutation[nodes], permutation[dummy_nodes] = best, np.delete(np.arange(size), best)
    return permutation


def _most_connected_first(left: np.ndarray) -> list[int]:
    """An order in which each node is tied to the earlier ones as strongly as possible.

    A tie is strong where the terms are far from their means: in a sparse graph, on an edge.
    """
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
    placings: np.ndarray, costs: np.ndarray, alone: np.ndarray, couplings: np.ndarray
) -> np.ndarray:
    """The cost of each partial placing with the next node in each place.

    couplings[k, a, b] is what node k in place a and the next node in place b cost together.
    """
    totals = costs.reshape(-1, 1) + alone
    for row in range(len(placings)):
        for node, taken in enumerate(placings[row]):
            totals[row, taken] = HUGE
            for place in range(len(alone)):
                totals[row, place] += couplings[node, taken, place]
    return totals
