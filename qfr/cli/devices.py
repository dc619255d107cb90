"""Commands for resource counts, the job ledger and the example circuits."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from qfr.cli.options import Backend, Json, Shots, Tol
from qfr.cli.output import finish, table

jobs = Typer(rich_markup_mode=None)
Name = Annotated[str, Argument(help="A run's id, the start of one, or a job's id.")]
Forget = Annotated[bool, Option("--forget", help="Give up on jobs that cannot be reached.")]
_TIMES = {"estimate": "seconds", "cap": "cap", "billed": "billed"}


def resources(
    algorithm: Annotated[
        str, Argument(help="encode, solve, inv, eigh, trace, det, divergence, qaoa or recognition.")
    ],
    size: Annotated[int, Option(help="Entries, rows or variables.")],
    condition: Annotated[float, Option(help="A bound on the condition number.")] = 10,
    tol: Tol = None,
    solver: Annotated[str | None, Option(help="hhl (the default) or qsvt.")] = None,
    oracle: Annotated[str | None, Option(help="dense (the default), block or trotter.")] = None,
    structure: Annotated[str | None, Option(help="dense (the default), banded or sparse.")] = None,
    per_row: Annotated[int | None, Option(help="Entries in a banded or sparse row: 3.")] = None,
    uniform: Annotated[bool, Option("--uniform", help="Take b to be all ones.")] = False,
    edges: Annotated[int | None, Option(help="QAOA's couplings; by default, all pairs.")] = None,
    depth: Annotated[int | None, Option(help="QAOA layers.")] = None,
    backend: Backend = "aer",
    shots: Shots = None,
    fault_tolerant: Annotated[
        bool, Option("--fault-tolerant", help="Add the cost on an error-corrected machine.")
    ] = False,
    error_rate: Annotated[
        float | None, Option(help="That machine's physical error rate: 0.001. Implies it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Count an algorithm's resources at any size.

    For an input of your own, add --dry-run to its command.
    """
    import qfr

    shape: dict[str, Any] = {"condition": condition, "tol": tol, "edges": edges, "depth": depth}
    shape |= {"solver": solver, "oracle": oracle, "structure": structure, "per_row": per_row}
    cost = qfr.resources(algorithm, size, backend=backend, shots=shots, uniform=uniform, **shape)
    report, text = cost.to_dict(), str(cost)
    if fault_tolerant or error_rate is not None:
        corrected = cost.fault_tolerant(1e-3 if error_rate is None else error_rate)
        report["fault_tolerant"], text = vars(corrected), f"{text}\n\n{corrected}"
    finish(report, as_json, lambda: text)


def circuits(
    folder: Annotated[Path, Argument(help="Where to write them.")], as_json: Json = False
) -> None:
    """Write an example of each algorithm as OpenQASM 3."""
    from qfr.cli.examples import write_examples

    names = write_examples(folder)
    finish({"value": names}, as_json, lambda: f"{folder}: {', '.join(names)}")


@jobs.callback(invoke_without_command=True)
def _jobs(context: Context, as_json: Json = False) -> None:
    """List, show, fetch and cancel runs on IBM Quantum."""
    if not context.invoked_subcommand:
        list_(as_json)


@jobs.command("list")
def list_(as_json: Json = False) -> None:
    """List the runs, with their estimated and billed device time."""
    from qfr.execution import list_runs

    runs = list_runs()
    names = ["id", "call", "backend", "created", "jobs"]
    rows = ([*(run[name] for name in names), *_times(run), run["status"]] for run in runs)
    notes = [run["problem"] for run in runs if "problem" in run]
    notes += [f"{r['id']}: duplicate jobs: {r['duplicates']}" for r in runs if r["duplicates"]]
    text = "\n".join([table([*names, *_TIMES, "status"], rows), *notes])
    finish({"value": runs}, as_json, lambda: text if runs else "No run has gone to IBM yet.")


@jobs.command()
def show(run: Name, as_json: Json = False) -> None:
    """Show a run's jobs and result; with --json, its raw counts too."""
    from qfr.execution import show_run

    _print(show_run(run), as_json)


@jobs.command()
def fetch(run: Name, as_json: Json = False) -> None:
    """Store the counts and bills of a run's jobs that have ended."""
    from qfr.execution import fetch_run

    _print(fetch_run(run), as_json)


@jobs.command()
def cancel(run: Name, forget: Forget = False, as_json: Json = False) -> None:
    """Cancel a run's jobs that have not ended."""
    from qfr.execution import cancel_run

    _print(cancel_run(run, forget=forget), as_json)


def _times(row: dict[str, Any]) -> list[str]:
    """The estimate, the cap and the bill, which IBM gives in seconds, resource units or both."""
    estimate, cap, billed = (_amount(row[name], ".1f", "s") for name in _TIMES.values())
    bills = [bill for bill in (billed, _amount(row.get("units"), ".3g", "RU")) if bill]
    return [estimate or "?", cap or "?", ", ".join(bills) or "?"]


def _amount(value: float | None, style: str, unit: str) -> str:
    return "" if value is None else f"{value:{style}} {unit}"


def _print(run: dict[str, Any], as_json: bool) -> None:
    rows = []
    for job in run["jobs"]:
        sizes = len(job["keys"]), job["shots"]
        unsent = {"billed": 0} if job["job_id"] is None and job["status"] != "submitting" else {}
        outcome = *_times(job | unsent), job["status"], job["message"] or ""
        rows.append([job["round"], job["job_id"] or "", *sizes, *outcome])
        for job_id, copy in job["duplicates"].items():
            outcome = *_times(job | {"units": None} | copy), copy["status"], "a duplicate"
            rows.append([job["round"], job_id, *sizes, *outcome])
    parts = [
        f"{run['id']}: {run['call']} on {run['backend']}, {run['status']}",
        table(["round", "job", "circuits", "shots", *_TIMES, "status", ""], rows),
    ]
    if not run["finished"]:
        parts.append("Run the same command again to go on from here.")
    elif run["result"]:
        parts.append(f"value {json.dumps(run['result'].get('value'))}")
    finish(run, as_json, lambda: "\n\n".join(parts))


COMMANDS = (resources, circuits)
