"""From a camera's frames or a list of photons to one picture, and whether it looks like one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_count, as_number
from qfr.errors import InputError, about
from qfr.imaging.pictures import as_picture
from qfr.io.files import PathLike
from qfr.io.layout import Layout
from qfr.io.notes import counted, note, shape_text
from qfr.io.pictures.pixels import require_pixels
from qfr.io.pictures.reader import read_events, read_stack

# No camera's frame is this much longer than wide, and a table of events nearly always is.
_MAX_ASPECT = 8
# The darkest hundredth of a scene, as a share of its mean, is rarely above these. Frames are
# held to the lower one, as adding them up adds up the camera's bias. The manual states both.
_MAX_DARK_SHARE, _MAX_DARK_SHARE_OF_FRAMES = 0.85, 0.7


@explicit
def read_picture(
    path: PathLike,
    *,
    dark: ArrayLike | PathLike | None = None,
    threshold: float | None = None,
    frame_axis: int | None = None,
    events: bool = False,
    shape: tuple[int, int] | None = None,
    channel: int | None = None,
    variable: str | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    index: bool | None = None,
) -> np.ndarray:
    """Read a laboratory's measurement as one picture, in the file's own units.

    Frames are added up. What does not look like a picture is refused with the keyword that would
    make it one: a table of events, frames on the last axis, or a camera's bias.

    Args:
        path: Anything that `read_frames` reads, or a table.
        dark: What the camera reads in one frame with no light: a number, a frame, or a file of
            dark frames, which are averaged. 0 says that there is no bias.
        threshold: Count one photon wherever a frame is more than this above `dark`.
        frame_axis: The axis of the file's array that runs over frames.
        events: The file lists photons: the columns x and y, and perhaps count, among others.
        shape: With `events`, the camera's height and width. By default, just enough for them all.
        channel: The channel to take from an ImageJ or OME stack that has several, from 0.
        variable: The array to take from a file that has several.
        format: A format of `qfr.io.arrays.read_matrix`, if a table's content leaves a doubt.
        delimiter: What parts a table's cells, such as "," or "space".
        decimal: A table's decimal mark, "." or ",".
        header: Whether a table's first row names the columns.
        index: Whether a table's first column numbers the rows.

    Returns:
        A 2-D array of non-negative floats.

    Examples:
        >>> np.save("stack.npy", 100 + np.ones((50, 1, 1)) * np.eye(5))
        >>> read_picture("stack.npy", dark=100)[0].tolist()
        [50.0, 0.0, 0.0, 0.0, 0.0]
    """
    layout = Layout(format, delimiter, decimal, header, index, variable)
    if events:
        if any(choice is not None for choice in (dark, threshold, frame_axis, channel)):
            raise InputError("dark, threshold, frame_axis and channel are for frames, not events")
        listed, notes = read_events(path, layout)
        with about(path):
            counts = listed[:, 2] if listed.shape[1] > 2 else None
            picture = bin_events(listed[:, :2], shape, counts=counts)
        note(path, f"{counted(len(listed), 'event')} on {shape_text(picture.shape)} pixels", *notes)
        return picture
    if shape is not None:
        raise InputError("shape is for a list of events (events=True, --events)")
    level: Any = 0 if dark is None else dark
    if isinstance(dark, str | Path):
        # Dark frames come from the same program, so a table of them is laid out alike.
        same_kind = Path(dark).suffix == Path(path).suffix
        dark_layout = replace(layout, variable=None) if same_kind else Layout()
        level = read_stack(dark, dark_layout, frame_axis, channel).mean(axis=0)
    stack = read_stack(path, layout, frame_axis, channel)
    with about(path):
        if dark is None and threshold is None:
            name = "the picture (give dark=0 or --dark 0 to clip it)"
            picture = as_picture(stack.sum(axis=0), name)
        else:
            picture = sum_frames(stack, dark=level, threshold=threshold)
        require_plausible(picture, "the picture", frames=len(stack), biased=dark is None)
    summed = [f"the sum of {len(stack)} frames"] if len(stack) > 1 else []
    note(path, f"{shape_text(picture.shape)} picture", *summed)
    return picture.astype(float)


@explicit
def sum_frames(
    frames: ArrayLike, *, dark: ArrayLike = 0, threshold: float | None = None, frame_axis: int = 0
) -> np.ndarray:
    """Add up a stack of frames, less what the camera reads with no light.

    Args:
        frames: A 3-D array.
        dark: The dark level of one frame: a number, or a frame.
        threshold: Count one photon for each pixel that is further than this above `dark`. An
            intensified camera needs it, as its gain varies too much for its values to be added.
        frame_axis: The axis that runs over frames.

    Returns:
        A non-negative picture.

    Examples:
        >>> frames = [[[100, 700]], [[103, 350]]]
        >>> sum_frames(frames, dark=100, threshold=20).tolist()
        [[0, 2]]
    """
    stack, level = as_array(frames, "frames", real=True), as_array(dark, "dark", real=True)
    if stack.ndim == 3:
        stack = np.moveaxis(stack, as_count(frame_axis, "frame_axis", -3, 2), 0)
    if stack.ndim != 3 or level.shape not in ((), stack.shape[1:]):
        raise InputError(
            f"frames must be a 3-D stack, and dark a number or one frame, not of shapes "
            f"{stack.shape} and {level.shape}"
        )
    stack -= level
    if threshold is None:
        return np.maximum(stack.sum(axis=0), 0)
    return np.sum(stack > as_number(threshold, "threshold"), axis=0)


@explicit
def bin_events(
    events: ArrayLike, shape: tuple[int, int] | None = None, *, counts: ArrayLike | None = None
) -> np.ndarray:
    """Count the photons of an event list at each pixel.

    Args:
        events: A row for each photon: x (across) and y (down), in pixels from 0. Fractions are
            rounded down.
        shape: The camera's height and width. By default, just enough for all the events.
        counts: How many photons each row stands for, if not one.

    Returns:
        A picture of counts.

    Examples:
        >>> bin_events([(0, 0), (2, 1), (2.5, 1.5)]).tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.0, 2.0]]
    """
    places = np.floor(as_array(events, "events", real=True))
    if places.ndim != 2 or places.shape[1] != 2 or places.min() < 0:
        raise InputError("events must be rows of x and y, in pixels from 0")
    weights = np.ones(len(places)) if counts is None else as_array(counts, "counts", real=True)
    if weights.shape != (len(places),) or weights.min() < 0:
        raise InputError("counts must be one number, of at least 0, for each event")
    across, down = (int(side) + 1 for side in places.max(axis=0))
    if shape is not None and np.shape(shape) != (2,):
        raise InputError(f"shape must be a height and a width, not {shape!r}")
    height, width = (down, across) if shape is None else (as_count(n, "shape") for n in shape)
    if down > height or across > width:
        raise InputError(
            f"the events reach x={across - 1} and y={down - 1}, outside {height}x{width} pixels"
        )
    require_pixels(height * width)
    x, y = places.astype(int).T
    return np.bincount(y * width + x, weights, height * width).reshape(height, width)


@explicit
def require_plausible(
    picture: ArrayLike, name: str = "the picture", *, frames: int = 1, biased: bool = True
) -> None:
    """Refuse an array that is more likely raw data than a picture, and say what would mend it.

    A blank picture passes, as nothing could be mended.

    Args:
        picture: A 2-D array.
        name: What to call it in the error.
        frames: How many frames were added up to make it.
        biased: Whether it may still hold the camera's bias.

    Raises:
        InputError: It is as long and thin as a table of events, or all its contrast sits on a
            high, even level.

    Examples:
        >>> require_plausible(np.ones((3000, 2)))
        Traceback (most recent call last):
        qfr.errors.InputError: the picture has shape (3000, 2), like a table of events...
    """
    values = np.asarray(picture)
    if values.ndim != 2:
        raise InputError(f"{name} has shape {values.shape}; add up frames with sum_frames first")
    if max(values.shape) > _MAX_ASPECT * min(values.shape):
        raise InputError(
            f"{name} has shape {values.shape}, like a table of events or signals. For events, "
            "give events=True (--events) or use bin_events; for bucket signals, use reconstruct"
        )
    # A sample of about 128 pixels a side is enough, and much quicker for a photograph.
    step = max(1, min(values.shape) // 128)
    sample = values[::step, ::step]
    darkest, mean = np.percentile(sample, 1), sample.mean()
    max_share = _MAX_DARK_SHARE if frames == 1 else _MAX_DARK_SHARE_OF_FRAMES
    if biased and np.ptp(sample) and mean > 0 and darkest > max_share * mean:
        each = " a frame" if frames > 1 else ""
        raise InputError(
            f"{name} has almost no contrast: its darkest pixels are at {darkest / frames:.4g}"
            f"{each}, {darkest / mean:.0%} of its mean, as with a camera's "
            "bias. Give the dark level (dark, --dark), or 0 if there is none"
        )
