"""Commands that identify faces, verify them and measure accuracy.

Their options, and the ways to open a gallery and to read a folder, also serve `enrolment.py`.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr.cli.options import Execution, Report
from qfr.cli.output import checks_table, finish, table
from qfr.cli.progress import DISPLAY, say
from qfr.cli.reading import CameraOptions, announce
from qfr.errors import InputError, about
from qfr.io.notes import counted

if TYPE_CHECKING:
    from qfr.faces import FaceRecognizer, FaceSet, Identification

# With fewer people, a gallery stored in format 2 has too loose a rule for strangers.
_SMALL_GALLERY = 10

Photons = Annotated[float | None, Option(help="Ghost-image each probe from this many photons.")]
WithCamera = Annotated[
    bool,
    Option("--camera/--no-camera", help="With none, the photons go straight into the circuits."),
]
Threshold = Annotated[
    float | None, Option(help='Answer "unknown" past this divergence; inf names everyone.')
]
Labels = Annotated[Path | None, Option(help="A table of file names, each with its person.")]
Detect = Annotated[
    bool | None, Option("--detect/--no-detect", help="Find and crop faces in photographs.")
]


@dataclass
class GalleryOptions:
    """How a gallery is made. Each field is a FaceRecognizer parameter, or None for its default."""

    photons: Annotated[float | None, Option(help="The dose that probes will have.")] = None
    size: Annotated[int | None, Option(help="Resample to this many pixels a side: 32.")] = None
    descriptor: Annotated[
        str | None, Option(help="state, reduced (the default under noise), weights or image.")
    ] = None
    features: Annotated[str | None, Option(help="qpca or qica, for weights and image.")] = None
    sparsity: Annotated[float | None, Option(help="Share of each face matrix to set to zero.")] = (
        None
    )
    solver: Annotated[str | None, Option(help="eigenbasis or qsvt, for state.")] = None
    rank: Annotated[int | None, Option(help="Eigenvectors to keep of each person.")] = None
    resolution: Annotated[int | None, Option(help="Frequencies to keep on each axis.")] = None
    classical: Annotated[
        bool | None, Option("--classical", help="Use NumPy in place of each circuit.")
    ] = None
    detect: Detect = None

    @property
    def given(self) -> dict[str, Any]:
        """The options that the user gave, as FaceRecognizer's keywords."""
        return {name: value for name, value in vars(self).items() if value is not None}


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
) -> int:
    """Name the faces in pictures, or call them unknown."""
    recognizer = load_gallery(gallery, how, detect)
    probes = _read_probes(pictures, reader)
    keywords: dict[str, Any] = {"photons": photons, "camera": camera, "threshold": threshold}
    found = how.call(recognizer.identify, probes.images, DISPLAY.report, **keywords)
    if report:
        from qfr.studies.reports import identification_report

        identification_report(found, probes.images, probes.labels, probes.scales).save(report)
    found = found.scaled(probes.scales)
    ranking = found.ranking(top)
    document = found.to_dict() | {"pictures": probes.labels, "ranking": ranking}
    nearest = (", ".join(f"{who} {value:.2f}" for who, value in row) for row in ranking)
    columns = {"picture": probes.labels, "name": found.names, "nearest, with divergence": nearest}
    return finish_with_checks(
        document, how, probe_table(columns | lead_columns(found), found.notes)
    )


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
) -> int:
    """Say whether a picture shows a claimed person, or two pictures show one."""
    recognizer = load_gallery(gallery, how, detect)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)
    by_picture = claim not in map(str, recognizer.classes_) and Path(claim).is_file()
    probes = _read_probes([picture], reader)
    claimed = _read_probes([Path(claim)], reader).images[0] if by_picture else claim
    found = how.call(recognizer.verify, probes.images, claimed, DISPLAY.report, photons=photons)
    document = found.to_dict() | {"pictures": probes.labels, "claim": claim}
    question = f"same person as {claim}" if by_picture else f"shows {claim}"
    columns = {
        "picture": probes.labels,
        question: ["yes" if same else "no" for same in found],
        "divergence": [f"{value:.2f}" for value in found.divergences],
        "limit": [f"{limit:.2f}" if limit > 0 else "" for limit in found.limits],
        "margin": [f"{margin:+.2f}" if margin > -math.inf else "" for margin in found.margins],
    }
    return finish_with_checks(document, how, probe_table(columns, found.reasons))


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
) -> int:
    """Measure accuracy, beside eigenfaces and Fisherfaces."""
    from qfr.faces import FaceRecognizer, evaluate

    # Here --photons is the dose of the probes, which `evaluate` tells the recognizer itself.
    recognizer = with_execution(FaceRecognizer(**design.given).set_params(photons=None), how)
    if not camera and design.photons is None:
        raise InputError("--no-camera needs --photons, the number that each probe may use")
    faces = read_people(folder, labels)
    plan: dict[str, Any] = {"train": train, "splits": splits, "strangers": strangers}
    plan |= {"photons": design.photons, "camera": camera, "seed": how.seed}
    plan |= {"names": faces.paths, "progress": DISPLAY.report}
    with about(folder):
        outcome = how.call(evaluate, faces.images, faces.labels, recognizer, **plan)
    if report:
        from qfr.studies.reports import evaluation_report

        evaluation_report(outcome).save(report)
    duplicates = warn_of_duplicates(faces)
    if outcome.unprobed:
        say(f"notice: no pictures are left to test for {', '.join(outcome.unprobed)}")
    document = outcome.to_dict() | {"duplicates": duplicates}
    rows = (
        [row["method"], f"{row['accuracy']:.1%}", f"{row['stderr']:.2%}"] for row in outcome.table()
    )
    accuracy = table(["method", "accuracy", "standard error"], rows)
    return finish_with_checks(document, how, "\n".join([accuracy, "", *outcome.remarks()]))


