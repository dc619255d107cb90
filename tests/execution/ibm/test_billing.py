"""The budget holds whatever the user's session or Sampler says, and however IBM counts usage."""

import logging
from functools import partial

import pytest
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import Batch, Sampler, Session, server_side
from typer.testing import CliRunner

import qfr
from qfr.cli.execution import jobs
from qfr.execution import list_runs
from qfr.execution.cost.job_options import JobOptions
from qfr.execution.ibm import client, ledger
from tests.stand_in import programs
from tests.stand_in.options import bill_with_random_options
from tests.stand_in.ordeal import count_up, with_the_clients_retries

quick = partial(qfr.Device, "ibm:ibm_manila", budget=1e4, twirl=False, decouple=False)
TWIRLING = {"enable_measure": True, "num_randomizations": 64, "shots_per_randomization": 256}


@pytest.fixture
def manila(ibm):
    return client.default_service().backend("ibm_manila")


def own(backend, budget=1e4, **chosen):
    return qfr.Device(Sampler(backend, chosen), budget=budget)


@pytest.mark.parametrize("given", ["backend", "sampler", "sampler of the session"])
def test_jobs_stay_out_of_a_session(ibm, manila, caplog, given):
    with Session(manila) as session:
        mode = session if "session" in given else manila
        device = qfr.Device(manila if given == "backend" else Sampler(mode), budget=12)
        assert count_up(0, backend=device) == 2
        ibm.clock.sleep(500)
        assert ibm.consumed == pytest.approx(device.spent)
        # The user's own jobs still join it, and are billed for the wait that follows them.
        Sampler(manila).run([QuantumCircuit(1).measure_all(inplace=False)])
        ibm.clock.sleep(500)
    assert [job.session for job in ibm.jobs] == [None, None, session.session_id]
    assert ibm.consumed > device.spent + 60
    assert caplog.text.count("do not join your session") == 1


def test_jobs_join_a_batch_which_bills_only_them(ibm, manila):
    with Batch(manila) as batch:
        assert count_up(0, 1, backend=quick()) == 1
    assert ibm.jobs[0].session == batch.session_id
    assert ibm.consumed == list_runs()[0]["billed"]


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


def test_twenty_calls_in_a_loop_keep_to_the_rate_limit(ibm):
    assert [count_up(n, 1, backend=quick()) for n in range(20)] == [(n + 1) % 8 for n in range(20)]
    assert (len(ibm.jobs), ibm.turned_away) == (20, 0)
    assert ibm.submissions[-1] - ibm.submissions[0] < 4 * 60


@pytest.mark.parametrize("status", [429, 503])
def test_a_minute_that_other_programs_used_up_is_waited_out(ibm, status):
    ibm.submissions, ibm.too_soon = [ibm.clock.now] * 5, status
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1 <= ibm.turned_away


def test_the_rate_limit_is_survived_without_sight_of_the_request(ibm):
    ibm.submissions = [ibm.clock.now] * 5
    ledger.ledger_folder().mkdir()
    (ledger.ledger_folder() / ".submissions.json").write_text("{damaged")
    with with_the_clients_retries():
        assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize(
    ("fields", "shown"), [({"ru"}, "  0.0435 RU"), ({"seconds", "ru"}, "2.0 s, 0.0435 RU")]
)
def test_a_bill_in_resource_units_is_shown_and_never_converted(ibm, fields, shown):
    ibm.usage_fields = fields
    count_up(0, 1, backend=quick())
    (run,) = list_runs()
    assert run["units"] == ibm.jobs[0].billed * ibm.units_per_second
    assert run["billed"] == (ibm.jobs[0].billed if "seconds" in fields else None)
    for words in ["list"], ["show", run["id"]]:
        assert shown in CliRunner().invoke(jobs, words).output


@pytest.mark.parametrize(("fields", "left"), [({"ru"}, "0.0651 RU"), ((), "an unknown amount")])
def test_an_allowance_that_is_not_in_seconds_is_reported_as_unknown(ibm, caplog, fields, left):
    ibm.usage_fields, ibm.allowance = fields, 3
    with caplog.at_level(logging.WARNING, "qfr"):
        count_up(0, 1, backend=quick())
    assert caplog.messages == [
        f"it is unknown whether the account covers this run: it has {left} left"
    ]


@pytest.mark.parametrize("fields", [{"ru"}, {"seconds"}])
def test_an_account_with_nothing_left_is_refused(ibm, fields):
    ibm.usage_fields, ibm.allowance = fields, 1
    count_up(0, 1, backend=quick(force=True))
    for ibm.allowance in (1, 0):
        with pytest.raises(qfr.RefusedError, match="the account has 0 s left"):
            count_up(0, 1, backend=quick())


def test_a_job_that_cost_no_units_gives_its_cap_back(ibm):
    ibm.usage_fields, ibm.limits["executions"], device = {"ru"}, 1, quick()
    with pytest.raises(qfr.BackendError, match="too many executions"):
        count_up(0, 1, backend=device)
    assert device.committed == 0
