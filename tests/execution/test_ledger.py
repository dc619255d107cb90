"""Runs on IBM's client against the stand-in: nothing is lost, and nothing is sent twice."""

import json
import logging
import signal
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.utils.utils import is_isa_circuit
from sklearn.base import clone

import qfr
from qfr.execution import batches, cancel_run, fetch_run, list_runs, show_run
from qfr.execution.ibm import ledger
from tests.stand_in import DEVICES, TOKEN

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -1])
STEPS = ["before submit", "after submit", "wait", "before fetch", "after fetch"]
QUEUED = {"status": "Queued"}


def device(name="ibm_torino", **options):
    return qfr.Device(f"ibm:{name}", **{"budget": 1e4} | options)


def quick(**options):
    return device(twirl=False, decouple=False, **options)


class Killed(BaseException):
    pass


def kill_at(server, step, jobs_before=0):
    def hook(name):
        if name == step and len(server.jobs()) >= jobs_before + (step != "before submit"):
            server.step = lambda name: None
            raise Killed

    server.step = hook


@pytest.mark.parametrize("name", DEVICES)
def test_submitted_circuits_are_isa_and_twirled_where_they_can_be(ibm, name):
    assert qfr.divergence(A, A + 1, backend=device(name), shots=256, seed=0).passed
    qfr.independent_set(np.eye(4, k=1), backend=device(name), shots=64)
    target, kinds = DEVICES[name]().target, set()
    for job in ibm.jobs():
        items = ibm.program(job).items
        assert {is_isa_circuit(item.circuit, target) for item in items} == {""}
        kinds.add((items[0].circuit.has_control_flow_op(), hasattr(items[0], "samplex")))
    assert kinds == {(False, True)} | ({(True, False)} if name == "ibm_torino" else set())
    assert "delay" in ibm.program(ibm.jobs()[-1]).items[0].circuit.count_ops()


@pytest.mark.parametrize("step", STEPS)
def test_sigkill_at_each_step_loses_nothing_and_repeats_nothing(ibm, tmp_path, step):
    np.savetxt(tmp_path / "a.txt", 3 * A)
    script = f"""
import os, pytest, signal, sys
from qfr.cli import run
from tests.stand_in import install
server = install({str(ibm.folder)!r}, pytest.MonkeyPatch())
server.step = lambda name: name == {step!r} and os.kill(os.getpid(), signal.SIGKILL)
run(["trace", {str(tmp_path / "a.txt")!r}, "--backend", "ibm:ibm_torino", "--yes"])
"""
    child = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert child.returncode == -signal.SIGKILL
    assert qfr.trace(3 * A, backend=device()).value == 15
    assert len(ibm.jobs()) == 1
    assert [run["status"] for run in list_runs()] == ["finished"]


@pytest.mark.parametrize("step", STEPS)
def test_a_later_round_resumes_after_a_recalibration(ibm, step):
    kill_at(ibm, step, jobs_before=2)
    with pytest.raises(Killed):
        qfr.eigh(A, backend=quick(), shots=1000)  # no seed: its random states must replay
    ibm.recalibrated = True
    result = qfr.eigh(A, backend=quick(), shots=1000)
    (run,) = list_runs()
    jobs = [job for job in show_run(run["id"])["jobs"] if job["status"] == "done"]
    assert result.passed
    assert len(ibm.jobs()) == len(jobs)
    assert sum(len(job["keys"]) for job in jobs) == result.resources.runs


def test_a_finished_run_is_repeated_with_new_samples(ibm):
    first, second = (qfr.encode(B, backend=quick(), seed=1) for _ in range(2))
    assert first.raw != second.raw
    stored = show_run(list_runs()[0]["id"])
    assert stored["result"]["value"] == first.value.tolist()
    assert list(stored["jobs"][0]["counts"][0].values()) == list(first.raw[0].values())


