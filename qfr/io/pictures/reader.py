"""Reading pictures, stacks of frames and lists of events."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_count
from qfr.errors import InputError, about
from qfr.io.arrays import read_table
from qfr.io.files import PathLike, folder_entries, reading
from qfr.io.layout import Layout
from qfr.io.notes import counted, note, shape_text
from qfr.io.pictures.decoding import Frame, FrameOptions, NotAPictureError, decode
from qfr.io.pictures.pixels import is_colour, luma, require_pixels
from qfr.io.tables.grammar import AXES

PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|jp2|tiff?|p[bgpn]m|bmp|gif|webp|avif|hei[cf])", re.I)
# To find a stack's axis of frames, each axis is averaged down to this many blocks: enough to show a
# scene, and few enough to remove shot noise. With no blocks, twice as many stacks that have their
# frames last go unnoticed.
_BLOCKS = 5


@explicit
def read_image(
    path: PathLike,
    *,
    variable: str | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
) -> np.ndarray:
    """Read a photograph, or the average of a stack of frames, scaled to [0, 1].

    The picture is turned upright, colour becomes luma, and transparent parts become white. 8-bit
    and 16-bit formats are divided by their full range, and others by their maximum if that is
    above 1. For a camera's counts, use `read_picture`.

    Args:
        path: A picture file, or a table or an array of any kind that qfr reads.
        variable: The array to take from a file that has several.
        format: A format of `qfr.io.arrays.read_matrix`, if a table's content leaves a doubt.
        delimiter: What parts a table's cells, such as "," or "space".
        decimal: A table's decimal mark, "." or ",".
        header: Whether a table's first row names the columns.
        index: Whether a table's first column numbers the rows.

    Returns:
        A 2-D array of floats.

    Examples:
        >>> np.save("a.npy", [[0, 1], [2, 4]])
        >>> read_image("a.npy").tolist()
        [[0.0, 0.25], [0.5, 1.0]]
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    frames, count = _frames(path, layout, FrameOptions()), 1
    total, white = next(frames)
    for frame in frames:
        total, white, count = total + frame.values, white + frame.white, count + 1
    with about(path):
        picture = as_array(total, "the picture", real=True)
        if picture.min() < 0:
            raise InputError("the picture has negative values, which are not intensities")
        picture /= max(picture.max(), white)
    averaged = [f"the mean of {count} frames"] if count > 1 else []
    note(path, f"{shape_text(picture.shape)} picture", *averaged)
    return picture


