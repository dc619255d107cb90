"""`qfr enroll`: making a gallery file, and adding or removing its people."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr._util.progress import Progress
from qfr.cli.faces import (
    GalleryOptions,
    Labels,
    Threshold,
    finish_with_checks,
    load_gallery,
    read_people,
    warn_of_duplicates,
    with_execution,
)
from qfr.cli.options import Execution, Report
from qfr.cli.progress import DISPLAY
from qfr.errors import InputError, about

if TYPE_CHECKING:
    from qfr.faces import FaceRecognizer, FaceSet


def enroll(
    out: Annotated[Path, Option(help="The gallery file to write or change.")],
    folder: Annotated[
        Path | None, Argument(help="One sub-folder per person, or files named after them.")
    ] = None,
    add: Annotated[bool, Option("--add", help="Add the folder's people to the gallery.")] = False,
    remove: Annotated[
        list[str] | None, Option(help="Remove this person from the gallery. Repeat it for more.")
    ] = None,
    overwrite: Annotated[bool, Option("--replace", help="Replace an existing gallery.")] = False,
    labels: Labels = None,
    person: Annotated[
        str | None, Option(help="All the folder's pictures show this person.")
    ] = None,
    threshold: Threshold = None,
    calibrate: Annotated[
        Path | None, Option(help="Fit the rule for strangers to this folder of other pictures.")
    ] = None,
    report: Report = None,
    *,
    design: GalleryOptions,
    how: Execution,
) -> int:
    """Enrol a folder of faces into a gallery file, or add and remove people."""
    from qfr.faces import FaceRecognizer, FaceSet, read_faces
    from qfr.faces.parameters import as_threshold
    from qfr.io.files import require_writable, shown_name

    require_writable(out)
    changing, before = add or bool(remove), _file_identity(out)
    only_removing = bool(remove) and not (add or labels or person)
    if changing and overwrite:
        raise InputError("--replace goes with neither --add nor --remove")
    if not folder and not only_removing:
        raise InputError("give a folder of faces to enrol")
    if folder and remove and not add:
        raise InputError("a folder beside --remove needs --add")
    if labels and person:
        raise InputError("give either --labels or --person")
    if calibrate and threshold is not None:
        raise InputError("give either --threshold or --calibrate")
    as_threshold(threshold)  # it is set only after the enrolment, so refuse a bad one now
    if before and not (changing or overwrite):
        raise InputError(f"{out} exists; pass --add to keep its people, or --replace to lose them")

    if changing:
        recognizer = _load_to_change(out, design, how)
    else:
        recognizer = with_execution(FaceRecognizer(**design.given), how)
    held_out = read_faces(calibrate) if calibrate else None
    faces = read_people(folder, labels) if folder else FaceSet([], [], [])
    if person:
        faces = replace(faces, labels=[shown_name(person)] * len(faces.labels))
    warn_of_duplicates(faces)
    with about(folder or out):
        how.call(change, recognizer, remove or [], faces, add, held_out, DISPLAY.report)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)

    document = _document(recognizer, faces)
    if document["passed"] is False:
        outcome = f"A check did not pass, so {out} was not written."
        if how.keywords["backend"].remote:  # device time was paid for, so the gallery is kept
            spare = out.with_stem(f"{out.stem}-failed")
            recognizer.save(spare)
            outcome += f" The gallery is in {spare}."
    else:
        if _file_identity(out) != before:
            raise InputError(f"{out} was changed by something else meanwhile, and is left as it is")
        recognizer.save(out)
        document["gallery"] = str(out)
        outcome = f"{out}: {_gallery_summary(document)}"
        if calibrate or recognizer.threshold is None:
            outcome += f"\n{_rule_summary(recognizer)}"
        if report:
            from qfr.studies.reports import enrolment_report

            enrolment_report(recognizer, faces).save(report)
    return finish_with_checks(document, how, outcome)


def change(
    recognizer: "FaceRecognizer",
    removed: list[str],
    faces: "FaceSet",
    adding: bool,
    held_out: "FaceSet | None",
    progress: Progress,
) -> None:
    """All of `enroll` that runs circuits, so that it has one estimate and one ledger entry.

    The ledger knows the run by this function's name.
    """
    if removed:
        recognizer.remove(removed, progress)
    if faces.images:
        enrol = recognizer.add if adding else recognizer.fit
        enrol(faces.images, faces.labels, progress, names=faces.paths)
    if held_out:
        recognizer.calibrate(held_out.images, held_out.labels, progress=progress)


def _file_identity(path: Path) -> tuple[int, int] | None:
    """A file's inode and time, which change if it is replaced; None if there is no such file."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _document(recognizer: "FaceRecognizer", faces: "FaceSet") -> dict[str, Any]:
    """What --json prints: the gallery, and where each new file's face is, in that file's pixels."""
    from qfr.faces.parameters import as_threshold
    from qfr.io.files import shown_name
    from qfr.result import jsonable

    found = zip(faces.paths, faces.scales, recognizer.places_ if faces.images else [], strict=True)
    places = {shown_name(str(path)): place.scaled(scale).to_dict() for path, scale, place in found}
    document = {
        "value": recognizer.classes_,
        "status": recognizer.status,
        "passed": recognizer.checks_.passed,
        "pictures": len(recognizer.gallery_.owners),
        "descriptor": recognizer.descriptor_,
        "settings": recognizer.settings_,
        "threshold": as_threshold(recognizer.threshold),
        "rule": asdict(recognizer.rule()),
        "checks": recognizer.checks_.summary(),
        "shortcuts": recognizer.checks_.shortcuts,
        "places": places,
        "left_out": [name for name, place in places.items() if not place["faces"]],
        "gallery": None,
    }
    return jsonable(document)


