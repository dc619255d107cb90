from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat
from skimage import data as bundled


def test_match(qfr):
    picture = Image.fromarray(bundled.camera()[::3, ::3])
    picture.save("a.png")
    picture.rotate(90).save("b.png")
    Image.new("L", (40, 40)).save("blank.png")
    found = qfr("match a.png b.png --limit 60 --out m.png --seed 0 --json").json
    assert found["details"]["solver"] == "qaoa"
    assert np.shape(found["value"]) == (found["details"]["matches"], 4)
    assert Image.open("m.png").width > 1000
    assert qfr("match blank.png blank.png --out m.pdf").out.startswith("No common object: 0")
    assert "none.png" in qfr("match a.png none.png", 2).err


def test_mis(qfr):
    Path("star.clq").write_text("p edge 4 3\ne 1 2\ne 1 3\ne 1 4\n")
    assert qfr("mis star.clq --json").json["vertices"] == [2, 3, 4]
    assert qfr("mis star.clq --complement --solver exact").out.startswith("2 vertices: 1 ")
    assert "uniform control" in qfr("mis star.clq").out
    Path("bad.txt").write_text("1 2\n3 3\n")
    assert "bad.txt: line 2" in qfr("mis bad.txt", 2).err


def test_graphs(qfr, rng):
    Path("parts").mkdir()
    shape = rng.random((6, 2))
    for index in range(3):
        np.savetxt(f"parts/{index}.csv", shape + rng.normal(0, 0.01, (6, 2)), delimiter=",")
    savemat("parts/3.mat", {"pts_coord": shape.T})
    Path("parts/README").write_text("notes")
    Path("b.txt").write_text("x y\n" + "\n".join(f"{x} {y}" for x, y in shape[::-1] * 9))
    assert qfr("graphs train parts --out model --json").json["training_accuracy"] == 1
    for solver in ("tabu", "qaoa --candidates 2"):
        found = qfr(f"graphs match model parts/3.mat b.txt --solver {solver} --out m.png --json")
        assert found.json["value"] == [5, 4, 3, 2, 1, 0]
    assert "not a qfr graph model" in qfr("graphs match b.txt b.txt b.txt", 2).err


def test_qap(qfr):
    Path("tiny.dat").write_text("3\n\n0 5 1\n5 0 2\n1 2 0\n\n0 9 1\n9 0 4\n1 4 0\n")
    assert qfr("qap tiny.dat --json").json["details"]["objective"] == 44
    assert "Before repair" in qfr("qap tiny.dat --solver qaoa").out
    Path("short.dat").write_text("3\n1 2 3")
    assert "needs 18" in qfr("qap short.dat", 2).err
