"""An assignment passes only beside an independent reference."""

import pytest

import qfr
from qfr.optimize.assignment import read_qaplib


@pytest.mark.parametrize(("size", "solver"), [(8, "sm"), (8, "tabu"), (25, "tabu"), (25, "sm")])
def test_a_poor_answer_fails(size, solver, rng):
    sparse = rng.integers(1, 99, (size, size)) * (rng.random((size, size)) < 0.15)
    options = {"swaps": 0} if solver == "tabu" else {}
    with pytest.warns(qfr.CheckWarning):
        result = qfr.solve_qap(sparse, rng.integers(99, size=(size, size)), solver, **options)
    assert result.status == "failed"
    assert result.details["objective"] > 1.01 * result.details["reference_objective"]
    assert not result.details["proven_optimal"]
    assert solver not in result.details["reference_method"]


def test_an_optimum_that_annealing_misses_still_passes(data):
    result = qfr.solve_qap(*read_qaplib(data("qaplib") / "chr15b.dat"), seed=0)
    assert (result.status, result.details["objective"]) == ("passed", 7990)
    assert result.details["reference_method"] == "a second tabu search"
