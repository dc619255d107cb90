import re
from pathlib import Path

import pytest
from PIL import Image


def test_demo(qfr, monkeypatch):
    monkeypatch.delenv("QFR_DATA", raising=False)
    demo = qfr("demo --people 2 --json").json
    assert demo["value"] == demo["reference"] == ["A", "B"]
    assert (demo["status"], demo["probes"]) == ("passed", "moved and relit copies")
    assert (demo["no_camera"]["value"], demo["no_camera"]["status"]) == (["A"], "passed")
    stages = [stage["name"] for stage in demo["checks"]]
    assert stages == ["qpca", "logdet", "trace", "divergence", "recognition"]
    assert Image.open("qfr-demo.png").width > 1000


def test_a_noisy_demo_says_what_was_classical(qfr, monkeypatch):
    monkeypatch.delenv("QFR_DATA", raising=False)
    out = qfr("demo --people 2 --backend fake_fez").out
    assert "2 of 2 named rightly" in out
    assert "Enrolment ran on ideal Aer. A classical whitening" in out
    assert 0.8 < float(re.search(r"correlation of (\S+)", out)[1]) < 0.95


@pytest.mark.parametrize("option", ["--out figure.doc", "--backend moon", "--people 13"])
def test_a_bad_option_of_the_demo_is_one_line(qfr, option):
    assert option.split()[1] in qfr(f"demo {option}", 2).err


def test_resources(qfr):
    assert qfr("resources encode --size 1048576 --json").json["two_qubit_gates"] == 2**20 - 2
    assert "only noise" in qfr("resources solve --size 64 --backend fake_torino").out
    qfr("resources sort --size 4", 2)
    corrected = qfr("resources solve --size 64 --error-rate 1e-4 --json").json["fault_tolerant"]
    assert (
        corrected != qfr("resources solve --size 64 --fault-tolerant --json").json["fault_tolerant"]
    )


def test_a_study_with_a_failed_cell_prints_its_table_and_exits_with_one(qfr):
    Path("s.toml").write_text('task = "imaging"\nsize = 4\ndose = [-1, 1000]')
    assert "2 cells: 0 reused, 1 ended in an error" in qfr("study s.toml --workers 1", 1).out
