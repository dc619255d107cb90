import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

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


def test_a_classical_gallery_is_used_on_a_device(qfr, faces):
    qfr("enroll faces --out g --size 8 --classical")
    found = qfr("identify g faces/ann/0.PNG --backend fake_torino --seed 0")
    assert "ideal Aer" in found.err
    assert re.search(r"0.PNG +ann .* \+- .* passed", found.out)


def test_from_pictures_to_names(qfr, faces):
    Path("faces/README").write_text("faces")
    Path("faces/ann/.DS_Store").write_bytes(b"\0\0")
    Path("faces/ann/notes.txt").write_text("hello")
    enrolled = qfr("enroll faces --out g --size 8 --json")
    assert (enrolled.json["value"], enrolled.json["pictures"]) == (["ann", "bö"], 6)
    assert enrolled.err.count("notice: skipped") == 3
    assert qfr("ghost faces/bö/0.PNG --photons 9000 --out ghost.npy --json").json["snr"] > 3
    found = qfr("identify g ghost.npy stranger.png --json").json
    assert (found["value"], found["status"]) == (["bö", "unknown"], "passed")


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


def test_photographs(qfr):
    portraits = {"ann": data.astronaut(), "<b>": data.astronaut()[:, ::-1], "cup": data.coffee()}
    Path("people").mkdir()
    for name, picture in portraits.items():
        Image.fromarray(picture).resize((1024, 1024)).save(f"people/{name}.jpg")
    run = qfr("enroll people --out g --classical --size 16 --report e.html --json")
    assert (run.json["value"], run.json["left_out"]) == (["<b>", "ann"], ["people/cup.jpg"])
    assert "people/cup.jpg: no face was found" in run.err
    head = {"top": 102, "left": 340, "height": 260, "width": 216}
    assert run.json["places"]["people/ann.jpg"]["box"] == pytest.approx(head, abs=12)
    page = Path("e.html").read_text()
    assert (page.count("<img"), page.count("<b>")) == (5, 0)
    found = qfr("identify g people/ann.jpg people/cup.jpg --report i.csv --json").json
    assert found["places"][0]["box"] == pytest.approx(head, abs=12)
    assert found["notes"][0] in Path("i.csv").read_text()
    row = qfr("identify g people/cup.jpg").out.splitlines()[-1]
    assert row.startswith("people/cup.jpg  unknown")
    assert row.endswith("no face was found in it")
    assert "margin" in qfr("verify g people/ann.jpg ann").out


def test_shortcuts_are_named_wherever_the_checks_are(qfr, faces):
    qfr("enroll faces --out g --size 4 --solver qsvt")
    for line in ("identify g faces/ann/0.PNG", "evaluate faces --train 2 --size 4 --solver qsvt"):
        [shortcut, *_] = qfr(f"{line} --json").json["shortcuts"]
        assert shortcut in qfr(f"{line} --report r.html").out
        assert html.escape(shortcut) in Path("r.html").read_text()


def test_evaluate(qfr, faces):
    report = qfr("evaluate faces --train 2 --size 4 --seed 0 --json").json
    assert set(report["methods"]) > {"qfr", "classical twin", "eigenfaces", "Fisherfaces"}
    assert (report["value"], report["agreement"], report["status"]) == (1, [2], "passed")
    assert report["confusion"]["counts"] == [[1, 0], [0, 1]]
    shutil.copy("faces/ann/0.PNG", "faces/ann/copy.png")
    run = qfr("evaluate faces --train 1 --splits 2 --classical --size 8 --report r.html")
    assert "duplicate pictures" in run.err
    assert "eigenfaces" in run.out
    for caption in ("ROC curve", "rank curve", "confusion matrix", "equal error rate"):
        assert caption in Path("r.html").read_text()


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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enroll empty --out g", "empty: the folder holds no pictures"),
        ("enroll missing --out g", "missing: no such folder"),
        ("enroll faces --out nowhere/g", "does not exist"),
        ("enroll faces", "--out"),
        ("enroll --out g", "give a folder"),
        ("enroll faces --out g --add", "g: cannot be read"),
        ("enroll faces --out g --classical --shots 5", "no --shots"),
        ("evaluate faces --no-camera", "needs --photons"),
        ("identify stranger.png stranger.png", "stranger.png: is no qfr-gallery file"),
        ("ghost nan.npy --photons 5 --out o.png", "nan.npy: the picture contains NaN"),
        ("ghost stranger.png --photons 5 --out o.jpg", "saved as"),
        ("ghost stranger.png --photons many --out o.png", "--photons"),
        ("evaluate faces --train 9", "lower train"),
        ("enroll faces --out g --add --replace", "neither --add nor --remove"),
        ("enroll faces --out g --remove ann", "needs --add"),
        ("enroll faces --out g --person ann --labels l.csv", "either --labels or --person"),
        ("enroll faces --out g --threshold 1 --calibrate faces", "either --threshold or"),
        ("enroll faces --out g --report r.doc", "must end in .html"),
    ],
)
def test_bad_input_is_one_line(line, message, qfr, faces):
    Path("empty").mkdir()
    np.save("nan.npy", np.full((4, 4), np.nan))
    assert message in qfr(line, 2).err
