"""The options that settle how a command's files are read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qfr.errors import InputError
from qfr.io.notes import note, take_notes

if TYPE_CHECKING:
    import numpy as np

_VARIABLE = "The array to take from a .mat, .npz or HDF5 file"
_FORMAT = Option(metavar="NAME", help="The file's format, if its content leaves a doubt.")
_DELIMITER = Option(metavar="MARK", help="A table's: comma, semicolon, tab, space, or a character.")
_DECIMAL = Option(metavar="MARK", help="A table's decimal mark: . or ,")
_HEADER = Option("--header/--no-header", help="A table's first row names the columns.")
_INDEX = Option("--index/--no-index", help="A table's first column names the rows.")


@dataclass
class TableOptions:
    """How tables and arrays are read. An option is given once for all files, or once for each."""

    format: Annotated[list[str] | None, _FORMAT] = None
    delimiter: Annotated[list[str] | None, _DELIMITER] = None
    decimal: Annotated[list[str] | None, _DECIMAL] = None
    header: Annotated[list[bool] | None, _HEADER] = None
    index: Annotated[list[bool] | None, _INDEX] = None
    variable: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{_VARIABLE}, or a sheet. Repeat it for each file."),
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """The readers' keywords, where all files are read alike."""
        return self.each([Path()])[0]

    def each(self, paths: Sequence[Path]) -> list[dict[str, Any]]:
        """The readers' keywords for each file. One value goes to every file that can take it."""
        found: list[dict[str, Any]] = [{} for _ in paths]
        for name, values in vars(self).items():
            if not values:
                continue
            receivers = list(range(len(paths)))  # the files that get a value
            if len(values) != len(paths):
                # If no file can take it, each gets it, and its reader says why not.
                receivers = [at for at in receivers if _applies(name, paths[at])] or receivers
            if len(values) not in (1, len(receivers)):
                raise InputError(f"give --{name} once, or once for each file")
            for at, value in zip(receivers, cycle(values)):  # a single value is repeated
                found[at][name] = value
        return found


@dataclass
class CameraOptions:
    """How a laboratory's frames or events become one picture."""

    dark: Annotated[
        str | None, Option(help="The camera's level with no light: a number, or a file of frames.")
    ] = None
    frame_threshold: Annotated[
        float | None, Option(help="Count a photon where a frame is this far above --dark.")
    ] = None
    frame_axis: Annotated[
        int | None, Option(help="The axis of a stack that runs over frames: 0, 1 or 2.")
    ] = None
    events: Annotated[bool, Option("--events", help="The file lists photons' x and y.")] = False
    shape: Annotated[str | None, Option(help="The camera's HEIGHTxWIDTH, for --events.")] = None
    channel: Annotated[int | None, Option(help="Of an ImageJ or OME stack, from 0.")] = None
    variable: Annotated[str | None, Option(help=f"{_VARIABLE}.")] = None
    format: Annotated[str | None, _FORMAT] = None
    delimiter: Annotated[str | None, _DELIMITER] = None
    decimal: Annotated[str | None, _DECIMAL] = None
    header: Annotated[bool | None, _HEADER] = None
    index: Annotated[bool | None, _INDEX] = None

    def read(self, path: Path) -> "np.ndarray":
        """The picture, in the file's own units."""
        from qfr.imaging import read_picture
        from qfr.io.tables.cells import parse_number

        keywords: dict[str, Any] = vars(self) | {"shape": parse_shape(self.shape)}
        keywords["threshold"] = keywords.pop("frame_threshold")
        # --dark is a number, or else the name of a file.
        if self.dark and (level := parse_number(self.dark)) is not None:
            keywords["dark"] = level
        return read_picture(path, **keywords)


def parse_shape(shape: str | None) -> tuple[int, int] | None:
    """The height and width in an option such as 48x64, or 48 for a square."""
    if shape is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,9})(?:[x,](\d{1,9}))?", shape.lower())):
        raise InputError(f"--shape must be like 48x64, not {shape!r}")
    return int(found[1]), int(found[2] or found[1])


def announce(summary: str) -> None:
    """Say `summary` of what was read, in place of a note on each file."""
    take_notes()
    note(summary)


def _applies(option: str, path: Path) -> bool:
    """Whether the file can take the option. One that is missing is left to its reader to refuse."""
    from qfr.io.arrays import format_of
    from qfr.io.files import reading
    from qfr.io.layout import OPTIONS_BY_FORMAT
    from qfr.io.pictures.reader import PICTURE_SUFFIX

    if path.is_dir() or PICTURE_SUFFIX.fullmatch(path.suffix):
        return False
    if option == "format" or not path.is_file():
        return True
    with reading(path) as file:
        return option in OPTIONS_BY_FORMAT.get(format_of(file), ())
