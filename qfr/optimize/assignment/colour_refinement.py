"""Finding the permutation where one graph is a shuffled copy of the other.

In a regular graph every node looks the same from nearby, so swaps have no slope to follow. Colour
refinement tells such nodes apart as soon as one of them is placed. Each node's colour becomes a
hash of the colours and edges around it, until no colour splits. Where several nodes still share a
colour, one is given its own, in each possible place in turn, and refinement goes on.

Arrays here have a first axis of two: the nodes, and the places.
"""

from collections.abc import Iterator

import numpy as np

from qfr.optimize.assignment.problem import MANY_TERMS, Assignment

# The entries to read before giving up, about a second's worth, and the overhead of each pass.
_MAX_ENTRIES, _OVERHEAD = 2e8, 2e4
# 2^64 over the golden ratio, as in Fibonacci hashing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_isomorphism(problem: Assignment) -> np.ndarray | None:
    """A permutation that lays each first matrix's larger entries on the second's smaller ones.

    By the rearrangement inequality, no permutation has a lower quadratic cost. None if there is no
    such permutation, if the search runs out of work, or if many terms make it needless.
    """
    if len(problem.first) >= MANY_TERMS or (labels := _labels(problem)) is None:
        return None
    edges = _hashed(_hashed(labels) + labels.mT)
    budget = int(_MAX_ENTRIES / (labels.size + _OVERHEAD))
    # A depth-first search, with an iterator over the colourings still to try at each depth.
    branches = [iter([edges.diagonal(axis1=1, axis2=2)])]
    while branches and budget > 0:
        if (colours := next(branches[-1], None)) is None:
            branches.pop()
            continue
        colours, used = _refined(edges, colours)
        budget -= used
        if colours is not None:
            nodes, places = colours.argsort(kind="stable")
            found = places[nodes.argsort()]
            if np.array_equal(labels[0], labels[1][found][:, found]):
                return found
            branches.append(_individualised(colours))
    return None


def _labels(problem: Assignment) -> np.ndarray | None:
    """For each side, a number for each entry: equal where two entries must lie on each other."""
    labels = np.zeros((2, problem.size, problem.size), np.int64)
    for first, second in zip(problem.first, problem.second, strict=True):
        if first.min() < first.max() and second.min() < second.max():
            ranks = np.array([_ranks(first), _ranks(-second)])
            labels = _ranks(labels * (ranks.max() + 1) + ranks)
            if not np.array_equal(*np.sort(labels.reshape(2, -1))):
                return None
    return labels.astype(np.uint64)


def _refined(edges: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray | None, int]:
    """The colours once edges split them no more, or None if the sides differ; and the passes."""
    passes, count = 0, 0
    while np.array_equal(*np.sort(colours)):
        before, count = count, len(np.unique(colours[0]))
        if count == before:
            return colours, passes
        colours = _hashed(colours) + _hashed(edges + colours[:, None]).sum(axis=2)
        passes += 1
    return None, passes


def _individualised(colours: np.ndarray) -> Iterator[np.ndarray]:
    """The colours with one node of the rarest shared colour marked, in each place it can take."""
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
    """A hash, so that a sum stands for the set of its terms."""
    numbers = (numbers + np.uint64(1)) * _MIXER
    return (numbers ^ numbers >> np.uint64(29)) * _MIXER
