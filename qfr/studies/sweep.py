"""Running a study: every cell of a grid, once."""

import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from qfr._util.keywords import explicit
from qfr._util.parallel import cores
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count
from qfr._util.versions import __version__
from qfr.errors import InputError
from qfr.io.files import PathLike, require_writable
from qfr.io.tidy import TidyTable, shown
from qfr.studies.cells import Cell, CellStore, Outcome
from qfr.studies.grid import Grid
from qfr.studies.study import Study
from qfr.studies.workers import on_cluster, on_processes

log = logging.getLogger("qfr")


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
    cells, store = grid.cells(saved=bool(out)), _store(Path(out)) if out else None
    outcomes = {cell.key: found for cell in cells if store and (found := store.load(cell))}
    reused = sum(cell.key in outcomes for cell in cells)
    todo = list({cell.key: cell for cell in cells if cell.key not in outcomes}.values())
    rerun = Counter(filter(None, map(store.why_again, todo))) if store else Counter()
    for reason, count in rerun.items():
        log.warning("running %d of the saved cells again, because %s", count, reason)
    if older := {one["versions"].get("qfr") for one in outcomes.values()} - {__version__}:
        made_by = " and ".join(sorted(map(str, older)))
        log.warning("reusing cells from qfr %s; to measure them again, use a new folder", made_by)
    progress("cells", reused, len(cells))
    running = on_cluster(todo, scheduler) if scheduler and todo else on_processes(todo, workers)
    with closing(running):
        for done, (cell, outcome) in enumerate(running, len(cells) - len(todo) + 1):
            outcomes[cell.key] = outcome
            if store:
                store.save(cell, outcome)
            if outcome["failure"]:
                where = ", ".join(f"{key} {shown(cell.inputs[key])}" for key in grid.axes)
                log.warning("the cell with %s failed: %s", where, outcome["failure"])
            progress("cells", done, len(cells))
    result = Study(grid, *_tabulated(cells, outcomes), reused, dict(rerun))
    if out:
        result.table.save(Path(out) / "table.csv")
        result.report(Path(out) / "report.html")
    return result


def results_folder(path: PathLike) -> Path:
    return Path(path).with_name(f"{Path(path).stem}-results")


def _store(out: Path) -> CellStore:
    try:
        (out / "cells").mkdir(parents=True, exist_ok=True)
        for folder in (out, out / "cells"):
            TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{out}: cannot hold the results ({error.strerror})") from error
    for name in ("table.csv", "report.html"):
        require_writable(out / name)
    return CellStore(out / "cells")


def _tabulated(cells: list[Cell], outcomes: dict[str, Outcome]) -> tuple[TidyTable, list[str]]:
    """The table, and the names of its measurements."""
    ordered = [outcomes[cell.key] for cell in cells]
    blank = dict.fromkeys(name for outcome in ordered for name in outcome["measured"])
    rows = (
        cell.inputs | blank | one["measured"] | {"failure": one["failure"]} | one["versions"]
        for cell, one in zip(cells, ordered, strict=True)
    )
    return TidyTable(rows, settings=list(cells[0].inputs)), list(blank)
