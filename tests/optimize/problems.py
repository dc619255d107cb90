"""Small problems, and their optima by methods that share nothing with qfr's."""

from fractions import Fraction
from itertools import product

import dimod
import numpy as np

TWO = [[-1, 3], [0, -2]]
RING = np.roll(np.eye(7), 1, axis=0)


def graph(seed, size, density=0.4):
    edges = np.triu(np.random.default_rng(seed).random((size, size)) < density, 1)
    return edges | edges.T


def states(size):
    return np.array([*product((0, 1), repeat=size)])


def least(matrix):
    return min(x @ matrix @ x for x in states(len(matrix)))


def exact_energy(matrix, state):
    chosen = np.flatnonzero(state)
    return sum(map(Fraction, np.asarray(matrix, float)[np.ix_(chosen, chosen)].ravel().tolist()))


def wide_matrix(seed, size):
    """Small whole numbers, among a few of any size that may cancel."""
    rng = np.random.default_rng(seed)
    scales = rng.choice([1e-200, 1e-9, 0.1, 1e8, 1e13, 1e17, 1e200], 2)
    return rng.integers(-3, 4, (size, size)) * rng.choice([1, 1, 1, *scales], (size, size))


def knapsack(seed, size):
    """A model with a penalty for the weight, and its optimum by dynamic programming."""
    rng = np.random.default_rng(seed)
    worths, weights = rng.integers(1, 100, size), rng.integers(1, 100, size)
    best, model = np.zeros(weights.sum() // 2 + 1), dimod.CQM()
    for worth, weight in zip(worths, weights, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + worth)
    items = list(dimod.Binaries(range(size)))
    model.set_objective(-dimod.quicksum(map(lambda x, w: int(w) * x, items, worths)))
    model.add_constraint(
        dimod.quicksum(map(lambda x, w: int(w) * x, items, weights)) <= len(best) - 1
    )
    return dimod.cqm_to_bqm(model)[0], -best[-1]
