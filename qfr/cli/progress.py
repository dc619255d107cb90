"""What a command shows on stderr as it works: notices, what it read, and its progress."""

import sys
import threading
from contextlib import suppress
from typing import Any

from qfr.io.notes import take_notes

# Quicker commands print their answer and nothing else.
_SECONDS_BEFORE_CLOCK = 1.0


def say(message: str) -> None:
    """Print one line on stderr."""
    print(" ".join(message.splitlines()), file=sys.stderr)


def say_what_was_read() -> None:
    """Print what the file readers took each input to hold, unless that has been said."""
    if read := take_notes():
        say(f"read {read}")


class Display:
    """On a terminal, a running clock and a bar for each stage. It is also a context manager.

    A pipe or a file cannot be redrawn, so it gets one plain line for each stage, at the end.
    """

    def __init__(self) -> None:
        self._timer: threading.Timer | None = None
        self._bars: Any = None  # rich's display, while it is on the screen
        self._bar_of: dict[str, Any] = {}  # by stage, the id of its bar
        self._piped_counts: dict[str, tuple[int, int]] = {}  # by stage, the steps done and in all

    def start(self) -> None:
        """On a terminal, show the clock once the work has taken a while."""
        if sys.stderr.isatty():
            self._timer = threading.Timer(_SECONDS_BEFORE_CLOCK, self._show_clock)
            self._timer.daemon = True
            self._timer.start()

    def report(self, stage: str, done: int, total: int) -> None:
        """The `progress` that commands hand to the library."""
        if not sys.stderr.isatty():
            self._piped_counts[stage] = done, total
            return
        if not self._bar_of:  # the first stage does not wait for the timer
            self._cancel_timer()
            say_what_was_read()
            self._show_clock()
        if stage not in self._bar_of:
            self._bar_of[stage] = self._bars.add_task(stage, count="")
        elif done == 0:  # the stage has begun again
            self._bars.reset(self._bar_of[stage])
        self._bars.update(self._bar_of[stage], completed=done, total=total, count=f"{done}/{total}")

    def stop(self) -> None:
        """Take the clock away, and leave each stage as it stands."""
        self._cancel_timer()
        if self._bars is not None:
            with suppress(IndexError):  # Ctrl-C can land while the bars are half started
                self._bars.remove_task(self._bars.task_ids[0])  # the clock
                self._bars.live.transient = not self._bar_of  # with no bars, leave no empty line
                self._bars.stop()
        # If no step was done, the input was bad, and its error must be the only line.
        if any(done for done, _ in self._piped_counts.values()):
            say_what_was_read()
            for stage, (done, total) in self._piped_counts.items():
                say(f"{stage}: {done}/{total}")
        self._bars, self._bar_of, self._piped_counts = None, {}, {}

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _cancel_timer(self) -> None:
        """Cancel the timer and wait for its thread, so that no two threads touch the bars."""
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()

    def _show_clock(self) -> None:
        from rich import progress
        from rich.console import Console

        if self._bars is None:
            self._bars = progress.Progress(
                progress.SpinnerColumn(),
                "{task.description}",
                progress.BarColumn(),
                progress.TextColumn("{task.fields[count]}", "progress.download", "right"),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                redirect_stdout=False,
            )
            self._bars.add_task("working", total=None, count="")
            self._bars.start()


#: The one display. `run` starts it, and `finish` stops it before the answer is printed.
DISPLAY = Display()
