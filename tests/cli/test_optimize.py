from pathlib import Path


def test_mis(qfr):
    Path("star.clq").write_text("p edge 4 3\ne 1 2\ne 1 3\ne 1 4\n")
    assert qfr("mis star.clq --json").json["vertices"] == [2, 3, 4]
    assert qfr("mis star.clq --complement --solver exact").out.startswith("2 vertices: 1 ")
    assert "uniform control" in qfr("mis star.clq").out
    assert "Of the size 3, the circuits' samples found 3" in qfr("mis star.clq").out
    assert "no use for time_limit" in qfr("mis star.clq --time-limit 60", 2).err
    assert "no use for depth" in qfr("mis star.clq --solver anneal --depth 2", 2).err
    Path("loop.txt").write_text("1 2\n2 3\n3 3\n3 4\n1 1\n")
    assert qfr("mis loop.txt --json").json["vertices"] == [2, 4]
    Path("bad.txt").write_text("1 2\n3 x\n2 3\n")
    assert "bad.txt: line 2" in qfr("mis bad.txt", 2).err


def test_qap(qfr):
    Path("tiny.dat").write_text("3\n\n0 5 1\n5 0 2\n1 2 0\n\n0 9 1\n9 0 4\n1 4 0\n")
    assert qfr("qap tiny.dat --json").json["details"]["objective"] == 44
    assert "Before repair" in qfr("qap tiny.dat --solver qaoa").out
    Path("short.dat").write_text("3\n1 2 3")
    assert "needs 18" in qfr("qap short.dat", 2).err
