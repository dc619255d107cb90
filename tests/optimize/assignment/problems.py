"""Small assignment problems, and their optima by trying every permutation."""

from itertools import permutations

import numpy as np

from qfr.optimize.assignment import Assignment


def random_problem(seed, size, terms=3):
    """With a general, a symmetric and an antisymmetric term, and a linear part."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, terms, size, size))
    first[1], first[2] = first[1] + first[1].T, first[2] - first[2].T
    return Assignment(first, second, rng.normal(size=(size, size)))


def least(problem):
    return min(problem.cost(np.array(p)) for p in permutations(range(problem.size)))