def test_one_run_keeps_earlier_calls_until_the_block_ends(ibm):
    def script():
        with qfr.one_run():
            return [qfr.encode(B, backend=quick()).raw for _ in range(2)]

    kill_at(ibm, "wait", jobs_before=1)
    with pytest.raises(Killed):
        script()
    first, second = script()
    assert first != second
    assert len(ibm.jobs()) == 2


def test_submit_returns_at_once_and_collects_later(ibm):
    ibm.state = QUEUED
    pending = qfr.submit(qfr.det, A, backend=quick())
    assert not pending.done()
    with pytest.raises(qfr.PendingError, match="timed out"):
        pending.result(timeout=0.05)
    ibm.state = {"status": "Completed"}
    assert qfr.det(A, backend=quick()).value == pytest.approx(5, rel=0.2)
    assert pending.result().passed
    assert len(ibm.jobs()) == 3


def test_an_estimator_is_not_fitted_by_its_dry_run(ibm, rng):
    ibm.state = QUEUED
    model = qfr.QPCA(1, backend=quick(), shots=1000)
    pending = qfr.submit(model.fit, rng.normal(size=(20, 2)) * [3, 1])
    assert not hasattr(model, "components_")
    ibm.state = {"status": "Completed"}
    assert pending.result() is model
    assert abs(model.components_[0, 0]) > 0.9


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"status": "Failed", "reason": f"bad key {TOKEN}"}, r"failed \(.*bad key \[token\]"),
        ({"status": "Cancelled"}, "was cancelled"),
        ({"status": "Cancelled", "reason": "too long", "reasonCode": 1305}, "limit of device time"),
    ],
)
def test_an_ended_job_is_explained_and_sent_again_on_request(ibm, tmp_path, state, message):
    ibm.state = state
    with pytest.raises(qfr.BackendError, match=message):
        qfr.trace(A, backend=quick())
    assert len(ibm.jobs()) == 1
    ibm.state = {"status": "Completed"}
    assert qfr.trace(A, backend=quick()).value == 5
    assert not [p for p in (tmp_path / "ledger").rglob("*.json") if TOKEN in p.read_text()]


@pytest.mark.parametrize("step", STEPS)
def test_a_network_error_shows_no_token_and_costs_no_job(ibm, caplog, step):
    def fail(name):
        if name == step:
            ibm.step = lambda name: None
            raise RequestsApiError(f"401 for apikey={TOKEN}")

    ibm.step = fail
    with caplog.at_level(logging.DEBUG), pytest.raises(qfr.BackendError) as caught:
        qfr.trace(A, backend=quick())
    assert TOKEN not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert qfr.trace(A, backend=quick()).value == 5
    assert len(ibm.jobs()) == 1


def test_a_budget_is_needed_and_is_shared_by_clones(ibm):
    with pytest.raises(qfr.RefusedError, match="budget=SECONDS"):
        qfr.solve(A, B, backend="ibm:ibm_torino")
    with pytest.raises(qfr.RefusedError, match="3 s left"):
        qfr.det(A, backend=quick(budget=3))
    assert not ibm.jobs()
    assert not list_runs()
    small = quick(budget=3)
    qfr.trace(A, backend=clone(qfr.QPCA(backend=small)).backend)
    with pytest.raises(qfr.RefusedError, match="1 s left"):
        qfr.trace(A, backend=small)


def test_a_run_that_a_later_round_would_drown_is_refused_before_any_job(ibm, rng):
    with pytest.raises(qfr.RefusedError, match=r"qft_multiplier .* only noise"):
        qfr.det(A, tol=1e-2, backend=device())
    assert not ibm.jobs()
    assert qfr.encode(rng.random(512), tol=1e-3, backend=quick(force=True), check=False).raw


def test_the_estimate_is_what_gets_submitted(ibm):
    cost = qfr.estimate(qfr.inv, A, backend="ibm:ibm_torino")
    assert not ibm.jobs()
    paying = quick()
    qfr.inv(A, backend=paying)
    assert (cost.jobs, cost.circuits) == (1, len(ibm.program(ibm.jobs()[0]).items))
    assert paying.spent == pytest.approx(cost.seconds, rel=0.01)


