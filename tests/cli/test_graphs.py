from pathlib import Path

import numpy as np
from scipy.io import savemat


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
    Path("b.txt").write_text("x y z\n" + "\n".join(f"{x} {y} {x * y}" for x, y in shape))
    assert "not the 59 of the model" in qfr("graphs match model b.txt b.txt", 2).err
    assert "not a qfr graph model" in qfr("graphs match b.txt b.txt b.txt", 2).err
