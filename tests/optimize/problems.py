"""Small problems, and their optima by methods that share nothing with qfr's."""

from fractions import Fraction
from itertools import product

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
