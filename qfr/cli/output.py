"""A command's answer on stdout, as text or JSON, and its exit status."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from qfr.cli.progress import DISPLAY, say_what_was_read
from qfr.io.tidy import TidyTable

# The exit statuses.
DONE, FAILURE, BAD_INPUT, CHECK_FAILED = 0, 1, 2, 3
CHECK_COLUMNS = ["worst error", "tolerance", "circuits", "check"]


def finish(document: dict[str, Any], as_json: bool, text: str) -> int:
    """Print the `document` or the `text`, and return the exit status that the check calls for."""
    DISPLAY.stop()
    say_what_was_read()
    answer = json.dumps(document) if as_json else text
    # A file's name need not be valid text, and the answer may repeat it.
    typer.echo(answer.encode(errors="backslashreplace").decode())
    return CHECK_FAILED if document.get("passed") is False else DONE


def table(header: Iterable[str], rows: Iterable[Sequence[Any]]) -> str:
    """Plain text in left-aligned columns."""
    return repr(TidyTable(dict(zip(header, map(str, row), strict=True)) for row in rows))


def check_cells(check: dict[str, Any]) -> list[str]:
    """The cells under CHECK_COLUMNS for one row of `Checks.summary()`."""
    outcome = check["status"] if check["passed"] else str(check["status"]).upper()
    figures = ["" if check[key] is None else f"{check[key]:.1e}" for key in ("error", "tolerance")]
    return [*figures, str(check["runs"]), outcome]


def checks_table(checks: list[dict[str, Any]]) -> str:
    """`Checks.summary()` as a table, followed by the reasons for any failure and the shortcuts."""
    if not checks:
        return "No circuits ran: this is the classical twin."
    rows = ([check["name"], *check_cells(check)] for check in checks)
    reasons = [f"{check['name']}: {check['reason']}" for check in checks if check["reason"]]
    return "\n".join([table(["stage", *CHECK_COLUMNS], rows), *reasons, *shortcut_lines(checks)])


def shortcut_lines(checks: list[dict[str, Any]]) -> list[str]:
    """A line for each shortcut in `Checks.summary()`, with the stages that rest on it."""
    stages: dict[str, list[str]] = {}
    for check in checks:
        for shortcut in check["shortcuts"]:
            stages.setdefault(shortcut, []).append(check["name"])
    return [f"Shortcut in {', '.join(names)}: {shortcut}." for shortcut, names in stages.items()]
