"""The options of every command that runs circuits, and what they do."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from qfr.cli.display import DISPLAY
from qfr.cli.options import Backend, Json, Seed, Shots
from qfr.cli.output import finish, say

Export = Annotated[Path | None, Option(help="Save the circuits that ran: .qasm or .qpy.")]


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
        """The function's value. A dry run prints its estimate instead, and ends the command."""
        from qfr import execution
        from qfr.execution.calls import resumable
        from qfr.execution.compile.exporting import export_path

        if export:
            export_path(export)
        if self.dry_run:
            cost = execution.estimate(function, *args, **more)
            finish(cost.to_dict(), self.as_json, cost.__str__)
            raise typer.Exit
        value = resumable(function)(*args, **more)
        if export:
            execution.export(value, export)
        return value

    def _confirm(self, cost: object) -> bool:
        with DISPLAY.paused():
            print(cost, file=sys.stderr)
            try:
                return self.yes or typer.confirm("Submit?", err=True)
            except typer.Abort:
                say("\nnotice: to submit without being asked, pass --yes")
                return False


def runs_circuits(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of Execution, which it receives as its last parameter, `how`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = inspect.signature(Execution).parameters

    @wraps(command)
    def wrapped(**given: Any) -> None:
        from qfr.execution import one_run

        how = Execution(**{name: given.pop(name) for name in shared})
        # A run is over only once its answer is out, whatever the check said of it.
        with one_run():
            try:
                return command(**given, how=how)
            except typer.Exit as stop:
                status = stop.exit_code
        raise typer.Exit(status)

    parameters = [*own, *shared.values()]
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped
