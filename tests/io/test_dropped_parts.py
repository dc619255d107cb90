"""Parts of a format that a library would drop without a word are honoured, or refused."""

import bz2
import gzip
import lzma
import zipfile

import h5py
import networkx as nx
import numpy as np
import openpyxl
import pytest
from scipy import io, sparse

from qfr import InputError
from qfr.io.arrays import is_square, read_matrix
from qfr.optimize import read_graph

A = [[4, 1], [2, 3]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        page.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            page.append(row)
    book.save(path)
    return path


def rewritten(path, *changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in changes:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1], ["=A1+1"], [3]], "line 2: the formula '=A1.1' has no stored value"),
        ([[4, 1, "=A1"], [2, 3, "=A2"], ["=A1", "=B1", "=C1"]], "line 1: the formula"),
        ([["=1+1"], [2], [3]], "line 1: the formula"),
        ([[1], [None], [3]], "line 2: an empty cell"),
        ([[1, None, 3]], "line 1: an empty cell"),
        ([["u", "v", "w"], [4, 1], [2, 3]], "line 3: has no value below 'w'"),
        ([*A, ["Source: a survey"]], "line 3 is text"),
    ],
)
def test_a_workbook_loses_no_cell(rows, cause, path):
    with pytest.raises(InputError, match=cause):
        read_matrix(workbook(path, ["old"], old=[[9, 8], [7, 6]], new=rows), column=True)


def test_a_formula_is_read_once_a_spreadsheet_has_calculated_it(path):
    workbook(path, b=[[1], ["=A1+1"], [3]])
    rewritten(path, (b"<v />", b"<v>0</v>"), (b"<v/>", b"<v>0</v>"), (b"<v></v>", b"<v>0</v>"))
    with pytest.raises(InputError, match="no stored value"):  # as XlsxWriter leaves it
        read_matrix(path)
    rewritten(path, (b"<v>0</v>", b"<v>2</v>"), (b'fullCalcOnLoad="1"', b""))
    assert read_matrix(path, column=True).tolist() == [1, 2, 3]


def test_a_hidden_sheet_is_read_only_by_name(path):
    workbook(path, ["old"], old=[[9, 8], [7, 6]], about=[["A survey"]], new=A)
    assert read_matrix(path).tolist() == A
    assert read_matrix(path, variable="old").tolist() == [[9, 8], [7, 6]]


OCTAVE = """# Created by Octave 8.4.0
# name: S
# type: sparse matrix
# nnz: 3
# rows: 2
# columns: 2
1 1 4
2 1 2
2 2 3


# name: b
# type: complex matrix
# rows: 2
# columns: 1
 (5,-1)
 (7,0)


# name: about
# type: string
# elements: 1
# length: 5
run 3

# name: D
# type: diagonal matrix
# rows: 3
# columns: 3
1
2
3
"""


def test_octaves_text_format(path):
    path.write_text(OCTAVE)
    assert read_matrix(path, variable="S").tolist() == [[4, 0], [2, 3]]
    assert read_matrix(path, variable="b", column=True).tolist() == [5 - 1j, 7]
    with pytest.raises(InputError, match=r"holds S \(2x2\), b \(2x1\), D \(3x3\); .*--variable"):
        read_matrix(path)
    with pytest.raises(InputError, match="type 'diagonal matrix'"):
        read_matrix(path, variable="D")
    path.write_text(OCTAVE.replace("2 2 3\n", ""))
    with pytest.raises(InputError, match="does not have the size"):
        read_matrix(path, variable="S")


def test_hdf5s_packed_and_missing_values(path):
    with h5py.File(path, "w") as file:
        file["A"] = (2 * (np.array(A) - 10)).astype("i2")
        file["A"].attrs.update(scale_factor=[0.5], add_offset=10.0, _FillValue=-99)
        file["b"] = [5, -99]
        file["b"].attrs["_FillValue"] = -99
        file["C/value"] = np.transpose(A)
        file["C"].attrs["OCTAVE_NEW_FORMAT"] = 1
    for name in ("A", "C/value"):
        assert read_matrix(path, variable=name).tolist() == A
    with pytest.raises(InputError, match="missing entries"):
        read_matrix(path, variable="b")


def test_hdf5s_links(path):
    with h5py.File(path.with_name("other.h5"), "w") as file:
        file["b"] = [5, 7]
    with h5py.File(path, "w") as file:
        file["run/A"] = A
        file["same"], file["run/loop"] = file["run/A"], file["run"]
        file["soft"], file["latest"] = h5py.SoftLink("/run/A"), h5py.SoftLink("/run")
        file["b"] = h5py.ExternalLink("other.h5", "b")
    for name in (None, "same", "soft", "latest/A", "run/A"):
        assert read_matrix(path, variable=name, fits=is_square).tolist() == A
    assert read_matrix(path, variable="b").tolist() == [5, 7]
    path.with_name("other.h5").unlink()
    with pytest.raises(InputError, match="b is a link to something missing"):
        read_matrix(path, fits=is_square)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_text(module, path):
    io.mmwrite(path.with_suffix(".mtx"), sparse.coo_array(A))
    for content in (b"4,1\n2,3", path.with_suffix(".mtx").read_bytes()):
        path.write_bytes(module.compress(content))
        assert read_matrix(path).tolist() == A
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match="truncated"):
        read_matrix(path)


