import re

import pytest

from qfr import InputError
from qfr.io.arrays import read_matrix
from qfr.io.layout import AmbiguityError, Layout, read_file
from qfr.optimize import read_graph


def test_one_refusal_lists_every_option_that_is_needed(tmp_path):
    (tmp_path / "a").write_text("1,5\n2,5\n3,5")
    with pytest.raises(InputError) as refusal:
        read_matrix(tmp_path / "a", column=True)
    assert re.findall(r"\((--.*?)\)", str(refusal.value)) == [
        "--decimal ,",
        "--delimiter comma --index",
        "--delimiter comma --no-index",
    ]


def test_a_refusal_blames_no_option_that_was_not_given(tmp_path):
    (tmp_path / "a").write_text("Friends\nAnn Bo Cy Di\nBo Cy\n")
    with pytest.raises(InputError, match="line 2: expected two vertices"):
        read_graph(tmp_path / "a")


@pytest.mark.parametrize("delimiter", ["", "x", ";;", '"'])
def test_a_delimiter_is_one_punctuation_mark(delimiter):
    with pytest.raises(InputError, match="delimiter must be"):
        read_matrix("a", delimiter=delimiter)


def test_a_fault_under_every_reading_is_the_one_that_is_named(tmp_path):
    (tmp_path / "a").write_text("0,1,2\n1,2,5\n2,5\n3,3,3")
    with pytest.raises(InputError, match="line 3 has 2 entries"):
        read_matrix(tmp_path / "a")


def test_advice_can_be_pasted_into_a_shell_and_names_each_set_once(tmp_path):
    def read(file, layout):
        if layout.delimiter is None or layout.variable is None:
            raise AmbiguityError("it is unclear", delimiter=[";"], variable=["run 1"])

    (tmp_path / "a").touch()
    with pytest.raises(InputError) as refusal:
        read_file(tmp_path / "a", Layout(), read)
    assert str(refusal.value).count("--delimiter ';'") == 1
    assert "--variable 'run 1'" in str(refusal.value)