def test_a_round_is_split_within_the_limits(ibm, monkeypatch):
    monkeypatch.setattr(batches, "MAX_EXECUTIONS", 5000)
    assert qfr.inv(A, backend=quick(), shots=1000).passed
    assert [len(ibm.program(job).items) for job in ibm.jobs()] == [5, 3]
    with pytest.raises(qfr.InputError, match="shots must be at most"):
        qfr.inv(A, backend=quick(), shots=2000)


def test_fetch_and_cancel(ibm):
    ibm.state = QUEUED
    for matrix in (A, 3 * A, 5 * A):
        qfr.submit(qfr.trace, matrix, backend=quick())
    ids = [job["id"] for job in ibm.jobs()]
    assert cancel_run(ids[0])["status"] == "cancelled"
    assert ibm.jobs()[0]["state"] == {"status": "Cancelled"}
    ibm.state = {"status": "Completed"}
    assert fetch_run(ids[1])["status"] == "ready to resume"
    for gone in ids[1:]:
        (ibm.folder / f"{gone}.json").unlink()
    assert qfr.trace(3 * A, backend="ibm:ibm_torino").value == 15  # paid for, so needs no budget
    with pytest.raises(qfr.BackendError, match="qfr jobs cancel"):
        qfr.trace(5 * A, backend=quick())
    cancel_run(ids[2])
    assert qfr.trace(5 * A, backend=quick()).value == 25


def test_cancelling_a_run_with_no_open_job_gives_it_up(ibm):
    kill_at(ibm, "before submit", jobs_before=1)
    with pytest.raises(Killed):
        qfr.det(A, backend=quick())
    (run,) = list_runs()
    assert cancel_run(run["id"])["status"] != "finished"
    assert cancel_run(run["id"])["status"] == "finished"
    qfr.det(A, backend=quick())
    assert len(ibm.jobs()) == 1 + 3


def test_two_processes_cannot_make_the_same_run(ibm):
    ibm.state = QUEUED
    qfr.submit(qfr.trace, A, backend=quick())
    key = list_runs()[0]["id"].split("-")[0]
    with ledger.locked(key), pytest.raises(qfr.BackendError, match="another process"):
        qfr.trace(A, backend=quick())


def test_a_damaged_or_newer_record_stops_the_run(ibm):
    ibm.state = QUEUED
    qfr.submit(qfr.trace, A, backend=quick())
    (path,) = ledger.ledger_folder().glob("*/job-1.json")
    newer = json.dumps(json.loads(path.read_text()) | {"version": 99})
    for text, message in ((newer, "upgrade qfr"), ("{", "damaged")):
        path.write_text(text)
        with pytest.raises(qfr.InputError, match=message):
            qfr.trace(A, backend=quick())
    assert len(ibm.jobs()) == 1


def test_a_missing_account_or_device_is_named(ibm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("QISKIT_IBM_TOKEN")
        with pytest.raises(qfr.InputError, match="no IBM Quantum account"):
            qfr.trace(A, backend="ibm:ibm_torino")
    with pytest.raises(qfr.InputError, match="it has ibm_torino, ibm_miami"):
        qfr.trace(A, backend="ibm:torino")


@pytest.mark.parametrize("backend", ["ibm:ibm_torino", "fake_berlin"])
def test_without_the_extra_the_message_says_how_to_install_it(ibm, monkeypatch, backend):
    for name in ("qiskit_ibm_runtime", "qiskit_ibm_runtime.fake_provider"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(qfr.InputError, match=r'pip install "\.\[ibm\]"'):
        qfr.trace(A, backend=backend)


def test_the_clients_local_mode():
    result = qfr.encode([1, 2], backend=qfr.Device("ibm:fake_manila", budget=60), shots=500)
    assert result.passed
    assert result.resources.shots == 512  # twirling rounds up
    assert list_runs()[0]["backend"] == "fake_manila"
