"""The estimate and the cap follow the request that is really sent, whatever a Sampler says."""

from functools import partial

import pytest
from qiskit_ibm_runtime import Sampler, server_side

import qfr
from qfr.execution.cost.job_options import JOB_LIMITS, JobOptions
from qfr.execution.ibm import client
from tests.stand_in import programs
from tests.stand_in.options import bill_with_random_options
from tests.stand_in.ordeal import count_up

TWIRLING = {"enable_measure": True, "num_randomizations": 64, "shots_per_randomization": 256}


@pytest.fixture
def manila(ibm):
    return client.default_service().backend("ibm_manila")


def own(backend, budget=1e4, **chosen):
    return qfr.Device(Sampler(backend, chosen), budget=budget)


def test_randomizations_that_replace_the_shots_are_costed(ibm, manila):
    call = partial(qfr.encode, [3, 4], shots=1024)
    with pytest.raises(qfr.RefusedError, match="at least 15 s"):
        call(backend=own(manila, 6, twirling=TWIRLING))
    cost = qfr.estimate(call, backend=own(manila, twirling=TWIRLING))
    assert call(backend=own(manila, twirling=TWIRLING)).passed
    assert cost.shots == programs.executions(ibm.jobs[0].program) == 49_152
    assert cost.seconds == pytest.approx(ibm.consumed, rel=0.02)


def test_randomizations_with_too_few_shots_are_refused(ibm, manila):
    with pytest.raises(qfr.InputError, match="64 x 256 shots"):
        qfr.encode([3, 4], shots=20_000, backend=own(manila, twirling=TWIRLING))
    assert not ibm.jobs


def test_the_pause_between_shots_is_costed_as_it_is_when_sent(ibm, manila):
    device = own(manila)
    assert round(qfr.estimate(qfr.encode, [3, 4], backend=device).seconds) == 5
    device.backend.options.execution.rep_delay = 2e-3
    assert round(qfr.estimate(qfr.encode, [3, 4], backend=device).seconds) == 27
    assert qfr.encode([3, 4], backend=device).passed
    assert round(ibm.consumed) == 27
    with pytest.raises(qfr.InputError, match=r"rep_delay on ibm_manila is from 0 to 0\.002"):
        qfr.encode([3, 4], backend=own(manila, execution={"rep_delay": 0.01}))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("deprecated", [False, True])
def test_the_users_own_cap_holds_and_no_job_is_sent_that_it_would_cut(ibm, manila, deprecated):
    def capped(seconds):
        cap = {"max_execution_time": seconds}
        return own(manila, **({"environment": cap} if deprecated else cap))

    with pytest.raises(qfr.RefusedError, match="max_execution_time allows 1 s"):
        count_up(0, 1, backend=capped(1))
    assert not ibm.jobs
    assert qfr.estimate(count_up, 0, 1, backend=capped(4)).cap == 4
    ibm.slowness = 3
    with pytest.raises(qfr.BackendError, match="limit of device time, 4 s"):
        count_up(0, 1, backend=capped(4))
    with pytest.raises(qfr.RefusedError, match="more than 4 s"):
        count_up(0, 1, backend=capped(4))
    assert count_up(0, 1, backend=capped(7)) == 1
    assert [job.cap for job in ibm.jobs] == [4, 7]


@pytest.mark.parametrize(
    "chosen",
    [
        {"execution": {"init_qubits": False}},
        {"execution": {"meas_type": "kerneled"}},
        {"environment": {"image": "other:1"}},
        {"experimental": {"execution": {"rep_delay": 1}}},
    ],
)
def test_an_option_that_cannot_be_costed_is_refused(ibm, manila, chosen):
    with pytest.raises(qfr.InputError, match=f"option {next(iter(chosen))}"):
        count_up(0, backend=own(manila, **chosen))
    assert not ibm.jobs


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_deprecated_samplers_options_are_read_alike(manila):
    chosen = {"twirling": TWIRLING, "execution": {"rep_delay": 1e-3}, "max_execution_time": 9}
    read = [
        JobOptions.of_sampler(kind(manila, chosen), True) for kind in (Sampler, server_side.Sampler)
    ]
    assert read[0] == read[1]
    assert (read[1].randomizations, read[1].rep_delay, read[1].max_seconds) == (64, 1e-3, 9)


@pytest.mark.parametrize("seed", range(15))
def test_random_options_are_costed_or_refused(seed):
    assert bill_with_random_options(seed) in (None, pytest.approx(1, abs=0.2))


def test_qfrs_limits_are_within_ibms(ibm):
    assert JOB_LIMITS["shots"] <= ibm.limits["executions"]
    assert JOB_LIMITS["conditions"] <= ibm.limits["broadcasts"]
    assert JOB_LIMITS["instructions for one qubit"] <= ibm.limits["instructions"]
