"""What all figures share."""

from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from qfr.errors import InputError
from qfr.files import PathLike, replacing, require_writable


def figure_format(path: PathLike) -> str:
    """The format that a figure's file name asks for. Call it before the work, to fail early."""
    require_writable(path)
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: a figure's name must end in .png, .pdf, .svg or the like")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure atomically."""
    suffix = figure_format(path)
    with replacing(path) as file:
        figure.savefig(file, format=suffix, dpi=150)
