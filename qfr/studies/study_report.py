"""What the report of a study holds."""

from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING, Any

from qfr.io.tidy import TidyTable, shown
from qfr.studies import plots
from qfr.studies.plots.figures import label
from qfr.studies.report_page import Report
from qfr.studies.tasks import TASKS

if TYPE_CHECKING:
    from qfr.studies.sweep import Study

_MOST_LINES, _MOST_FIGURES, _MOST_VALUES = 6, 12, 12


def study_report(study: "Study") -> Report:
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


def _sweep_figures(study: "Study") -> Any:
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
