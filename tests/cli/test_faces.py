import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data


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
