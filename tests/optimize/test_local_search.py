"""Tabu search gets out of the minima that single flips stay in."""

import numpy as np
import pytest

from qfr.circuits.qaoa.qubo import energy_table, quadratic_form
from qfr.optimize import Problem
from qfr.optimize.local_search import tabu_search


@pytest.mark.parametrize("seed", range(3))
def test_tabu_search_reaches_the_optimum_from_local_minima(seed):
    rng = np.random.default_rng(seed)
    couplings = np.triu(rng.normal(size=(14, 14)), 1)
    glass = 2 * couplings - np.diag(couplings.sum(axis=0) + couplings.sum(axis=1))
    minima, optimum = Problem.from_qubo(glass).repair(np.eye(14)), energy_table(glass).min()
    assert quadratic_form(minima, glass).max() > optimum + 0.1
    found = tabu_search(glass, minima, rng)
    assert quadratic_form(found, glass) == pytest.approx(optimum)
