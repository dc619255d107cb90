"""Commands for face recognition."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qfr._util.progress import Progress
from qfr.cli.options import Execution, Report
from qfr.cli.output import checks_table, finish, table
from qfr.cli.progress import DISPLAY, say
from qfr.cli.reading import CameraOptions, announce
from qfr.errors import InputError, about
from qfr.io.notes import counted

if TYPE_CHECKING:
    from qfr.faces import FaceRecognizer, FaceSet, Identification

Photons = Annotated[float | None, Option(help="Ghost-image each probe from this many photons.")]
WithCamera = Annotated[
    bool,
    Option("--camera/--no-camera", help="With none, the photons go straight into the circuits."),
]
Threshold = Annotated[
    float | None, Option(help='Answer "unknown" past this divergence; inf names everyone.')
]
Sparsity = Annotated[float | None, Option(help="Share of each face matrix to set to zero.")]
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
    sparsity: Sparsity = None
    solver: Annotated[str | None, Option(help="eigenbasis or qsvt, for state.")] = None
    rank: Annotated[int | None, Option(help="Eigenvectors to keep of each person.")] = None
    resolution: Annotated[int | None, Option(help="Frequencies to keep on each axis.")] = None
    classical: Annotated[
        bool | None, Option("--classical", help="Use NumPy in place of each circuit.")
    ] = None
    detect: Detect = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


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
    from qfr.io.files import require_writable, shown_name

    require_writable(out)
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

    if changing:
        recognizer = _load_to_change(out, design, how)
    else:
        recognizer = _set_to_run(FaceRecognizer(**design.given), how)
    held_out = read_faces(calibrate) if calibrate else None
    faces = _read_people(folder, labels) if folder else FaceSet([], [], [])
    if person:
        faces = replace(faces, labels=[shown_name(person)] * len(faces.labels))
    _mention_duplicates(faces)
    with about(folder or out):
        how.call(change, recognizer, remove or [], faces, add, held_out, DISPLAY.report)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)

    document = _describe(recognizer, faces)
    if document["passed"] is False:
        outcome = f"A check did not pass, so {out} was not written."
        if how.keywords["backend"].remote:  # device time was paid for, so the gallery is kept
            recognizer.save(spare := out.with_stem(f"{out.stem}-failed"))
            outcome += f" The gallery is in {spare}."
    else:
        if _stamp(out) != before:
            raise InputError(f"{out} was changed by something else meanwhile, and is left as it is")
        recognizer.save(out)
        document["gallery"], outcome = str(out), f"{out}: {_summary(document)}"
        if calibrate or recognizer.threshold is None:
            outcome += f"\n{_rule_summary(recognizer)}"
        if report:
            from qfr.studies.reports import enrolment_report

            enrolment_report(recognizer, faces).save(report)
    return _finish(document, how, outcome)


def change(
    recognizer: "FaceRecognizer",
    removed: list[str],
    faces: "FaceSet",
    adding: bool,
    held_out: "FaceSet | None",
    progress: Progress,
) -> None:
    """All of `enroll` that runs circuits, so that it has one estimate and one ledger entry."""
    if removed:
        recognizer.remove(removed, progress)
    if faces.images:
        enrol = recognizer.add if adding else recognizer.fit
        enrol(faces.images, faces.labels, progress, names=faces.paths)
    if held_out:
        recognizer.calibrate(held_out.images, held_out.labels, progress=progress)


def _stamp(path: Path) -> tuple[int, int] | None:
    """What changes when a file is replaced; None if there is none."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _describe(recognizer: "FaceRecognizer", faces: "FaceSet") -> dict[str, Any]:
    """The gallery, and where the face was in each new file, in that file's own pixels."""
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
    if threshold is not None:
        parts.append(f"threshold {threshold:.3f}")
    return ", ".join(parts)


