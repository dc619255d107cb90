"""Printing: answers to stdout, progress and notices to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from qfr._util.progress import Progress
from qfr.cli.display import DISPLAY
from qfr.io.tidy import TidyTable

FAILURE, BAD_INPUT, CHECK_FAILED = 1, 2, 3


def say(message: str) -> None:
    """One line on stderr."""
    print(" ".join(message.splitlines()), file=sys.stderr)


def finish(document: dict[str, Any], as_json: bool, text: Callable[[], str]) -> None:
    """Print the answer, and exit with the status that its check calls for."""
    DISPLAY.hide()
    # A file's name need not be valid text, and the answer may repeat it.
    answer = json.dumps(document) if as_json else text()
    typer.echo(answer.encode(errors="backslashreplace").decode())
    if document.get("passed") is False:
        raise typer.Exit(CHECK_FAILED)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return repr(TidyTable(dict(zip(header, map(str, row), strict=True)) for row in rows))


def reports_for(path: Path | None) -> Any:
    """The slow-loading module of reports, if one is to be written. Refuses a bad destination."""
    if path is None:
        return None
    from qfr.studies import reports

    reports.require_report_path(path)
    return reports


def verdict(check: dict[str, Any]) -> list[str]:
    """The cells under CHECK_COLUMNS for one row of a summary of checks."""
    outcome = check["status"] if check["passed"] else str(check["status"]).upper()
    figures = ["" if check[key] is None else f"{check[key]:.1e}" for key in ("error", "tolerance")]
    return [*figures, str(check["runs"]), outcome]


CHECK_COLUMNS = ["worst error", "tolerance", "circuits", "check"]


def checks_table(checks: list[dict[str, Any]]) -> str:
    if not checks:
        return "No circuits ran: this is the classical twin."
    rows = ([check["name"], *verdict(check)] for check in checks)
    reasons = [f"{check['name']}: {check['reason']}" for check in checks if check["reason"]]
    return "\n".join([table(["stage", *CHECK_COLUMNS], rows), *reasons, *shortcut_lines(checks)])


def shortcut_lines(checks: list[dict[str, Any]]) -> list[str]:
    """A line for each shortcut in a summary of checks, with the stages that rest on it."""
    stages: dict[str, list[str]] = {}
    for check in checks:
        for shortcut in check["shortcuts"]:
            stages.setdefault(shortcut, []).append(check["name"])
    return [f"Shortcut in {', '.join(names)}: {shortcut}." for shortcut, names in stages.items()]


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar on stderr for each stage that is reported."""
    try:
        yield DISPLAY.report
    finally:
        DISPLAY.end_bars()
