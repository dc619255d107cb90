"""Finding several large independent sets of a conflict graph, each far from the others.

In a dense graph, large independent sets exclude each other, and a local search stays in whichever
it meets first. A vertex that conflicts with most of a set is the place to look for another.
"""

import numpy as np

# `distinct_sets` knows a set's size only once it is built, so it builds more than it returns.
_MAX_RESTARTS = 30


def restarts(
    conflicts: np.ndarray, most: int, away_from: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    """Up to `most` independent sets, as indices, keyed by their centres.

    A set's *centre* is the vertex that it is built around, from the vertices compatible with that
    one. Each centre conflicts with over half of every earlier set, and of the mask `away_from`.
    Centres that lie in the most conflict-free triples go first, as they promise the largest sets.
    """
    compatible = ~conflicts
    # The vertices that can still be a centre.
    eligible = compatible.diagonal().copy()
    if away_from is not None and away_from.any():
        eligible &= compatible[away_from].mean(axis=0) < 0.5
    if not eligible.any():
        return {}
    as_numbers = compatible.astype(np.float32)
    rows, triples = as_numbers[eligible], np.zeros(len(compatible))
    triples[eligible] = np.einsum("ij,ij->i", rows @ as_numbers, rows)
    found: dict[int, np.ndarray] = {}
    while eligible.any() and len(found) < most:
        centre = int(np.where(eligible, triples, -1).argmax())
        found[centre] = _without_conflicts(conflicts, np.flatnonzero(compatible[centre]))
        eligible &= compatible[found[centre]].mean(axis=0) < 0.5
    return found


def distinct_sets(conflicts: np.ndarray, most: int) -> list[np.ndarray]:
    """Up to `most` large independent sets, the largest first.

    Between any two of them, over half of the pairs of vertices conflict.
    """
    kept: list[np.ndarray] = []
    for members in sorted(restarts(conflicts, _MAX_RESTARTS).values(), key=len, reverse=True):
        if len(kept) < most and all(conflicts[np.ix_(members, k)].mean() > 0.5 for k in kept):
            kept.append(members)
    return kept


def _without_conflicts(conflicts: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Drop the member with the most conflicts until there are none."""
    among = conflicts[np.ix_(members, members)]
    degrees = among.sum(axis=1)
    while degrees.max() > 0:
        worst = degrees.argmax()
        degrees -= among[worst]
        degrees[worst] = -1  # marks it as dropped
    return members[degrees == 0]
