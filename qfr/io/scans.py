"""Reading the files of `qfr reconstruct`: a single-pixel scan's signals and its patterns.

There is one signal for each pattern, so the size of either file can settle a doubt in the other.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.arrays import is_square, read_matrix, read_table
from qfr.io.files import PathLike
from qfr.io.layout import Layout
from qfr.io.notes import note, shape_text
from qfr.io.pictures.reader import PICTURE_SUFFIX, read_frames


def read_whole_scan(buckets: PathLike, options: dict[str, Any]) -> np.ndarray:
    """The signals of a Hadamard scan, as a vector or a square table. `options` are a Layout's."""
    read = partial(read_matrix, buckets, column=True, **options)
    try:
        return read(fits=_is_whole_scan)
    except InputError:
        # A vector is tried alone first, as its file may also hold a square matrix of patterns.
        return read(fits=lambda shape: _is_whole_scan(shape) or is_square(shape))


def read_scan(
    buckets: PathLike, patterns: PathLike, for_buckets: dict[str, Any], for_patterns: dict[str, Any]
) -> tuple[Any, np.ndarray]:
    """The patterns and the signals. The dictionaries hold each file's options."""
    read = partial(read_matrix, buckets, column=True, **for_buckets)
    try:
        signals = read(fits=_is_vector)
    except InputError:
        # The number of patterns may tell whether a first line 0 is a signal or pandas's header.
        stack = _read_patterns(patterns, None, Layout(**for_patterns))
        return stack, read(fits=lambda shape: _is_vector(shape) and max(shape) == stack.shape[0])
    return _read_patterns(patterns, len(signals), Layout(**for_patterns)), signals


def _is_whole_scan(shape: tuple[int, ...]) -> bool:
    """Whether this is a vector whose length is a power of two."""
    return _is_vector(shape) and max(shape).bit_count() == 1


def _is_vector(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or (len(shape) == 2 and 1 in shape)


def _read_patterns(path: PathLike, count: int | None, layout: Layout) -> Any:
    """The patterns, of which there are `count`, if that is known, on the first or last axis."""
    if Path(path).is_dir() or PICTURE_SUFFIX.fullmatch(Path(path).suffix):
        layout.require_options_apply("picture")
        return read_frames(path, frame_axis=0)

    def fits(shape: tuple[int, ...]) -> bool:
        return not _is_vector(shape) and len(shape) > 1 and count in (None, shape[0], shape[-1])

    # Left as they are stored, since floats would take eight times the room of 0s and 1s.
    table = read_table(path, layout, fits)
    note(path, f"patterns of {shape_text(table.values.shape)}", *table.notes)
    return table.values
