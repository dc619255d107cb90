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
