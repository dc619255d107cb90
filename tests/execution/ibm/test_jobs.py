"""Listing, fetching and cancelling runs."""

import pytest

import qfr
from qfr.execution import cancel_run, fetch_run, list_runs
from qfr.execution.ibm import client
from tests.stand_in.helpers import killed, once, quick, switch_instance
from tests.stand_in.ordeal import count_up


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


def test_a_cancellation_that_the_service_refuses_is_an_error(ibm):
    ibm.queue_wait = 1e4
    qfr.submit(count_up, 0, 1, backend=quick())
    ibm.fault = once(409, on=("POST", "/jobs/job000/cancel"))
    with pytest.raises(qfr.BackendError, match="could not cancel"):
        cancel_run("job000")
    assert list_runs()[0]["status"] == "waiting"


def test_a_job_that_ends_as_it_is_cancelled_keeps_its_counts(ibm):
    ibm.queue_wait = 100
    qfr.submit(count_up, 0, 1, backend=quick())
    ibm.fault = lambda _, path: ibm.clock.sleep(1000) if path.endswith("cancel") else None
    assert cancel_run("job000")["jobs"][0]["counts"] == [{1: 16}]


def test_a_run_with_nothing_to_ask_after_needs_no_account(ibm, monkeypatch):
    count_up(0, 1, backend=quick())
    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    client.default_service.cache_clear()
    assert fetch_run("job000")["status"] == cancel_run("job000")["status"] == "finished"
