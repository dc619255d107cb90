import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from qfr.faces import FaceRecognizer

TRACE = "trace a.txt --backend ibm:ibm_torino"


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    np.savetxt(tmp_path / "a.txt", [[2, 1], [1, 3]])


def test_a_dry_run_submits_and_writes_nothing(qfr, ibm):
    assert qfr("det a.txt --backend ibm:ibm_miami --dry-run --json").json["rounds"] == 3
    assert "two-qubit gates" in qfr("demo --people 2 --dry-run").out
    assert not ibm.jobs()
    assert not Path("qfr-demo.png").exists()


def test_submitting_needs_a_yes(qfr, ibm, monkeypatch, capsys):
    from qfr.cli import run

    for answer, status in (("", 2), ("n\n", 2), ("y\n", 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert run(TRACE.split()) == status
        assert "device time" in capsys.readouterr().err
        assert len(ibm.jobs()) == (status == 0)
    assert qfr(f"{TRACE} --yes --json").json["value"] == 5


def test_jobs_are_listed_fetched_and_shown(qfr, ibm):
    assert "No run" in qfr("jobs").out
    ibm.state = {"status": "Queued"}
    assert "same call again" in qfr(f"{TRACE} --yes --timeout 0", 1).err
    (run,) = qfr("jobs list --json").json["value"]
    assert run["status"] == "waiting"
    ibm.state = {"status": "Completed"}
    assert qfr(f"jobs fetch {run['id'][:6]} --json").json["jobs"][0]["counts"] == [{"5": 128}]
    qfr(TRACE)
    assert "value 5.0" in qfr(f"jobs show {run['id']}").out
    assert "finished" in qfr(f"jobs cancel {run['id']}").out
    assert "no run or job" in qfr("jobs show nothing", 2).err


def test_a_gallery_that_could_not_be_written_costs_no_second_job(qfr, ibm, lfw, monkeypatch):
    Path("faces").mkdir()
    for name, face in zip("AB", lfw, strict=False):
        Image.fromarray((255 * face).astype(np.uint8)).save(f"faces/{name}.png")
    run = "--backend ibm:ibm_torino --yes --shots 1024"

    def full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(FaceRecognizer, "save", full)
        qfr(f"enroll faces --out g.npz --size 4 --seed 1 {run}", 1)
    sent = len(ibm.jobs())
    qfr(f"enroll faces --out g.npz --size 4 --seed 1 {run}")
    assert len(ibm.jobs()) == sent
    assert qfr(f"identify g.npz faces/B.png --photons 1e5 {run} --json").json["value"] == ["B"]


def test_resources_and_export(qfr):
    assert qfr("resources encode --size 1048576 --json").json["two_qubit_gates"] == 2**20 - 2
    assert "only noise" in qfr("resources solve --size 64 --backend fake_torino").out
    qfr("resources sort --size 4", 2)
    qfr("trace a.txt --export sum.qasm")
    assert Path("sum.qasm").read_text().startswith("OPENQASM 3")
