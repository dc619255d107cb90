"""Classical looks at a conflict graph: large consistent sets, and who could be in a larger one."""

from __future__ import annotations

import numpy as np

_SEEDS = 30


def consistent_sets(adjacency: np.ndarray, most: int) -> list[np.ndarray]:
    """Up to `most` large independent sets with little in common, by a quick classical search."""
    agree = ~adjacency
    counts = agree.astype(np.float32)
    triangles = np.einsum("ij,ij->i", counts @ counts, counts)
    found: list[np.ndarray] = []
    waiting = np.ones(len(agree), bool)
    while waiting.any() and len(found) < _SEEDS:
        members = _peeled(agree, np.flatnonzero(agree[np.where(waiting, triangles, 0).argmax()]))
        found.append(members)
        waiting &= agree[members].mean(axis=0) < 0.5
    kept: list[np.ndarray] = []
    for members in sorted(found, key=len, reverse=True):
        if len(kept) < most and all(agree[np.ix_(members, k)].mean() < 0.5 for k in kept):
            kept.append(members)
    return kept


def _peeled(agree: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Drop the member with the most conflicts until there are none."""
    clash = ~agree[np.ix_(members, members)]
    conflicts = clash.sum(axis=1)
    while conflicts[worst := conflicts.argmax()] > 0:
        conflicts -= clash[worst]
        conflicts[worst] = -1
    return members[conflicts == 0]


def contenders(adjacency: np.ndarray, weights: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A mask that keeps every independent set that weighs at least as much as the `known` one.

    Two members of such a set have all of it among the vertices that agree with both. Pairs with
    less than that are struck out until none is left to strike, and then so are lone vertices.
    """
    target = weights[known].sum() * (1 - 1e-4)
    left, agree = np.arange(len(adjacency)), ~adjacency
    while True:
        counts = agree.astype(np.float32)
        enough = agree & ((counts * weights[left].astype(np.float32)) @ counts >= target)
        if np.array_equal(enough, agree):
            return np.isin(np.arange(len(adjacency)), left)
        kept = enough.diagonal()
        left, agree = left[kept], enough[kept][:, kept]
