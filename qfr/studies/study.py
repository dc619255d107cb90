"""`qfr.study`, which runs each cell of a grid once, and the Study that it returns.

`grid.py` reads the description, `cells.py` makes the cells and finds those that were saved, and
`workers.py` runs the others.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from qfr._util.keywords import explicit
from qfr._util.parallel import cores
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count
from qfr._util.versions import __version__
from qfr.checks import Check, Checks, Status, worst_status
from qfr.errors import InputError
from qfr.io.files import PathLike, require_writable
from qfr.io.tidy import TidyTable, shown
from qfr.result import jsonable
from qfr.studies.cells import CellStore, make_cells
from qfr.studies.grid import Grid, shown_setting
from qfr.studies.tasks import PLOTTED
from qfr.studies.workers import Outcome, TaskCall, on_cluster, on_processes

log = logging.getLogger("qfr")
# A report stays readable with this many lines in a figure, figures, and listed values of a setting.
_MAX_LINES, _MAX_FIGURES, _MAX_LISTED_VALUES = 6, 12, 12


@dataclass(frozen=True)
class Study:
    """What `qfr.study` returns.

    Attributes:
        grid: The task, and the values of its settings.
        table: A row for each cell: its inputs, measurements, `failure` and package versions.
        measures: The names of the measurements' columns.
        reused: How many cells an earlier run had saved.
        rerun: Each reason why saved cells ran again, with their number.
    """

    grid: Grid
    table: TidyTable
    measures: list[str]
    reused: int
    rerun: dict[str, int]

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
        groups, numeric = self.table.groups(self.grid.varied), self._numeric_measures()
        sometimes_missing = [
            name
            for name in numeric
            if any(0 < seeds.count(name) < len(seeds) - _errors(seeds) for seeds in groups.values())
        ]
        rows = []
        for values, seeds in groups.items():
            row = dict(zip(self.grid.varied, values, strict=True))
            row |= {name: seeds.mean(name)[0] for name in numeric}
            row |= {f"{name}_cells": seeds.count(name) for name in sometimes_missing}
            if statuses := [status for status in map(self._status, seeds) if status]:
                if "passed" in self.measures:
                    row["passed"] = statuses.count("passed") / len(statuses)
                row["status"] = worst_status(statuses)
            if errors := _errors(seeds):
                row["errors"] = errors
            rows.append(row)
        return TidyTable(rows, settings=self.grid.varied)

    def to_latex(self) -> str:
        """The means with their standard errors, and the verdicts, as a LaTeX table."""
        return self._summary_as_text().to_latex()

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page, or with a .csv or .tex name the table."""
        from qfr.studies.reports import Report  # loads matplotlib

        grid, page = self.grid, Report(self.grid.title, self.table)
        errors = len(self.failures)
        page.text(f"{len(self.table)} cells of the task '{grid.task}': {errors} ended in an error.")
        statuses = [self._status(row) for row in self.table if not row["failure"]]
        if verdicts := _verdict_counts(statuses):
            page.text(f"Classical checks: {verdicts}.")
        if shortcuts := self.checks.shortcuts:
            page.text(f"Shortcuts of the ideal simulator: {'; '.join(shortcuts)}.")
        inputs = {name: [value] for name, value in grid.defaults.items()} | grid.axes
        page.text("; ".join(f"{key}: {_listed_values(list(inputs[key]))}" for key in inputs) + ".")
        if figures := list(islice(self._figures(), _MAX_FIGURES)):
            page.heading("Figures")
        for plot, part, caption in figures:
            page.figure(plot, part, caption)
        page.heading("Means over seeds, with standard errors")
        page.table(self._summary_as_text())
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
        return self._summary_as_text()._repr_html_()

    def _status(self, row: dict[str, Any]) -> Status | None:
        """A cell's verdict. If it measured both `status` and `passed`, the worse one counts."""
        if row["failure"]:
            return "failed"
        # A setting may have either name too, and is no verdict.
        status = row["status"] if "status" in self.measures else None
        passed = row["passed"] if "passed" in self.measures else None
        if status in ("failed", "inconclusive"):
            return status
        if passed is not None:
            return "passed" if passed == 1 else "failed"
        return "passed" if status == "passed" else None

    def _numeric_measures(self) -> list[str]:
        """The measurements that are a number in at least one cell."""
        return [name for name in self.measures if self.table.count(name)]

    def _summary_as_text(self) -> TidyTable:
        """The summary as text: "0.12 ± 0.03", and "2 passed, 1 failed"."""
        names = [name for name in self._numeric_measures() if name != "passed"]
        rows = []
        for values, seeds in self.table.groups(self.grid.varied).items():
            labels = ["none" if value is None else value for value in values]
            row = dict(zip(self.grid.varied, labels, strict=True))
            row |= {name: _mean_with_error(seeds, name) for name in names}
            ends = ["ended in an error" if one["failure"] else self._status(one) for one in seeds]
            if verdicts := _verdict_counts(ends):
                row["cells"] = verdicts
            if shortcuts := dict.fromkeys(name for one in seeds for name in _shortcuts(one)):
                row["shortcuts"] = "; ".join(shortcuts)
            rows.append(row)
        return TidyTable(rows)

    def _figures(self) -> Iterator[tuple[Callable, TidyTable, str]]:
        """The plot, its rows and the caption of each figure of the report.

        The numeric setting with the most values goes along x. The other settings give the lines,
        until there would be too many. Each combination of the rest then gets a figure of its own.
        """
        from qfr.studies.plots.figures import label
        from qfr.studies.plots.sweeps import plot_sweep

        axes, varied = self.grid.axes, self.grid.varied
        if not varied:
            return
        numeric = [key for key in varied if not any(isinstance(one, str) for one in axes[key])]
        x = max(numeric or varied, key=lambda key: len(axes[key]))
        lines, split_by = 1, []
        for key in varied:
            if key != x:
                lines *= len(axes[key])
                if lines > _MAX_LINES:
                    split_by.append(key)
        seeds = len(axes["seed"]) if "seed" in axes else 1
        spread = f"Means of {seeds} seeds, with standard errors." if seeds > 1 else "One run each."
        measures = PLOTTED[self.grid.task] if self.grid.built_in else self._numeric_measures()
        parts = self.table.groups(split_by)
        for measure in measures:
            for values, part in parts.items():
                if measure in self.measures and part.count(measure):
                    pairs = zip(split_by, values, strict=True)
                    fixed = "".join(f", {key} {shown_setting(value)}" for key, value in pairs)
                    caption = f"{label(measure).capitalize()} against {label(x)}{fixed}. {spread}"
                    yield partial(plot_sweep, x=x, y=measure), part, caption


