"""Names and keywords become solver objects, and none is ignored."""

import pytest
from dwave.samplers import TabuSampler

import qfr
from qfr.optimize import Anneal, Qaoa
from tests.optimize.problems import RING


@pytest.mark.parametrize(
    ("solver", "keywords", "message"),
    [
        ("anneal", {"depth": 2}, "no use for depth; it takes reads, sweeps"),
        ("qaoa", {"time_limit": 60}, "no use for time_limit"),
        ("adiabatic", {"cvar": 0.2}, "no use for cvar"),
        ("exact", {"qubits": 5}, "no use for qubits"),
        ("exact", {"penalty": 2}, "no use for penalty"),
        ("qaoa", {"penalty": 1.5, "mixer": "constrained"}, "no use for penalty"),
        ("qaoa", {"sampler_options": {}}, "no use for sampler_options"),
        ("anneal", {"shots": 10}, "no use for shots"),
        ("exact", {"backend": "fake_manila"}, "runs no circuits"),
        (TabuSampler(), {"reads": 3}, "no use for reads"),
        (TabuSampler(), {"sampler_options": {"num_read": 3}}, "did you mean 'num_reads'"),
        (Anneal(reads=2), {"reads": 3}, "twice"),
        ("qaoa", {"dept": 3}, "did you mean 'depth'"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(solver, keywords, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.independent_set(RING, solver, **keywords)


def test_a_string_is_shorthand_for_its_object():
    named = qfr.independent_set(RING, "qaoa", depth=2, cvar=0.3, seed=1)
    built = qfr.independent_set(RING, Qaoa(depth=2), cvar=0.3, seed=1)
    assert named.raw == built.raw
