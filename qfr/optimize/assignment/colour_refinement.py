"""Finding the permutation where one graph is a shuffled copy of the other.

In a regular graph every node looks the same from nearby, so swaps have no slope to follow. Colour
refinement tells such nodes apart as soon as one of them is placed. Each node's colour becomes a
hash of the colours and edges around it, until no colour splits. Where several nodes still share a
colour, one is given its own, in each possible place in turn, and refinement goes on.

Arrays here have a first axis of length two, for the problem's two *sides*: nodes and places.
"""

from collections.abc import Iterator

import numpy as np

from qfr.optimize.assignment.problem import MANY_TERMS, Assignment

# The search gives up after reading this many matrix entries, which takes about a second. Each pass
# of refinement has an overhead that counts as this many more.
_MAX_ENTRIES, _OVERHEAD = 2e8, 2e4
# 2^64 over the golden ratio, as in Fibonacci hashing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_isomorphism(problem: Assignment) -> np.ndarray | None:
    """A permutation that lays each first matrix's larger entries on the second's smaller ones.

    By the rearrangement inequality, no permutation has a lower quadratic cost. None if there is no
    such permutation, if the search runs out of work, or if many terms make it needless.
    """
    if len(problem.first) >= MANY_TERMS:
        return None
    labels = _labels(problem)
    if labels is None:
        return None
    # An edge's hash covers its labels in both directions.
    edges = _hashed(_hashed(labels) + labels.mT)
    passes_left = int(_MAX_ENTRIES / (labels.size + _OVERHEAD))
    # A depth-first search, with an iterator over the colourings still to try at each depth.
    branches = [iter([edges.diagonal(axis1=1, axis2=2)])]
    while branches and passes_left > 0:
        if (colours := next(branches[-1], None)) is None:
            branches.pop()
            continue
        colours, passes = _refined(edges, colours)
        passes_left -= passes
        if colours is not None:
            # Try sending the nodes to the places in the order of their colours.
            nodes, places = colours.argsort(kind="stable")
            found = places[nodes.argsort()]
            if np.array_equal(labels[0], labels[1][found][:, found]):
                return found
            branches.append(_individualised(colours))
    return None


def _labels(problem: Assignment) -> np.ndarray | None:
    """For each side, a label for each pair (i, j) that stands for its ranks in all the terms.

    The permutation must send each pair to one with the same label. None if the two sides do not
    have the same labels equally often, so that none can.
    """
    labels = np.zeros((2, problem.size, problem.size), np.int64)
    for first, second in zip(problem.first, problem.second, strict=True):
        if first.min() < first.max() and second.min() < second.max():
            ranks = np.array([_ranks(first), _ranks(-second)])
            labels = _ranks(labels * (ranks.max() + 1) + ranks)
            if not np.array_equal(*np.sort(labels.reshape(2, -1))):
                return None
    return labels.astype(np.uint64)


def _refined(edges: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray | None, int]:
    """Refine the colours until none splits. Returns them, and the number of passes.

    The colours are None if the two sides cease to have the same ones, which rules out a match.
    """
    passes, count = 0, 0
    while np.array_equal(*np.sort(colours)):
        before, count = count, len(np.unique(colours[0]))
        if count == before:
            return colours, passes
        colours = _hashed(colours) + _hashed(edges + colours[:, None]).sum(axis=2)
        passes += 1
    return None, passes


def _individualised(colours: np.ndarray) -> Iterator[np.ndarray]:
    """Recolour a node of the rarest shared colour, along with each place of that colour."""
    values, counts = np.unique(colours[0], return_counts=True)
    if (shared := counts > 1).any():
        nodes, places = colours == values[shared][counts[shared].argmin()]
        for place in np.flatnonzero(places):
            marked = colours.copy()
            marked[[0, 1], [nodes.argmax(), place]] += np.uint64(1)
            yield marked


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].reshape(values.shape)


def _hashed(numbers: np.ndarray) -> np.ndarray:
    """Each number scrambled, so that a sum of these tells which numbers went into it."""
    numbers = (numbers + np.uint64(1)) * _MIXER
    return (numbers ^ (numbers >> np.uint64(29))) * _MIXER
