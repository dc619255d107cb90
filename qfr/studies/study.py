"""A finished study: its table, its verdict and its report."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any, get_args

from qfr.checks import Check, Checks, Status
from qfr.io.files import PathLike
from qfr.io.tidy import TidyTable, shown
from qfr.studies import plots
from qfr.studies.grid import Grid
from qfr.studies.plots.figures import label
from qfr.studies.reports import Report
from qfr.studies.tasks import TASKS

_MOST_LINES, _MOST_FIGURES, _MOST_VALUES = 6, 12, 12


@dataclass(frozen=True)
class Study:
    """What `qfr.study` returns.

    Attributes:
        table: A row for each cell: its inputs, measurements, `failure` and package versions.
        measures: The names of the measurements' columns.
        reused: How many cells an earlier run had saved.
    """

    grid: Grid
    table: TidyTable
    measures: list[str]
    reused: int

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The rows of the cells that ended in an error."""
        return [row for row in self.table if row["failure"]]

    @property
    def checks(self) -> Checks:
        """The verdict of each cell that measured a `status` or `passed`."""
        verdicts = (_status(row) for row in self.table)
        return Checks(Check(self.grid.task, status) for status in verdicts if status)

    @property
    def status(self) -> Status | None:
        """The worst status of any cell's check; None if the task makes none."""
        return self.checks.status

    @property
    def passed(self) -> bool | None:
        """Whether every classical check passed; None if the task makes none."""
        return self.checks.passed

    def to_pandas(self) -> Any:
        """The table as a pandas frame."""
        return self.table.to_pandas()

    def to_latex(self) -> str:
        """The summary as a LaTeX table."""
        return self.summary().to_latex()

    def summary(self) -> TidyTable:
        """Each measurement's mean over the seeds. For `passed` that is the share that passed."""
        return self.table.means(self.grid.varied, self.measures)

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page, or with a .csv or .tex name the table."""
        _report(self).save(path)

    def to_dict(self) -> dict[str, Any]:
        counts = {"cells": len(self.table), "failed": len(self.failures)}
        verdict = {"status": self.status, "passed": self.passed}
        return {"value": self.table.rows, "title": self.grid.title} | verdict | counts

    def __repr__(self) -> str:
        return f"<Study {self.grid.title!r}: {len(self.table)} cells, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _status(row: dict[str, Any]) -> Any:
    if row.get("status") in get_args(Status):
        return row["status"]
    return None if row.get("passed") is None else "passed" if row["passed"] else "failed"


def _report(study: Study) -> Report:
    grid, table = study.grid, study.table
    report = Report(grid.title, table)
    verdicts = Counter(check.status for check in study.checks)
    checks = ", ".join(f"{count} {status}" for status, count in verdicts.most_common())
    report.text(
        f"{len(table)} cells of the task '{grid.task}', of which {len(study.failures)} ended in an "
        "error. " + f"Classical checks: {checks}." * bool(checks)
    )
    inputs = {name: [value] for name, value in grid.defaults.items()} | grid.axes
    report.text("; ".join(f"{key}: {_listed([*values])}" for key, values in inputs.items()) + ".")
    if figures := list(islice(_sweep_figures(study), _MOST_FIGURES)):
        report.heading("Figures")
    for draw, caption in figures:
        report.figure(draw, caption)
    report.heading("Means over seeds")
    report.table(study.summary())
    if study.failures:
        report.heading("Cells that ended in an error")
        report.table(TidyTable(study.failures).select(*grid.axes, "failure"))
    report.heading("Every cell")
    report.table(table.select(*[k for k, v in grid.axes.items() if len(v) > 1], *study.measures))
    return report


def _listed(values: list[Any]) -> str:
    listing = ", ".join(shown(value) or "none" for value in values[:_MOST_VALUES])
    return listing + f" and {len(values) - _MOST_VALUES:,} more" * (len(values) > _MOST_VALUES)


def _sweep_figures(study: Study) -> Any:
    """One key goes along x, the next make the lines, and any left over make more figures."""
    axes, varied = study.grid.axes, study.grid.varied
    if not varied:
        return
    x = max(
        varied, key=lambda key: (not any(isinstance(v, str) for v in axes[key]), len(axes[key]))
    )
    by: list[str] = []
    apart: list[str] = []
    lines = 1
    for key in (key for key in varied if key != x):
        lines *= len(axes[key])
        (by if lines <= _MOST_LINES else apart).append(key)
    seeds = len(axes.get("seed", [0]))
    spread = f"Means of {seeds} seeds, with standard errors." if seeds > 1 else "One run each."
    parts = study.table.groups(apart)
    for measure in TASKS[study.grid.task].plotted if study.grid.built_in else study.measures:
        for values, part in parts.items():
            if any(isinstance(row.get(measure), int | float) for row in part):
                fixed = "".join(
                    f", {k} {shown(v) or 'none'}" for k, v in zip(apart, values, strict=True)
                )
                yield (
                    lambda axes, part=part, y=measure: plots.plot_sweep(part, x, y, by, axes),
                    f"{label(measure).capitalize()} against {label(x)}{fixed}. {spread}",
                )
