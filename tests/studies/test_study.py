"""A study resumes, and its verdict, summary and LaTeX hide nothing."""

import json
import math
import re

import numpy as np
import pytest

import qfr
from qfr.studies import TidyTable, plots
from qfr.studies.study import Study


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


def test_a_widened_study_runs_only_what_is_new_and_a_failure_stops_nothing(tmp_path):
    grid = {"task": "imaging", "dose": [1e4, 1e5]}
    qfr.study(grid, tmp_path, workers=1)
    wider = qfr.study(grid | {"dose": [-1, 10_000, 1e5], "seed": range(2)}, tmp_path, workers=1)
    assert wider.reused == 2
    assert [row["dose"] for row in wider.failures] == [-1, -1]
    assert "dose must be" in (tmp_path / "report.html").read_text()
    assert all(wider.table["snr"][2:])
    assert wider.table["qiskit"][0]


def test_an_output_that_cannot_be_written_is_found_before_the_run(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(qfr.InputError, match="is a folder"):
        qfr.study({"task": "imaging"}, tmp_path)
    assert not list(tmp_path.glob("cells/*"))


@pytest.mark.parametrize("measured", [{"passed": True}, {"status": "passed"}, {"y": 1}])
def test_a_study_with_errors_has_not_passed(measured, no_workers):
    done = qfr.study({"task": lambda seed: [measured][seed], "seed": range(4)})
    assert (done.status, done.passed, done.to_dict()["passed"]) == ("failed", False, False)
    (row,) = done.summary()
    assert (row["status"], row["errors"], row.get("passed", 0.25)) == ("failed", 3, 0.25)
    assert "3 ended in an error" in done.to_latex()


@pytest.mark.parametrize(
    "measured", [{"passed": math.nan}, {"passed": "no"}, {"passed": False, "status": "passed"}]
)
def test_only_true_passes(measured, no_workers):
    assert qfr.study({"task": lambda n: measured, "n": 1}).passed is False


@pytest.mark.parametrize("kind", [float, np.float32, np.array])
def test_infinity_and_nan_reach_the_mean_even_from_saved_cells(
    tmp_path, monkeypatch, kind, no_workers
):
    monkeypatch.setattr(Study, "report", lambda *_: None)
    errors = [0.1, math.inf, math.nan]
    grid = {"task": lambda seed: {"error": kind(errors[seed])}, "seed": range(3)}
    qfr.study(grid, tmp_path)
    done = qfr.study(grid, tmp_path)
    assert done.reused == 3
    assert math.isnan(done.summary()["error"][0])
    assert TidyTable(done.table.rows[:2]).mean("error")[0] == math.inf
    json.dumps(done.to_dict(), allow_nan=False)


def test_a_mean_of_some_cells_says_so(no_workers):
    done = qfr.study({"task": lambda seed: {"y": [1, 3, None][seed]}, "seed": range(3)})
    assert done.summary().rows == [{"y": 2, "y_cells": 2}]
    assert r"2 $\pm$ 1 (2 of 3)" in done.to_latex()
    assert "missing or non-finite" in plots.plot_sweep(done, "qfr", "y").get_title("right")


def test_latex_has_the_error_bars_and_the_verdicts(crossed):
    lines = crossed.to_latex().splitlines()
    assert lines[4] == r"1 & 10 & 10.5 $\pm$ 0.5 & -1 $\pm$ 0 & 2 passed \\"
    assert lines[7].endswith(r"1 passed, 1 failed \\")


def test_a_failed_cell_is_named_by_its_settings(no_workers, caplog):
    qfr.study({"task": lambda shots: 1 / shots, "shots": None})
    assert "the cell with shots none failed: TypeError" in caplog.text


def test_settings_past_six_lines_get_figures_of_their_own(no_workers, tmp_path):
    grid = {"task": lambda n, a, b: {"y": n}, "a": [*"uvwx"], "n": [1, 2], "b": [*"pq"]}
    qfr.study(grid).report(tmp_path / "r.html")
    captions = re.findall("<figcaption>(.*?)[.]", (tmp_path / "r.html").read_text())
    assert captions == ["Y against n, b p", "Y against n, b q"]
