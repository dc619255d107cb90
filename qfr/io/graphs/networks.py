"""Graph formats that declare each vertex: GraphML, GEXF, GML and Pajek.

networkx's readers drop default weights, nested graphs and Pajek's lists, and merge vertices of
one label, so only its parser of GML is used.
"""

import re
from typing import Any
from xml.etree import ElementTree

from qfr.errors import InputError
from qfr.io.graphs.formats import Parsed
from qfr.io.graphs.graph import from_lists, require_vertices
from qfr.io.tables.cells import number_in
from qfr.io.text import numbered_lines


def parse_xml(text: str) -> Parsed:
    """GraphML or GEXF. A vertex is named by its id, and weighs its attribute called weight."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"is damaged XML ({error})") from error
    if len(graphs := root.findall("{*}graph")) != 1:
        raise InputError(f"holds {len(graphs)} graphs; save one to a file")
    for feature in ("hyperedge", "locator", "node/{*}graph", "node/{*}nodes"):
        if root.find(f".//{{*}}{feature}") is not None:
            raise InputError("has hyperedges or nested graphs, which qfr does not read")
    # GraphML declares attributes as <key attr.name=...>, and GEXF as <attribute title=...>.
    keys = [key for key in root.findall("{*}key") if key.get("for", "all") in ("node", "all")]
    keys += root.findall(".//{*}attributes[@class='node']/{*}attribute")
    keys = [key for key in keys if key.get("attr.name", key.get("title", "")).lower() == "weight"]
    ids = {key.get("id") for key in keys}
    default = next((one.text for key in keys for one in key.findall("{*}default")), None)
    vertices = []
    for node in root.iterfind(".//{*}node"):
        # GraphML has <data key=...>text</data>, and GEXF <attvalue for=... value=...>.
        found = [one for one in node.iter() if one.get("key", one.get("for")) in ids]
        given = [one.get("value", one.text) for one in found]
        if len(given) > 1:
            raise InputError(f"vertex {node.get('id')!r} has {len(given)} weights")
        vertices.append((node.get("id", ""), None, given[0] if given else default))
    edges = [(edge.get("source"), edge.get("target")) for edge in root.iterfind(".//{*}edge")]
    return _declared(vertices, edges)


def parse_gml(text: str) -> Parsed:
    import networkx as nx

    try:
        # As a multigraph, it may list an edge twice.
        multigraph = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        graph = nx.parse_gml(multigraph, label=None)
    except Exception as error:  # it raises errors of many types for a damaged file
        raise InputError(f"is a damaged GML file ({str(error)[:80]})") from error
    vertices = [(key, data.get("label"), data.get("weight")) for key, data in graph.nodes.items()]
    return _declared(vertices, list(graph.edges()))


def parse_pajek(text: str) -> Parsed:
    """ "*Vertices N" with lines "NUMBER LABEL ...", then edges as pairs, lists or a matrix."""
    vertices: dict[str, tuple[str, Any, Any]] = {}
    edges: list[tuple[str, str]] = []
    section, matrix_rows = "", 0
    for number, line in numbered_lines(text):
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if not words or words[0].startswith("%") or words[0].lower() == "*network":
            continue
        if words[0].startswith("*"):
            section, matrix_rows = words[0].lower(), 0
            if section == "*vertices":
                if vertices or not re.fullmatch(r"[0-9]{1,9}", "".join(words[1:2])):
                    raise InputError(f"line {number}: expected one network, of '*Vertices N'")
                require_vertices(int(words[1]))
                vertices = {str(n): (str(n), None, None) for n in range(1, int(words[1]) + 1)}
        elif section == "*vertices" and words[0] in vertices:
            weight = words[words.index("weight", 2) + 1] if "weight" in words[2:-1] else None
            vertices[words[0]] = words[0], words[1] if words[1:] else None, weight
        elif section in ("*edges", "*arcs") and len(words) > 1:
            edges.append((words[0], words[1]))
        elif section in ("*edgeslist", "*arcslist"):
            edges += [(words[0], word) for word in words[1:]]
        elif section == "*matrix" and len(words) == len(vertices):
            matrix_rows += 1
            if None in (entries := list(map(number_in, words))):
                raise InputError(f"line {number}: expected a row of numbers")
            edges += [(str(matrix_rows), str(n)) for n, entry in enumerate(entries, 1) if entry]
        elif section:
            raise InputError(f"line {number}: qfr cannot read this as part of {section}")
    return _declared(list(vertices.values()), edges)


def _declared(vertices: list[tuple[Any, Any, Any]], edges: list[tuple[Any, Any]]) -> Parsed:
    """From each vertex's id, label and weight. Labels name the vertices if they tell them apart."""
    names = {key: str(key if label is None else label) for key, label, _ in vertices}
    if unknown := [end for edge in edges for end in edge if end not in names]:
        raise InputError(f"an edge ends at {unknown[0]!r}, which is not among its vertices")
    ids = {key: str(key) for key in names}
    for naming, notes in ((names, []), (ids, ["labels repeat, so ids are used"])):
        lists = [[name] for name in naming.values()] + [[naming[u], naming[v]] for u, v in edges]
        weights = {naming[key]: weight for key, _, weight in vertices if weight is not None}
        graph = from_lists(lists, weights)
        if len(graph.names) == len(vertices):
            return graph, notes
    raise InputError("has two vertices of one id")
