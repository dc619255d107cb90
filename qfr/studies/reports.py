"""Self-contained HTML reports, with their figures, tables and checks."""

import base64
import html
import io
from collections.abc import Callable, Sequence
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from qfr.errors import InputError
from qfr.files import PathLike, require_writable, write_text
from qfr.result import summarise
from qfr.studies import plots
from qfr.studies.cells import versions
from qfr.studies.plots.figures import any_script, label, new_axes
from qfr.studies.plots.pictures import PICTURES_ACROSS
from qfr.studies.tasks import TASKS
from qfr.tidy import TidyTable, shown

if TYPE_CHECKING:
    from qfr.faces import Evaluation, Identification
    from qfr.matching import ImageMatch
    from qfr.studies.sweep import Study

_MOST_LINES, _MOST_FIGURES, _MOST_ROWS, _MOST_PICTURES = 6, 12, 500, 24
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #111; background: #fff; max-width: 64em;
  margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 1px solid #999; margin-top: 1.6em; break-after: avoid }
figure { margin: 1em 0; break-inside: avoid } img { max-width: 100% }
figcaption, footer { color: #444; font-size: 90% } footer { margin-top: 3em }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: 90% }
th, td { padding: .15em .6em; border-bottom: 1px solid #ccc; text-align: left }
th { vertical-align: bottom } tr { break-inside: avoid }
@media print { body { margin: 0; font-size: 10pt } .table { overflow: visible } a { display: none }
  th, td { padding: .1em .3em } }
"""


class Report:
    """A page, built from the top down, round one tidy table. All text is escaped."""

    def __init__(self, title: str, table: TidyTable) -> None:
        self.title, self.data = title, table
        self.parts: list[str] = []

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{html.escape(text)}</h2>")

    def text(self, text: str) -> None:
        self.parts.append(f"<p>{html.escape(text)}</p>")

    def table(self, table: TidyTable) -> None:
        self.parts.append(
            f'<div class="table">{TidyTable(table.rows[:_MOST_ROWS])._repr_html_()}</div>'
        )
        if len(table) > _MOST_ROWS:
            self.text(f"These are the first {_MOST_ROWS} of {len(table):,} rows.")

    def figure(
        self, draw: Callable[[Axes], Any], caption: str, size: tuple[float, float] = (8, 4.2)
    ) -> None:
        figure, svg = draw(new_axes(*size)).figure, io.BytesIO()
        # Text stays text, so the browser's fonts can show any name.
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "qfr"}), any_script():
            figure.savefig(svg, format="svg", dpi=120, metadata={"Date": None})
        caption = html.escape(caption)
        self.parts.append(
            f'<figure><img alt="{caption}" src="{_data_url("image/svg+xml", svg.getvalue())}">'
            f"<figcaption>{caption}</figcaption></figure>"
        )

    def checks(self, rows: Sequence[dict[str, Any]]) -> None:
        self.heading("Classical checks")
        if rows:
            self.text("Each kind of stage, with its worst error beside that run's tolerance.")
            self.table(TidyTable(rows))
        else:
            self.text("No circuits ran: this is the classical twin.")

    def save(self, path: PathLike) -> None:
        """Write the page; for a .csv name, its table."""
        if require_report_path(path) == ".csv":
            return self.data.save(path)
        title = html.escape(self.title)
        made = ", ".join(f"{name} {number}" for name, number in versions().items())
        link = _data_url("text/csv", self.data.csv().encode())
        return write_text(
            path,
            f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{title}</title>\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<link rel="icon" href="data:,"><style>{_STYLE}</style>\n<h1>{title}</h1>\n'
            + "\n".join(self.parts)
            + f'\n<footer><a download="table.csv" href="{link}">Download the table as CSV.</a> '
            f"Written by {made}.</footer></html>\n",
        )


def require_report_path(path: PathLike) -> str:
    """The suffix of a good destination. Call it before the work, to fail early."""
    require_writable(path)
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".csv"):
        raise InputError(f"{path}: a report's name must end in .html, or .csv for its table alone")
    return suffix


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
    inputs = {name: grid.axes.get(name, [value]) for name, value in grid.cells()[0].inputs.items()}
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


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
