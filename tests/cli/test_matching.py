from pathlib import Path

import numpy as np
from PIL import Image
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
    assert "no use for depth" in qfr("match a.png b.png --solver anneal --depth 2", 2).err


def test_search(qfr):
    picture = Image.fromarray(bundled.camera()[::3, ::3])
    Path("album/trip").mkdir(parents=True)
    Path("empty").mkdir()
    Path("album/notes.txt").write_text("not a picture")
    picture.save("query.png")
    picture.rotate(90).save("album/trip/turned.png")
    Image.fromarray(bundled.coins()[::3, ::3]).save("album/coins.png")
    run = qfr("search query.png album --levels 1 --limit 60 --seed 0")
    assert run.out.startswith("The object is in 1 of 2 pictures.")
    assert "turned.png" in run.out
    assert run.err.count("read query.png: 171x171 picture; 2 pictures to search") == 1
    assert "coins" not in run.err
    assert "skipped album/notes.txt" in run.err
    found = qfr("search query.png album/coins.png --levels 1 --json").json
    assert (found["searched"], found["hits"]) == (1, [])
    assert "holds no pictures" in qfr("search query.png empty", 2).err
