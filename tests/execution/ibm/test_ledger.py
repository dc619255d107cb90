"""Runs on IBM's client against the stand-in: nothing is lost, and nothing is sent twice."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import qfr
from qfr.execution import cancel_run, fetch_run, list_runs, show_run
from qfr.execution.ibm import client, ledger
from tests.offline import TOKEN, refuse_lookups
from tests.stand_in.ordeal import Killed, count_up, mortal, ordeal, with_the_clients_retries
from tests.stand_in.service import INSTANCES

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -2])
quick = partial(qfr.Device, "ibm:ibm_manila", budget=1e4, twirl=False, decouple=False)


def once(*faults, on=("POST", "/jobs")):
    """A fault for each of the next requests of one kind."""
    left = list(faults)
    return lambda *request: left.pop(0) if left and request == on else None


def killed(step, call, *args):
    with mortal(lambda name: name == step), pytest.raises(Killed):
        call(*args, backend=quick())


def switch_instance(monkeypatch):
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", INSTANCES[1])
    client.default_service.cache_clear()


@pytest.mark.parametrize("seed", range(6))
def test_random_faults_and_kills(seed):
    assert ordeal(seed)["jobs"] >= 2


def test_a_real_kill_during_the_upload(ibm):
    script = (
        "import qfr; qfr.trace([[2., 1], [1, 3]], backend=qfr.Device('ibm:ibm_manila', budget=9))"
    )
    child = subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    ibm.fault = lambda *request: (child.kill() or "drop") if request == ("POST", "/jobs") else None
    assert child.wait(timeout=300) == -signal.SIGKILL
    assert qfr.trace([[2.0, 1], [1, 3]], backend=quick()).value == 5
    assert len(ibm.jobs) == 1


def test_the_search_outlasts_a_slow_upload(ibm):
    ibm.fault, ibm.listing_delay = once("slow"), 25
    killed("after POST jobs", count_up, 0, 1)
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize("fault", ["524", "drop", 503])
def test_a_bad_reply_to_a_submission_makes_one_job(ibm, fault):
    ibm.fault = once(fault, fault)
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize(("wait", "fate"), [(60, "cancelled"), (0, "done")])
def test_a_duplicate_from_the_clients_retry_is_cancelled_or_reported(ibm, caplog, wait, fate):
    ibm.fault, ibm.queue_wait, ibm.listing_delay = once("524", "524"), wait, 20
    with with_the_clients_retries():
        assert count_up(0, 1, backend=quick()) == 1
    (run,) = list_runs()
    (job,) = show_run(run["id"])["jobs"]
    assert [copy["status"] for copy in job["duplicates"].values()] == [fate] * 2
    assert run["billed"] == pytest.approx(sum(job.billed for job in ibm.jobs))
    assert caplog.text.count("was a duplicate") == 2


def test_a_job_that_is_listed_too_late_is_still_cancelled(ibm):
    ibm.fault, ibm.listing_delay, ibm.queue_wait = once("drop"), 100, 300
    assert count_up(0, 1, backend=quick()) == 1
    assert [job.status for job in ibm.jobs] == ["Cancelled", "Completed"]


def test_a_finished_run_is_repeated_and_keeps_what_it_sent(ibm):
    pending = qfr.submit(qfr.encode, [3, 4], backend=quick(), seed=1)
    first, second = pending.result(), qfr.encode([3, 4], backend=quick(), seed=1)
    assert first.raw != second.raw
    assert first.circuits.compiled[0].data == ibm.jobs[0].program.items[0].circuit.data
    stored = show_run(ibm.jobs[0].id)
    assert stored["result"]["value"] == first.value.tolist()
    assert list(stored["jobs"][0]["counts"][0].values()) == list(first.raw[0].values())


def test_one_run_keeps_earlier_calls_until_the_block_ends(ibm):
    def script():
        with qfr.one_run():
            return [count_up(0, 1, backend=quick()) for _ in range(2)]

    with mortal(lambda _: len(ibm.jobs) == 2), pytest.raises(Killed):
        script()
    assert script() == [1, 1]
    assert len(ibm.jobs) == 2


def test_submit_returns_at_once_and_its_dry_run_fits_nothing(ibm, rng):
    ibm.queue_wait = 100
    model = qfr.QPCA(1, backend=quick(), shots=1000, clock_bits=3, check=False)
    pending = qfr.submit(model.fit, rng.normal(size=(20, 2)) * [3, 1])
    assert not pending.done()
    assert not hasattr(model, "components_")
    with pytest.raises(qfr.PendingError, match="timed out"):
        pending.result(timeout=5)
    assert pending.result() is model
    assert abs(model.components_[0, 0]) > 0.9


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ({"status": "Failed", "reason": f"bad key {TOKEN}"}, r"failed \(.*bad key \[token\]"),
        ({"status": "Cancelled"}, "was cancelled"),
    ],
)
def test_an_ended_job_is_explained_and_sent_again_on_request(ibm, ending, message):
    ibm.ending = ending
    pending = qfr.submit(count_up, 0, 1, backend=quick())
    ibm.clock.sleep(100)
    with pytest.raises(qfr.BackendError, match=message):
        pending.done()
    assert len(ibm.jobs) == 1
    ibm.ending = None
    assert count_up(0, 1, backend=quick()) == 1
    assert not [p for p in ledger.ledger_folder().rglob("*.json") if TOKEN in p.read_text()]


@pytest.mark.parametrize("passing", [True, False])
def test_an_empty_result_is_asked_for_again_and_then_replaced(ibm, passing):
    pending = qfr.submit(count_up, 0, 1, backend=quick())
    ibm.jobs[0].result = ""
    with pytest.raises(qfr.BackendError, match="without its counts"):
        pending.result()
    ibm.jobs[0].result = None if passing else ""
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 2 - passing


@pytest.mark.parametrize("on", [("POST", "/jobs"), ("GET", "/jobs/job000/results")])
def test_a_refusal_shows_no_token_and_costs_no_job(ibm, caplog, on):
    ibm.fault = once(401, on=on)
    with caplog.at_level(logging.DEBUG, "qfr"), pytest.raises(qfr.BackendError) as caught:
        count_up(0, 1, backend=quick())
    assert "[token]" in str(caught.value)
    assert TOKEN not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1


def test_fetch_and_cancel_reach_a_job_in_another_instance(ibm, monkeypatch):
    ibm.slowness = 2
    for start in range(2):
        qfr.submit(count_up, start, 1, backend=quick())
    switch_instance(monkeypatch)
    ibm.clock.now = ibm.jobs[0].created + 2
    cancelled = cancel_run("job000")
    assert (cancelled["status"], ibm.jobs[0].status) == ("cancelled", "Cancelled")
    assert cancelled["billed"] == ibm.jobs[0].billed > 0
    ibm.clock.sleep(100)
    assert fetch_run("job001")["status"] == "ready to resume"
    assert count_up(1, 1, backend="ibm:ibm_manila") == 2  # paid for, so it needs no budget


def test_a_job_out_of_reach_is_never_called_cancelled(ibm, monkeypatch):
    ibm.queue_wait = 1e4
    qfr.submit(count_up, 0, 1, backend=quick())
    switch_instance(monkeypatch)
    del ibm.instances[0]
    with pytest.raises(qfr.BackendError, match=r"no access to the instance.*--forget"):
        cancel_run("job000")
    assert list_runs()[0]["status"] == "waiting"
    assert cancel_run("job000", forget=True)["status"] == "lost"


def test_cancelling_a_run_with_no_open_job_gives_it_up(ibm):
    killed("after job-2.json", count_up, 0)
    (run,) = list_runs()
    assert cancel_run(run["id"])["status"] == "never sent"
    assert cancel_run(run["id"])["status"] == "finished"
    assert count_up(0, backend=quick()) == 2
    assert len(ibm.jobs) == 1 + 2


def test_two_processes_cannot_make_the_same_run(ibm):
    qfr.submit(count_up, 0, backend=quick())
    key = list_runs()[0]["id"].split("-")[0]
    with ledger.locked(key), pytest.raises(qfr.BackendError, match="another process"):
        count_up(0, backend=quick())


def test_a_run_that_would_now_send_other_circuits_is_not_paid_for_again(ibm):
    starts = [0]

    def script(backend):
        return count_up(starts[0], backend=backend)

    qfr.submit(script, quick())
    starts[0] = 4
    with pytest.raises(qfr.RefusedError, match="other circuits"):
        qfr.submit(script, quick())
    assert len(ibm.jobs) == 1


def count_from(start, backend):
    return count_up(start(), 1, backend=backend)


def test_functions_of_one_name_that_make_other_circuits_are_other_calls(ibm):
    pending = [qfr.submit(count_from, lambda k=k: k, quick()) for k in (0, 4)]
    assert [one.result() for one in pending] == [1, 5]
    assert len(ibm.jobs) == 2


def test_a_function_that_was_edited_or_keeps_a_log_resumes_its_run(ibm):
    log = []
    qfr.submit(count_from, lambda: log.append(1) or 4, quick())
    assert qfr.submit(count_from, lambda: len("four"), quick()).result() == 5
    assert len(ibm.jobs) == 1


def test_a_run_of_format_2_is_not_paid_for_again_though_its_key_has_changed(ibm):
    qfr.submit(count_up, 4, 1, backend=quick())
    (path,) = ledger.ledger_folder().glob("*/run.json")
    stored = {k: v for k, v in json.loads(path.read_text()).items() if k not in ("code", "qfr")}
    path.write_text(json.dumps(stored | {"version": 2, "key": "0" * 12}))
    path.parent.rename(path.parent.with_name("0" * 12 + "-1"))
    with pytest.raises(qfr.RefusedError, match="other circuits"):
        count_up(2, 1, backend=quick())
    assert count_up(4, 1, backend=quick()) == 5
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize("name", ["run.json", "job-1.json"])
@pytest.mark.parametrize("damage", ["{", "[]", {"created": None}, {"extra": 1}])
def test_a_damaged_record_stops_only_its_own_run(name, damage):
    rehearsal = partial(count_up, backend=qfr.Device("ibm:fake_manila", budget=100))
    killed_run = partial(rehearsal, 0)
    with mortal(lambda step: step == "before job-2.json"), pytest.raises(Killed):
        killed_run()
    (path,) = ledger.ledger_folder().glob(f"*/{name}")
    stored = json.loads(path.read_text())
    path.write_text(damage if isinstance(damage, str) else json.dumps(stored | damage))
    with pytest.raises(qfr.InputError, match=r"damaged.*qfr jobs cancel"):
        killed_run()
    assert rehearsal(1) == 3
    assert [run["status"] for run in list_runs()] == ["unreadable", "finished"]
    assert cancel_run(path.parent.name)["status"] == "finished"
    assert killed_run() == 2


def test_a_newer_record_is_left_alone():
    count_up(0, 1, backend=qfr.Device("ibm:fake_manila", budget=100))
    (path,) = ledger.ledger_folder().glob("*/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    assert "upgrade qfr" in list_runs()[0]["problem"]
    with pytest.raises(qfr.InputError, match="upgrade qfr"):
        cancel_run(path.parent.name)


@pytest.fixture
def format_1(ibm, tmp_path, monkeypatch):
    """A ledger that qfr 0.1.0 wrote: encode has finished, solve has its counts, and trace waits."""
    with monkeypatch.context() as patch:
        patch.setenv("QFR_JOBS", str(tmp_path / "elsewhere"))
        qfr.submit(qfr.trace, A, backend=quick())
    shutil.copytree(Path(__file__).with_name("ledger_format_1"), ledger.ledger_folder())
    runs = {run["call"]: run for run in list_runs()}
    path = ledger.ledger_folder() / runs["trace"]["id"] / "job-1.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"job_id": ibm.jobs[0].id}))
    return runs


def test_format_1_opens_and_its_unfinished_runs_go_on_unpaid(ibm, format_1):
    assert format_1["trace"]["status"] == "waiting"
    assert show_run(format_1["encode"]["id"])["result"]["value"] == pytest.approx([0.6, 0.8], 0.03)
    assert qfr.trace(A, backend="ibm:ibm_manila").value == 5
    solved = qfr.solve(A, B, backend="ibm:ibm_manila")
    assert solved.value == pytest.approx([1, -1], abs=0.1)
    assert solved.circuits.compiled == [None, None]
    assert len(ibm.jobs) == 1
    assert [run["status"] for run in list_runs()] == ["finished"] * 3


def test_a_format_1_run_that_might_be_this_call_must_be_settled_first(ibm, format_1):
    with pytest.raises(qfr.RefusedError, match=f"qfr jobs cancel {format_1['solve']['id']}"):
        qfr.solve(A, -B, backend=quick())

    def renamed(backend):
        return qfr.solve(A, -B, backend=backend)

    with pytest.raises(qfr.RefusedError, match=format_1["solve"]["id"]):
        qfr.submit(renamed, quick())
    assert len(ibm.jobs) == 1
    assert count_up(0, 1, backend=quick()) == 1


def test_format_2_opens_and_its_unfinished_runs_are_not_paid_for_again(ibm, tmp_path, monkeypatch):
    """qfr 0.2.0 wrote it: encode has finished, solve has its counts, and the other two wait."""
    with monkeypatch.context() as patch:
        patch.setenv("QFR_JOBS", str(tmp_path / "elsewhere"))
        qfr.submit(qfr.trace, A, backend=quick())
    shutil.copytree(Path(__file__).with_name("ledger_format_2"), ledger.ledger_folder())
    runs = {run["call"]: run for run in list_runs()}
    assert (runs["solve"]["billed"], runs["solve"]["cap"]) == (5.596, 14)
    assert show_run(runs["encode"]["id"])["result"]["value"] == pytest.approx([0.6, 0.8], 0.03)
    assert qfr.trace(A, backend=quick()).value == 5
    solved = qfr.solve(A, B, backend=quick())
    assert solved.value == pytest.approx([1, -1], abs=0.1)
    assert "cx" in solved.circuits.compiled[0].count_ops()
    # Whether or not today's qfr builds the same circuits, it sends none. The job is not there.
    ring = np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)
    with pytest.raises((qfr.RefusedError, qfr.BackendError), match=r"other circuits|no longer"):
        qfr.independent_set(ring, backend=quick(), shots=64)
    assert len(ibm.jobs) == 1


def test_a_missing_account_or_device_is_named(ibm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("QISKIT_IBM_TOKEN")
        with pytest.raises(qfr.InputError, match="no IBM Quantum account"):
            qfr.trace(A, backend="ibm:ibm_manila")
    with pytest.raises(qfr.InputError, match="it has ibm_manila, ibm_fractional"):
        qfr.trace(A, backend="ibm:manila")


@pytest.mark.parametrize("backend", ["ibm:ibm_torino", "fake_berlin"])
def test_without_the_extra_the_message_says_how_to_install_it(ibm, monkeypatch, backend):
    for name in ("qiskit_ibm_runtime", "qiskit_ibm_runtime.fake_provider"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(qfr.InputError, match=r'pip install "\.\[ibm\]"'):
        qfr.trace(A, backend=backend)


def test_no_test_can_reach_ibm():
    """The hook is called by hand, so that nothing is looked up even if it is broken."""
    with pytest.raises(PermissionError):
        refuse_lookups("socket.getaddrinfo", ("example.invalid", 443))
    for name in ("QISKIT_IBM_URL", "IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL"):
        assert os.environ[name].startswith("http://127.0.0.1:")
