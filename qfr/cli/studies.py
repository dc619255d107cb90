"""Commands for studies, resource counts, the demonstration and the example circuits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr.checks import Checks
from qfr.cli.faces import lead_columns, probe_table
from qfr.cli.options import Backend, Execution, Json, Shots, Tol
from qfr.cli.output import CHECK_COLUMNS, FAILURE, check_cells, finish, shortcut_lines, table
from qfr.cli.progress import DISPLAY
from qfr.io.notes import noting

if TYPE_CHECKING:
    from qfr.studies.demo import Demo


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
    home = out or results_folder(file)
    ending = (
        f"{len(done.table)} cells: {done.reused} reused, {len(done.failures)} ended in an error. "
        f"See {home / 'report.html'} and {home / 'table.csv'}"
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

    shape: dict[str, Any] = {"condition": condition, "tol": tol, "edges": edges, "depth": depth}
    shape |= {"solver": solver, "oracle": oracle, "structure": structure, "per_row": per_row}
    cost = qfr.resources(algorithm, size, backend=backend, shots=shots, uniform=uniform, **shape)
    report, text = cost.to_dict(), str(cost)
    if fault_tolerant or error_rate is not None:
        corrected = cost.fault_tolerant(1e-3 if error_rate is None else error_rate)
        report["fault_tolerant"], text = vars(corrected), f"{text}\n\n{corrected}"
    return finish(report, as_json, text)


def circuits(
    folder: Annotated[Path, Argument(help="Where to write them.")], as_json: Json = False
) -> int:
    """Write an example of each algorithm as OpenQASM 3."""
    from qfr.studies.examples import write_examples

    names = write_examples(folder)
    return finish({"value": names}, as_json, f"{folder}: {', '.join(names)}")


def demo(
    out: Annotated[Path, Option(help="The figure to write.")] = Path("qfr-demo.png"),
    people: Annotated[int | None, Option(help="Faces to enrol: 6 by default.")] = None,
    photons: Annotated[float, Option(help="Photons in each ghost image.")] = 20_000,
    *,
    how: Execution,
) -> int:
    """Ghost-image real faces, and identify them with circuits."""
    from qfr.studies.demo import run_demo
    from qfr.studies.plots.figures import figure_format, save_figure

    figure_format(out)
    keywords: dict[str, Any] = how.keywords | {"seed": how.seed or 0}
    with noting():  # the user gave no files, so nothing is said of those that are read
        run = how.call(run_demo, people, photons, progress=DISPLAY.report, **keywords)
    save_figure(run.figure(), out)
    document = run.to_dict() | {"figure": str(out)}
    return finish(document, how.as_json, f"{_demo_text(run)}\n\nFigure: {out}")


def _demo_text(run: "Demo") -> str:
    """A table of the stages, a table of the probes, and remarks."""
    from qfr.studies.demo import NO_CAMERA_PHOTONS, READ_BACK_SHOTS

    stages = (
        [s["stage"], s["sample"], f"{s['quantum']:.6g}", f"{s['classical']:.6g}", *check_cells(s)]
        for s in run.stages()
    )
    found = run.identification
    columns: dict[str, Any] = {
        "ghost image of": found.classes,
        "SNR": [f"{ratio:.1f}" for ratio in run.snr],
        "quantum": found.names,
        "classical": run.twin.names,
        "divergence": [f"{row.min():.3f}" for row in found.divergences],
    }
    right = sum(found.names == found.classes)
    lines = [f"{right} of {len(found.classes)} named rightly, from {run.probes}."]
    if run.no_camera:
        lines.append(
            f"With no camera, {NO_CAMERA_PHOTONS:,} photons from {found.classes[0]} went straight "
            f"into the circuits, one to a shot, and named {run.no_camera.names[0]} "
            f"(check {run.no_camera.status})."
        )
        lines += [f"Shortcut in that run: {name}." for name in run.no_camera.checks.shortcuts]
    if run.read_back:
        lines += [
            "Enrolment ran on ideal Aer. A classical whitening made each probe a state of five "
            "qubits, and does most of the work; the backend then measured the divergences.",
            f"{found.classes[0]}'s whole face, loaded on 10 qubits and read back from "
            f"{READ_BACK_SHOTS:,} shots, has a correlation of {run.read_back.correlation:.2f} "
            "with the picture.",
        ]
    lines += shortcut_lines(Checks([*run.recognizer.checks_, *found.checks]).summary())
    stage_table = table(["stage", "for example", "quantum", "classical", *CHECK_COLUMNS], stages)
    return "\n\n".join([stage_table, probe_table(columns | lead_columns(found)), "\n".join(lines)])
