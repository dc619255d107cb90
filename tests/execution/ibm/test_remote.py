"""What is sent to IBM: within the budget, and as the estimate said."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.utils.utils import is_isa_circuit
from sklearn.base import clone

import qfr
from qfr import circuits as qc
from qfr.execution import list_runs
from qfr.execution.ibm import client
from qfr.execution.submissions import resumable
from tests.stand_in.helpers import quick, sample
from tests.stand_in.ordeal import count_up

device = partial(qfr.Device, "ibm:ibm_manila", budget=1e4)


def test_a_budget_is_needed_and_is_shared_by_clones(ibm):
    with pytest.raises(qfr.RefusedError, match="budget=SECONDS"):
        count_up(0, backend="ibm:ibm_manila")
    with pytest.raises(qfr.RefusedError, match=r"at least 6 s .* 5 s left"):
        count_up(0, backend=quick(budget=5))
    assert not ibm.jobs
    assert not list_runs()
    small = quick(budget=8)
    count_up(0, 1, backend=clone(qfr.QPCA(backend=small)).backend)
    with pytest.raises(qfr.RefusedError, match="2 s left"):
        count_up(0, 1, backend=small)


@pytest.mark.parametrize("budget", [9, 10.5, 14, 100])
def test_the_caps_reach_ibm_and_stay_within_the_budget(ibm, budget):
    paying = quick(budget=budget)
    assert count_up(0, 3, backend=paying) == 3
    caps, (run,) = [job.cap for job in ibm.jobs], list_runs()
    assert min(caps) >= 3
    assert sum(caps) == paying.committed == run["cap"] <= min(budget, 18)
    assert paying.spent == run["billed"] == sum(job.billed for job in ibm.jobs)


def test_a_confirmation_covers_the_cap_that_it_showed(ibm):
    shown = []
    count_up(0, 3, backend=quick(budget=None, confirm=lambda cost: not shown.append(cost)))
    assert [cost.cap for cost in shown] == [sum(job.cap for job in ibm.jobs)]


def test_a_job_that_runs_out_of_time_is_billed_its_cap_and_gets_more_next_time(ibm):
    ibm.slowness, paying = 5, quick()
    with pytest.raises(qfr.BackendError, match="limit of device time, 6 s"):
        count_up(0, 1, backend=paying)
    assert paying.spent == 6
    assert count_up(0, 1, backend=paying) == 1


def test_a_rejected_job_costs_nothing(ibm):
    paying = quick(budget=3)
    ibm.fault = lambda *request: 400 if request == ("POST", "/jobs") else None
    with pytest.raises(qfr.BackendError, match="no job was made"):
        count_up(0, 1, backend=paying)
    ibm.fault, ibm.limits["executions"] = lambda *_: None, 1
    with pytest.raises(qfr.BackendError, match="too many executions"):
        count_up(0, 1, backend=paying)
    assert paying.committed == paying.spent == 0


def test_the_accounts_remaining_time_is_checked(ibm):
    ibm.allowance = 3
    with pytest.raises(qfr.RefusedError, match="the account has 3 s left"):
        count_up(0, backend=quick())
    assert not ibm.jobs
    assert count_up(0, 1, backend=quick()) == 1


def test_a_run_that_a_later_round_would_drown_is_refused_before_any_job(ibm, rng):
    @resumable
    def script(backend):
        count_up(0, 1, backend=backend)
        qfr.encode(rng.random(2**12), backend=backend)

    with pytest.raises(qfr.RefusedError, match="only noise"):
        script(quick())
    assert not ibm.jobs


def test_circuits_never_go_to_another_device_than_their_own(ibm):
    def script(first, second):
        return [count_up(0, 1, backend=one) for one in (first, second)]

    with pytest.raises(qfr.InputError, match="several noisy backends"):
        qfr.submit(script, quick(), "ibm:ibm_fractional")
    assert not ibm.jobs


@pytest.mark.parametrize("choice", [{"budget": 1}, {"zne": True}, {"mitigate": False}])
def test_a_second_devices_budget_or_choice_is_not_ignored(ibm, choice):
    def script(first, second):
        return [count_up(0, 1, backend=one) for one in (first, second)]

    with pytest.raises(qfr.InputError, match=f"differ in {next(iter(choice))}"):
        qfr.submit(script, quick(), quick(**choice))
    assert not ibm.jobs
    # A bare name has no choices of its own, so it takes the Device's.
    assert qfr.submit(script, quick(), "ibm:ibm_manila").result() == [1, 1]


def test_the_estimate_is_what_gets_submitted(ibm):
    circuit = qc.amplitude_encoding(np.arange(1, 9))
    cost = qfr.estimate(sample, circuit, backend=device(), shots=200)
    (run,) = sample(circuit, backend=device(), shots=200)
    (item,) = ibm.jobs[0].program.items
    assert (cost.jobs, cost.shots, cost.cap) == (1, run.shots, ibm.jobs[0].cap)
    compiler = device().compiler()
    assert is_isa_circuit(item.circuit, compiler.backend.target) == ""
    counted = Counter(event.name for event in compiler.assess(run.compiled).timeline.events)
    sent = item.circuit.count_ops()
    assert sent["sx"] > run.compiled.count_ops()["sx"]
    assert [counted[name] for name in ("sx", "x", "cx")] == [sent["sx"], sent["x"], sent["cx"]]
    pulsed = {gate.qubits for gate in item.circuit.data if gate.name == "x"}
    assert 0 < len(pulsed) <= 3


def test_fractional_gates_work_by_default(ibm):
    backend = client.default_service().backend("ibm_fractional", use_fractional_gates=True)
    circuit = QuantumCircuit(2)
    circuit.h([0, 1])
    circuit.rzz(-2.5, 0, 1)
    circuit.h([0, 1])
    (run,) = sample(circuit, backend=qfr.Device(backend, budget=9), shots=1000)
    assert "rzz" in run.compiled.count_ops()
    assert run.raw["11"] / 1000 == pytest.approx(np.sin(1.25) ** 2, abs=0.04)
    with pytest.raises(qfr.InputError, match="cannot be twirled"):
        sample(circuit, backend=qfr.Device(backend, budget=9, twirl=True))


def test_ibms_own_sampler_goes_through_the_budget_and_keeps_its_options(ibm):
    backend = client.default_service().backend("ibm_manila")
    sampler = Sampler(backend, {"environment": {"job_tags": ["mine"]}})
    with pytest.raises(qfr.RefusedError, match="no budget"):
        count_up(0, 1, backend=sampler)
    assert count_up(0, 1, backend=qfr.Device(sampler, budget=4)) == 1
    assert (ibm.jobs[0].request["tags"][0], ibm.jobs[0].cap) == ("mine", 4)
    assert sampler.options.environment.job_tags == ["mine"]


def test_a_rehearsal_is_twirled_and_recorded():
    result = qfr.encode([1, 2], backend=qfr.Device("ibm:fake_manila", budget=60), shots=500, seed=0)
    assert result.passed
    assert result.resources.shots == 512  # twirling rounds up
    assert list_runs()[0]["backend"] == "fake_manila"
