"""What other libraries write is read back equal or refused, and equal under their defaults."""

from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from qfr import InputError
from qfr._util.validation import as_square
from qfr.io.arrays import is_square, read_matrix
from qfr.matching.graphs import read_keypoints
from qfr.optimize import read_graph

SEEDS = range(20)
NAMES = ["#1", "#tag", "Team #2", "50%", "%x", "{a}", "{}", "Ann Lee", "Zoë", "Müller", "Möller"]
NAMES += ["a,b", "c;d", "# x", "p{", "O'Neil", 'say "hi"', "e", "C#", "1st", "//b", "n 3"]
CSV_OPTIONS = [
    {"index": False},
    {"header": False},
    {"header": False, "index": False},
    {"sep": "\t"},
    {"sep": ";", "decimal": ","},
    {"sep": ";", "decimal": ",", "index": False},
    {"sep": " "},
    {"sep": " ", "index": False},
    {"index_label": "id"},
    {"quoting": 1},
    {"quoting": 2},
    {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
]


def numbers(rng, shape):
    """Small whole numbers, which look most like headers and indexes, or floats of any size."""
    if rng.random() < 0.4:
        return rng.integers(0, 4, shape)
    return rng.normal(size=shape) * 10.0 ** rng.integers(-8, 18)


def names(rng, count):
    return [str(name) for name in rng.permutation(NAMES)[:count]]


def table_writers(frame, workbook):
    """Each way to write the frame, and whether it is a default."""
    yield frame.to_csv, True
    if workbook:
        yield lambda path: frame.to_excel(path.open("wb"), engine="openpyxl"), True
    for options in CSV_OPTIONS:
        yield lambda path, options=options: frame.to_csv(path, **options), False


def array_writers(array):
    yield lambda path: np.savetxt(path, array), True
    yield lambda path: np.savetxt(path, array, delimiter=",", header="a, b"), True
    yield lambda path: np.savetxt(path, array, "%.17g"), False
    yield lambda path: np.save(path.open("wb", 0), array), True
    yield lambda path: np.savez(path.open("wb", 0), array), True
    yield lambda path: io.savemat(path, {"A": array, "n": 3}, appendmat=False), array.size > 1
    if array.ndim == 2:
        yield lambda path: io.mmwrite(path.open("wb", 0), array), True
        yield lambda path: io.mmwrite(path.open("wb", 0), sparse.coo_array(array)), True
        yield lambda path: sparse.save_npz(path.open("wb", 0), sparse.csr_array(array)), True


def check(writers, read, equal, path):
    for write, default in writers:
        write(path)
        with suppress(*[] if default else [InputError]):
            assert equal(read(path)), path.read_bytes()[:300]


def close_to(expected):
    return lambda found: found.shape == expected.shape and np.allclose(found, expected, 1e-12, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_matrices(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 6)
    matrix = numbers(rng, (size, size))
    labels = [names(rng, size) if rng.random() < 0.5 else None for _ in "ic"]
    writers = [*table_writers(pd.DataFrame(matrix, *labels), seed < 5), *array_writers(matrix)]

    def read(path):
        return as_square(read_matrix(path, fits=is_square), "A", size + 1)

    check(writers, read, close_to(matrix), tmp_path / "a")


@pytest.mark.parametrize("seed", SEEDS)
def test_vectors(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 7)
    vector = numbers(rng, size)
    labels = names(rng, size) if rng.random() < 0.5 else None
    series = pd.Series(vector, labels, name=rng.choice([None, "b", "#1", "my b", "5%", "é{"]))

    def read(path):
        return read_matrix(
            path, column=True, fits=lambda shape: size in shape[:1] or shape == (1, size)
        )

    writers = [*table_writers(series, seed < 5), *array_writers(vector)]
    check(writers, read, close_to(vector), tmp_path / "a")


@pytest.mark.parametrize("seed", SEEDS)
def test_keypoints(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size, axes = rng.integers(3, 8), rng.integers(2, 4)
    points = numbers(rng, (size, axes))
    labels = names(rng, size) if rng.random() < 0.5 else None
    frame = pd.DataFrame(points, labels, list("xyz"[:axes]) if rng.random() < 0.5 else None)
    writers = [*table_writers(frame, seed < 5), *array_writers(points)]
    check(writers, read_keypoints, close_to(points), tmp_path / "a")


@pytest.mark.parametrize("seed", SEEDS)
def test_graphs(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(3, 9))
    graph = nx.compose(
        nx.gnp_random_graph(size, 0.4, seed=seed), nx.random_labeled_tree(size, seed=seed)
    )
    labels = [
        range(size),
        range(1, size + 1),
        rng.permutation(99)[:size].tolist(),
        names(rng, size),
    ]
    graph = nx.relabel_nodes(graph, dict(enumerate(labels[seed % 4])))
    if rng.random() < 0.3:
        nx.set_edge_attributes(
            graph, {edge: int(rng.integers(1, 5)) for edge in graph.edges}, "weight"
        )
    # networkx itself cannot read such names back from its lists.
    spaced = any(" " in str(name) for name in graph)
    edges = {frozenset(edge) for edge in graph.edges}

    def equal(found):
        pairs = {frozenset(found.names[at] for at in pair) for pair in np.argwhere(found.adjacency)}
        return pairs == edges and len(found.names) == size

    writers = [
        *table_writers(nx.to_pandas_edgelist(graph), seed < 5),
        (nx.to_pandas_adjacency(graph).to_csv, True),
        (pd.DataFrame(list(graph.edges)).to_csv, size > 3),
        (lambda path: pd.DataFrame(list(graph.edges)).to_csv(path, index=False), False),
        (lambda path: nx.write_edgelist(graph, path), not spaced),
        (lambda path: nx.write_edgelist(graph, path, delimiter="\t"), True),
        (lambda path: nx.write_edgelist(graph, path, delimiter=",", data=False), False),
        (lambda path: nx.write_adjlist(graph, path), not spaced),
        (lambda path: nx.write_multiline_adjlist(graph, path), False),
    ]
    if "# x" not in graph:  # with spaces between names, its line is a comment to any reader
        writers.append((lambda path: nx.write_edgelist(graph, path, data=False), False))
        writers.append((lambda path: nx.write_weighted_edgelist(graph, path), False))
    for write in (nx.write_graphml, nx.write_gexf, nx.write_gml):
        writers.append((lambda path, write=write: write(graph, path), True))
    check(writers, read_graph, equal, tmp_path / "a")
