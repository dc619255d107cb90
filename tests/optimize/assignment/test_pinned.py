"""Seeded answers of the classical heuristics, so that no change to them goes unseen."""

import numpy as np
import pytest

import qfr

COSTS = {"tabu": 10660, "faq": 11189, "ga": 10727, "gnccp": 10836}
COSTS |= {"sm": 12881, "smac": 13658, "pgm": 13061, "ipfp": 13201, "rrwm": 13720}


@pytest.mark.parametrize("solver", COSTS)
def test_cost(solver):
    first, second = np.random.default_rng(3).integers(20, size=(2, 12, 12))
    result = qfr.solve_qap(first, second, solver, seed=0, check=False)
    assert result.details["objective"] == COSTS[solver]
