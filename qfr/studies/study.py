"""A finished study: its table, its verdict and its report."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, get_args

from qfr.checks import Check, Checks, Status, worst_status
from qfr.io.files import PathLike
from qfr.io.tidy import TidyTable, shown
from qfr.result import jsonable
from qfr.studies.grid import Grid
from qfr.studies.tasks import TASKS

# What a reader can take in: lines in a figure, figures in a report, and values in a sentence.
_MAX_LINES, _MAX_FIGURES, _MAX_VALUES = 6, 12, 12


@dataclass(frozen=True)
class Study:
    """What `qfr.study` returns.

    Attributes:
        table: A row for each cell: its inputs, measurements, `failure` and package versions.
        measures: The names of the measurements' columns.
        reused: How many cells an earlier run had saved.
        rerun: Each reason why saved cells ran again, with their number.
    """

    grid: Grid
    table: TidyTable
    measures: list[str]
    reused: int
    rerun: dict[str, int] = field(default_factory=dict)

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The rows of the cells that ended in an error."""
        return [row for row in self.table if row["failure"]]

    @property
    def checks(self) -> Checks:
        """The verdict of each cell that measured a `status` or `passed`, or ended in an error."""
        return Checks(
            Check(self.grid.task, status, reason=row["failure"] or "", shortcuts=_shortcuts(row))
            for row in self.table
            if (status := self._status(row))
        )

    @property
    def status(self) -> Status | None:
        """The worst status of any cell. An error counts as "failed". None if none has a status."""
        return self.checks.status

    @property
    def passed(self) -> bool | None:
        """Whether every cell ran and every classical check passed; None if no cell has a status."""
        return self.checks.passed

    def to_pandas(self) -> Any:
        """The table as a pandas frame. This needs pandas."""
        return self.table.to_pandas()

    def summary(self) -> TidyTable:
        """Each measurement's mean over the seeds, and the worst `status` among them.

        For `passed` the mean is the share of cells that passed. If some cells ended in an error,
        the column `errors` counts them. If others lack a measurement, `NAME_cells` counts those
        that have it.
        """
        groups = self._groups()
        partial_measures = [
            name
            for name in self._numeric()
            if any(0 < part.count(name) < part["failure"].count(None) for part in groups.values())
        ]
        rows = []
        for values, part in groups.items():
            row = dict(zip(self.grid.varied, values, strict=True))
            row |= {name: part.mean(name)[0] for name in self._numeric()}
            row |= {f"{name}_cells": part.count(name) for name in partial_measures}
            statuses = [status for status in map(self._status, part) if status]
            if "passed" in self.measures and statuses:
                row["passed"] = statuses.count("passed") / len(statuses)
            if statuses:
                row["status"] = worst_status(statuses)
            if len(part) > part["failure"].count(None):
                row["errors"] = len(part) - part["failure"].count(None)
            rows.append(row)
        return TidyTable(rows, settings=self.grid.varied)

    def to_latex(self) -> str:
        """The means with their standard errors, and the verdicts, as a LaTeX table."""
        return self._readable().to_latex()

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page, or with a .csv or .tex name the table."""
        from qfr.studies.reports import Report  # loads matplotlib

        grid, page = self.grid, Report(self.grid.title, self.table)
        errors = len(self.failures)
        page.text(f"{len(self.table)} cells of the task '{grid.task}': {errors} ended in an error.")
        if verdicts := _counted([self._status(row) for row in self.table if not row["failure"]]):
            page.text(f"Classical checks: {verdicts}.")
        if shortcuts := self.checks.shortcuts:
            page.text(f"Shortcuts of the ideal simulator: {'; '.join(shortcuts)}.")
        inputs = {name: [value] for name, value in grid.defaults.items()} | grid.axes
        page.text("; ".join(f"{key}: {_listed([*inputs[key]])}" for key in inputs) + ".")
        if figures := list(islice(self._figures(), _MAX_FIGURES)):
            page.heading("Figures")
        for draw, caption in figures:
            page.figure(draw, caption)
        page.heading("Means over seeds, with standard errors")
        page.table(self._readable())
        if errors:
            page.heading("Cells that ended in an error")
            page.table(TidyTable(self.failures).select(*grid.axes, "failure"))
        page.heading("Every cell")
        shown_axes = [key for key, values in grid.axes.items() if len(values) > 1]
        page.table(self.table.select(*shown_axes, *self.measures))
        page.save(path)

    def to_dict(self) -> dict[str, Any]:
        """The rows, the verdict and the counts, in types that JSON can hold."""
        counts = {"cells": len(self.table), "failed": len(self.failures), "rerun": self.rerun}
        verdict = {"status": self.status, "passed": self.passed}
        return {"value": jsonable(self.table.rows), "title": self.grid.title} | verdict | counts

    def __repr__(self) -> str:
        return f"<Study {self.grid.title!r}: {len(self.table)} cells, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return self._readable()._repr_html_()

    def _status(self, row: dict[str, Any]) -> Status | None:
        if row["failure"]:
            return "failed"
        status, passed = (row[k] if k in self.measures else None for k in ("status", "passed"))
        if status in get_args(Status) and status != "passed":
            return status
        if passed is not None:
            return "passed" if passed == 1 else "failed"
        return "passed" if status == "passed" else None

    def _groups(self) -> dict[tuple, TidyTable]:
        return self.table.groups(self.grid.varied)

    def _numeric(self) -> list[str]:
        return [name for name in self.measures if self.table.count(name)]

    def _readable(self) -> TidyTable:
        """The summary as text: "0.12 ± 0.03", and "2 passed, 1 failed"."""
        rows, names = [], [name for name in self._numeric() if name != "passed"]
        for values, part in self._groups().items():
            row = {
                k: "none" if v is None else v for k, v in zip(self.grid.varied, values, strict=True)
            }
            row |= {name: _mean_with_error(part, name) for name in names}
            ends = ["ended in an error" if one["failure"] else self._status(one) for one in part]
            if verdicts := _counted(ends):
                row["cells"] = verdicts
            if shortcuts := dict.fromkeys(name for one in part for name in _shortcuts(one)):
                row["shortcuts"] = "; ".join(shortcuts)
            rows.append(row)
        return TidyTable(rows)

    def _figures(self) -> Iterator[tuple[Callable, str]]:
        """One setting goes along x, the next make the lines, and any left make more figures."""
        from qfr.studies.plots.figures import label
        from qfr.studies.plots.sweeps import plot_sweep

        axes, varied = self.grid.axes, self.grid.varied
        if not varied:
            return
        numeric = [key for key in varied if not any(isinstance(one, str) for one in axes[key])]
        x = max(numeric or varied, key=lambda key: len(axes[key]))
        others = [key for key in varied if key != x]
        apart = [
            key
            for count, key in enumerate(others, 1)
            if math.prod(len(axes[one]) for one in others[:count]) > _MAX_LINES
        ]
        seeds = len(axes.get("seed", [0]))
        spread = f"Means of {seeds} seeds, with standard errors." if seeds > 1 else "One run each."
        parts = self.table.groups(apart)
        for measure in TASKS[self.grid.task].plotted if self.grid.built_in else self._numeric():
            for values, part in parts.items():
                if measure in self.measures and part.count(measure):
                    pairs = zip(apart, values, strict=True)
                    fixed = "".join(f", {key} {shown(value) or 'none'}" for key, value in pairs)
                    caption = f"{label(measure).capitalize()} against {label(x)}{fixed}. {spread}"
                    yield partial(plot_sweep, part, x, measure, ()), caption


def _shortcuts(row: dict[str, Any]) -> tuple[str, ...]:
    listed = row.get("shortcuts")
    return tuple(listed.split("; ")) if listed and isinstance(listed, str) else ()


def _mean_with_error(part: TidyTable, name: str) -> str:
    mean, stderr = part.mean(name)
    text = shown(mean)
    if stderr is not None and math.isfinite(stderr):
        text += f" ± {shown(float(f'{stderr:.2g}'))}"
    if 0 < part.count(name) < len(part):
        text += f" ({part.count(name)} of {len(part)})"
    return text


def _counted(verdicts: list[Any]) -> str:
    counts = Counter(filter(None, verdicts))
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def _listed(values: list[Any]) -> str:
    listing = ", ".join(shown(value) or "none" for value in values[:_MAX_VALUES])
    if len(values) > _MAX_VALUES:
        return f"{listing} and {len(values) - _MAX_VALUES:,} more"
    return listing
