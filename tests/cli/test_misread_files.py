"""Files that a reader which guesses takes for another problem."""

from pathlib import Path

import pytest

from qfr import InputError
from qfr.imaging import read_frames
from qfr.matching.graphs import read_keypoints

FILES = {
    "big.mtx": "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 1e+16\n2 2 1e+16\n",
    "fortran.mtx": "%%MatrixMarket matrix coordinate real general\n"
    "2 2 2\n1 1 2.0D+01\n2 2 4.0D-01\n",
    "banner.mtx": "%%matrixmarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n",
    "one_percent.mtx": "%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 2\n2 2 4\n",
    "ring.graph": "6 7\n2 6\n1 3 6\n2 4\n3 5\n4 6\n1 2 5\n",
    "pandas_edges.csv": ",u,v\n0,10,11\n1,11,12\n2,12,13\n3,13,14\n",
    "header.csv": "gene1,gene2\nA,B\nB,C\nC,A\n",
    "hash.csv": "source,target\nTeam #1,Team #2\nTeam #2,Team #3\n",
    "windows.csv": "source,target\nMüller,Ott\nMöller,Voss\n",
    "tuples.txt": "(1, 2)\n(2, 3)\n",
    "matlab_b.txt": "   1.0e+03 *\n\n    2.0000\n    1.0000\n",
    "r_b.csv": '"","x"\n"1",5\n"2",7\n',
    "error_cell.csv": "#DIV/0!\n5\n7\n",
    "pandas_points.csv": "0,1\n12.5,40.0\n30.25,8.5\n71.0,66.5\n",
    "total.csv": "part,x,y\na,1,2\nb,5,1\nc,3,8\nTotal,9,11\n",
    "landmarks.pts": "version: 1\nn_points: 3\n{\n1.5 2.5\n5 1\n3 8\n}\n",
    "twelve_bit.pgm": "P2\n2 2\n4095\n0 1\n50 4095\n",
}


@pytest.fixture(autouse=True)
def files(qfr):
    for name, text in FILES.items():
        Path(name).write_text(text, "cp1252")
    Path("I.txt").write_text("1 0\n0 1\n")


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("trace big.mtx", 2e16),
        ("trace fortran.mtx", 20.4),
        ("trace banner.mtx", 6),
        ("trace one_percent.mtx", 6),
        ("solve I.txt r_b.csv", [5, 7]),
    ],
)
def test_numbers(line, value, qfr):
    assert qfr(f"{line} --json").json["value"] == pytest.approx(value, rel=1e-4)


@pytest.mark.parametrize(
    ("line", "answers", "notice"),
    [
        ("ring.graph", [[1, 3, 5], [2, 4, 6]], "6 vertices, 7 edges, metis"),
        ("pandas_edges.csv", [[10, 12, 14]], "5 vertices, 4 edges"),
        ("hash.csv", [["Team #1", "Team #3"]], "3 vertices, 2 edges"),
        ("header.csv --header", [["A"], ["B"], ["C"]], "header skipped"),
    ],
)
def test_graphs(line, answers, notice, qfr):
    run = qfr(f"mis {line} --solver exact --json")
    assert run.json["vertices"] in answers
    assert notice in run.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mis header.csv", "line 1: 'gene1 gene2' could be part of the graph, or a header"),
        ("mis windows.csv", "line 2: the byte 0xfc is not UTF-8"),
        ("mis tuples.txt", "line 1"),
        ("solve I.txt matlab_b.txt", "line 1"),
        ("solve I.txt error_cell.csv", "line 1: '#DIV/0!'"),
    ],
)
def test_refusals(line, cause, qfr):
    assert cause in qfr(line, 2).err


def test_keypoints():
    assert read_keypoints("landmarks.pts").tolist() == [[1.5, 2.5], [5, 1], [3, 8]]
    assert read_keypoints("pandas_points.csv", header=True).shape == (3, 2)
    for name, cause in (("pandas_points.csv", "line 1: .*--header"), ("total.csv", "line 5")):
        with pytest.raises(InputError, match=cause):
            read_keypoints(name)


def test_a_twelve_bit_camera():
    assert read_frames("twelve_bit.pgm").tolist() == [[[0, 1], [50, 4095]]]


def test_a_weight_of_zero_and_pajeks_lists(qfr):
    Path("zero.graph").write_text("3 2 10\n0 2 3\n4 1\n5 1\n")
    Path("star.net").write_text("*Vertices 3\n*Edgeslist\n1 2 3\n")
    for name in ("zero.graph", "star.net"):
        assert qfr(f"mis {name} --solver exact --json").json["vertices"] == [2, 3]
