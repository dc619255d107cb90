"""A study's verdict, summary, LaTeX and figures hide nothing."""

import json
import math

import numpy as np
import pytest

import qfr
from qfr.studies import TidyTable, plots, sweep
from qfr.studies.cells import run_cell


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(sweep, "on_processes", lambda cells, _: ((c, run_cell(c)) for c in cells))


@pytest.mark.parametrize("measured", [{"passed": True}, {"status": "passed"}, {"y": 1}])
def test_a_study_with_errors_has_not_passed(measured):
    done = qfr.study({"task": lambda seed: [measured][seed], "seed": range(4)})
    assert (done.status, done.passed, done.to_dict()["passed"]) == ("failed", False, False)
    (row,) = done.summary()
    assert (row["status"], row["errors"], row.get("passed", 0.25)) == ("failed", 3, 0.25)
    assert "3 ended in an error" in done.to_latex()


@pytest.mark.parametrize(
    "measured", [{"passed": math.nan}, {"passed": "no"}, {"passed": False, "status": "passed"}]
)
def test_only_true_passes(measured):
    assert qfr.study({"task": lambda n: measured, "n": 1}).passed is False


@pytest.mark.parametrize("kind", [float, np.float32, np.array])
def test_infinity_and_nan_reach_the_mean_even_from_saved_cells(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(sweep.Study, "report", lambda *_: None)
    errors = [0.1, math.inf, math.nan]
    grid = {"task": lambda seed: {"error": kind(errors[seed])}, "seed": range(3)}
    sweep.study(grid, tmp_path)
    for path in tmp_path.glob("cells/*.json"):
        sources = {"sources": {"files": {}, "modules": {}, "environment": {}}}
        path.write_text(json.dumps(json.loads(path.read_text()) | sources))
    done = sweep.study(grid, tmp_path)
    assert done.reused == 3
    assert math.isnan(done.summary()["error"][0])
    assert TidyTable(done.table.rows[:2]).mean("error")[0] == math.inf
    json.dumps(done.to_dict(), allow_nan=False)


def test_a_mean_of_some_cells_says_so():
    done = qfr.study({"task": lambda seed: {"y": [1, 3, None][seed]}, "seed": range(3)})
    assert done.summary().rows == [{"y": 2, "y_cells": 2}]
    assert r"2 $\pm$ 1 (2 of 3)" in done.to_latex()
    assert "missing or non-finite" in plots.plot_sweep(done, "qfr", "y").get_title("right")


@pytest.fixture
def crossed():
    def task(n, scale, seed):
        return {"y": n * scale + seed, "z": -n, "status": "failed" if seed and n > 1 else "passed"}

    return qfr.study({"task": task, "n": [1, 2], "scale": [10, 100], "seed": [0, 1]})


def test_latex_has_the_error_bars_and_the_verdicts(crossed):
    lines = crossed.to_latex().splitlines()
    assert lines[4] == r"1 & 10 & 10.5 $\pm$ 0.5 & -1 $\pm$ 0 & 2 passed \\"
    assert lines[7].endswith(r"1 passed, 1 failed \\")


def heights(axes):
    return [bars.lines[0].get_ydata().tolist() for bars in axes.containers]


def test_a_setting_that_is_not_named_gets_its_own_lines(crossed):
    axes = plots.plot_sweep(crossed, "n", "y")
    assert heights(axes) == [[10.5, 20.5], [100.5, 200.5]]
    assert [text.get_text() for text in axes.get_legend().texts] == ["scale: 10", "scale: 100"]
    first = crossed.table.where(seed=0)
    assert heights(plots.plot_sweep(first, "n", "y")) == [[10, 20], [100, 200]]
    assert heights(plots.plot_sweep(crossed, "n", "y", over=["seed", "scale"])) == [[55.5, 110.5]]
    with pytest.raises(qfr.InputError, match="would mix different experiments"):
        plots.plot_sweep(TidyTable(crossed.table.rows), "n", "y")


def test_two_measurements_are_both_named_on_the_axis(crossed):
    assert plots.plot_sweep(crossed, "n", ["y", "z"]).get_ylabel() == "y,\nz"


@pytest.mark.parametrize("save", [plots.save_figure, lambda axes, path: axes.figure.savefig(path)])
def test_a_pdf_has_no_type_3_font(crossed, tmp_path, save):
    save(plots.plot_sweep(crossed, "n", "y"), tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/Type3" not in content
    assert b"/FontFile2" in content


@pytest.mark.parametrize("corner", [3, -3])
def test_the_filter_of_a_result(corner):
    result = qfr.solve([[2, 1], [1, corner]], [1, 2], tol=1e-3)
    axes = plots.plot_filter(result)
    assert axes.get_title() == f"{result.details['clock_bits']} clock qubits"
    flat, tapered = (line.get_ydata().max() for line in axes.lines)
    assert tapered < 1e-3 < flat


@pytest.mark.parametrize("given", [lambda: qfr.encode([1, 2]), lambda: "ten", lambda: 0.5])
def test_what_has_no_filter_is_refused(given):
    with pytest.raises(qfr.InputError, match="condition"):
        plots.plot_filter(given())
