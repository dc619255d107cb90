"""Reading a single-pixel scan: its signals and its patterns, each of which sizes the other."""

from functools import partial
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
    read = partial(read_matrix, buckets, column=True, **for_buckets)
    layout = Layout(**for_patterns or {})
    try:
        signals = read(fits=_is_vector if patterns else _is_whole_scan)
    except InputError:
        # A table comes second, as a square of patterns may lie beside a vector.
        if patterns is None:
            return None, read(fits=lambda shape: _is_whole_scan(shape) or is_square(shape))
        # The number of patterns may tell whether a first signal of 0 is a header.
        shown = _read_patterns(patterns, None, layout)
        return shown, read(fits=lambda shape: _is_vector(shape) and max(shape) == shown.shape[0])
    if not patterns:
        return patterns, signals
    return _read_patterns(patterns, len(signals), layout), signals


def _is_whole_scan(shape: tuple[int, ...]) -> bool:
    return _is_vector(shape) and max(shape).bit_count() == 1


def _is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and 1 in shape)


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
