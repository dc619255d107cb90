"""Reading keypoints: a table, an array or a .pts file, or a folder of them."""

import re
from collections import Counter
from dataclasses import asdict, replace

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_array
from qfr.errors import InputError, about
from qfr.io.arrays import format_of, read_table
from qfr.io.files import PathLike, folder_entries, reading, skip
from qfr.io.layout import Layout
from qfr.io.notes import counted, note
from qfr.io.tables.cells import as_numbers
from qfr.io.tables.grammar import AXES, ParsedTable
from qfr.io.text import read_head, read_text, token_rows

# The suffixes of a folder's keypoint files, which may also have none.
_SUFFIX = re.compile(r"(\.(mat|np[yz]|h5|hdf5|[ct]sv|txt|dat|pts|xlsx))?", re.I)
# The line of a .pts file that gives the number of points.
_COUNT = re.compile(r"n_points\s{0,9}:\s{0,9}(\d{1,9})\b", re.I)


@explicit
def read_keypoints(
    path: PathLike,
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    variable: str | None = None,
) -> np.ndarray:
    """Read points in a plane or in space from a table, an array or a .pts file of landmarks.

    The coordinates are two or three columns, or else two or three rows. If a header names the
    columns x, y and perhaps z, they may stand in any order among others.

    Args:
        path: The file. What could be read in two ways is refused, with the keyword to give.
        format: "pts", "xy" to leave out a column headed z, or a format of
            `qfr.io.arrays.read_matrix`. By default the content tells.
        delimiter: What parts a table's cells, such as "," or "space".
        decimal: The decimal mark, "." or ",".
        header: Whether the first row names the columns.
        index: Whether the first column names or numbers the rows.
        variable: The array or sheet to take from a file that has several.

    Returns:
        An array with a row for each point, and two or three columns.

    Examples:
        >>> from qfr.io.files import write_text
        >>> write_text("car.csv", "part,y,x\\nwheel,40,12\\ndoor,8,30\\n")
        >>> read_keypoints("car.csv").tolist()
        [[12.0, 40.0], [30.0, 8.0]]
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    table = _read_coordinates(path, layout)
    with about(path):
        points = as_array(table.values, "the keypoints", real=True)
        if points.ndim != 2 or not {2, 3} & set(points.shape):
            raise InputError(f"keypoints need two columns or three, not shape {points.shape}")
    axes = [label.lower() for label in table.labels]
    if sorted(axes) in (["x", "y"], ["x", "y", "z"]):
        points = points[np.argsort(axes)].T  # the rows are labelled as the coordinates
    elif not table.by_name and (points.shape[1] not in (2, 3) or points.shape == (2, 3)):
        points = points.T  # 2x3 is three points in a plane, and not two in space
    note(path, f"{counted(len(points), 'point')} in {points.shape[1]}-D", *table.notes)
    return points


@explicit
def read_keypoint_folder(
    folder: PathLike,
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
    variable: str | None = None,
) -> list[np.ndarray]:
    """Read the keypoint files of a folder, in natural order: 2 before 10.

    Other files, and those with an unusual number of points, are skipped with a warning.

    Args:
        folder: At least two files that list the same parts in the same order.
        format: As for `read_keypoints`, for every file. So are the other keywords.
        delimiter: What parts a table's cells.
        decimal: The decimal mark.
        header: Whether the first row names the columns.
        index: Whether the first column names or numbers the rows.
        variable: The array or sheet to take.

    Returns:
        Each file's points.

    Examples:
        >>> import os
        >>> os.mkdir("cars")
        >>> for name in "ab":
        ...     np.save(f"cars/{name}.npy", np.ones((5, 2)))
        >>> [points.shape for points in read_keypoint_folder("cars")]
        [(5, 2), (5, 2)]
    """
    options = asdict(Layout(format, delimiter, decimal, header, index, variable))
    found = {}
    for path in folder_entries(folder):
        is_document = path.stem.lower() in ("readme", "license", "source")
        if path.is_file() and _SUFFIX.fullmatch(path.suffix) and not is_document:
            found[path] = read_keypoints(path, **options)
        else:
            skip(path, "it is not a keypoint file")
    if len(found) < 2:
        raise InputError(f"{folder}: the folder holds fewer than two keypoint files")
    [(usual, _)] = Counter(map(len, found.values())).most_common(1)
    for path, points in found.items():
        if len(points) != usual:
            skip(path, f"it has {len(points)} keypoints, and most have {usual}")
    return [points for points in found.values() if len(points) == usual]


def _could_be_points(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and min(shape) in (2, 3)


def _read_coordinates(path: PathLike, layout: Layout) -> ParsedTable:
    """The file's coordinates, which may still be in rows."""
    with reading(path) as file:
        kind = format_of(file, layout.format, ["pts", "xy"])
        # A .pts file gives its count in one of its first lines.
        if kind == "table" and not layout.format and "n_points" in read_head(file)[:200].lower():
            kind = "pts"
        if kind == "pts":
            layout.require_options_apply(kind)
            return _parse_pts(read_text(file))
    if kind == "xy":
        return read_table(path, replace(layout, format=None), _could_be_points, names=AXES[:2])
    return read_table(path, layout, _could_be_points, names=AXES)


def _parse_pts(text: str) -> ParsedTable:
    """The .pts layout: "n_points: N", then N lines of coordinates between braces."""
    rows = list(token_rows(text))
    opening = next((at for at, row in enumerate(rows) if row.cells[-1] == "{"), None)
    count = _COUNT.search(text)
    if not count or opening is None or rows[-1].cells != ["}"]:
        raise InputError("is not a whole .pts file: 'n_points: N', then the points between braces")
    body = rows[opening + 1 : -1]
    if len(body) != int(count[1]) or not body:
        raise InputError(f"promises {count[1]} points, and has {len(body)}")
    values = as_numbers(body)
    if values.shape[1] not in (2, 3):
        raise InputError(f"line {body[0].line}: expected two or three coordinates")
    return ParsedTable(values, by_name=True)
