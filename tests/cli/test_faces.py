import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from qfr.imaging.ghost import ghost_images


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((picture / (picture.max() or 1) * 255).astype(np.uint8)).save(path)


@pytest.fixture
def faces(qfr, lfw):
    for seed, (name, face) in enumerate(zip(["ann", "bö"], lfw, strict=False)):
        for index, picture in enumerate(ghost_images([face] * 3, 1e5, seed)):
            save(f"faces/{name}/{index}.PNG", picture)
    save("stranger.png", lfw[30])


def test_demo(qfr):
    demo = qfr("demo --people 3 --json").json
    assert demo["value"] == demo["reference"] == ["A", "B", "C"]
    assert demo["passed"] is True
    assert [stage["name"] for stage in demo["checks"]] == (
        ["encode", "qpca", "inv", "logdet", "trace", "divergence"]
    )
    assert Image.open("qfr-demo.png").width > 1000


def test_from_pictures_to_names(qfr, faces):
    Path("faces/README").write_text("faces")
    Path("faces/ann/.DS_Store").write_bytes(b"\0\0")
    Path("faces/ann/notes.txt").write_text("hello")
    enrolled = qfr("enroll faces --out g --size 12 --json")
    assert (enrolled.json["value"], enrolled.json["pictures"]) == (["ann", "bö"], 6)
    assert enrolled.err.count("notice: skipped") == 3
    assert qfr("ghost faces/bö/0.PNG --photons 9000 --out ghost.npy --json").json["snr"] > 3
    found = qfr("identify g ghost.npy stranger.png --threshold 20 --json").json
    assert (found["value"], found["passed"]) == (["bö", "unknown"], True)
    assert "ann" in qfr("identify g faces/ann/1.PNG --photons 9000 --top 1").out.splitlines()[-1]


def test_one_file_per_person_and_calibration(qfr, faces, lfw):
    save("flat/ann.jpg", lfw[0])
    save("flat/bö.png", lfw[1])
    save("faces/nobody/1.png", lfw[9])
    enrolled = qfr("enroll flat --out g --classical --calibrate faces --json").json
    assert enrolled["threshold"] > 0
    assert qfr("identify g faces/ann/0.PNG stranger.png --json").json["value"] == ["ann", "unknown"]


def test_evaluate(qfr, faces):
    report = qfr("evaluate faces --train 2 --size 6 --seed 0 --json").json
    assert set(report["methods"]) == {"qfr", "classical twin", "eigenfaces", "Fisherfaces"}
    assert (report["value"], report["agreement"], report["passed"]) == (1, [2], True)
    shutil.copy("faces/ann/0.PNG", "faces/ann/copy.png")
    run = qfr("evaluate faces --train 1 --splits 2 --classical")
    assert "duplicate pictures" in run.err
    assert "eigenfaces" in run.out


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
    qfr("enroll faces --out g --classical")
    before = Path("g").read_bytes()
    spoil(Path("faces/ann/0.PNG"))
    assert message in qfr("enroll faces --out g --classical", 2).err
    assert Path("g").read_bytes() == before


def test_a_failed_check_keeps_the_gallery(qfr, faces):
    Path("g").write_text("earlier")
    assert "not written" in qfr("enroll faces --out g --size 2 --shots 30 --seed 0", 3).out
    assert Path("g").read_text() == "earlier"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enroll empty --out g", "empty: the folder holds no pictures"),
        ("enroll missing --out g", "missing: no such folder"),
        ("enroll faces --out nowhere/g", "does not exist"),
        ("enroll faces", "--out"),
        ("identify stranger.png stranger.png", "stranger.png: is not a qfr gallery"),
        ("ghost nan.npy --photons 5 --out o.png", "nan.npy: the picture contains NaN"),
        ("ghost stranger.png --photons 5 --out o.jpg", "saved as"),
        ("ghost stranger.png --photons many --out o.png", "--photons"),
        ("evaluate faces --train 9", "lower train"),
        ("demo --out figure.doc", "figure.doc"),
        ("demo --backend moon", "moon"),
    ],
)
def test_bad_input_is_one_line(line, message, qfr, faces):
    Path("empty").mkdir()
    np.save("nan.npy", np.full((4, 4), np.nan))
    assert message in qfr(line, 2).err
