"""Small inputs on which noise, or doing nothing, gives a wrong answer."""

import numpy as np

from tests.matrices import random_matrix


def hard_system(rng):
    """A 2x2 system whose solution has a fidelity under 0.9 with b."""
    while True:
        matrix, b = random_matrix(rng, 2, rng.uniform(2, 10)), rng.normal(size=2)
        x = np.linalg.solve(matrix, b)
        if (x @ b) ** 2 < 0.9 * (x @ x) * (b @ b):
            return matrix, b


def sparse_picture(rng):
    """A 4x4 picture with 3 to 8 lit pixels, so that uniform counts score at most 0.5."""
    lit = rng.permutation(16) < rng.integers(3, 9)
    return (lit * rng.uniform(0.3, 1, 16)).reshape(4, 4)


def conflict_graph(rng):
    """Eight candidates: four true matches, and four that conflict with about half of the rest."""
    edges = np.triu(rng.random((8, 8)) < 0.6, 1)
    edges[:4, :4] = False
    order = rng.permutation(8)
    return (edges | edges.T)[np.ix_(order, order)]
