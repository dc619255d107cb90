import re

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
