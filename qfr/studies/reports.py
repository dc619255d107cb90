"""What the reports of an evaluation, an identification and a match hold."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qfr.checks import Checks
from qfr.io.tidy import TidyTable, shown
from qfr.studies import plots
from qfr.studies.plots.pictures import PICTURES_ACROSS
from qfr.studies.report_page import Report

if TYPE_CHECKING:
    from qfr.faces import Evaluation, Identification
    from qfr.matching import ImageMatch

_MOST_PICTURES = 24

__all__ = ["evaluation_report", "identification_report", "match_report"]


def evaluation_report(evaluation: "Evaluation", title: str = "Recognition accuracy") -> Report:
    """Accuracy beside the baselines, the checks, the curves, and each person's accuracy.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        title: The page's heading.

    Returns:
        A report. Its `save(path)` writes HTML, or its table as CSV or LaTeX.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> found = datasets.faces(people=3)
        >>> twin = qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(found.images, found.labels, twin, train=1, photons=1e4)
        >>> evaluation_report(measured).save("accuracy.html")
    """
    people = TidyTable(
        {"person": name, "accuracy": share} for name, share in evaluation.people.items()
    )
    report, splits = Report(title, people), len(evaluation.accuracies["qfr"])
    first, *others = evaluation.remarks()
    report.text(" ".join([f"{first}. Seed: {evaluation.seed}.", *others]))
    bars = "standard errors over splits" if splits > 1 else "binomial standard errors"
    report.figure(
        lambda axes: plots.plot_accuracy(evaluation, axes), f"Accuracy, with {bars}.", (8, 2.8)
    )
    report.table(evaluation.table())
    report.checks(evaluation.checks)
    report.heading("Strangers and near misses")
    real = evaluation.curves.strangers_accepted is not None
    who = "were left out of the gallery" if real else "are the same probes, less their own person"
    figures = [
        (plots.plot_roc, f"The ROC curve. The strangers {who}.", (6, 3.6)),
        (plots.plot_ranks, "The rank curve.", (6, 3)),
        (plots.plot_confusion, "The confusion matrix.", (7.5, 6.5)),
    ]
    for plot, caption, size in figures:
        report.figure(partial(plot, evaluation), caption, size)
    report.heading("People")
    caption = "The people who were missed most, with binomial standard errors."
    report.figure(lambda axes: plots.plot_people(evaluation, axes), caption)
    report.table(people)
    return report


def identification_report(
    found: "Identification", pictures: Sequence[np.ndarray], probes: Sequence[str]
) -> Report:
    """Names, pictures, divergences and checks.

    Args:
        found: What `FaceRecognizer.identify` returned.
        pictures: The probes that it was given.
        probes: What to call each.

    Returns:
        A report. Its `save(path)` writes HTML, or its table as CSV or LaTeX.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> faces = datasets.faces(people=2).images[::2]
        >>> found = qfr.FaceRecognizer(8, classical=True).fit(faces, ["Ann", "Bo"]).identify(faces)
        >>> identification_report(found, faces, ["first", "second"]).save("names.html")
    """
    report = Report("Identification", found.table(probes))
    threshold = "the gallery's own rule" if found.threshold is None else shown(found.threshold)
    report.text(
        f"Probes: {len(probes)}. People enrolled: {len(found.classes)}. "
        f"Threshold: {threshold}. Seed: {found.seed}."
    )
    report.table(report.data)
    count = min(len(probes), _MOST_PICTURES)
    names = [f"{index}: {name}" for index, name in enumerate(found.names[:count], 1)]
    caption = "The probes" + f" (the first {count})" * (count < len(probes))
    report.figure(
        lambda axes: plots.plot_pictures(pictures[:count], names, axes),
        f"{caption} as given, and whom each was taken for.",
        (8, 1.7 * -(-count // PICTURES_ACROSS)),
    )
    report.figure(
        lambda axes: plots.plot_divergences(found, axes),
        "Divergences from the nearest people. Each probe's smallest is in bold.",
        (8, 2.2 + 0.3 * count),
    )
    report.checks(found.checks)
    return report


def match_report(match: "ImageMatch") -> Report:
    """The matches, the conflict graph, and the solver beside its controls.

    Args:
        match: What `qfr.match_images` returned.

    Returns:
        A report. Its `save(path)` writes HTML, or its table as CSV or LaTeX.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> first, second, _ = datasets.photographs()
        >>> match_report(qfr.match_images(first, second, seed=0)).save("match.html")
    """
    rows = (dict(zip(("x1", "y1", "x2", "y2"), row, strict=True)) for row in match.value.tolist())
    report, facts = Report("Image matching", TidyTable(rows)), match.details
    report.text(f"{match.headline}. Seed: {match.provenance.seed}.")
    report.text(match.odds)
    report.text(facts["summary"])
    report.figure(
        lambda axes: plots.plot_matches(match, axes), "The candidates and the matches.", (10, 5)
    )
    report.figure(
        lambda axes: plots.plot_conflicts(match, axes), "Which candidates conflict.", (5, 5)
    )
    report.heading("The solver beside its controls")
    energies = {
        facts["solver"]: facts["energy"],
        "classical reference": facts.get("reference_energy"),
    }
    energies |= {f"{name} control": energy for name, energy in facts.get("controls", {}).items()}
    report.table(
        TidyTable({"solver": k, "size": 0 - e} for k, e in energies.items() if e is not None)
    )
    report.text(f"Classical steps: {'; '.join(match.provenance.classical_steps)}.")
    report.checks(Checks([match]))
    return report
