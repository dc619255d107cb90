"""Commands for studies, resource counts and the example circuits."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qfr.cli.options import Backend, Json, Shots, Tol
from qfr.cli.output import FAILURE, finish
from qfr.cli.progress import DISPLAY


def study(
    file: Annotated[Path, Argument(help="A TOML file with the task and its grid.")],
    out: Annotated[Path | None, Option(help="The folder for results: FILE-results.")] = None,
    workers: Annotated[int | None, Option(help="Local processes: one for each core.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    as_json: Json = False,
) -> int:
    """Run a grid of experiments, or go on with one."""
    from qfr.studies.study import results_folder, study

    done = study(file, out, workers=workers, scheduler=scheduler, progress=DISPLAY.report)
    folder = out or results_folder(file)
    ending = (
        f"{len(done.table)} cells: {done.reused} reused, {len(done.failures)} ended in an error. "
        f"See {folder / 'report.html'} and {folder / 'table.csv'}"
    )
    if shortcuts := done.checks.shortcuts:
        ending = f"Shortcuts of the ideal simulator: {'; '.join(shortcuts)}.\n{ending}"
    status = finish(done.to_dict(), as_json, f"{done.summary()!r}\n\n{ending}")
    return FAILURE if done.failures else status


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
) -> int:
    """Count an algorithm's resources at any size.

    For an input of your own, add --dry-run to its command.
    """
    import qfr

    cost = qfr.resources(
        algorithm,
        size,
        condition=condition,
        tol=tol,
        solver=solver,
        oracle=oracle,
        structure=structure,
        per_row=per_row,
        uniform=uniform,
        edges=edges,
        depth=depth,
        backend=backend,
        shots=shots,
    )
    document, text = cost.to_dict(), str(cost)
    if fault_tolerant or error_rate is not None:
        corrected = cost.fault_tolerant(1e-3 if error_rate is None else error_rate)
        document["fault_tolerant"] = vars(corrected)
        text += f"\n\n{corrected}"
    return finish(document, as_json, text)


def circuits(
    folder: Annotated[Path, Argument(help="Where to write them.")], as_json: Json = False
) -> int:
    """Write an example of each algorithm as OpenQASM 3."""
    from qfr.studies.examples import write_examples

    names = write_examples(folder)
    return finish({"value": names}, as_json, f"{folder}: {', '.join(names)}")
