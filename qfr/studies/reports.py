"""What the reports of a study, an evaluation, an identification and a match hold."""

from collections.abc import Sequence
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from qfr.result import summarise
from qfr.studies import plots
from qfr.studies.plots.figures import label
from qfr.studies.plots.pictures import PICTURES_ACROSS
from qfr.studies.report_page import Report
from qfr.studies.tasks import TASKS
from qfr.tidy import TidyTable, shown

if TYPE_CHECKING:
    from qfr.faces import Evaluation, Identification
    from qfr.matching import ImageMatch
    from qfr.studies.sweep import Study

_MOST_LINES, _MOST_FIGURES, _MOST_PICTURES = 6, 12, 24

__all__ = ["evaluation_report", "identification_report", "match_report"]


def study_report(study: "Study") -> Report:
    grid, table = study.grid, study.table
    report = Report(grid.title, table)
    verdicts = [row["passed"] for row in table if row.get("passed") is not None]
    report.text(
        f"{len(table)} cells of the task '{grid.task}', of which {len(study.failures)} ended in an "
        "error. "
        + f"The classical checks passed in {sum(verdicts)} of {len(verdicts)}."
        * bool(verdicts)
    )
    inputs = {name: grid.axes.get(name, [value]) for name, value in grid.defaults.items()}
    report.text(
        "; ".join(f"{k}: {', '.join(shown(v) or 'none' for v in vs)}" for k, vs in inputs.items())
        + "."
    )
    if figures := list(islice(_sweep_figures(study), _MOST_FIGURES)):
        report.heading("Figures")
    for draw, caption in figures:
        report.figure(draw, caption)
    report.heading("Means over seeds")
    report.table(study.summary())
    if study.failures:
        report.heading("Cells that ended in an error")
        report.table(TidyTable(study.failures).select(*grid.axes, "failure"))
    report.heading("Every cell")
    report.table(table.select(*[k for k, v in grid.axes.items() if len(v) > 1], *study.measures))
    return report


def evaluation_report(evaluation: "Evaluation", title: str = "Recognition accuracy") -> Report:
    """Accuracy beside the baselines, the checks, and each person's accuracy."""
    people = TidyTable(
        {"person": name, "accuracy": share} for name, share in evaluation.people.items()
    )
    report, splits = Report(title, people), len(evaluation.accuracies["qfr"])
    report.text(
        f"{evaluation.enrolled} pictures were enrolled and {evaluation.probes} identified. Random "
        f"splits: {splits}, from seed {evaluation.seed}."
    )
    bars = "standard errors over splits" if splits > 1 else "binomial standard errors"
    report.figure(
        lambda axes: plots.plot_accuracy(evaluation, axes), f"Accuracy, with {bars}.", (8, 2.8)
    )
    report.table(evaluation.table())
    report.checks(evaluation.checks)
    report.heading("People")
    caption = "The people who were missed most, with binomial standard errors."
    report.figure(lambda axes: plots.plot_people(evaluation, axes), caption)
    report.table(people)
    return report


def identification_report(
    found: "Identification", pictures: Sequence[np.ndarray], probes: Sequence[str]
) -> Report:
    """Names, pictures, divergences and checks. `probes` says what to call each picture."""
    report = Report("Identification", found.table(probes))
    threshold = "none" if found.threshold is None else shown(found.threshold)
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
    report.checks(summarise(found.checks))
    return report


def match_report(match: "ImageMatch") -> Report:
    """The matches, the conflict graph, and the solver beside its controls."""
    rows = (dict(zip(("x1", "y1", "x2", "y2"), row, strict=True)) for row in match.value.tolist())
    report, facts = Report("Image matching", TidyTable(rows)), match.details
    report.text(f"{match.headline}. Seed: {match.provenance.seed}.")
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
    report.checks(summarise([match]))
    return report


def _sweep_figures(study: "Study") -> Any:
    """One key goes along x, the next make the lines, and any left over make more figures."""
    axes, varied = study.grid.axes, study.grid.varied
    if not varied:
        return
    x = max(
        varied, key=lambda key: (not any(isinstance(v, str) for v in axes[key]), len(axes[key]))
    )
    by: list[str] = []
    apart: list[str] = []
    lines = 1
    for key in (key for key in varied if key != x):
        lines *= len(axes[key])
        (by if lines <= _MOST_LINES else apart).append(key)
    seeds = len(axes.get("seed", [0]))
    spread = f"Means of {seeds} seeds, with standard errors." if seeds > 1 else "One run each."
    for measure in TASKS[study.grid.task].plotted:
        for values in product(*(axes[key] for key in apart)):
            part = study.table.where(**dict(zip(apart, values, strict=True)))
            if any(row.get(measure) is not None for row in part):
                fixed = "".join(
                    f", {k} {shown(v) or 'none'}" for k, v in zip(apart, values, strict=True)
                )
                yield (
                    lambda axes, part=part, y=measure: plots.plot_sweep(part, x, y, by, axes),
                    f"{label(measure).capitalize()} against {label(x)}{fixed}. {spread}",
                )
