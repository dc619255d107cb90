"""A job is sent once, within the rate limit, and outside any session."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import Batch, Sampler, Session

import qfr
from qfr.execution import list_runs
from qfr.execution.ibm import client, ledger
from tests.stand_in.helpers import once, quick
from tests.stand_in.ordeal import count_up, with_the_clients_retries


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


def test_a_real_kill_during_the_upload(ibm):
    script = (
        "import qfr; qfr.trace([[2., 1], [1, 3]], backend=qfr.Device('ibm:ibm_manila', budget=9))"
    )
    child = subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    ibm.fault = lambda *request: (child.kill() or "drop") if request == ("POST", "/jobs") else None
    assert child.wait(timeout=300) == -signal.SIGKILL
    assert qfr.trace([[2.0, 1], [1, 3]], backend=quick()).value == 5
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize("fault", ["524", "drop", 503])
def test_a_bad_reply_to_a_submission_makes_one_job(ibm, fault):
    ibm.fault = once(fault, fault)
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1