def _gallery_summary(document: dict[str, Any]) -> str:
    """One line on the gallery's people, pictures and settings."""
    chosen, threshold = document["settings"], document["threshold"]
    parts = [f"{len(document['value'])} people from {document['pictures']} pictures"]
    if document["left_out"]:
        parts.append(f"{len(document['left_out'])} left out with no face")
    if document["descriptor"] == "state":
        names = "poses", "views", "components", "ridge", "rank", "resolution"
        figures = (f"{name} {chosen[name]:g}" for name in names if chosen[name] is not None)
        parts.append(f"{chosen['name']} settings ({', '.join(figures)})")
    if document["descriptor"] == "reduced":
        parts.append(f"{chosen['name']} settings, reduced to {chosen['qubits']} qubits")
    if threshold is not None:
        parts.append(f"threshold {threshold:.3f}")
    return ", ".join(parts)


def _rule_summary(recognizer: "FaceRecognizer") -> str:
    """The error rates of the rule that tells strangers from enrolled people."""
    from qfr.faces.strangers.holdout import has_spares

    gallery = recognizer.gallery_
    if gallery.calibration:
        return f"On the calibration's pictures, the rule for strangers {recognizer.rule()}."
    if not has_spares(gallery.owners):
        return (
            "With one picture each, the rule for strangers is strict and its error rates cannot "
            "be measured. Enrol more pictures of each person, or use --calibrate."
        )
    return f"On the gallery's own held-out pictures, the rule for strangers {recognizer.rule()}."


def _load_to_change(path: Path, design: GalleryOptions, how: Execution) -> "FaceRecognizer":
    """Load a gallery for --add or --remove. An option that it was not made with is refused."""
    recognizer = load_gallery(path, how, design.detect)
    own = recognizer.get_params() | {"descriptor": recognizer.descriptor_}
    own |= {name: recognizer.settings_.get(name) for name in ("rank", "resolution")}
    for name, value in design.given.items():
        if value != own[name]:
            raise InputError(
                f"{path} was made with another --{name}; to change that, use --replace"
            )
    return recognizer
