"""The solvers that run no circuit."""

import dimod
import pytest

import qfr
from qfr.optimize import Dimod, read_graph
from tests.optimize.problems import TWO


def test_annealing_on_dimacs(data):
    clique = read_graph(data("dimacs") / "C125.9.clq").complement()
    assert len(qfr.independent_set(clique.adjacency, "anneal", seed=0).value) == 34


@pytest.mark.parametrize("backend", [None, "fake_manila"])
def test_an_estimate_never_calls_a_dimod_sampler(backend):
    sampler = dimod.TrackingComposite(dimod.ExactSolver())
    assert qfr.estimate(qfr.solve_qubo, TWO, sampler, backend=backend).circuits == 0
    assert not sampler.inputs
    assert qfr.solve_qubo(TWO, sampler).passed
    assert len(sampler.inputs) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampler": "anneal"}, "must be a dimod sampler"),
        ({"sampler": dimod.ExactSolver(), "sampler_options": 3}, "dictionary"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(qfr.InputError, match=message):
        Dimod(**settings)


def test_a_sampler_that_returns_nothing_is_told():
    with pytest.raises(qfr.BackendError, match="no samples"):
        qfr.solve_qubo(TWO, dimod.NullSampler())
