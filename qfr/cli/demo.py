"""`qfr demo`: its options and the tables that it prints. `studies/demo.py` does the work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qfr.checks import Checks
from qfr.cli.faces import lead_columns, probe_table
from qfr.cli.options import Execution
from qfr.cli.output import CHECK_COLUMNS, check_cells, finish, shortcut_lines, table
from qfr.cli.progress import DISPLAY
from qfr.io.notes import noting

if TYPE_CHECKING:
    from qfr.studies.demo import Demo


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

    figure_format(out)  # refuses a bad name before the work
    keywords: dict[str, Any] = how.keywords | {"seed": how.seed or 0}
    with noting():  # the user gave no files, so nothing is said of those that are read
        run = how.call(run_demo, people, photons, progress=DISPLAY.report, **keywords)
    save_figure(run.figure(), out)
    document = run.to_dict() | {"figure": str(out)}
    return finish(document, how.as_json, f"{_demo_text(run)}\n\nFigure: {out}")


def _demo_text(run: "Demo") -> str:
    """A table of the stages, a table of the probes, and remarks."""
    from qfr.studies.demo import NO_CAMERA_PHOTONS, READ_BACK_SHOTS

    stages = []
    for stage in run.stages():
        values = f"{stage['quantum']:.6g}", f"{stage['classical']:.6g}"
        stages.append([stage["stage"], stage["sample"], *values, *check_cells(stage)])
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