def test_a_suitesparse_problem(path):
    problem = {"title": "x", "A": sparse.csc_array(A), "id": 7, "b": [[5], [7]], "aux": {"c": 1}}
    io.savemat(path, {"Problem": problem}, appendmat=False)
    assert read_matrix(path, fits=is_square, sparse=True).toarray().tolist() == A
    for name in ("Problem.b", "Problem/b"):
        assert read_matrix(path, variable=name, column=True).tolist() == [5, 7]


def test_a_large_logical_sparse_matrix(path):
    io.savemat(path, {"A": sparse.eye_array(50_000, dtype=bool, format="csc")}, appendmat=False)
    found = read_matrix(path, sparse=True)
    assert (found.shape, found.dtype, found.sum()) == ((50_000, 50_000), float, 50_000)


def edges_of(graph):
    return [(graph.names[u], graph.names[v]) for u, v in np.argwhere(np.triu(graph.adjacency))]


GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="node" attr.name="weight" attr.type="double"><default>5</default></key>
<graph edgedefault="undirected"><node id="1"><data key="w">2</data></node><node id="2"/>
<node id="3"/><edge source="1" target="2"/><edge source="1" target="3"/></graph></graphml>"""
GEXF = """<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2"><graph><attributes class="node">
<attribute id="0" title="Weight" type="float"><default>5</default></attribute></attributes><nodes>
<node id="1" label="x"><attvalues><attvalue for="0" value="2"/></attvalues></node>
<node id="2" label="x"/><node id="3"/></nodes><edges><edge id="0" source="1" target="2"/>
<edge id="1" source="1" target="3"/></edges></graph></gexf>"""
GML = "edge [ source 1 target 2 ] edge [ source 1 target 3 ] edge [ source 3 target 1 ] ]"


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        (GRAPHML, [2, 5, 5]),
        (GEXF, [2, 5, 5]),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", None),
        ('*Network n\n*Vertices 3\n1 "a b"\n2 "a b"\n3 c\n*Arcs\n1 2 1\n*Edges\n1 3\n', None),
        ("*Vertices 3\n*Matrix\n0 1 1\n0 0 0\n0 0 0\n", None),
        ('graph [ label "g" node [ id 1 ] node [ id 2 ] node [ id 3 ] ' + GML, None),
        ('graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] node [ id 3 ] ' + GML, None),
        ("3 2 10\n0 2 3\n4 1\n5 1\n", [0, 4, 5]),
        ("p edge 3 2\nn 1 0\ne 1 2\ne 1 3\n", [0, 1, 1]),
        ("3 2\n1 2 1\n1 3 -1\n", None),
    ],
)
def test_graph_formats_keep_every_edge_vertex_and_weight(text, weights, path):
    path.write_text(text)
    graph = read_graph(path)
    assert (graph.names, edges_of(graph)) == ([1, 2, 3], [(1, 2), (1, 3)])
    assert (None if graph.weights is None else graph.weights.tolist()) == weights


def test_pajek_as_networkx_writes_it(path):
    nx.write_pajek(nx.Graph([("Ann Lee", "Bo"), ("Bo", "Cy")]), path)
    assert edges_of(read_graph(path)) == [("Ann Lee", "Bo"), ("Bo", "Cy")]


def test_a_gset_graph_keeps_its_isolated_vertices(path):
    path.write_text("5 3 \n1 2 1\n2 3 1\n3 4 1\n")
    assert read_graph(path).names == [1, 2, 3, 4, 5]
    path.write_text("5 3\n1 2\n2 3\n3 4\n")
    with pytest.raises(InputError, match="--format gset"):
        read_graph(path)
    assert read_graph(path, format="gset").names == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GRAPHML.replace("</graph>", "</graph><graph/>"), "holds 2 graphs"),
        (GRAPHML.replace("</graph>", "<hyperedge/></graph>"), "hyperedges"),
        (GRAPHML.replace("</node>", '<graph><node id="9"/></graph></node>'), "nested"),
        (GRAPHML.replace('<node id="3"/>', '<node id="3"/>' * 2), "two vertices of one id"),
        (GRAPHML.replace(">2<", ">heavy<"), "a weight must be a number"),
        ("*Vertices 2\n*Edges\n1 3\n", "not among its vertices"),
        ("*Vertices 2\n*Edges\n1 2\n*Vector v\n5\n", "line 5: qfr cannot read"),
        ("*Vertices 2\n*Edges\n1 2\n*Vertices 2\n", "line 4: expected one network"),
        ("p edge 2 0\nn 1 5\nn 1 7\n", "line 3: vertex 1 already has a weight"),
        ("5 4\n1 2 1\n2 3 1\n3 4 1\n", "line 1: .*count"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused(text, cause, path):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_graph(path)
