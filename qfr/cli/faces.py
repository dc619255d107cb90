"""Commands for ghost imaging and face recognition."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qfr._util.progress import Progress
from qfr.cli.execution import Execution, runs_circuits
from qfr.cli.options import Report
from qfr.cli.output import (
    CHECK_COLUMNS,
    checks_table,
    finish,
    progress_bars,
    reports_for,
    say,
    table,
    verdict,
)
from qfr.errors import about

Folder = Annotated[Path, Argument(help="One sub-folder per person, or one file per person.")]
Classical = Annotated[bool, Option("--classical", help="Use NumPy in place of each circuit.")]
Size = Annotated[int, Option(help="Resample pictures to this many pixels a side.")]
Descriptor = Annotated[str, Option(help="weights, or image (closest to the paper).")]
Features = Annotated[str, Option(help="qpca or qica.")]
Sparsity = Annotated[float, Option(help="Share of each face matrix to set to zero.")]
Threshold = Annotated[float | None, Option(help='Answer "unknown" past this divergence.')]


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

    def text() -> str:
        stages = (
            [s["stage"], s["sample"], f"{s['quantum']:.7g}", f"{s['classical']:.7g}", *verdict(s)]
            for s in run.stages()
        )
        found = run.identification
        snr = [f"{ratio:.1f}" for ratio in run.snr]
        best = [f"{row.min():.3f}" for row in found.divergences]
        faces = zip(found.classes, snr, found.names, run.twin.names, best, strict=True)
        return "\n\n".join(
            [
                table(["stage", "for example", "quantum", "classical", *CHECK_COLUMNS], stages),
                table(["ghost image of", "SNR", "quantum", "classical", "divergence"], faces),
                f"{sum(found.names == found.classes)} of {len(found.classes)} named rightly.",
                f"Figure: {out}",
            ]
        )

    finish(run.to_dict() | {"figure": str(out)}, how.as_json, text)


@runs_circuits
def enroll(
    folder: Folder,
    out: Annotated[Path, Option(help="The gallery file to write.")],
    photons: Annotated[float | None, Option(help="The dose that probes will have.")] = None,
    threshold: Threshold = None,
    calibrate: Annotated[
        Path | None, Option(help="Set the threshold from this folder of other pictures.")
    ] = None,
    size: Size = 32,
    descriptor: Descriptor = "weights",
    features: Features = "qpca",
    sparsity: Sparsity = 0.0,
    classical: Classical = False,
    *,
    how: Execution,
) -> None:
    """Enrol a folder of faces into a gallery file."""
    from qfr.faces import FaceRecognizer, read_faces
    from qfr.faces.evaluation import find_duplicates
    from qfr.io.files import require_writable

    require_writable(out)
    faces, held_out = read_faces(folder), calibrate and read_faces(calibrate)
    _mention_duplicates(faces.paths, find_duplicates(faces.images))
    recognizer = FaceRecognizer(
        size, photons, classical, descriptor=descriptor, features=features, sparsity=sparsity
    ).set_params(threshold=threshold, **how.keywords)
    with progress_bars() as progress, about(folder):
        how.call(fit_and_calibrate, recognizer, faces, held_out, progress)
    passed, checks = recognizer.checks_.passed, recognizer.checks_.summary()
    outcome = f"A check failed, so {out} was not written."
    if passed is False and how.keywords["backend"].remote:
        # Device time was paid for, but a failed gallery must not replace a good one.
        recognizer.save(spare := out.with_stem(f"{out.stem}-failed"))
        outcome += f" The gallery is in {spare}."
    elif passed is not False:
        recognizer.save(out)
        outcome = f"{out}: {len(recognizer.classes_)} people from {len(faces.images)} pictures"
        outcome += "" if recognizer.threshold is None else f", threshold {recognizer.threshold:.3f}"
    document = {
        "value": recognizer.classes_.tolist(),
        "passed": passed,
        "gallery": None if passed is False else str(out),
        "pictures": len(faces.images),
        "threshold": recognizer.threshold,
        "checks": checks,
    }
    finish(document, how.as_json, lambda: f"{checks_table(checks)}\n\n{outcome}")


@runs_circuits
def identify(
    gallery: Path,
    pictures: list[Path],
    photons: Annotated[float | None, Option(help="Ghost-image each picture first.")] = None,
    threshold: Threshold = None,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = 3,
    report: Report = None,
    *,
    how: Execution,
) -> None:
    """Name the faces in pictures."""
    from qfr.faces import FaceRecognizer
    from qfr.faces.folders import read_face

    reports = reports_for(report)
    recognizer = FaceRecognizer.load(gallery).set_params(**how.keywords)
    if threshold is not None:
        recognizer.set_params(threshold=threshold)
    images = [read_face(path) for path in pictures]
    with progress_bars() as progress:
        found = how.call(recognizer.identify, images, progress, photons=photons)
    if report:
        reports.identification_report(found, images, [*map(str, pictures)]).save(report)
    ranking = found.ranking(top)
    document = found.to_dict() | {"pictures": [*map(str, pictures)], "ranking": ranking}

    def text() -> str:
        candidates = (", ".join(f"{who} {value:.2f}" for who, value in row) for row in ranking)
        rows = zip(pictures, found.names, candidates, strict=True)
        names = table(["picture", "name", "nearest, with divergence"], rows)
        return f"{checks_table(document['checks'])}\n\n{names}"

    finish(document, how.as_json, text)


@runs_circuits
def evaluate(
    folder: Folder,
    train: Annotated[int, Option(help="Pictures of each person to enrol.")] = 5,
    splits: Annotated[int, Option(help="How many random splits.")] = 1,
    photons: Annotated[float | None, Option(help="Ghost-image the probes at this dose.")] = None,
    size: Size = 32,
    descriptor: Descriptor = "weights",
    features: Features = "qpca",
    sparsity: Sparsity = 0.0,
    classical: Classical = False,
    report: Report = None,
    *,
    how: Execution,
) -> None:
    """Measure accuracy, beside eigenfaces and Fisherfaces."""
    from qfr import faces

    reports = reports_for(report)
    found = faces.read_faces(folder)
    recognizer = faces.FaceRecognizer(
        size, photons, classical, descriptor=descriptor, features=features, sparsity=sparsity
    ).set_params(**how.keywords)
    plan: dict[str, Any] = {"train": train, "splits": splits, "photons": photons, "seed": how.seed}
    with progress_bars() as progress, about(folder):
        outcome = how.call(
            faces.evaluate, found.images, found.labels, recognizer, progress=progress, **plan
        )
    if report:
        reports.evaluation_report(outcome).save(report)
    duplicates = _mention_duplicates(found.paths, outcome.duplicates)
    if outcome.unprobed:
        say(f"notice: no pictures are left to test for {', '.join(outcome.unprobed)}")

    def text() -> str:
        rows = (
            [name, f"{mean:.1%}", "" if stderr is None else f"{stderr:.2%}"]
            for name, (mean, stderr) in outcome.summary().items()
        )
        lines = [f"{outcome.enrolled} enrolled, {outcome.probes} probes, splits: {splits}"]
        if outcome.agreement:
            total = outcome.probes * splits
            lines.append(f"Circuits and twin agree on {sum(outcome.agreement)} of {total} probes.")
        accuracy = table(["method", "accuracy", "standard error" * (splits > 1)], rows)
        return "\n\n".join([checks_table(outcome.checks.summary()), accuracy, "\n".join(lines)])

    finish(outcome.to_dict() | {"duplicates": duplicates}, how.as_json, text)


def fit_and_calibrate(recognizer: Any, faces: Any, held_out: Any, progress: Progress) -> None:
    recognizer.fit(faces.images, faces.labels, progress)
    if held_out:
        recognizer.calibrate(held_out.images, held_out.labels, progress=progress)


def _mention_duplicates(paths: list[Path], groups: list[list[int]]) -> list[list[str]]:
    named = [[str(paths[index]) for index in group] for group in groups]
    for group in named:
        say(f"notice: duplicate pictures, which distort accuracy: {', '.join(group)}")
    return named


COMMANDS = (demo, enroll, identify, evaluate)
