import pytest

from qfr import InputError
from qfr.io.notes import noting, take_notes
from qfr.optimize import read_graph


def test_a_file_that_is_named_as_metis_must_be(tmp_path):
    (path := tmp_path / "a.graph").write_text("1 2\n2 3\n3 4")
    with pytest.raises(InputError, match="--format edges"):
        read_graph(path)


def test_a_gset_graph_past_the_limit_is_refused_as_that(tmp_path):
    edges = "".join(f"{n} {n + 1} 1\n" for n in range(1, 7000))
    (path := tmp_path / "G60").write_text(f"7000 6999\n{edges}")
    with pytest.raises(InputError, match="7000 vertices, past the limit"):
        read_graph(path)


def test_the_note_warns_of_names_that_are_nearly_the_same(tmp_path):
    (path := tmp_path / "a").write_text("source,target\nAnn,Bo\nann,Cy\n")
    with noting():
        read_graph(path)
        assert "4 vertices, 2 edges" in (notes := take_notes())
    assert "differ only in case" in notes