def _rule_summary(recognizer: "FaceRecognizer") -> str:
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
    recognizer = _load(gallery, how, detect)
    probes = _read_probes(pictures, reader)
    light: dict[str, Any] = {"photons": photons, "camera": camera, "threshold": threshold}
    found = how.call(recognizer.identify, probes.images, DISPLAY.report, **light)
    if report:
        from qfr.studies.reports import identification_report

        identification_report(found, probes.images, probes.labels, probes.scales).save(report)
    found = found.scaled(probes.scales)
    ranking = found.ranking(top)
    document = found.to_dict() | {"pictures": probes.labels, "ranking": ranking}
    nearest = (", ".join(f"{who} {value:.2f}" for who, value in row) for row in ranking)
    columns = {"picture": probes.labels, "name": found.names, "nearest, with divergence": nearest}
    return _finish(document, how, probe_table(columns | lead_columns(found), found.notes))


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
    recognizer = _load(gallery, how, detect)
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
    return _finish(document, how, probe_table(columns, found.reasons))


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
    recognizer = _set_to_run(FaceRecognizer(**design.given).set_params(photons=None), how)
    if not camera and design.photons is None:
        raise InputError("--no-camera needs --photons, the number that each probe may use")
    faces = _read_people(folder, labels)
    plan: dict[str, Any] = {"train": train, "splits": splits, "strangers": strangers}
    plan |= {"photons": design.photons, "camera": camera, "seed": how.seed}
    plan |= {"names": faces.paths, "progress": DISPLAY.report}
    with about(folder):
        outcome = how.call(evaluate, faces.images, faces.labels, recognizer, **plan)
    if report:
        from qfr.studies.reports import evaluation_report

        evaluation_report(outcome).save(report)
    duplicates = _mention_duplicates(faces)
    if outcome.unprobed:
        say(f"notice: no pictures are left to test for {', '.join(outcome.unprobed)}")
    document = outcome.to_dict() | {"duplicates": duplicates}
    rows = ([r["method"], f"{r['accuracy']:.1%}", f"{r['stderr']:.2%}"] for r in outcome.table())
    accuracy = table(["method", "accuracy", "standard error"], rows)
    return _finish(document, how, "\n".join([accuracy, "", *outcome.remarks()]))


def _finish(document: dict[str, Any], how: Execution, text: str) -> int:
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


def _load(gallery: Path, how: Execution, detect: bool | None) -> "FaceRecognizer":
    """A gallery's recognizer, to be run as the command says."""
    # scikit-learn imports pandas if it can, which would add a tenth to a short command.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    from qfr.faces import FaceRecognizer

    if sys.modules["pandas"] is None:
        del sys.modules["pandas"]
    recognizer = FaceRecognizer.load(gallery)
    if recognizer.classical and not how.keywords["backend"].ideal:
        # A device's circuits are made afresh from the pictures, whoever enrolled them.
        recognizer.set_params(classical=False)
    stored = recognizer.gallery_
    if stored.format_2_rules and len(stored.people) < 10 and recognizer.threshold is None:
        say(f"notice: {gallery} is small and of an earlier qfr, so it may accept many strangers")
    if detect is not None:
        recognizer.set_params(detect=detect)
    return _set_to_run(recognizer, how)


def _load_to_change(path: Path, design: GalleryOptions, how: Execution) -> "FaceRecognizer":
    """The same, but refuse any option that would alter the way in which the gallery was made."""
    recognizer = _load(path, how, design.detect)
    own = recognizer.get_params() | {"descriptor": recognizer.descriptor_}
    own |= {name: recognizer.settings_.get(name) for name in ("rank", "resolution")}
    if name := next((name for name, value in design.given.items() if value != own[name]), None):
        raise InputError(f"{path} was made with another --{name}; to change that, use --replace")
    return recognizer


def _set_to_run(recognizer: "FaceRecognizer", how: Execution) -> "FaceRecognizer":
    if recognizer.classical and (how.shots or how.backend != "aer"):
        raise InputError("the classical twin runs no circuits, so it takes no --shots or --backend")
    return recognizer.set_params(**how.keywords)


def _read_people(folder: Path, labels: Path | None) -> "FaceSet":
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


def _mention_duplicates(faces: "FaceSet") -> list[list[str]]:
    from qfr.faces.evaluation.splits import find_duplicates

    named = [[str(faces.paths[i]) for i in group] for group in find_duplicates(faces.images)]
    for group in named:
        say(f"notice: duplicate pictures, which distort accuracy: {', '.join(group)}")
    return named
