"""Reading a single-pixel scan: its signals and its patterns, each of which sizes the other."""

from pathlib import Path
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.arrays import is_square, read_matrix, read_table
from qfr.io.files import PathLike
from qfr.io.layout import Layout
from qfr.io.notes import note, sized
from qfr.io.pictures.reader import PICTURE_SUFFIX, read_frames


def read_scan(
    buckets: PathLike,
    patterns: PathLike | None,
    for_buckets: dict[str, Any],
    for_patterns: dict[str, Any] | None = None,
) -> tuple[Any, np.ndarray]:
    """The patterns, if there is a file of them, and the signals. The dictionaries are Layouts."""
    if patterns is None:
        try:  # A vector comes first, as a file may hold the square of patterns beside it.
            signals = read_matrix(buckets, column=True, fits=_is_whole_scan, **for_buckets)
        except InputError:
            signals = read_matrix(buckets, column=True, fits=_is_scan_or_table, **for_buckets)
        return None, signals
    try:
        signals = read_matrix(buckets, column=True, fits=_is_vector, **for_buckets)
    except InputError:
        # The number of patterns may tell whether a first signal of 0 is a header.
        shown = _read_patterns(patterns, None, Layout(**for_patterns or {}))
        sizes = (shown.shape[0], 1), (1, shown.shape[0]), shown.shape[:1]
        return shown, read_matrix(buckets, column=True, fits=sizes.__contains__, **for_buckets)
    return _read_patterns(patterns, len(signals), Layout(**for_patterns or {})), signals


def _is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and 1 in shape)


def _is_whole_scan(shape: tuple[int, ...]) -> bool:
    return _is_vector(shape) and max(shape).bit_count() == 1


def _is_scan_or_table(shape: tuple[int, ...]) -> bool:
    return (_is_vector(shape) or is_square(shape)) and max(shape).bit_count() == 1


def _read_patterns(path: PathLike, count: int | None, layout: Layout) -> Any:
    if Path(path).is_dir() or PICTURE_SUFFIX.fullmatch(Path(path).suffix):
        layout.allow_only((), "of a picture")
        return read_frames(path, frame_axis=0)

    def fits(shape: tuple[int, ...]) -> bool:
        return not _is_vector(shape) and len(shape) > 1 and count in (None, shape[0], shape[-1])

    # Left as they are stored, since floats would take eight times the room of 0s and 1s.
    table = read_table(path, layout, fits)
    note(path, f"patterns of {sized(table.values.shape)}", *table.skipped)
    return table.values
