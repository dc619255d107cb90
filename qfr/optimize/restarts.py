"""Searching a conflict graph again and again, each time away from the sets found so far.

In a dense graph, large independent sets exclude each other, and a local search stays in whichever
it meets first. A vertex that conflicts with most of a set is the place to look for another.
"""

import numpy as np

# Sets are ranked only once they are built, so more are built than any caller keeps.
_MAX_RESTARTS = 30


def restarts(
    conflicts: np.ndarray, most: int, away_from: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    """Up to `most` independent sets, as indices, each under the vertex that it was built around.

    Each such centre conflicts with over half of every earlier set, and of the mask `away_from`.
    Centres that lie in the most conflict-free triples go first.
    """
    agree = ~conflicts
    # The vertices that can still be a centre.
    waiting = agree.diagonal().copy()
    if away_from is not None and away_from.any():
        waiting &= agree[away_from].mean(axis=0) < 0.5
    if not waiting.any():
        return {}
    counts = agree.astype(np.float32)
    rows, triples = counts[waiting], np.zeros(len(agree))
    triples[waiting] = np.einsum("ij,ij->i", rows @ counts, rows)
    found: dict[int, np.ndarray] = {}
    while waiting.any() and len(found) < most:
        centre = int(np.where(waiting, triples, -1).argmax())
        found[centre] = _without_conflicts(conflicts, np.flatnonzero(agree[centre]))
        waiting &= agree[found[centre]].mean(axis=0) < 0.5
    return found


def distinct_sets(conflicts: np.ndarray, most: int) -> list[np.ndarray]:
    """Up to `most` large independent sets, the largest first. Any two conflict in most pairs."""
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
        degrees[worst] = -1
    return members[degrees == 0]
