"""Running a study: every cell of a grid, once."""

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qfr._util.parallel import cores
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count
from qfr.errors import InputError
from qfr.io.files import PathLike
from qfr.io.tidy import TidyTable, shown
from qfr.studies.cells import Outcome, load_outcome, save_outcome
from qfr.studies.grid import Cell, Grid
from qfr.studies.workers import on_cluster, on_processes

log = logging.getLogger("qfr")


@dataclass(frozen=True)
class Study:
    """One row of `table` for each cell: inputs, measurements, `failure` and package versions.

    `measures` names the measurements' columns. `reused` counts the cells that an earlier run saved.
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
    def passed(self) -> bool | None:
        """Whether every classical check passed; None if the task makes none."""
        made = [row["passed"] for row in self.table if row.get("passed") is not None]
        return all(made) if made else None

    def summary(self) -> TidyTable:
        """Each measurement's mean over the seeds. For `passed` that is the share that passed."""
        return self.table.means(self.grid.varied, self.measures)

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page, or with a .csv name the table."""
        from qfr.studies.study_report import study_report

        study_report(self).save(path)

    def to_dict(self) -> dict[str, Any]:
        counts = {"cells": len(self.table), "failed": len(self.failures)}
        return {"value": self.table.rows, "passed": self.passed, "title": self.grid.title} | counts

    def __repr__(self) -> str:
        return f"<Study {self.grid.title!r}: {len(self.table)} cells, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def study(
    description: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Study:
    """Run a TOML file's grid, or a dictionary's with the same keys.

    Cells are saved in the folder `out` as they end, and those that are there already do not run
    again. `table.csv` and `report.html` follow at the end. For a file, `out` defaults to a folder
    beside it; for a dictionary, nothing is saved without it. Cells run in `workers` processes, one
    for each core by default, or on the Dask cluster at the address `scheduler`.
    """
    if isinstance(description, Mapping):
        grid = Grid.of(description)
    else:
        grid, out = Grid.read(description), out or results_folder(description)
    workers = cores() if workers is None else as_count(workers, "workers", 1, 1024)
    cells, store = grid.cells(), _store(Path(out)) if out else None
    outcomes = {cell.key: found for cell in cells if store and (found := load_outcome(store, cell))}
    reused = sum(cell.key in outcomes for cell in cells)
    todo = list({cell.key: cell for cell in cells if cell.key not in outcomes}.values())
    progress("cells", reused, len(cells))
    running = on_cluster(todo, scheduler) if scheduler and todo else on_processes(todo, workers)
    with closing(running):
        for done, (cell, outcome) in enumerate(running, len(cells) - len(todo) + 1):
            outcomes[cell.key] = outcome
            if store:
                save_outcome(store, cell, outcome)
            if outcome["failure"]:
                where = ", ".join(f"{key} {shown(cell.inputs[key])}" for key in grid.axes)
                log.warning("the cell with %s failed: %s", where, outcome["failure"])
            progress("cells", done, len(cells))
    result = _collect(grid, cells, outcomes, reused)
    if out:
        result.table.save(Path(out) / "table.csv")
        result.report(Path(out) / "report.html")
    return result


def results_folder(path: PathLike) -> Path:
    return Path(path).with_name(f"{Path(path).stem}-results")


def _store(out: Path) -> Path:
    try:
        (out / "cells").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be made a folder ({error.strerror})") from error
    return out / "cells"


def _collect(grid: Grid, cells: list[Cell], outcomes: dict[str, Outcome], reused: int) -> Study:
    ordered = [outcomes[cell.key] for cell in cells]
    blank = dict.fromkeys(name for outcome in ordered for name in outcome["measured"])
    rows = (
        cell.inputs | blank | one["measured"] | {"failure": one["failure"]} | one["versions"]
        for cell, one in zip(cells, ordered, strict=True)
    )
    return Study(grid, TidyTable(rows), list(blank), reused)
