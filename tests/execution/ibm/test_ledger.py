"""Damaged ledgers, and those of earlier formats: nothing is lost, and nothing is sent twice."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from qiskit import qpy

import qfr
from qfr.execution import cancel_run, list_runs, show_run
from qfr.execution.ibm import ledger
from tests.stand_in.helpers import quick
from tests.stand_in.ordeal import Killed, count_up, mortal

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -2])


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


def test_qfrs_stamp_follows_the_source_that_the_process_runs(tmp_path, monkeypatch):
    def stamp(text, written_at, imported_at):
        (tmp_path / "module.py").write_text(text)
        os.utime(tmp_path / "module.py", (written_at, written_at))
        monkeypatch.setattr(ledger, "_IMPORTED_AT", imported_at)
        return ledger.this_qfr.__wrapped__()

    monkeypatch.setattr(ledger, "_PACKAGE", tmp_path)
    first = stamp("a = 1", written_at=10, imported_at=20)
    assert first.startswith(f"{qfr.__version__}+")
    (tmp_path / ".#module.py").symlink_to("an editor's lock, which leads nowhere")
    assert stamp("a = 1", written_at=30, imported_at=40) == first
    edited = stamp("a = 2", written_at=50, imported_at=60)
    # A process that was already open when the file changed still runs the old text.
    assert edited not in (first, stamp("a = 2", written_at=50, imported_at=40))


def test_a_newer_record_is_left_alone():
    count_up(0, 1, backend=qfr.Device("ibm:fake_manila", budget=100))
    (path,) = ledger.ledger_folder().glob("*/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    assert "upgrade qfr" in list_runs()[0]["problem"]
    with pytest.raises(qfr.InputError, match="upgrade qfr"):
        cancel_run(path.parent.name)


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
    # The release stored its circuits in QPY version 18, which the oldest Qiskit cannot read.
    if qpy.QPY_VERSION >= 18:
        assert "cx" in solved.circuits.compiled[0].count_ops()
    # Whether or not today's qfr builds the same circuits, it sends none. The job is not there.
    ring = np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)
    with pytest.raises((qfr.RefusedError, qfr.BackendError), match=r"other circuits|no longer"):
        qfr.independent_set(ring, backend=quick(), shots=64)
    assert len(ibm.jobs) == 1


def test_format_3_resumes_with_its_seed_and_bills(ibm):
    """qfr 0.3.0 wrote it, and fetched both jobs."""
    shutil.copytree(Path(__file__).with_name("ledger_format_3"), ledger.ledger_folder())
    device = quick()
    assert count_up(4, backend=device) == 6
    assert not ibm.jobs
    assert (device.committed, list_runs()[0]["status"]) == (12, "finished")


def test_circuits_from_a_newer_qiskit_are_reported_and_cost_no_job(ibm, caplog):
    qfr.submit(qfr.encode, [3, 4], backend=quick())
    (path,) = ledger.ledger_folder().glob("*/job-1.qpy")
    stored = bytearray(path.read_bytes())
    stored[len("QISKIT")] = 99
    path.write_bytes(stored)
    result = qfr.encode([3, 4], backend=quick())
    assert result.value == pytest.approx([0.6, 0.8], abs=0.05)
    assert (result.circuits.compiled, len(ibm.jobs)) == ([None], 1)
    assert "lacks the compiled circuits" in caplog.text
    assert "99" in caplog.messages[-1].partition(path.name)[2]


def test_a_run_whose_own_record_is_missing_is_not_started_afresh(ibm):
    qfr.submit(count_up, 0, 1, backend=quick())
    next(ledger.ledger_folder().glob("*/run.json")).unlink()
    with pytest.raises(qfr.InputError, match="missing from the job ledger"):
        count_up(0, 1, backend=quick())
    assert len(ibm.jobs) == 1
