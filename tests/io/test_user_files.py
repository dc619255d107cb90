"""Graph and keypoint files as people and spreadsheets save them."""

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

import qfr
from qfr.matching.graphs import read_keypoints
from qfr.optimize import read_graph

PATH = np.eye(4, k=1, dtype=bool) | np.eye(4, k=-1, dtype=bool)
POINTS = [[1.5, 20], [3, 40.25], [5, 60]]


def written(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    return tmp_path / "file"


@pytest.mark.parametrize(
    "text",
    [
        "1.0,2.0\n2.0,3.0\n3.0,10.0",
        "1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n3.0e+00 1.0e+01",
        "\ufeffMy graph\r\n\r\nu;v\r\n1;2\r\n;\r\n2;3\r\n3;4\r\n",
        "1;2;0,5\n2;3;1,5\n3;4;2",
        "1 2 {}\n2 3 {'weight': 2}\n3 4 {}",
        ",source,target\n0,5,6\n1,6,7\n2,7,8",
        "Edges\nId\tTarget\tSource\tNote\n7\t1\t2\tok\n8\t2\t3\t\n9\t3\t4\tno",
        'person 1,person 2\nAnn Lee,Bo\nBo,"Cy, Jr"\n"Cy, Jr",Zoë',
        "0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0",
        ";a;b;c;d\na;0;1;0;0\nb;1;0;1;0\nc;0;1;0;1\nd;0;0;1;0",
        "A title\rP EDGE 4 3\rE 1 2\re 2 3\r\re 3 4",
    ],
)
def test_graph_variants_read_as_the_same_path(tmp_path, text):
    np.testing.assert_array_equal(read_graph(written(tmp_path, text)).adjacency, PATH)


def test_adjacency_matrices(tmp_path):
    np.save(tmp_path / "a.npy", PATH)
    mmwrite(tmp_path / "a.mtx", sparse.coo_array(PATH * 1.0))
    for name in ("a.npy", "a.mtx"):
        np.testing.assert_array_equal(read_graph(tmp_path / name).adjacency, PATH)
    three = read_graph(written(tmp_path, "0 1 0\n1 0 1\n0 1 0"))
    np.testing.assert_array_equal(three.adjacency, PATH[:3, :3])


def test_an_edge_list_whose_weights_are_all_one_is_no_matrix(tmp_path):
    graph = read_graph(written(tmp_path, "1 2 1\n2 3 1\n0 1 1"))
    np.testing.assert_array_equal(graph.adjacency, PATH)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,target\nNaN,2\n2,3\n3,4", "line 2: expected whole numbers"),
        ("n/a,2\n2,3\n3,4", "line 1: expected whole numbers"),
        ("a,b\n,c\nc,d", "line 2: expected a name"),
        ("4 3\n1 2\n2 3\n3 4", "title or count"),
        ("Friends\nAnn,Bo\nBo,Cy", "title or count"),
        ("source,target\n", "holds no graph"),
        ("1,2,3,4\n2,3,4,5", "head them source and target"),
    ],
)
def test_an_ambiguous_graph_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(qfr.InputError, match=cause):
        read_graph(written(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "Y,X\n20,1.5\n40.25,3\n60,5",
        "Car 1\nid;part;x (px);y (px);seen\n1;wheel;1,5;20;yes\n2;door;3;40,25;no\n3;lamp;5;60;",
        ",x,y\n0,1.5,20\n1,3,40.25\n2,5,60",
        "x 1.5 3 5\ny 20 40.25 60",
        "# parts\r\n1.5\t20\r\n\r\n3\t40.25\r\n5\t60",
    ],
)
def test_keypoint_variants(tmp_path, text):
    assert read_keypoints(written(tmp_path, text)).tolist() == POINTS
