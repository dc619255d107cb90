"""The `qfr` command. Each subcommand parses its options, calls the library and prints the answer.

A command is a function whose parameters are its options, and which returns its exit status. It
imports the library inside its body, so that `qfr --help` answers at once. What commands share is in
`options.py`, `reading.py` (input files), `output.py` (stdout) and `progress.py` (stderr).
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
from qfr.cli import (
    demo,
    enrolment,
    faces,
    graphs,
    imaging,
    jobs,
    linalg,
    matching,
    optimize,
    studies,
)
from qfr.cli.options import with_option_groups
from qfr.cli.output import BAD_INPUT, DONE, FAILURE
from qfr.cli.progress import DISPLAY, say, say_what_was_read
from qfr.errors import BackendError, CheckWarning, InputError, SkippedFileWarning
from qfr.io.notes import noting, take_notes

# About as long as a command's imports take.
_START_UP_CPU_SECONDS = 2

# In the order of `qfr --help`.
_COMMANDS = (
    demo.demo,
    enrolment.enroll, faces.identify, faces.verify, faces.evaluate,
    imaging.ghost, imaging.frames, imaging.reconstruct,
    linalg.solve, linalg.trace, linalg.det, linalg.divergence,
    matching.match, matching.search,
    optimize.mis, optimize.qap,
    studies.study, studies.resources, studies.circuits,
)  # fmt: skip


def _app(arguments: Sequence[str]) -> typer.Typer:
    """Typer is slow to read a command's options, so it gets only the one that is named, if any."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    first_word = arguments[0] if arguments else None
    named = [command for command in _COMMANDS if command.__name__ == first_word]
    for command in named or _COMMANDS:
        app.command()(with_option_groups(command))
    if not named:
        app.add_typer(graphs.graphs, name="graphs")
        app.add_typer(jobs.jobs, name="jobs")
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
    """Prints the library's log on stderr.

    A StreamHandler would keep the stderr that it first saw, but the progress display replaces that.
    """

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    log = logging.getLogger("qfr")
    log.handlers[:] = [_Notices()]
    log.setLevel(logging.INFO)
    with warnings.catch_warnings(), noting():
        for category in (CheckWarning, SkippedFileWarning):
            warnings.simplefilter("default", category)
        warnings.showwarning = lambda message, *_, **__: say(f"notice: {message}")
        try:
            with DISPLAY:
                status = _app(arguments)(arguments, prog_name="qfr", standalone_mode=False)
                return DONE if status is None else status
        except InputError as error:
            # Bad input gets one line, which also says what the files were taken to hold.
            read = take_notes()
            say(f"error: {error} (read {read})" if read else f"error: {error}")
            return BAD_INPUT
        except typer.TyperException as error:
            say(f"error: {error.format_message()}")
            return BAD_INPUT
        except (BackendError, OSError, MemoryError) as error:
            say_what_was_read()
            say(f"error: {str(error) or 'out of memory'}")
            return FAILURE


def main() -> None:
    """The program's entry point: `run`, with the settings that act on the whole process."""
    # BLAS's rounding depends on its number of threads, so one thread makes results repeatable.
    # Aer still uses every core.
    os.environ.update(ONE_BLAS_THREAD)
    _postpone_garbage_collection()
    status = run()
    gc.freeze()  # skips the collection at exit, which would add a quarter to a short command
    sys.exit(status)


def _postpone_garbage_collection() -> None:
    """Imports make half a million objects and no garbage, so collecting meanwhile is wasted."""
    gc.disable()

    def enable_later() -> None:
        while time.process_time() < _START_UP_CPU_SECONDS:
            time.sleep(0.2)
        gc.enable()

    threading.Thread(target=enable_later, daemon=True).start()
