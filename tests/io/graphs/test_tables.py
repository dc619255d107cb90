import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

import qfr
from qfr.optimize import read_graph
from tests.io.texts import written

PATH = np.eye(4, k=1, dtype=bool) | np.eye(4, k=-1, dtype=bool)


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
        "c a path\np edge 4 3\ne 1 2\ne 2 3\ne 3 4\n",
        "\ufeffTitle\r\nP COL 4 6\r\n\r\nE 1 2\r\ne 2 1\r\ne\t2\t3\r\ne 3 4",
        "% METIS\n4 3\n2\n1 3\n2 4\n3\n",
        "4 3 1\n2 9\n1 9 3 7\n2 7 4 5\n3 5\n",
        "0 1\n1 2\n2 10 # last",
        "# names\nSource,Target\ne,f\ng,f\ng,h",
        "a b  # first\nb c\nc d",
        '"","V1","V2"\n"1","a","b"\n"2","b","c"\n"3","c","d"',
        '"from" "to"\n"1" 5 6\n"2" 6 7\n"3" 7 8',
        '"V1" "V2"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "d"',
        "gene1,gene2,score\nA,B,0.5\nB,C,1\nC,D,2",
        "0,a,b\n1,b,c\n2,c,d",
        ",Unnamed: 0,u,v\n0,0,5,6\n1,1,6,7\n2,2,7,8",
        "007 07\n07 7\n7 8",
        ",d,c,b,a\na,0,0,1,0\nb,0,1,0,1\nc,1,0,1,0\nd,0,1,0,0",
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
        ("a,b\n,b\nb,d", "line 2: expected a name"),
        ("4 3\n1 2\n2 3\n3 4", "title or count"),
        ("Friends\nAnn,Bo\nBo,Cy", "title or count"),
        ("source,target\n", "holds no graph"),
        ("", "no graph"),
        ("e 1 2", "line 1: expected 'p edge"),
        ("p edge 3 1\ne 1 4", "line 2: vertices are numbered"),
        ("p edge 3 1\ne 1", "line 2: expected"),
        ("p edge 3 3\ne 1 2", "line 1: promises 3"),
        ("p edge 99999999 0", "limit"),
        ("1 2\n2 3\n3 x", "line 3: expected whole"),
        ("1 2\n2 3 4 5", "line 2.* 4 entries"),
        ("1 2 3\n2 3\n3 4", "line 1: .*weight or a neighbour"),
        ("0,10,11\n1,11,12\n2,12,13\n3,13,14", "--index"),
        ("0,1\n1,2\n2,3", "--header"),
        ("id,u,v\n3,10,11\n7,11,12\n8,12,13\n9,13,14", "--index"),
        ("source,target\n#a,b\nb,c", "line 2: .*--format csv"),
        ("a,b # close\nb,a", "line 1: .*split wrongly"),
        ("source,target\nSmith, J,b\nb,c", "line 2 has 3 entries"),
        ("source,target,w\na,b,1\nb,c,2\nTotal,,3", "line 4: .*summary"),
        ("4 3\n11 12\n12 13\n13 14", "title or count"),
        ("1 -> 2\n1 -> 3\n3 -> 4", "line 1: expected whole numbers.*'->'"),
        ("1 10 11\n2 11 12\n3 12 13\n4 13 14\n5 14 10", "--index"),
        ("a->b\nb->c", "line 1: 'a->b' could be"),
        ("1: 2 3\n2: 1 4", "could be"),
        ("1 2 4\n2 1 3\n3 2 4\n4 1 3", "--index"),
        ("0 2 0.5 9\n5 3 0.1 8\n2 4 1 5", "4 entries"),
        ("Ann Lee Bo {}", "names that have spaces"),
        ("1 2 3\n2 3 1\n3 1 2", "--format matrix"),
        ("1,2,3,4\n5,3,4,5", "head them source and target"),
    ],
)
def test_an_ambiguous_graph_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(qfr.InputError, match=cause):
        read_graph(written(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "keywords", "names"),
    [
        ("gene1,gene2\nA,B\nB,C", {"header": True}, ["A", "B", "C"]),
        ("A,B\nC,D", {"header": False}, ["A", "B", "C", "D"]),
        ("1 2 3\n2 4", {"format": "adjlist"}, [1, 2, 3, 4]),
        ("1 2 3\n2 4", {"format": "edges"}, [1, 2, 4]),
        ("#a,b\nb,c", {"format": "csv"}, ["#a", "b", "c"]),
        ("Ann Lee,Bo\nBo,Di\nCy Young", {"delimiter": ","}, ["Ann Lee", "Bo", "Cy Young", "Di"]),
        ("3 1\n\n3\n2\n", {}, [1, 2, 3]),
        (",Bo,Ann\nBo,0,1\nAnn,1,0", {}, ["Bo", "Ann"]),
    ],
)
def test_vertices_have_the_files_names(tmp_path, text, keywords, names):
    assert read_graph(written(tmp_path, text), **keywords).names == names


