"""One self-contained HTML page of figures and tables."""

import base64
import html
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from qfr._util.versions import versions
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.io.files import PathLike, require_writable, write_text
from qfr.io.tidy import TidyTable
from qfr.studies.plots.figures import any_script, new_axes

_MOST_ROWS = 500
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
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".csv", ".tex"):
        raise InputError(
            f"{path}: a report's name must end in .html, or for its table .csv or .tex"
        )
    return suffix


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
