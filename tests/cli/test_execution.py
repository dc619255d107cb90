import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from qfr.cli import run
from qfr.execution.ibm.ledger import ledger_folder

TRACE = "trace a.txt --backend ibm:ibm_manila"


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    np.savetxt(tmp_path / "a.txt", [[2, 1], [1, 3]])


def test_a_dry_run_submits_and_writes_nothing(qfr, ibm):
    assert qfr(f"{TRACE} --dry-run --json").json["rounds"] == 1
    assert "two-qubit gates" in qfr("demo --people 2 --dry-run").out
    assert not ibm.jobs
    assert not Path("qfr-demo.png").exists()


def test_submitting_needs_a_yes(qfr, ibm, monkeypatch, capsys):
    for answer, status in (("", 2), ("n\n", 2), ("y\n", 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert run(TRACE.split()) == status
        assert "device time" in capsys.readouterr().err
        assert len(ibm.jobs) == (status == 0)
    assert qfr(f"{TRACE} --yes --json").json["value"] == 5


def test_jobs_are_listed_fetched_and_shown(qfr, ibm):
    assert "No run" in qfr("jobs").out
    ibm.queue_wait = 100
    assert "same call again" in qfr(f"{TRACE} --yes --timeout 0", 1).err
    (row,) = qfr("jobs list --json").json["value"]
    assert row["status"] == "waiting"
    ibm.clock.sleep(200)
    assert qfr(f"jobs fetch {row['id'][:6]} --json").json["jobs"][0]["counts"] == [{"5": 128}]
    qfr(TRACE)
    assert "value 5.0" in qfr(f"jobs show {row['id']}").out
    assert "estimate cap billed status" in " ".join(qfr("jobs").out.split())
    assert "2.0 s 6.0 s 2.0 s, 0.0441 RU finished" in " ".join(qfr("jobs").out.split())
    assert "finished" in qfr(f"jobs cancel {row['id']}").out
    assert "no run or job" in qfr("jobs show nothing", 2).err


def test_an_output_that_could_not_be_written_costs_no_second_job(qfr, ibm, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("qfr.execution.export", full)
        qfr(f"{TRACE} --yes --export sum.qasm", 1)
    qfr(f"{TRACE} --export sum.qasm")
    assert len(ibm.jobs) == 1


def test_enrolment_reaches_the_question(qfr, lfw, monkeypatch, capsys):
    """Its arguments, a recognizer and a progress bar among them, must all have keys."""
    Path("faces").mkdir()
    for name, face in zip("AB", lfw, strict=False):
        Image.fromarray((255 * face).astype(np.uint8)).save(f"faces/{name}.png")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    command = "enroll faces --out g.npz --size 2 --descriptor weights --backend ibm:fake_torino"
    assert run(command.split()) == 2
    assert "not confirmed" in capsys.readouterr().err


def test_a_damaged_run_is_listed_beside_the_others(qfr):
    for _ in range(2):
        qfr("trace a.txt --backend ibm:fake_manila --yes --seed 0")
    next(ledger_folder().glob("*-1/run.json")).write_text("")
    listing = qfr("jobs").out
    assert all(word in listing for word in ("unreadable", "finished", "qfr jobs cancel"))


def test_export(qfr):
    qfr("trace a.txt --export sum.qasm")
    assert Path("sum.qasm").read_text().startswith("OPENQASM 3")
