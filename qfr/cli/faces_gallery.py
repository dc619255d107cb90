"""The command that makes and changes galleries."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr._util.progress import Progress
from qfr.cli.execution import Execution, runs_circuits
from qfr.cli.faces_input import (
    GalleryOptions,
    Labels,
    Threshold,
    crop,
    load,
    mention_duplicates,
    read_people,
)
from qfr.cli.options import Report
from qfr.cli.output import checks_table, finish, progress_bars, reports_for
from qfr.cli.reading import takes
from qfr.errors import InputError, about


@runs_circuits
@takes(design=GalleryOptions)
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
) -> None:
    """Enrol a folder of faces into a gallery file, or add and remove people."""
    from qfr.faces import FaceSet, read_faces
    from qfr.io.files import require_writable, shown_name

    require_writable(out)
    reports = reports_for(report)
    changing, before = add or bool(remove), _stamp(out)
    if changing and overwrite:
        raise InputError("--replace goes with neither --add nor --remove")
    if not folder and (add or not remove or labels or person):
        raise InputError("give a folder of faces to enrol")
    if folder and remove and not add:
        raise InputError("a folder beside --remove needs --add")
    if labels and person:
        raise InputError("give either --labels or --person")
    if calibrate and threshold is not None:
        raise InputError("give either --threshold or --calibrate")
    if before and not (changing or overwrite):
        raise InputError(f"{out} exists; pass --add to keep its people, or --replace to lose them")
    recognizer = _opened(out, design, how) if changing else design.recognizer(how)
    held_out = read_faces(calibrate) if calibrate else None
    faces = read_people(folder, labels) if folder else FaceSet([], [], [])
    if person:
        faces = replace(faces, labels=[shown_name(person)] * len(faces.labels))
    mention_duplicates(faces)
    crops = crop(faces, recognizer.detect, recognizer.gallery_.framing if changing else None)
    with progress_bars() as progress, about(folder or out):
        how.call(change, recognizer, crops, changing, remove or [], held_out, progress)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)
    document = _describe(recognizer) | _describe_files(faces, crops)
    outcome = f"A check did not pass, so {out} was not written."
    if document["passed"] is not False:
        if _stamp(out) != before:
            raise InputError(f"{out} was changed by something else meanwhile, and is left as it is")
        recognizer.save(out)
        outcome = f"{out}: {_summary(document)}"
        if calibrate or recognizer.threshold is None:
            outcome += f"\n{_rule_summary(recognizer)}"
        if report:
            reports.enrolment_report(recognizer, faces, crops.places).save(report)
    elif how.keywords["backend"].remote:
        # Device time was paid for, but such a gallery must not replace a good one.
        recognizer.save(spare := out.with_stem(f"{out.stem}-failed"))
        outcome += f" The gallery is in {spare}."
    document["gallery"] = None if document["passed"] is False else str(out)
    finish(document, how.as_json, lambda: f"{checks_table(document['checks'])}\n\n{outcome}")


def change(
    recognizer: Any, crops: Any, adding: bool, removed: list[str], held_out: Any, progress: Progress
) -> None:
    """All that runs circuits, as one run."""
    if removed:
        recognizer.remove(removed, progress)
    if crops.faces:
        enrol, detect = recognizer.add if adding else recognizer.fit, recognizer.detect
        recognizer.detect = False  # these are cropped already
        enrol(crops.faces, crops.labels, progress)
        recognizer.detect = detect
    if held_out:
        recognizer.calibrate(held_out.images, held_out.labels, progress=progress)


def _opened(path: Path, design: GalleryOptions, how: Execution) -> Any:
    """A gallery to change. It keeps the way that it was made."""
    recognizer = load(path, how, design.detect)
    own = recognizer.get_params() | {"descriptor": recognizer.descriptor_}
    own |= {name: recognizer.settings_.get(name) for name in ("rank", "resolution")}
    for name, value in design.given.items():
        if value != own[name]:
            raise InputError(
                f"{path} was made with another --{name}; to change that, use --replace"
            )
    return recognizer


def _stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file is replaced; None if there is none."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _describe(recognizer: Any) -> dict[str, Any]:
    from qfr.faces.parameters import as_threshold
    from qfr.result import jsonable

    return jsonable(
        {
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
        }
    )


def _describe_files(faces: Any, crops: Any) -> dict[str, Any]:
    """Where each file's face was, in the file's own pixels, and which files had none."""
    from qfr.io.files import shown_name

    places = {
        shown_name(str(path)): place.scaled(scale).to_dict()
        for path, scale, place in zip(faces.paths, faces.scales, crops.places, strict=True)
    }
    return {"places": places, "left_out": [name for name in places if not places[name]["faces"]]}


def _rule_summary(recognizer: Any) -> str:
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


def _summary(document: dict[str, Any]) -> str:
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
    return ", ".join(parts + ([] if threshold is None else [f"threshold {threshold:.3f}"]))