@explicit
def read_frames(
    path: PathLike,
    *,
    frame_axis: int | None = None,
    channel: int | None = None,
    variable: str | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
) -> np.ndarray:
    """Read every frame of a camera's series, in the camera's own units.

    Args:
        path: A multi-page TIFF, a 3-D array, an animation, or a folder of frames.
        frame_axis: The axis of the file's array that runs over frames. By default it is 0, and a
            stack whose frames seem to lie along the last axis is refused.
        channel: The channel to take from an ImageJ or OME stack that has several, from 0.
        variable: The array to take from a file that has several.
        format: A format of `qfr.io.arrays.read_matrix`, if a table's content leaves a doubt.
        delimiter: What parts a table's cells, such as "," or "space".
        decimal: A table's decimal mark, "." or ",".
        header: Whether a table's first row names the columns.
        index: Whether a table's first column numbers the rows.

    Returns:
        An array of shape (frames, height, width).

    Examples:
        >>> np.save("stack.npy", np.ones((8, 6, 50)))
        >>> read_frames("stack.npy", frame_axis=-1).shape
        (50, 8, 6)
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    stack = read_stack(path, layout, frame_axis, channel)
    note(path, f"{counted(len(stack), 'frame')} of {shape_text(stack.shape[1:])}")
    return stack


def read_stack(
    path: PathLike, layout: Layout, frame_axis: int | None, channel: int | None
) -> np.ndarray:
    """`read_frames` without its note, for `read_picture`, which says what it made of them."""
    axis = None if frame_axis is None else as_count(frame_axis, "frame_axis", -3, 2)
    is_folder = Path(path).is_dir()
    options = FrameOptions(series=True, axis_given=axis is not None, channel=channel)
    frames: list[np.ndarray] = []
    for source in folder_entries(path) if is_folder else [Path(path)]:
        for values, _ in _frames(source, layout, options):
            frames.append(values)
            with about(source):
                if values.shape != frames[0].shape:
                    raise InputError(f"has shape {values.shape}, and the first {frames[0].shape}")
                require_pixels(len(frames) * values.size)
    with about(path):
        if not frames:
            raise InputError("the folder holds no frames")
        stack = np.array(frames)
        if axis is None and not is_folder:
            _require_frames_first(stack)
    # A single picture has no axis of frames to move.
    return np.moveaxis(stack, axis, 0) if axis and len(stack) > 1 else stack


def _frames(path: PathLike, layout: Layout, options: FrameOptions) -> Iterator[Frame]:
    """The frames of a picture file, or else of a table or an array."""
    try:
        with reading(path) as file:
            yield from decode(file, options)
            layout.require_options_apply("picture")
            return
    except NotAPictureError:
        if PICTURE_SUFFIX.fullmatch(Path(path).suffix):
            raise
    array, notes, *_ = read_table(path, layout, could_be_picture)
    if notes:
        note(path, *notes)
    with about(path):
        colour = is_colour(array) and not options.axis_given
        # A table of a few columns is more likely a list than a picture. It passes if frames are
        # asked for, or the array was named, or it is a .npy file (which is mapped into memory).
        chosen = options.series or layout.variable or isinstance(array, np.memmap)
        if array.ndim not in (2, 3) or not (chosen or could_be_picture(array.shape)):
            raise InputError(f"the picture must be 2-D, or a 3-D stack, not of shape {array.shape}")
        require_pixels(math.prod(array.shape[:2] if colour else array.shape))
        values = as_array(array, "the picture", real=True)
        stack = luma(values)[None] if colour else values.reshape(-1, *values.shape[-2:])
        if not options.series:
            _require_frames_first(stack)
    yield from (Frame(frame, 1) for frame in stack)


def could_be_picture(shape: tuple[int, ...]) -> bool:
    """Whether this is a stack, or a table that is too wide to be a list of points or events."""
    return len(shape) == 3 or (len(shape) == 2 and min(shape) > 3)


def read_events(path: PathLike, layout: Layout) -> tuple[np.ndarray, Sequence[str]]:
    """A row of x, y and perhaps a count for each event, and what was skipped."""

    def paired(sides: tuple[int, ...]) -> bool:
        return len(sides) == 2 and 2 in sides

    table = read_table(path, layout, paired, names=[*AXES[:2], "counts?"])
    with about(path):
        events = as_array(table.values, "the events", real=True)
        if not table.by_name and not paired(events.shape):
            raise InputError(f"is {shape_text(events.shape)}; events need two columns, or x and y")
    in_columns = table.by_name or events.shape[1] == 2
    return (events if in_columns else events.T), table.notes


def _require_frames_first(stack: np.ndarray) -> None:
    """Refuse a stack whose frames seem to lie along the last axis.

    Frames repeat one scene, so the stack changes least along their axis. Coarse blocks show
    that even when photons are few.
    """
    if min(stack.shape) < 2:
        return
    blocks = stack
    for axis, side in enumerate(stack.shape):
        parts = np.array_split(blocks, min(side, _BLOCKS), axis)
        blocks = np.stack([part.mean(axis) for part in parts], axis)
    first, middle, last = (blocks.var(axis, ddof=1).mean() for axis in range(3))
    # The factor of 2 keeps noise from getting a stack refused that has its frames first.
    steadiest_along_last = last < middle and last < first / 2
    # A shape such as 64x64x500 is itself a sign, so there the last axis may vary more.
    height, width, depth = stack.shape
    many_squares = height == width and depth > 2 * height and last < 2 * first
    if steadiest_along_last or many_squares:
        raise InputError(
            f"has shape {stack.shape}, and its frames seem to lie along the last axis; give "
            "frame_axis=2 (--frame-axis 2), or 0 if they lie along the first"
        )
