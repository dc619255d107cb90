"""Jobs whose replies were lost, that were made twice, or that ended without counts."""

import pytest

import qfr
from qfr.execution import list_runs, show_run
from qfr.execution.ibm import ledger
from tests.offline import TOKEN
from tests.stand_in.helpers import killed, once, quick
from tests.stand_in.ordeal import count_up, ordeal, with_the_clients_retries


@pytest.mark.parametrize("seed", range(6))
def test_random_faults_and_kills(seed):
    assert ordeal(seed)["jobs"] >= 2


def test_the_search_outlasts_a_slow_upload(ibm):
    ibm.fault, ibm.listing_delay = once("slow"), 25
    killed("after POST jobs", count_up, 0, 1)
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