@pytest.mark.parametrize(
    "text", ["1 2\n2 2\n2 3", "p edge 3 3\ne 1 2\ne 2 2\ne 2 3", "0 1 0\n1 1 1\n0 1 0"]
)
def test_a_self_loop_is_kept(tmp_path, text):
    assert read_graph(written(tmp_path, text)).adjacency.diagonal().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Table 1\n\n0 1\n1 6\n6 7\n", [1, 6, 7]),
        ("Edges of a graph\n0 1\n1 6\n6 7\n", [1, 6, 7]),
        ("Results of run 3\n\n0 1 2\n1 2 2\n2 3 2\n3 4 2\n4 5 1\n", [1, 2, 3, 4, 5]),
        ("Table 1\n\n0 1\nAnn Bo\nBo Cy\n", ["Ann", "Bo", "Cy"]),
        ("0 1\n74 67\n67 69\n", [67, 69, 74]),
        ("0 1 2\na c 0.44\na d 0.44\nb c 0.91\n", ["a", "b", "c", "d"]),
    ],
)
def test_pandass_header_between_spaces_is_asked_about(tmp_path, text, names):
    with pytest.raises(qfr.InputError, match=r"'0 1( 2)?' could be .*--header.* or .*--no-header"):
        read_graph(path := written(tmp_path, text))
    assert read_graph(path, header=True, index=False).names == names


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("Table 1\n\n0 1\n1 2\n2 3", {"header": False}),
        ("# a path\n0 1\n1 2\n2 3", {}),
        ("Run 3\n\nu v weight\na b 4\nb c 3\nc d 1", {}),
        ("1,0,1,0,0\n2,1,0,1,0\n3,0,1,0,1\n4,0,0,1,0", {}),
        ("Table 1\n\n a b c d\na 0 1 0 0\nb 1 0 1 0\nc 0 1 0 1\nd 0 0 1 0", {}),
        ("\tu\tv\n0\t#1\t#2\n1\t#2\t#3\n2\t#3\t#4", {}),
    ],
)
def test_titles_and_labels_are_no_part_of_the_graph(tmp_path, text, keywords):
    np.testing.assert_array_equal(read_graph(written(tmp_path, text), **keywords).adjacency, PATH)


def test_a_matchings_first_edge_is_no_header(tmp_path):
    assert read_graph(written(tmp_path, "0 1\n2 3\n4 5")).adjacency.sum() == 6


def test_names_above_a_small_matrix_could_be_an_edge(tmp_path):
    path = written(tmp_path, "5 7 9\n0 1 0\n1 0 1\n0 1 0")
    with pytest.raises(qfr.InputError, match="an edge or a header"):
        read_graph(path)
    assert read_graph(path, header=True).names == [5, 7, 9]


def test_an_array_of_edges(tmp_path):
    np.save(tmp_path / "a.npy", [[5, 6], [6, 7], [7, 8]])
    np.testing.assert_array_equal(read_graph(tmp_path / "a.npy").adjacency, PATH)
    np.save(tmp_path / "a.npy", [[5, 6], [6, 7], [7, 8.5]])
    with pytest.raises(qfr.InputError, match="two columns of whole numbers"):
        read_graph(tmp_path / "a.npy")
