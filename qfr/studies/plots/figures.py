"""What all plots share: making axes, line styles, labels, and saving a figure."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from qfr.errors import InputError
from qfr.io.files import PathLike, replacing, require_writable

#: Colour, marker and dashes all differ, so that lines can be told apart in grey print.
STYLES = [
    ("#000000", "o", "-"),
    ("#0072b2", "s", "--"),
    ("#d55e00", "^", "-."),
    ("#009e73", "D", ":"),
    ("#cc79a7", "v", "-"),
    ("#8c6d00", "x", "--"),
]
# The columns whose own names would be unclear on an axis.
_LABELS = {
    "clock_bits": "clock qubits",
    "dose": "dose (photons on the object)",
    "error": "relative error",
    "noise": "gate error",
    "optimum_frequency": "share of samples that are optimal",
    "snr": "signal-to-noise ratio",
    "total_two_qubit_gates": "two-qubit gates in all circuits",
}
# Journals refuse Type 3 fonts, which are matplotlib's default. Type 42 is TrueType.
_FONT_TYPES: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}


class _JournalFigure(Figure):
    """Embeds the same fonts as `save_figure` when a user calls its own `savefig`."""

    def savefig(self, *args: Any, **keywords: Any) -> None:
        with rc_context(_FONT_TYPES):
            super().savefig(*args, **keywords)


def figure_format(path: PathLike) -> str:
    """The format that a figure's file name asks for. Call it before the work, to fail early."""
    require_writable(path)
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: a figure's name must end in .png, .pdf, .svg or the like")
    return suffix


def new_axes(width: float, height: float) -> Axes:
    """Axes on a figure that pyplot does not know of, for saving without a screen."""
    return Figure(figsize=(width, height), layout="constrained").subplots()


def save_figure(drawn: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the one that some axes are on, atomically and with TrueType fonts.

    Args:
        drawn: A figure, or what a plot returned.
        path: A name that ends in .png, .pdf, .svg or the like.

    Examples:
        >>> from qfr.studies.plots import plot_pictures
        >>> save_figure(plot_pictures([[[0, 1], [1, 0]]]), "squares.pdf")
    """
    figure: Any = drawn.figure
    suffix = figure_format(path)
    with replacing(path) as file, rc_context(_FONT_TYPES):
        figure.savefig(file, format=suffix, dpi=150)


def axes_or_new(axes: Axes | None, size: tuple[float, float] = (6.4, 4)) -> Axes:
    """The axes given, or those of a new figure that a notebook will show."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained", FigureClass=_JournalFigure).subplots()


def line_style(number: int) -> dict[str, Any]:
    """The look of a figure's line. When STYLES runs out, colours repeat with the next marker."""
    repeats, index = divmod(number, len(STYLES))
    color, _, dashes = STYLES[index]
    _, marker, _ = STYLES[(index + repeats) % len(STYLES)]
    return {"color": color, "marker": marker, "ls": dashes}


def label(name: str) -> str:
    """A column's name as an axis shows it."""
    return _LABELS.get(name, name.replace("_", " "))


def short(name: object, most: int = 24) -> str:
    """A user's name for something, cut to fit a label. Draw it with parse_math=False."""
    text = " ".join(str(name).split())
    return text if len(text) <= most else f"{text[: most - 1]}\u2026"
