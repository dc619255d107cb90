"""Options that several commands share, alone or in groups.

A group is a dataclass whose fields are options. `Execution` is the group of every command that runs
circuits, and `reading.py` has those that say how files are read.
"""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from qfr.cli.output import finish
from qfr.cli.progress import DISPLAY, say, say_what_was_read


def _checked_figure_path(path: Path | None) -> Path | None:
    """Refuse a bad destination before the work. Matplotlib loads only if there is one."""
    if path is not None:
        from qfr.studies.plots.figures import figure_format

        figure_format(path)
    return path


def _checked_report_path(path: Path | None) -> Path | None:
    """Refuse a bad destination for a report before the work."""
    if path is not None:
        from qfr.studies.reports import require_report_path

        require_report_path(path)
    return path


Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Seed = Annotated[int | None, Option(help="Make the run repeatable.")]
Shots = Annotated[int | None, Option(help="Use only counts, from this many shots per circuit.")]
Backend = Annotated[str, Option(help="aer, aer_gpu, fake_torino or its kin, or ibm:NAME.")]
Tol = Annotated[float | None, Option(help="The relative error wanted.")]
Export = Annotated[Path | None, Option(help="Save the circuits that ran: .qasm or .qpy.")]
FigurePath = Annotated[
    Path | None, Option("--out", help="A figure to write.", callback=_checked_figure_path)
]
Report = Annotated[
    Path | None,
    Option(help="An .html report to write, or its table as .csv.", callback=_checked_report_path),
]


@dataclass
class Execution:
    """Where and how a command's circuits run. Each field is one of its options."""

    backend: Backend = "aer"
    shots: Shots = None
    seed: Seed = None
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what the run would cost.")] = False
    yes: Annotated[bool, Option("--yes", help="Submit to IBM without asking.")] = False
    force: Annotated[bool, Option("--force", help="Run even if noise hides the signal.")] = False
    zne: Annotated[bool, Option("--zne", help="Extrapolate to zero noise.")] = False
    timeout: Annotated[float | None, Option(help="Seconds to wait for IBM's queue.")] = None
    as_json: Json = False

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """`backend`, `shots` and `seed`, for the library."""
        from qfr.execution import Device
        from qfr.execution.backends import is_remote

        confirm = self._confirm if is_remote(self.backend) else None
        device = Device(
            self.backend, force=self.force, zne=self.zne, timeout=self.timeout, confirm=confirm
        )
        return {"backend": device, "shots": self.shots, "seed": self.seed}

    def call(self, function: Callable, *args: Any, export: Path | None = None, **more: Any) -> Any:
        """Call the function as one resumable run, and `export` the circuits of its result.

        A dry run prints its estimate instead, and ends the command.
        """
        from qfr import execution
        from qfr.execution.compile.exporting import export_path
        from qfr.execution.submissions import resumable

        if export:
            export_path(export)  # refuses a bad name before the work
        if self.dry_run:
            cost = execution.estimate(function, *args, **more)
            raise typer.Exit(finish(cost.to_dict(), self.as_json, str(cost)))
        value = resumable(function)(*args, **more)
        if export:
            execution.export(value, export)
        return value

    def call_solver(self, function: Callable, *args: Any, **more: Any) -> Any:
        """The same as `call`, and also passes `backend`, `shots`, `seed` and `progress`."""
        return self.call(function, *args, progress=DISPLAY.report, **more, **self.keywords)

    def _confirm(self, cost: object) -> bool:
        """Show the cost of a run on IBM Quantum, and ask whether to submit it."""
        DISPLAY.stop()
        say_what_was_read()
        print(cost, file=sys.stderr)
        try:
            confirmed = self.yes or typer.confirm("Submit?", err=True)
        except typer.Abort:
            say("\nnotice: to submit without being asked, pass --yes")
            return False
        DISPLAY.start()
        return confirmed


def with_option_groups(command: Callable[..., int]) -> Callable[..., int]:
    """Wrap a command for Typer, which knows nothing of groups.

    The wrapper's signature lists each group's fields in the group's place. When it is called, it
    gathers their values into the dataclass again.
    """
    options: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = command.__annotations__[name]
            options += inspect.signature(groups[name]).parameters.values()
        else:
            options.append(parameter)

    @wraps(command)
    def ungrouped(**given: Any) -> int:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in group.__annotations__})
        if Execution not in groups.values():
            return command(**given)
        from qfr.execution import one_run

        # A paid run is marked finished only after its answer is printed and its files are written.
        # If that fails, the same command uses the stored counts and submits nothing.
        with one_run():
            return command(**given)

    keywords = [option.replace(kind=option.KEYWORD_ONLY) for option in options]
    ungrouped.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    ungrouped.__annotations__ = {option.name: option.annotation for option in options}
    return ungrouped
