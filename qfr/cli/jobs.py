"""`qfr jobs`: the ledger of runs on IBM Quantum. A run is one call, and may have many jobs."""

import json
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from qfr.cli.options import Json
from qfr.cli.output import finish, table

jobs = Typer(rich_markup_mode=None)
RunId = Annotated[str, Argument(help="A run's id, the start of one, or a job's id.")]
Forget = Annotated[bool, Option("--forget", help="Give up on jobs that cannot be reached.")]
_TIME_COLUMNS = "estimate", "cap", "billed"


@jobs.callback(invoke_without_command=True)
def _jobs(context: Context, as_json: Json = False) -> None:
    """List, show, fetch and cancel runs on IBM Quantum."""
    if not context.invoked_subcommand:
        list_(as_json)


@jobs.command("list")
def list_(as_json: Json = False) -> int:
    """List the runs, with their estimated and billed device time."""
    from qfr.execution import list_runs

    runs = list_runs()
    names = ["id", "call", "backend", "created", "jobs"]
    rows = ([*(run[name] for name in names), *_time_cells(run), run["status"]] for run in runs)
    notes = [run["problem"] for run in runs if "problem" in run]
    notes += [f"{r['id']}: duplicate jobs: {r['duplicates']}" for r in runs if r["duplicates"]]
    text = "\n".join([table([*names, *_TIME_COLUMNS, "status"], rows), *notes])
    return finish({"value": runs}, as_json, text if runs else "No run has gone to IBM yet.")


@jobs.command()
def show(run: RunId, as_json: Json = False) -> int:
    """Show a run's jobs and result; with --json, its raw counts too."""
    from qfr.execution import show_run

    return _finish_with_jobs(show_run(run), as_json)


@jobs.command()
def fetch(run: RunId, as_json: Json = False) -> int:
    """Store the counts and bills of a run's jobs that have ended."""
    from qfr.execution import fetch_run

    return _finish_with_jobs(fetch_run(run), as_json)


@jobs.command()
def cancel(run: RunId, forget: Forget = False, as_json: Json = False) -> int:
    """Cancel a run's jobs that have not ended."""
    from qfr.execution import cancel_run

    return _finish_with_jobs(cancel_run(run, forget=forget), as_json)


def _time_cells(row: dict[str, Any]) -> list[str]:
    """The cells under _TIME_COLUMNS. IBM gives the bill in seconds, resource units or both."""
    bills = [] if row["billed"] is None else [_seconds(row["billed"])]
    if row.get("units") is not None:
        bills.append(f"{row['units']:.3g} RU")
    return [_seconds(row["seconds"]), _seconds(row["cap"]), ", ".join(bills) or "?"]


def _seconds(value: float | None) -> str:
    return "?" if value is None else f"{value:.1f} s"


def _finish_with_jobs(run: dict[str, Any], as_json: bool) -> int:
    """Print a run with a row for each job, and for each duplicate of one that IBM also took."""
    rows = []
    for job in run["jobs"]:
        sizes = len(job["keys"]), job["shots"]
        if job["job_id"] is None and job["status"] != "submitting":  # it never reached IBM
            job = job | {"billed": 0}
        outcome = *_time_cells(job), job["status"], job["message"] or ""
        rows.append([job["round"], job["job_id"] or "", *sizes, *outcome])
        for job_id, duplicate in job["duplicates"].items():
            # It has the job's estimate and cap, and its own bill.
            times = _time_cells(job | {"units": None} | duplicate)
            outcome = *times, duplicate["status"], "a duplicate"
            rows.append([job["round"], job_id, *sizes, *outcome])
    parts = [
        f"{run['id']}: {run['call']} on {run['backend']}, {run['status']}",
        table(["round", "job", "circuits", "shots", *_TIME_COLUMNS, "status", ""], rows),
    ]
    if not run["finished"]:
        parts.append("Run the same command again to go on from here.")
    elif run["result"]:
        parts.append(f"value {json.dumps(run['result'].get('value'))}")
    return finish(run, as_json, "\n\n".join(parts))
