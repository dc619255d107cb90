import io
import sys
import time

import pytest

from qfr.cli import progress
from qfr.cli.progress import DISPLAY


class Screen(io.StringIO):
    terminal = True

    def isatty(self):
        return self.terminal


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_CLOCK", 0)
    return Screen()


def test_any_long_command_shows_a_clock_and_then_its_stages(screen, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen)
    with DISPLAY:
        deadline = time.monotonic() + 60
        while "working" not in screen.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        DISPLAY.report("cells", 2, 3)
    assert "2/3" in screen.getvalue()
    assert sys.stderr is screen


def test_a_pipe_gets_no_clock(screen, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen)
    screen.terminal = False
    with DISPLAY:
        time.sleep(0.05)
    assert not screen.getvalue()


def test_a_pipe_gets_one_line_for_each_stage(screen, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen)
    screen.terminal = False
    with DISPLAY:
        for done in range(4):
            DISPLAY.report("cells", done, 3)
    assert screen.getvalue() == "cells: 3/3\n"
