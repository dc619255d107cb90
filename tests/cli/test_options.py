import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from qfr.cli import run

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


def test_export(qfr):
    qfr("trace a.txt --export sum.qasm")
    assert Path("sum.qasm").read_text().startswith("OPENQASM 3")
