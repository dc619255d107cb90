import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.cli.conftest import save


def test_keeping_a_gallery(qfr, faces, lfw):
    assert "rule for strangers rejects" in qfr("enroll faces --out g --classical --size 16").out
    for index in (1, 2):
        save(f"new/cy_{index}.png", np.roll(lfw[2], index, 0))
    assert "pass --add" in qfr("enroll new --out g --classical", 2).err
    assert "another --size" in qfr("enroll new --out g --add --size 8", 2).err
    added = qfr("enroll new --out g --add --report r.html --json").json
    assert added["value"] == ["ann", "bö", "cy"]
    new, earlier = Path("r.html").read_text().split("Stored earlier")
    assert (new.count("<img"), earlier.count("<img")) == (2 * 2, 6)
    assert qfr("identify g new faces/ann/0.PNG --json").json["value"] == ["cy", "cy", "ann"]
    line = "identify g faces/ann/1.PNG --photons 3e5 --no-camera --top 1 --seed 0"
    assert "ann" in qfr(line).out.splitlines()[-1]
    assert qfr("verify g new cy --json").json["value"] == [True, True]
    assert " no " in qfr("verify g stranger.png faces/ann/0.PNG").out
    assert "nobody called 'di'" in qfr("enroll --out g --remove di", 2).err
    assert qfr("enroll --out g --remove ann --json").json["value"] == ["bö", "cy"]
    Path("labels.csv").write_text("file,label\ncy_1.png,x\ncy_2.png,y")
    line = "enroll new --out g --classical --replace --labels labels.csv --json"
    assert qfr(line).json["value"] == ["x", "y"]
    assert qfr("enroll faces/ann --out g --add --person z --json").json["value"] == [*"xyz"]


def test_one_file_per_person_and_calibration(qfr, faces, lfw):
    save("flat/ann.jpg", lfw[0])
    save("flat/bö.png", lfw[1])
    save("faces/nobody/1.png", lfw[9])
    enrolled = qfr("enroll flat --out g --classical --calibrate faces --json").json
    assert (enrolled["rule"]["false_rejects"], enrolled["rule"]["false_accepts"]) == (0, 0)
    assert enrolled["threshold"] > 0
    assert qfr("identify g faces/ann/0.PNG stranger.png --json").json["value"] == ["ann", "unknown"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:150]), "0.PNG: is a truncated"),
        (lambda path: path.write_text("words"), "0.PNG: is not a picture"),
        (lambda path: save(path, np.zeros((9, 9))), "0.PNG: the picture is all black"),
        (lambda path: shutil.rmtree(path.parent), "at least two people"),
    ],
)
def test_a_failed_enrolment_keeps_the_gallery(spoil, message, qfr, faces):
    qfr("enroll faces --out g --classical --size 4")
    before = Path("g").read_bytes()
    spoil(Path("faces/ann/0.PNG"))
    assert message in qfr("enroll faces --out g --classical --replace", 2).err
    assert Path("g").read_bytes() == before


def test_a_failed_check_keeps_the_gallery(qfr, faces):
    Path("g").write_text("earlier")
    assert (
        "not written" in qfr("enroll faces --out g --size 2 --shots 30 --seed 0 --replace", 3).out
    )
    assert Path("g").read_text() == "earlier"


def test_a_bad_threshold_is_refused_before_any_picture_is_read(qfr):
    assert "threshold must be" in qfr("enroll missing --out g --threshold -1", 2).err
