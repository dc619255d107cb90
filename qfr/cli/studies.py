"""The command for studies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from qfr.cli.options import Json
from qfr.cli.output import FAILURE, finish, progress_bars


def study(
    file: Annotated[Path, Argument(help="A TOML file with the task and its grid.")],
    out: Annotated[Path | None, Option(help="The folder for results: FILE-results.")] = None,
    workers: Annotated[int | None, Option(help="Local processes: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    as_json: Json = False,
) -> None:
    """Run a grid of experiments, or go on with one."""
    from qfr.studies import sweep

    with progress_bars() as progress:
        done = sweep.study(file, out, workers=workers, scheduler=scheduler, progress=progress)
    home = out or sweep.results_folder(file)
    ending = (
        f"{len(done.table)} cells: {done.reused} reused, {len(done.failures)} ended in an error. "
        f"See {home / 'report.html'} and {home / 'table.csv'}"
    )
    if shortcuts := done.checks.shortcuts:
        ending = f"Shortcuts of the ideal simulator: {'; '.join(shortcuts)}.\n{ending}"
    try:
        finish(done.to_dict(), as_json, lambda: f"{done.summary()!r}\n\n{ending}")
    finally:
        if done.failures:
            raise Exit(FAILURE)
