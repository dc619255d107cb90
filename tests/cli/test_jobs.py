import numpy as np
import pytest

from qfr.execution.ibm.ledger import ledger_folder

TRACE = "trace a.txt --backend ibm:ibm_manila"


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    np.savetxt(tmp_path / "a.txt", [[2, 1], [1, 3]])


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


def test_a_damaged_run_is_listed_beside_the_others(qfr):
    for _ in range(2):
        qfr("trace a.txt --backend ibm:fake_manila --yes --seed 0")
    next(ledger_folder().glob("*-1/run.json")).write_text("")
    listing = qfr("jobs").out
    assert all(word in listing for word in ("unreadable", "finished", "qfr jobs cancel"))
