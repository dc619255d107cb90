"""A Device's choices."""

import pytest
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfr
from qfr.execution import depolarizing

MANILA = FakeManilaV2()


@pytest.mark.parametrize(
    ("backend", "choices", "message"),
    [
        ("fake_manila", {"mitigate": "zne"}, "pass zne=True"),
        ("fake_manila", {"twirl": 1}, "True or False"),
        ("fake_manila", {"zen": True}, "did you mean 'zne'"),
        ("fake_manila", {"timeout": 5}, "only IBM's service"),
        ("fake_manila", {"pass_manager": 3}, "a Qiskit pass manager"),
        ("fake_manila", {"zne": True, "dynamic": True}, "cannot amplify"),
        ("ibm:fake_manila", {"confirm": True}, "a function"),
        ("aer", {"mitigate": True}, "ideal Aer"),
        (qfr.Device("fake_manila"), {}, "a Device already"),
        ("aer", {"budget": 0}, "ideal Aer"),
        (depolarizing(0.01), {"twirl": True}, "IBM's devices"),
        (depolarizing(0.01), {"budget": 5}, "no calibration"),
        (StatevectorSampler(), {"decouple": True}, "sampler's own options"),
    ],
)
def test_a_choice_that_would_be_ignored_is_refused(backend, choices, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.Device(backend, **choices)


def test_a_fake_keeps_to_its_budget():
    device = qfr.Device("fake_manila", budget=7)
    qfr.encode([3, 4], backend=device, seed=0)
    with pytest.raises(qfr.RefusedError, match="1 s left"):
        qfr.encode([3, 4], backend=device)


@pytest.mark.parametrize(
    "sampler", [StatevectorSampler(seed=0), SamplerV2(seed=0), BackendSamplerV2(backend=MANILA)]
)
def test_a_sampler_is_a_backend(sampler):
    result = qfr.encode([3, -4], backend=sampler, check=False)
    assert result.value == pytest.approx([0.6, -0.8], abs=0.1)
    assert result.provenance.backend.startswith(type(sampler).__name__)
