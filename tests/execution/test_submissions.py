"""A call resumes its own run and no other."""

import json
import threading

import pytest

import qfr
from qfr.execution import calls, list_runs, show_run
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.execution.ibm import ledger
from tests.stand_in.helpers import quick
from tests.stand_in.ordeal import Killed, count_up, mortal


def count_from(start, backend):
    return count_up(start(), 1, backend=backend)


REHEARSAL = "ibm:fake_manila"


@pytest.fixture
def edit_qfr(monkeypatch):
    """Stands for an edit of qfr's source. With `rekeyed`, it also changes every call's key."""

    def edit(name, rekeyed=False):
        monkeypatch.setattr(ledger, "this_qfr", lambda: name)
        keying = (lambda item: fingerprint([name, item])) if rekeyed else fingerprint
        monkeypatch.setattr(calls, "fingerprint", keying)

    return edit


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


def test_functions_of_one_name_that_make_other_circuits_are_other_calls(ibm):
    pending = [qfr.submit(count_from, lambda k=k: k, quick()) for k in (0, 4)]
    assert [one.result() for one in pending] == [1, 5]
    assert len(ibm.jobs) == 2


def test_a_function_that_was_edited_or_keeps_a_log_resumes_its_run(ibm):
    log = []
    qfr.submit(count_from, lambda: log.append(1) or 4, quick())
    assert qfr.submit(count_from, lambda: len("four"), quick()).result() == 5
    assert len(ibm.jobs) == 1


@pytest.mark.parametrize("writer", [{"version": 2}, {"qfr": qfr.__version__}])
def test_a_run_is_not_paid_for_again_though_its_key_has_changed(ibm, writer):
    """Another commit may key a call otherwise, even under the same version."""
    qfr.submit(count_up, 4, 1, backend=quick())
    (path,) = ledger.ledger_folder().glob("*/run.json")
    stored = {k: v for k, v in json.loads(path.read_text()).items() if k not in ("code", "qfr")}
    path.write_text(json.dumps(stored | writer | {"key": "0" * 12}))
    path.parent.rename(path.parent.with_name("0" * 12 + "-1"))
    with pytest.raises(qfr.RefusedError, match="other circuits"):
        count_up(2, 1, backend=quick())
    assert count_up(4, 1, backend=quick()) == 5
    assert len(ibm.jobs) == 1


def test_after_an_edit_of_qfr_runs_resume_and_only_similar_calls_wait_for_them(ibm, edit_qfr):
    for start in (0, 4):
        qfr.submit(count_up, start, 1, backend=quick())
    edit_qfr("edited")
    with pytest.raises(qfr.RefusedError, match="another version of qfr"):
        count_up(2, 1, backend=quick())
    assert len(ibm.jobs) == 2
    assert qfr.trace([[2.0, 1], [1, 3]], backend=quick()).value == 5
    assert count_up(0, 1, backend=quick()) == 1
    assert count_up(4, 1, backend=quick()) == 5
    assert len(ibm.jobs) == 3
    assert count_up(2, 1, backend=quick()) == 3


def test_a_run_that_another_call_took_over_is_still_found_by_its_own(ibm, edit_qfr):
    def script(second, backend):
        return [count_up(start, 1, backend=backend) for start in (0, second)]

    with pytest.raises(Killed), qfr.one_run():
        qfr.submit(script, 4, quick()).result()
        raise Killed
    edit_qfr("edited", rekeyed=True)
    with pytest.raises(qfr.RefusedError, match="other circuits"):
        qfr.submit(script, 2, quick())
    assert qfr.submit(script, 4, quick()).result() == [1, 5]
    assert len(ibm.jobs) == 2


def test_two_runs_with_the_same_circuits_each_find_a_call_after_an_edit_of_qfr(ibm, edit_qfr):
    ibm.queue_wait = 100
    for name in ("first", "second"):
        edit_qfr(name, rekeyed=True)
        pending = [qfr.submit(count_up, start, 1, backend=quick()) for start in (0, 8)]
    assert [one.result() for one in pending] == [1, 1]
    assert [run["status"] for run in list_runs()] == ["finished", "finished"]
    assert len(ibm.jobs) == 2


def test_a_run_survives_an_edit_of_qfr_that_is_undone(ibm, edit_qfr):
    ibm.queue_wait = 100
    for name in ("first", "second", "first"):
        edit_qfr(name, rekeyed=True)
        pending = qfr.submit(count_up, 4, 1, backend=quick())
    assert pending.result() == 5
    assert len(ibm.jobs) == 1


def test_a_damaged_job_blocks_only_its_own_function_after_an_edit_of_qfr(ibm, edit_qfr):
    qfr.submit(count_up, 0, 1, backend=quick())
    next(ledger.ledger_folder().glob("*/job-1.json")).write_text("{")
    edit_qfr("edited", rekeyed=True)
    with pytest.raises(qfr.InputError, match="damaged"):
        count_up(0, 1, backend=quick())
    assert qfr.trace([[2.0, 1], [1, 3]], backend=quick()).value == 5
    assert len(ibm.jobs) == 2


def test_a_function_that_cannot_be_hashed_still_resumes_its_run(ibm):
    lock = threading.Lock()
    for _ in range(2):
        pending = qfr.submit(count_from, lambda: 4 + lock.locked(), quick())
    assert pending.result() == 5
    assert len(ibm.jobs) == 1


def test_blocks_of_one_run_nest():
    rehearsal = qfr.Device(REHEARSAL, budget=60)
    with qfr.one_run():
        with qfr.one_run():
            count_up(0, 1, backend=rehearsal)
        assert list_runs()[0]["status"] == "ready to resume"
    assert list_runs()[0]["status"] == "finished"
