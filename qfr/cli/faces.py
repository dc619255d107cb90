"""Commands for face recognition."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr.cli.execution import Execution, runs_circuits
from qfr.cli.faces_gallery import enroll
from qfr.cli.faces_input import (
    Design,
    Detect,
    Labels,
    Threshold,
    load,
    mention_duplicates,
    read_people,
    read_probes,
)
from qfr.cli.options import Report
from qfr.cli.output import checks_table, finish, progress_bars, reports_for, say, table
from qfr.cli.reading import Camera, takes
from qfr.errors import InputError, about

Photons = Annotated[float | None, Option(help="Ghost-image each probe from this many photons.")]
WithCamera = Annotated[
    bool,
    Option("--camera/--no-camera", help="With none, the photons go straight into the circuits."),
]


@runs_circuits
def demo(
    out: Annotated[Path, Option(help="The figure to write.")] = Path("qfr-demo.png"),
    people: Annotated[int | None, Option(help="Faces to enrol: 6, or 2 under noise.")] = None,
    photons: Annotated[float, Option(help="Photons in each ghost image.")] = 20_000,
    *,
    how: Execution,
) -> None:
    """Ghost-image real faces, and identify them with circuits."""
    from qfr.cli.demo import run_demo
    from qfr.studies.plots.figures import figure_format, save_figure

    figure_format(out)
    with progress_bars() as progress:
        keywords: dict[str, Any] = how.keywords | {"seed": how.seed or 0}
        run = how.call(run_demo, people, photons, progress=progress, **keywords)
    save_figure(run.figure(), out)
    finish(run.to_dict() | {"figure": str(out)}, how.as_json, lambda: f"{run}\n\nFigure: {out}")


@runs_circuits
@takes(reader=Camera)
def identify(
    gallery: Path,
    pictures: Annotated[list[Path], Argument(help="The probes: files, or folders of them.")],
    photons: Photons = None,
    camera: WithCamera = True,
    threshold: Threshold = None,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 3,
    detect: Detect = None,
    report: Report = None,
    *,
    reader: Camera,
    how: Execution,
) -> None:
    """Name the faces in pictures, or call them unknown."""
    reports = reports_for(report)
    recognizer = load(gallery, how, detect)
    names, images = read_probes(pictures, reader)
    light: dict[str, Any] = {"photons": photons, "camera": camera, "threshold": threshold}
    with progress_bars() as progress:
        found = how.call(recognizer.identify, images, progress, **light)
    if report:
        reports.identification_report(found, images, names).save(report)
    ranking = found.ranking(top)
    document = found.to_dict() | {"pictures": names, "ranking": ranking}

    def text() -> str:
        candidates = (", ".join(f"{who} {value:.2f}" for who, value in row) for row in ranking)
        rows = zip(names, found.names, candidates, strict=True)
        notes = [f"{name}: {note}" for name, note in zip(names, found.notes, strict=True) if note]
        listing = table(["picture", "name", "nearest, with divergence"], rows)
        return "\n\n".join(
            filter(None, [checks_table(document["checks"]), "\n".join(notes), listing])
        )

    finish(document, how.as_json, text)


@runs_circuits
@takes(reader=Camera)
def verify(
    gallery: Path,
    picture: Annotated[Path, Argument(help="The probe, or a folder of them.")],
    claim: Annotated[str, Argument(help="An enrolled person's name, or a second picture.")],
    photons: Photons = None,
    threshold: Threshold = None,
    detect: Detect = None,
    *,
    reader: Camera,
    how: Execution,
) -> None:
    """Say whether a picture shows a claimed person, or two pictures show one."""
    recognizer = load(gallery, how, detect)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)
    by_picture = claim not in map(str, recognizer.classes_) and Path(claim).is_file()
    names, images = read_probes([picture, *[Path(claim)] * by_picture], reader)
    claimed = images.pop() if by_picture else claim
    with progress_bars() as progress:
        found = how.call(recognizer.verify, images, claimed, progress, photons=photons)
    document = found.to_dict() | {"pictures": names[: len(images)], "claim": claim}

    def text() -> str:
        rows = (
            [name, "yes" if same else "no", f"{value:.2f}", f"{max(limit, 0):.2f}"]
            for name, same, value, limit in zip(
                names, found, found.divergences, found.limits, strict=False
            )
        )
        question = f"same person as {claim}" if by_picture else f"shows {claim}"
        listing = table(["picture", question, "divergence", "limit"], rows)
        return f"{checks_table(document['checks'])}\n\n{listing}"

    finish(document, how.as_json, text)


@runs_circuits
@takes(design=Design)
def evaluate(
    folder: Annotated[Path, Argument(help="One sub-folder per person, or one file per picture.")],
    train: Annotated[int, Option(help="Pictures of each person to enrol.")] = 5,
    splits: Annotated[int, Option(help="How many random splits.")] = 1,
    strangers: Annotated[int, Option(help="People to leave out of each gallery.")] = 0,
    camera: WithCamera = True,
    labels: Labels = None,
    report: Report = None,
    *,
    design: Design,
    how: Execution,
) -> None:
    """Measure accuracy, beside eigenfaces and Fisherfaces."""
    from qfr import faces

    reports = reports_for(report)
    recognizer = design.recognizer(how)
    if not camera and design.photons is None:
        raise InputError("--no-camera needs --photons, the number that each probe may use")
    found = read_people(folder, labels)
    plan: dict[str, Any] = {"train": train, "splits": splits, "strangers": strangers}
    plan |= {"photons": design.photons, "camera": camera, "seed": how.seed}
    with progress_bars() as progress, about(folder):
        recognizer.set_params(photons=None)
        outcome = how.call(
            faces.evaluate, found.images, found.labels, recognizer, progress=progress, **plan
        )
    if report:
        reports.evaluation_report(outcome).save(report)
    duplicates = mention_duplicates(found.paths, outcome.duplicates)
    if outcome.unprobed:
        say(f"notice: no pictures are left to test for {', '.join(outcome.unprobed)}")

    def text() -> str:
        rows = (
            [name, f"{mean:.1%}", "" if stderr is None else f"{stderr:.2%}"]
            for name, (mean, stderr) in outcome.summary().items()
        )
        accuracy = table(["method", "accuracy", "standard error" * (splits > 1)], rows)
        return "\n\n".join(
            [checks_table(outcome.checks.summary()), accuracy, "\n".join(outcome.remarks())]
        )

    finish(outcome.to_dict() | {"duplicates": duplicates}, how.as_json, text)


COMMANDS = (demo, enroll, identify, verify, evaluate)
