"""Commands for face recognition."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr.cli.execution import Execution, runs_circuits
from qfr.cli.faces_gallery import enroll
from qfr.cli.faces_input import (
    Detect,
    GalleryOptions,
    Labels,
    Threshold,
    crop,
    load,
    mention_duplicates,
    read_people,
    read_probes,
)
from qfr.cli.options import Report
from qfr.cli.output import checks_table, finish, progress_bars, reports_for, say, table
from qfr.cli.reading import CameraOptions, takes
from qfr.errors import InputError, about

Photons = Annotated[float | None, Option(help="Ghost-image each probe from this many photons.")]
WithCamera = Annotated[
    bool,
    Option("--camera/--no-camera", help="With none, the photons go straight into the circuits."),
]


@runs_circuits
def demo(
    out: Annotated[Path, Option(help="The figure to write.")] = Path("qfr-demo.png"),
    people: Annotated[int | None, Option(help="Faces to enrol: 6 by default.")] = None,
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
@takes(reader=CameraOptions)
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
    reader: CameraOptions,
    how: Execution,
) -> None:
    """Name the faces in pictures, or call them unknown."""
    reports = reports_for(report)
    recognizer = load(gallery, how, detect)
    probes = read_probes(pictures, reader)
    light: dict[str, Any] = {"photons": photons, "camera": camera, "threshold": threshold}
    with progress_bars() as progress:
        found = how.call(recognizer.identify, probes.images, progress, **light)
    if report:
        page = reports.identification_report(found, probes.images, probes.labels, probes.scales)
        page.save(report)
    found = found.scaled(probes.scales)
    ranking = found.ranking(top)
    document = found.to_dict() | {"pictures": probes.labels, "ranking": ranking}

    def text() -> str:
        candidates = (", ".join(f"{who} {value:.2f}" for who, value in row) for row in ranking)
        columns: dict[str, Any] = {
            "picture": probes.labels,
            "name": found.names,
            "nearest, with divergence": candidates,
        }
        if (errors := found.lead_stderr) is not None:
            pairs = zip(found.leads, errors, strict=True)
            columns["lead"] = [f"{lead:.2f} +- {error:.2f}" for lead, error in pairs]
            columns["check"] = [verdict or "" for verdict in found.verdicts]
        return f"{checks_table(document['checks'])}\n\n{_listing(columns, found.notes)}"

    finish(document, how.as_json, text)


@runs_circuits
@takes(reader=CameraOptions)
def verify(
    gallery: Path,
    picture: Annotated[Path, Argument(help="The probe, or a folder of them.")],
    claim: Annotated[str, Argument(help="An enrolled person's name, or a second picture.")],
    photons: Photons = None,
    threshold: Threshold = None,
    detect: Detect = None,
    *,
    reader: CameraOptions,
    how: Execution,
) -> None:
    """Say whether a picture shows a claimed person, or two pictures show one."""
    recognizer = load(gallery, how, detect)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)
    by_picture = claim not in map(str, recognizer.classes_) and Path(claim).is_file()
    probes = read_probes([picture], reader)
    claimed = read_probes([Path(claim)], reader).images[0] if by_picture else claim
    with progress_bars() as progress:
        found = how.call(recognizer.verify, probes.images, claimed, progress, photons=photons)
    document = found.to_dict() | {"pictures": probes.labels, "claim": claim}

    def text() -> str:
        question = f"same person as {claim}" if by_picture else f"shows {claim}"
        columns: dict[str, Any] = {
            "picture": probes.labels,
            question: ["yes" if same else "no" for same in found],
            "divergence": [f"{value:.2f}" for value in found.divergences],
            "limit": [f"{limit:.2f}" if limit > 0 else "" for limit in found.limits],
            "margin": [f"{room:+.2f}" if room > -math.inf else "" for room in found.margins],
        }
        return f"{checks_table(document['checks'])}\n\n{_listing(columns, found.reasons)}"

    finish(document, how.as_json, text)


@runs_circuits
@takes(design=GalleryOptions)
def evaluate(
    folder: Annotated[Path, Argument(help="One sub-folder per person, or one file per picture.")],
    train: Annotated[int, Option(help="Pictures of each person to enrol.")] = 5,
    splits: Annotated[int, Option(help="How many random splits.")] = 1,
    strangers: Annotated[int, Option(help="People to leave out of each gallery.")] = 0,
    camera: WithCamera = True,
    labels: Labels = None,
    report: Report = None,
    *,
    design: GalleryOptions,
    how: Execution,
) -> None:
    """Measure accuracy, beside eigenfaces and Fisherfaces."""
    from qfr import faces

    reports = reports_for(report)
    recognizer = design.recognizer(how)
    if not camera and design.photons is None:
        raise InputError("--no-camera needs --photons, the number that each probe may use")
    found = read_people(folder, labels)
    crops = crop(found, recognizer.detect)
    plan: dict[str, Any] = {"train": train, "splits": splits, "strangers": strangers}
    plan |= {"photons": design.photons, "camera": camera, "seed": how.seed}
    with progress_bars() as progress, about(folder):
        recognizer.set_params(photons=None, detect=False)
        outcome = how.call(
            faces.evaluate, crops.faces, crops.labels, recognizer, progress=progress, **plan
        )
    if report:
        reports.evaluation_report(outcome).save(report)
    duplicates = mention_duplicates(found)
    if outcome.unprobed:
        say(f"notice: no pictures are left to test for {', '.join(outcome.unprobed)}")

    def text() -> str:
        rows = (
            [row["method"], f"{row['accuracy']:.1%}", f"{row['stderr']:.2%}"]
            for row in outcome.table().rows
        )
        accuracy = table(["method", "accuracy", "standard error"], rows)
        return "\n\n".join(
            [checks_table(outcome.checks.summary()), accuracy, "\n".join(outcome.remarks())]
        )

    finish(outcome.to_dict() | {"duplicates": duplicates}, how.as_json, text)


def _listing(columns: dict[str, Iterable[Any]], notes: list[str]) -> str:
    """A table with a row for each probe, and a last column of notes if there are any."""
    if any(notes):
        columns = columns | {"note": notes}
    return table(list(columns), zip(*columns.values(), strict=True))


COMMANDS = (demo, enroll, identify, verify, evaluate)
