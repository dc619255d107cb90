"""The `qfr` command: parse, call one library function, print.

Commands import the library inside their bodies, so that `qfr --help` answers at once.
"""

import gc
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from qfr import __version__
from qfr._util.parallel import ONE_BLAS_THREAD
from qfr.cli import devices, faces, graphs, imaging, matching, matrices, optimize, studies
from qfr.cli.display import DISPLAY
from qfr.cli.output import BAD_INPUT, FAILURE, say
from qfr.errors import BackendError, CheckWarning, InputError, SkippedFileWarning

_START_UP_CPU_SECONDS = 2

COMMANDS = (
    *faces.COMMANDS,
    *imaging.COMMANDS,
    *matrices.COMMANDS,
    *matching.COMMANDS,
    *optimize.COMMANDS,
    studies.study,
    *devices.COMMANDS,
)


def _app(arguments: Sequence[str]) -> typer.Typer:
    """Typer is slow to read a command's options, so it gets only the one that is named, if any."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    named = [command for command in COMMANDS if command.__name__ in arguments[:1]]
    for command in named or COMMANDS:
        app.command()(command)
    if not named:
        app.add_typer(graphs.app, name="graphs")
        app.add_typer(devices.jobs, name="jobs")
    return app


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Quantum image recognition on Qiskit and Aer, with every result checked classically.

    Exit status: 0 done, 2 bad input, 3 a check failed or was inconclusive, 1 anything else.
    """
    if version or not context.invoked_subcommand:
        typer.echo(f"qfr {__version__}" if version else context.get_help())
        raise typer.Exit


class _Notices(logging.Handler):
    """Looks stderr up for each line, as a progress display swaps it for its own."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    log = logging.getLogger("qfr")
    log.handlers[:] = [_Notices()]
    log.setLevel(logging.INFO)
    with warnings.catch_warnings(), DISPLAY.watching():
        for category in (CheckWarning, SkippedFileWarning):
            warnings.simplefilter("default", category)
        warnings.showwarning = lambda message, *_, **__: say(f"notice: {message}")
        try:
            return _app(arguments)(arguments, prog_name="qfr", standalone_mode=False) or 0
        except InputError as error:
            say(f"error: {error}")
            return BAD_INPUT
        except typer.TyperException as error:
            say(f"error: {error.format_message()}")
            return BAD_INPUT
        except (BackendError, OSError, MemoryError) as error:
            say(f"error: {str(error) or 'out of memory'}")
            return FAILURE


def main() -> None:
    # BLAS rounds differently on each number of threads, and Aer, which has the cores, does not.
    os.environ.update(ONE_BLAS_THREAD)
    _postpone_garbage_collection()
    status = run()
    gc.freeze()  # so that the exit makes no last pass over everything
    sys.exit(status)


def _postpone_garbage_collection() -> None:
    """Imports make half a million objects and no garbage, yet collections took a third of the time.

    So none is made in the first seconds, and after that full ones are 20 times rarer than usual.
    """
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    gc.disable()

    def enable_later() -> None:
        while time.process_time() < _START_UP_CPU_SECONDS:
            time.sleep(0.2)
        gc.enable()

    threading.Thread(target=enable_later, daemon=True).start()
