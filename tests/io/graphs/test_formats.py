import networkx as nx
import numpy as np
import pytest

from qfr import InputError
from qfr.optimize import read_graph
from tests.io.texts import written


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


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


def test_vertex_weights(tmp_path):
    for text in ("p edge 2 1\nn 1 5\nn 2 1e1\ne 1 2", "2 1 10\n5 2\n10 1"):
        assert read_graph(written(tmp_path, text)).weights.tolist() == [5, 10]
