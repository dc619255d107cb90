"""Reports: one self-contained HTML page of figures and tables, and what each kind holds.

`Report` is the page. A function fills one for an enrolment, an evaluation, an identification or
a match, and a `Study` fills its own.
"""

import base64
import html
import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import rc_context
from PIL import Image, ImageDraw

from qfr._util.versions import versions
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.io.files import PathLike, require_writable, shown_name, write_text
from qfr.io.tidy import TidyTable, shown
from qfr.studies import plots
from qfr.studies.plots.faces import MAX_PROBES
from qfr.studies.plots.figures import new_axes

if TYPE_CHECKING:
    from qfr.faces import Evaluation, FaceRecognizer, FaceSet, Identification
    from qfr.faces.pictures.detection import Box
    from qfr.matching import ImageMatch

__all__ = ["enrolment_report", "evaluation_report", "identification_report", "match_report"]

#: Small pictures side by side, and their caption.
Card = tuple[list[Image.Image], str]
# More would make a page slow to open. Its CSV download has every row.
_MAX_ROWS = 500
# In pixels: enough to recognise a face.
_PICTURE_HEIGHT = 120
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #111; background: #fff; max-width: 64em;
  margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 1px solid #999; margin-top: 1.6em; break-after: avoid }
figure { margin: 1em 0; break-inside: avoid } img { max-width: 100% }
.cards { display: flex; flex-wrap: wrap } .cards figure { margin-right: 1.5em }
.cards figcaption { max-width: 18em; overflow-wrap: anywhere }
figcaption, footer { color: #444; font-size: 90% } footer { margin-top: 3em }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: 90% }
th, td { padding: .15em .6em; border-bottom: 1px solid #ccc; text-align: left }
th { vertical-align: bottom } tr { break-inside: avoid }
@media print { body { margin: 0; font-size: 10pt } .table { overflow: visible } a { display: none }
  th, td { padding: .1em .3em } }
"""


class Report:
    """An HTML page, to which each method but `save` appends a part. All text is escaped.

    `data` is the table that the page offers as a download, and that a .csv or .tex name saves.
    """

    def __init__(self, title: str, table: TidyTable) -> None:
        self.title, self.data = title, table
        self.parts: list[str] = []

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{html.escape(text)}</h2>")

    def text(self, text: str) -> None:
        self.parts.append(f"<p>{html.escape(text)}</p>")

    def table(self, table: TidyTable) -> None:
        head = TidyTable(table.rows[:_MAX_ROWS])
        self.parts.append(f'<div class="table">{head._repr_html_()}</div>')
        if len(table) > _MAX_ROWS:
            self.text(f"These are the first {_MAX_ROWS} of {len(table):,} rows.")

    def figure(self, plot: Callable, subject: Any, caption: str, size: tuple = (8, 4.2)) -> None:
        """Add what one of the plots draws of `subject`, at a `size` in inches."""
        figure, svg = plot(subject, axes=new_axes(*size)).figure, io.BytesIO()
        # Text stays text, so the browser's fonts show any name, even one that matplotlib's lack.
        no_font_warnings = warnings.catch_warnings(action="ignore", category=UserWarning)
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "qfr"}), no_font_warnings:
            figure.savefig(svg, format="svg", dpi=120, metadata={"Date": None})
        caption = html.escape(caption)
        self.parts.append(
            f'<figure><img alt="{caption}" src="{_data_url("image/svg+xml", svg.getvalue())}">'
            f"<figcaption>{caption}</figcaption></figure>"
        )

    def cards(self, cards: Sequence[Card]) -> None:
        figures = []
        for pictures, caption in cards:
            caption = html.escape(caption)
            tags = " ".join(f'<img alt="{caption}" src="{_jpeg_url(one)}">' for one in pictures)
            figures.append(f"<figure>{tags}<figcaption>{caption}</figcaption></figure>")
        self.parts.append(f'<div class="cards">{"".join(figures)}</div>')

    def checks(self, checks: Checks) -> None:
        self.heading("Classical checks")
        if checks:
            self.text("Each kind of stage, with its worst error beside that run's tolerance.")
            self.table(checks.table())
        else:
            self.text("No circuits ran: this is the classical twin.")

    def save(self, path: PathLike) -> None:
        """Write the page; for a .csv or .tex name, its table."""
        if require_report_path(path) in (".csv", ".tex"):
            self.data.save(path)
            return
        title = html.escape(self.title)
        made = ", ".join(f"{name} {number}" for name, number in versions().items())
        link = _data_url("text/csv", self.data.csv().encode())
        write_text(
            path,
            f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{title}</title>\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<link rel="icon" href="data:,"><style>{_STYLE}</style>\n<h1>{title}</h1>\n'
            + "\n".join(self.parts)
            + f'\n<footer><a download="table.csv" href="{link}">Download the table as CSV.</a> '
            f"Written by {made}.</footer></html>\n",
        )


def require_report_path(path: PathLike) -> str:
    """Refuse a path that cannot take a report, before any work is done. Returns its suffix."""
    require_writable(path)
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".csv", ".tex"):
        raise InputError(
            f"{path}: a report's name must end in .html, or for its table .csv or .tex"
        )
    return suffix


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _jpeg_url(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    return _data_url("image/jpeg", content.getvalue())


def _small_image(picture: np.ndarray, box: "Box | None" = None, aspect: float = 0) -> Image.Image:
    """A grey picture at the page's size, with any `box` drawn on it.

    An `aspect` other than 0 is a height over a width to stretch it to.
    """
    grey = Image.fromarray((255 * picture / picture.max()).astype(np.uint8))
    scale = _PICTURE_HEIGHT / grey.height
    width = max(round(_PICTURE_HEIGHT / aspect if aspect else scale * grey.width), 1)
    image = grey.resize((width, _PICTURE_HEIGHT), Image.Resampling.BOX).convert("RGB")
    if box:
        top, left, box_height, box_width = box.scaled(scale)
        corners = left, top, left + box_width, top + box_height
        ImageDraw.Draw(image).rectangle(corners, outline="#ff8c00", width=2)
    return image


def enrolment_report(recognizer: "FaceRecognizer", given: "FaceSet") -> Report:
    """Every picture that a gallery stores, those just `given` beside their photographs.

    Args:
        recognizer: The gallery.
        given: The pictures that its latest `fit` or `add` was given. There may be none.

    Returns:
        A report. Its `save(path)` writes HTML, or its table as CSV or LaTeX.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> given = datasets.faces(people=2)
        >>> twin = qfr.FaceRecognizer(8, classical=True).fit(given.images, given.labels)
        >>> enrolment_report(twin, given).save("stored.html")
    """
    gallery, side = recognizer.gallery_, recognizer.gallery_.size
    places = recognizer.places_ if given.images else []
    pictures = gallery.intensities.reshape(-1, side, side)
    stored = [_small_image(picture, aspect=gallery.aspect) for picture in pictures]
    # Each given picture in which a face was found has added one crop to the end of the gallery.
    earlier = len(stored) - sum(place.faces > 0 for place in places)
    new_crops = iter(stored[earlier:])
    rows, cards, missed = [], [], []
    for index, place in enumerate(places):
        name = shown_name(str(given.paths[index])) if given.paths else f"picture {index}"
        person, photograph = given.labels[index], _small_image(given.images[index], place.box)
        if place.faces:
            scale = given.scales[index] if given.scales else 1
            note = str(place.scaled(scale)) or "used whole"
            cards.append(([photograph, next(new_crops)], f"{person}: {name}"))
        else:
            note = "no face was found"
            missed.append(([photograph], f"{person}: {name}"))
        rows.append({"picture": name, "person": person, "stored": place.faces > 0, "note": note})
    report = Report("Enrolment", TidyTable(rows))
    report.text(f"People: {len(gallery.people)}. Pictures stored: {len(stored)}, at {side}x{side}.")
    if missed:
        report.heading("Left out, as no face was found")
        report.cards(missed)
    if cards:
        report.heading("Each picture, and what was stored of it")
        report.cards(cards)
    if earlier:
        report.heading("Stored earlier")
        owners = gallery.labels[:earlier]
        report.cards([([crop], str(one)) for crop, one in zip(stored, owners, strict=False)])
    if rows:
        report.heading("Files")
        report.table(report.data)
    report.checks(recognizer.checks_)
    return report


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
        {"person": name, "accuracy": share, "probes": evaluation.trials[name]}
        for name, share in evaluation.people.items()
    )
    report, splits = Report(title, people), len(evaluation.accuracies["qfr"])
    first, *others = evaluation.remarks()
    report.text(" ".join([f"{first}. Seed: {evaluation.seed}.", *others]))
    bars = "standard errors over splits" if splits > 1 else "binomial standard errors"
    report.figure(plots.plot_accuracy, evaluation, f"Accuracy, with {bars}.", (8, 2.8))
    report.table(evaluation.table())
    report.checks(evaluation.checks)
    report.heading("Strangers and near misses")
    if evaluation.curves.strangers_accepted is None:
        strangers = "are the same probes, less their own person"
    else:
        strangers = "were left out of the gallery"
    caption = f"The ROC curve. The strangers {strangers}."
    report.figure(plots.plot_roc, evaluation, caption, (6, 3.6))
    report.figure(plots.plot_ranks, evaluation, "The rank curve.", (6, 3))
    report.figure(plots.plot_confusion, evaluation, "The confusion matrix.", (7.5, 6.5))
    report.heading("People")
    caption = "The people who were missed most, with binomial standard errors."
    report.figure(plots.plot_people, evaluation, caption)
    report.table(people)
    return report


def identification_report(
    found: "Identification",
    pictures: Sequence[np.ndarray],
    probes: Sequence[str],
    scales: Sequence[float] | None = None,
) -> Report:
    """Names, pictures, divergences and checks.

    Args:
        found: What `FaceRecognizer.identify` returned.
        pictures: The probes that it was given.
        probes: What to call each.
        scales: If the pictures were shrunk from files, by how much. Places are then the files'.

    Returns:
        A report. Its `save(path)` writes HTML, or its table as CSV or LaTeX.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> faces = datasets.faces(people=2).images[::2]
        >>> found = qfr.FaceRecognizer(8, classical=True).fit(faces, ["Ann", "Bo"]).identify(faces)
        >>> identification_report(found, faces, ["first", "second"]).save("names.html")
    """
    in_file_pixels = found.scaled(scales) if scales else found
    report = Report("Identification", in_file_pixels.table(probes))
    threshold = "the gallery's own rule" if found.threshold is None else shown(found.threshold)
    report.text(
        f"Probes: {len(probes)}. People enrolled: {len(found.classes)}. "
        f"Threshold: {threshold}. Seed: {found.seed}."
    )
    report.table(report.data)
    report.text("The probes as given, with a box around each face that was cut out.")
    cards: list[Card] = []
    for picture, place, name in zip(pictures[:_MAX_ROWS], found.places, found.names, strict=False):
        cards.append(([_small_image(np.asarray(picture), place.box)], f"{len(cards) + 1}: {name}"))
    report.cards(cards)
    caption = "Divergences from the nearest people. Each probe's smallest is in bold."
    height = 2.2 + 0.3 * min(len(probes), MAX_PROBES)  # inches, for the labels and each row
    report.figure(plots.plot_divergences, found, caption, (8, height))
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
    report, details = Report("Image matching", TidyTable(rows)), match.details
    report.text(f"{match.headline}. Seed: {match.provenance.seed}.")
    report.text(match.odds)
    report.text(details["summary"])
    report.figure(plots.plot_matches, match, "The candidates and the matches.", (10, 5))
    report.figure(plots.plot_conflicts, match, "Which candidates conflict.", (5, 5))
    report.heading("The solver beside its controls")
    energies = {details["solver"]: details["energy"]}
    energies["classical reference"] = details.get("reference_energy")
    for name, energy in details.get("controls", {}).items():
        energies[f"{name.replace('_', ' ')} control"] = energy
    # A set's size is minus its energy. Subtracting from 0 keeps an empty set's from showing as -0.
    sizes = [{"solver": name, "size": 0 - e} for name, e in energies.items() if e is not None]
    report.table(TidyTable(sizes))
    report.text(f"Classical steps: {'; '.join(match.provenance.classical_steps)}.")
    report.checks(Checks([match]))
    return report
