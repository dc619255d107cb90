"""Training pairs from keypoints that are listed in one order."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from qfr._util.validation import as_seed


def shuffled_pairs(
    graphs: Sequence[np.ndarray],
    indices: Iterable[tuple[int, int]] | None = None,
    *,
    most: int | None = None,
    seed: int | None = None,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[np.ndarray]]:
    """Pairs and their matchings, from point sets in which row i is always the same part.

    The second of each pair is shuffled, so that a matcher cannot gain from the order.

    Args:
        graphs: The point sets.
        indices: The pairs to make. By default, all.
        most: Draw at most this many of them at random.
        seed: Makes the draw and the shuffles repeatable.

    Returns:
        The pairs, and the true matching of each, as `KBGMw.fit` takes them.

    Examples:
        >>> sets = np.random.default_rng(0).random((3, 5, 2))
        >>> pairs, matchings = shuffled_pairs(sets, seed=0)
        >>> len(pairs), np.array_equal(pairs[0][1][matchings[0]], sets[1])
        (3, True)
    """
    rng = np.random.default_rng(as_seed(seed))
    chosen = list(combinations(range(len(graphs)), 2) if indices is None else indices)
    if most is not None and len(chosen) > most:
        chosen = [chosen[i] for i in np.sort(rng.choice(len(chosen), most, replace=False))]
    orders = [rng.permutation(len(graphs[j])) for _, j in chosen]
    pairs = [(graphs[i], graphs[j][order]) for (i, j), order in zip(chosen, orders, strict=True)]
    return pairs, [np.argsort(order) for order in orders]