@explicit
def study(
    description: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Run one task for every combination of some values, in parallel, and tabulate the results.

    Args:
        description: A TOML file, or a dictionary with the same keys. `task` is a built-in task's
            name or your own function, which takes the other keys as keywords and returns a
            dictionary of measurements. Each list is an axis, and any other value is fixed.
        out: The folder in which cells are saved as they end; one that is there already runs
            again only if its code or data have changed. `table.csv` and `report.html` follow at
            the end. For a file it defaults to a folder beside it. For a dictionary, nothing is
            saved without it.
        workers: The number of processes; by default one for each core.
        scheduler: The address of a Dask cluster to run on instead.
        progress: Is called with "cells", the number done and the number in all.

    Returns:
        The Study, with its `table`, `summary()` and `report(path)`.

    Examples:
        >>> import qfr
        >>> done = qfr.study({"task": lambda n: {"square": n * n}, "n": [2, 3]}, workers=1)
        >>> done.table["square"]
        [4, 9]
    """
    if scheduler and workers is not None:
        raise InputError("workers has no meaning with a scheduler, whose cluster has its own")
    if isinstance(description, Mapping):
        grid = Grid.of(description)
    else:
        grid, out = Grid.read(description), out or results_folder(description)
    workers = cores() if workers is None else as_count(workers, "workers", 1, 1024)
    cells = make_cells(grid, saved=bool(out))
    store = _open_store(Path(out), grid.task) if out else None
    outcomes, rerun = store.load(cells) if store else ({}, Counter())
    reused = sum(cell.key in outcomes for cell in cells)
    for reason, count in rerun.items():
        log.warning("running %d of the saved cells again, because %s", count, reason)
    if other_versions := {one["versions"].get("qfr") for one in outcomes.values()} - {__version__}:
        made_by = " and ".join(sorted(map(str, other_versions)))
        log.warning("reusing cells from qfr %s; to measure them again, use a new folder", made_by)

    todo = {cell.key: cell for cell in cells if cell.key not in outcomes}
    calls = {key: TaskCall(grid.run, cell.arguments, cell.inputs) for key, cell in todo.items()}
    # What a worker reads matters only for saved cells. Even then, a built-in task's data set is in
    # the key already, and a function with a run_key asks to be judged by that alone.
    watched = bool(out) and not grid.built_in and not hasattr(grid.run, "run_key")
    if scheduler and calls:
        running = on_cluster(calls, watched, scheduler)
    else:
        running = on_processes(calls, watched, workers)
    progress("cells", reused, len(cells))
    with closing(running):
        for done, (key, outcome) in enumerate(running, start=len(cells) - len(todo) + 1):
            outcomes[key] = _rounded(outcome) if grid.built_in else outcome
            if store:
                store.save(todo[key], outcomes[key])
            if outcome["failure"]:
                where = ", ".join(f"{k} {shown_setting(todo[key].inputs[k])}" for k in grid.axes)
                log.warning("the cell with %s failed: %s", where, outcome["failure"])
            progress("cells", done, len(cells))

    ordered = [outcomes[cell.key] for cell in cells]
    measures = list(dict.fromkeys(name for outcome in ordered for name in outcome["measured"]))
    blank = dict.fromkeys(measures)  # puts every measurement's column before `failure`
    rows = (
        cell.inputs | blank | one["measured"] | {"failure": one["failure"]} | one["versions"]
        for cell, one in zip(cells, ordered, strict=True)
    )
    table = TidyTable(rows, settings=list(cells[0].inputs))
    result = Study(grid, table, measures, reused, dict(rerun))
    if out:
        table.save(Path(out) / "table.csv")
        result.report(Path(out) / "report.html")
    return result


def results_folder(path: PathLike) -> Path:
    """Where the study in a file is saved by default."""
    return Path(path).with_name(f"{Path(path).stem}-results")


def _open_store(out: Path, task: str) -> CellStore:
    """Make the folder of results. If it cannot be written, say so now, before any cell runs."""
    try:
        (out / "cells").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot hold the results ({error.strerror})") from error
    for name in ("table.csv", "report.html", "cells/KEY.json"):
        require_writable(out / name)
    return CellStore(out / "cells", task)


def _rounded(outcome: Outcome) -> Outcome:
    """The outcome to six digits. Later digits are rounding error, and differ between machines."""
    measured = outcome["measured"]
    rounded = {k: float(f"{v:.6g}") for k, v in measured.items() if isinstance(v, float)}
    return outcome | {"measured": measured | rounded}


def _errors(rows: TidyTable) -> int:
    """How many of these cells ended in an error."""
    return sum(failure is not None for failure in rows["failure"])


def _shortcuts(row: dict[str, Any]) -> tuple[str, ...]:
    """The names in a cell's column `shortcuts`, which holds them as one text."""
    listed = row.get("shortcuts")
    return tuple(listed.split("; ")) if listed and isinstance(listed, str) else ()


def _mean_with_error(part: TidyTable, name: str) -> str:
    """Such as "0.12 ± 0.03", followed by "(2 of 3)" if a cell lacks the measurement."""
    mean, stderr = part.mean(name)
    text = shown(mean)
    if stderr is not None and math.isfinite(stderr):
        text += f" ± {shown(float(f'{stderr:.2g}'))}"
    if 0 < part.count(name) < len(part):
        text += f" ({part.count(name)} of {len(part)})"
    return text


def _verdict_counts(verdicts: list[Any]) -> str:
    """Such as "2 passed, 1 failed". Cells with no verdict are left out."""
    counts = Counter(filter(None, verdicts))
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def _listed_values(values: list[Any]) -> str:
    listing = ", ".join(map(shown_setting, values[:_MAX_LISTED_VALUES]))
    if len(values) > _MAX_LISTED_VALUES:
        return f"{listing} and {len(values) - _MAX_LISTED_VALUES:,} more"
    return listing
