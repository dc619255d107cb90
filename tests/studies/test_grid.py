"""Reading and checking a study's description."""

from pathlib import Path

import pytest

import qfr
from qfr.studies.cells import make_cells
from qfr.studies.grid import Grid


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fotons = [1, 2]", "unknown key 'fotons' .did you mean 'photons'"),
        ("[grid]\nseeds = [1]", "did you mean 'seed'"),
        ("[gird]\nseed = [1]", "did you mean 'grid'"),
        ("task = 'face'", "task must be one of"),
        ("size = [2.5]", "size must be a whole number"),
        ("photons = '1000'", "photons must be a number"),
        ("size = []", "no values"),
        ("noise = 0,01", "not valid TOML.*line 1"),
        ("size = 2\n[grid]\nSize = [3]", "given twice"),
        (f"size = {[*range(400)]}\nseed = {[*range(400)]}", "past the limit"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(tmp_path, text, cause):
    file = tmp_path / "a.toml"
    file.write_text(text)
    with pytest.raises(qfr.InputError, match=f"a.toml: .*{cause}"):
        qfr.study(file)
    assert not (file.parent / "a-results").exists()


def test_a_file_from_windows_reads_the_same(tmp_path):
    file, text = tmp_path / "a.toml", 'task = "linalg"\n[grid]\nseed = [0, 1]\n'
    file.write_text(text)
    clean = Grid.read(file)
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("seed", "Seed").replace("\n", "\r\n").encode())
    assert Grid.read(file) == clean


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("studies/*.toml")))
def test_the_shipped_studies_are_valid(path):
    assert len(make_cells(Grid.read(path))) > 30


@pytest.mark.parametrize(
    ("grid", "cause"), [({}, "needs values for n"), ({"n": 1, "N": 2}, "unknown key 'N'")]
)
def test_keys_must_fit_the_function(grid, cause):
    with pytest.raises(qfr.InputError, match=cause):
        qfr.study({"task": lambda n: {}} | grid)


def test_equal_values_of_different_types_are_different_cells():
    cells = make_cells(Grid.of({"task": lambda x: {}, "x": [1, 1.0, True, "True", 1]}))
    assert [repr(cell.arguments["x"]) for cell in cells] == ["1", "1.0", "True", "'True'"]
