"""Showing on stderr that a command is at work."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from qfr.io.notes import take_notes

# Quicker commands print their answer and nothing else.
_SECONDS_BEFORE_CLOCK = 1.0


class Display:
    """A bar for each stage that reports its progress, and a running clock where none does.

    A pipe or a file cannot be redrawn, so it gets one plain line for each stage, at the end.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the clock starts from a timer's thread
        self._bars: Any = None
        self._stages: dict[str, Any] = {}
        self._counts: dict[str, tuple[int, int]] = {}
        self._clock_wanted = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        """On a terminal, show the clock once the block has taken a while."""
        self._clock_wanted = sys.stderr.isatty()
        timer = self._start_clock_soon()
        try:
            yield
        finally:
            timer.cancel()
            self.hide()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the terminal free, for a question."""
        wanted = self._clock_wanted
        self.hide()
        yield
        self._clock_wanted = wanted
        self._start_clock_soon()

    def report(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            self._counts[stage] = done, total
            return
        with self._lock:
            if not self._stages:
                self._stop()
                self._bars = _new_bars(counted=True)
            bars = self._bars
            if not bars.live.is_started:
                _say_what_was_read()
                bars.start()
            if stage not in self._stages:
                self._stages[stage] = bars.add_task(stage)
            elif done == 0:  # the stage has begun again
                bars.reset(self._stages[stage])
            bars.update(self._stages[stage], completed=done, total=total)

    def end_bars(self) -> None:
        """Leave the stages' bars as they stand. The clock comes back if the work goes on."""
        counts, self._counts = self._counts, {}
        # Bad input, which ends a stage before its first step, prints its one line and nothing else.
        if any(done for done, _ in counts.values()):
            _say_what_was_read()
            for stage, (done, total) in counts.items():
                print(f"{stage}: {done}/{total}", file=sys.stderr)
        with self._lock:
            if self._stages:
                self._stop()
                self._start_clock_soon()

    def hide(self) -> None:
        """Show nothing more, as the answer comes next."""
        with self._lock:
            self._clock_wanted = False
            self._stop()
            _say_what_was_read()

    def _start_clock_soon(self) -> threading.Timer:
        timer = threading.Timer(_SECONDS_BEFORE_CLOCK, self._start_clock)
        timer.daemon = True
        if self._clock_wanted:
            timer.start()
        return timer

    def _start_clock(self) -> None:
        with self._lock:
            if self._clock_wanted and self._bars is None:
                self._bars = _new_bars(counted=False)
                self._bars.add_task("working", total=None)
                self._bars.start()

    def _stop(self) -> None:
        bars, self._bars, self._stages = self._bars, None, {}
        if bars is not None and bars.live.is_started:
            with suppress(IndexError):  # Ctrl-C can land while the bars are half started
                bars.stop()


def _say_what_was_read() -> None:
    """Print, once, what the file readers took each input to hold."""
    if read := take_notes():
        print(" ".join(f"read {read}".splitlines()), file=sys.stderr)


def _new_bars(counted: bool) -> Any:
    from rich import progress
    from rich.console import Console

    count = [progress.MofNCompleteColumn()] if counted else []
    return progress.Progress(
        progress.SpinnerColumn(),
        "{task.description}",
        progress.BarColumn(),
        *count,
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=not counted,
        redirect_stdout=False,
    )


DISPLAY = Display()
