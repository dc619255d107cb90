"""Studies of users' functions, and what keeps one cell's results from another."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.studies import TidyTable
from qfr.studies.cells import CellStore, run_cell
from qfr.studies.grid import Grid


def keys(description, **more):
    return [cell.key for cell in Grid.of(description, **more).cells()]


def test_a_function_runs_resumes_and_reports(tmp_path):
    def task(N, weights, scale=2.0):
        return {"total": scale * N * sum(weights) + 1e-9, "passed": N < 4}

    grid = {"task": task, "N": [2, 4], "weights": [(1, 2), np.ones(2)]}
    done = qfr.study(grid, tmp_path, workers=1)
    assert done.table["total"] == [12 + 1e-9, 8 + 1e-9, 24 + 1e-9, 16 + 1e-9]
    assert [check.status for check in done.checks] == ["passed"] * 2 + ["failed"] * 2
    assert done.status == "failed"
    assert list(done.to_pandas()["N"]) == [2, 2, 4, 4]
    assert "Total against N" in (tmp_path / "report.html").read_text()
    assert qfr.study(grid, tmp_path, workers=1).reused == 4


def test_values_that_print_alike_are_still_two_cells():
    long = np.zeros(5000)
    other = long + (np.arange(5000) == 2500)

    def task(x):
        return {}

    assert (
        len({*keys({"task": task, "x": [long, other]}), *keys({"task": task, "x": [other]})}) == 2
    )


@pytest.mark.parametrize(
    ("grid", "cause"), [({}, "needs values for n"), ({"n": 1, "N": 2}, "unknown key 'N'")]
)
def test_keys_must_fit_the_function(grid, cause):
    with pytest.raises(qfr.InputError, match=cause):
        qfr.study({"task": lambda n: {}} | grid)


@pytest.mark.parametrize(
    ("returned", "cause"),
    [(3, "dictionary"), ({"n": 7}, "column 'n'"), ({"y": object()}, "'y' is no number")],
)
def test_a_bad_return_fails_its_cell_with_the_cause(returned, cause):
    (cell,) = Grid.of({"task": lambda n: returned, "n": 1}).cells(saved=False)
    assert cause in run_cell(cell)["failure"]


def test_data_sets_of_symbolic_links_have_their_own_cells(tmp_path):
    for name in "ab":
        (tmp_path / "people" / name).mkdir(parents=True)
        (tmp_path / "people" / name / "1.png").write_text(name)
        (tmp_path / name).mkdir()
        (tmp_path / name / "s1").symlink_to(tmp_path / "people" / name)
        (tmp_path / name / "loop").symlink_to(tmp_path / name)
    assert len(set(keys({"dataset": ["a", "b"]}, home=tmp_path))) == 2


def test_a_cell_of_format_1_is_reused(tmp_path):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path / "out")
    done = qfr.study({"task": "linalg", "size": 2}, tmp_path / "out")
    assert (done.reused, done.status, done.table["qfr"]) == (1, "passed", ["0.1.0"])


@pytest.mark.parametrize(
    "damage", [{"measured": 3}, {"versions": None}, {"version": "1"}, {"failure": []}, "[" * 10**5]
)
def test_a_damaged_cell_runs_again(tmp_path, damage):
    (cell,) = Grid.of({"task": "imaging"}).cells()
    CellStore(tmp_path).save(cell, {"measured": {"snr": 1}, "failure": None, "versions": {}})
    assert CellStore(tmp_path).load(cell)
    (path,) = tmp_path.glob("*.json")
    stored = json.loads(path.read_text())
    path.write_text(damage if isinstance(damage, str) else json.dumps(stored | damage))
    assert CellStore(tmp_path).load(cell) is None


def test_an_output_that_cannot_be_written_is_found_before_the_run(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(qfr.InputError, match="is a folder"):
        qfr.study({"task": "imaging"}, tmp_path)
    assert not list(tmp_path.glob("cells/*"))


def test_latex_keeps_text_as_text():
    table = TidyTable([{"person_name": r"[a] 5% & \input{x}", "share": 0.25}])
    assert table.to_latex().splitlines()[:5] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"person name & share \\",
        r"\midrule",
        r"{[}a] 5\% \& \textbackslash{}input\{x\} & 0.25 \\",
    ]


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=20))
def test_a_columns_mean_and_standard_error_are_numpys(numbers):
    found = TidyTable({"x": number} for number in numbers).mean("x")
    expected = np.mean(numbers), np.std(numbers, ddof=1) / len(numbers) ** 0.5
    assert found == pytest.approx(expected, abs=1e-6)