def finish_with_checks(document: dict[str, Any], how: Execution, text: str) -> int:
    """`finish`, with the checks above the text."""
    return finish(document, how.as_json, f"{checks_table(document['checks'])}\n\n{text}")


def probe_table(columns: Mapping[str, Any], notes: Sequence[str] = ()) -> str:
    """A table with a row for each probe, and a last column of notes if there are any."""
    if any(notes):
        columns = {**columns, "note": notes}
    return table(columns, zip(*columns.values(), strict=True))


def lead_columns(found: "Identification") -> dict[str, Any]:
    """If counts gave the divergences, each probe's lead over the runner-up, and its own check."""
    if found.lead_stderr is None:
        return {}
    pairs = zip(found.leads, found.lead_stderr, strict=True)
    return {
        "lead": [f"{lead:.2f} +- {error:.2f}" for lead, error in pairs],
        "check": [verdict or "" for verdict in found.verdicts],
    }


def load_gallery(gallery: Path, how: Execution, detect: bool | None) -> "FaceRecognizer":
    """The recognizer in a gallery file, set to run on the command's backend."""
    # scikit-learn imports pandas if it can, which would add a tenth to a short command. While
    # sys.modules holds None for it, that import fails.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    from qfr.faces import FaceRecognizer

    if sys.modules["pandas"] is None:
        del sys.modules["pandas"]
    recognizer = FaceRecognizer.load(gallery)
    if recognizer.classical and not how.keywords["backend"].ideal:
        # A device's circuits are built from the stored pictures, so a classical gallery serves.
        recognizer.set_params(classical=False)
    stored = recognizer.gallery_
    if (
        stored.format_2_rules
        and len(stored.people) < _SMALL_GALLERY
        and recognizer.threshold is None
    ):
        say(f"notice: {gallery} is small and of an earlier qfr, so it may accept many strangers")
    if detect is not None:
        recognizer.set_params(detect=detect)
    return with_execution(recognizer, how)


def with_execution(recognizer: "FaceRecognizer", how: Execution) -> "FaceRecognizer":
    """Give the recognizer the command's backend, shots and seed."""
    if recognizer.classical and (how.shots or how.backend != "aer"):
        raise InputError("the classical twin runs no circuits, so it takes no --shots or --backend")
    return recognizer.set_params(**how.keywords)


def read_people(folder: Path, labels: Path | None) -> "FaceSet":
    """`read_faces`, with one line for the user in place of a note on each file."""
    from qfr.faces import read_faces

    faces = read_faces(folder, labels=labels)
    people = counted(len(set(faces.labels)), "person", "people")
    announce(f"{folder}: {people}, {counted(len(faces.images), 'picture')}")
    return faces


def _read_probes(given: Sequence[Path], reader: CameraOptions) -> "FaceSet":
    """The pictures of some files, and of those in some folders, each labelled with its path."""
    from qfr.faces.pictures.folders import FaceSet, add_picture
    from qfr.io.pictures.folders import pictures_in

    probes = FaceSet([], [], [])
    for one in given:
        for path in pictures_in(one) if one.is_dir() else [one]:
            add_picture(probes, path, str(path), reader.read(path))
    if len(probes.paths) > 3:  # too many to name each
        announce(counted(len(probes.paths), "probe"))
    return probes


def warn_of_duplicates(faces: "FaceSet") -> list[list[str]]:
    """Print a notice for each group of files that hold the same picture, and return the groups."""
    from qfr.faces.evaluation.splits import find_duplicates

    named = [[str(faces.paths[i]) for i in group] for group in find_duplicates(faces.images)]
    for group in named:
        say(f"notice: duplicate pictures, which distort accuracy: {', '.join(group)}")
    return named
