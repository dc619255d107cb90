"""Reading pictures and frame stacks, and writing pictures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_count
from qfr.errors import InputError, about
from qfr.io.arrays import format_of, read_numbers
from qfr.io.containers import CONTAINERS, load_array
from qfr.io.files import PathLike, folder_entries, reading, replacing, require_writable
from qfr.io.layout import Layout
from qfr.io.notes import counted, note, sized
from qfr.io.pictures.decoding import Frame, NotAPictureError, decode
from qfr.io.pictures.pixels import is_colour, luma, require_pixels
from qfr.io.tables import AXES

_LOSSLESS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pgm": "PPM"}
PICTURE_SUFFIXES = (*_LOSSLESS, ".bmp", ".gif")
# Enough blocks along an axis to show a scene, and few enough to average out shot noise.
_BLOCKS = 5
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx")


@explicit
def read_image(path: PathLike, *, variable: str | None = None) -> np.ndarray:
    """Read a photograph, or the average of a stack of frames, scaled to [0, 1].

    The picture is turned upright, colour becomes luma, and transparent parts become white. 8-bit
    and 16-bit formats are divided by their full range, and others by their maximum if that is
    above 1. For a camera's counts, use `read_picture`.

    Args:
        path: A picture file, or an array in a .npy, .npz, .mat or HDF5 file.
        variable: The array to take from a file that has several.

    Returns:
        A 2-D array of floats.

    Examples:
        >>> np.save("a.npy", [[0, 1], [2, 4]])
        >>> read_image("a.npy").tolist()
        [[0.0, 0.25], [0.5, 1.0]]
    """
    with reading(path) as file:
        frames, count = _frames(file, variable), 1
        total, white = next(frames)
        for frame in frames:
            total, white, count = total + frame.values, white + frame.white, count + 1
        picture = as_array(total, "the picture", real=True)
        if picture.min() < 0:
            raise InputError(
                "the picture has negative values, which are neither intensities nor counts"
            )
        picture /= max(picture.max(), white)
    note(path, f"{sized(picture.shape)} picture", *[f"the mean of {count} frames"] * (count > 1))
    return picture


@explicit
def read_frames(
    path: PathLike, *, frame_axis: int | None = None, variable: str | None = None
) -> np.ndarray:
    """Read every frame of a camera's series, in the camera's own units.

    Args:
        path: A multi-page TIFF, a 3-D array, an animation, or a folder of frames.
        frame_axis: The axis of the file's array that runs over frames. By default it is 0, and a
            stack whose frames seem to lie along the last axis is refused.
        variable: The array to take from a file that has several.

    Returns:
        An array of shape (frames, height, width).

    Examples:
        >>> np.save("stack.npy", np.ones((8, 6, 50)))
        >>> read_frames("stack.npy", frame_axis=-1).shape
        (50, 8, 6)
    """
    stack = read_stack(path, frame_axis, variable)
    note(path, f"{counted(len(stack), 'frame')} of {sized(stack.shape[1:])}")
    return stack


def picture_format(path: PathLike) -> str | None:
    """Pillow's name for a destination's format, or None for .npy. Refuses a bad destination."""
    require_writable(path)
    suffix = Path(path).suffix.lower()
    if suffix != ".npy" and suffix not in _LOSSLESS:
        raise InputError(f"{path}: pictures are saved as .npy, .png, .tif or .pgm")
    return _LOSSLESS.get(suffix)


def write_image(path: PathLike, picture: np.ndarray) -> None:
    """Save a picture: exactly in .npy, or for viewing in .png, .tif or .pgm.

    There, values are stretched so that they stay in proportion, and counts by a whole factor. If
    some are negative, the lowest becomes black.

    Args:
        path: The file, which is replaced only once the new one is whole.
        picture: A 2-D array.

    Examples:
        >>> write_image("a.png", np.array([[0, 1], [2, 5]]))
        >>> read_frames("a.png")[0].tolist()
        [[0.0, 51.0], [102.0, 255.0]]
    """
    name = picture_format(path)
    with replacing(path) as file:
        if name is None:
            np.save(file, picture, allow_pickle=False)
            return
        picture = picture - min(picture.min(), 0)
        if picture.dtype.kind == "f":
            picture = np.rint(picture / (picture.max() or 1) * 65535)
        peak = max(int(picture.max()), 1)
        depth = np.uint8 if peak < 128 else np.uint16
        stretch = np.iinfo(depth).max // peak
        if not stretch:
            raise InputError(f"{path}: a count of {peak} does not fit in 16 bits; save as .npy")
        Image.fromarray((picture * stretch).astype(depth)).save(file, name)


def read_stack(path: PathLike, frame_axis: int | None, variable: str | None) -> np.ndarray:
    axis = None if frame_axis is None else as_count(frame_axis, "frame_axis", -3, 2)
    folder = Path(path).is_dir()
    frames: list[np.ndarray] = []
    for source in folder_entries(path) if folder else [Path(path)]:
        with reading(source) as file:
            for values, _ in _frames(file, variable, series=True, coloured=axis is None):
                frames.append(values)
                if values.shape != frames[0].shape:
                    raise InputError(f"has shape {values.shape}, and the first {frames[0].shape}")
                require_pixels(len(frames) * values.size)
    with about(path):
        if not frames:
            raise InputError("the folder holds no frames")
        stack = np.array(frames)
        if axis is None and not folder:
            require_frames_first(stack)
    return np.moveaxis(stack, axis, 0) if axis and len(stack) > 1 else stack


def _frames(
    file: BinaryIO, variable: str | None, *, series: bool = False, coloured: bool = True
) -> Iterator[Frame]:
    array = _array(file, variable, tables=series)
    if array is None:
        return decode(file, series=series)
    colour = coloured and is_colour(array)
    if array.ndim not in (2, 3):
        raise InputError(f"the picture must be 2-D, or a 3-D stack, not of shape {array.shape}")
    require_pixels(math.prod(array.shape[:2] if colour else array.shape))
    values = as_array(array, "the picture", real=True)
    if values.ndim == 2 or colour:
        return iter([Frame(luma(values) if colour else values, 1)])
    if not series:
        require_frames_first(values)
    return (Frame(one, 1) for one in values)


def _array(file: BinaryIO, variable: str | None, tables: bool) -> Any:
    """The array in a file of numbers; None for any other file."""
    if tables and Path(file.name).suffix.lower() in _TABLES:
        return read_numbers(file, format_of(file), Layout(variable=variable)).values
    kind = "zip"
    try:
        kind = format_of(file)
        if variable is not None and kind not in CONTAINERS[1:]:
            raise InputError("has no named arrays, so variable does not apply")
        if kind not in CONTAINERS:
            return None
        array, _ = load_array(file, kind, variable, _could_be_picture)
        if kind != "npy" and variable is None and not _could_be_picture(array.shape):
            raise InputError(f"holds an array of shape {array.shape}, which is not like a picture")
    except InputError as error:
        # In a folder of pictures, such a file is most likely a stray.
        if kind == "npy" or variable is not None:
            raise
        raise NotAPictureError(str(error)) from error
    return array


def _could_be_picture(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 or (len(shape) == 2 and min(shape) > 3)


def read_events(path: PathLike, variable: str | None) -> tuple[np.ndarray, list[str]]:
    def paired(sides: tuple[int, ...]) -> bool:
        return len(sides) == 2 and 2 in sides

    with reading(path) as file:
        kind = format_of(file)
        table = read_numbers(
            file, kind, Layout(variable=variable), paired, names=AXES[:2], optional=["counts?"]
        )
        listed = as_array(table.values, "the events", real=True)
        named = table.columns is not None and table.columns[0] == AXES[0]
        if not named and not paired(listed.shape):
            raise InputError(
                f"has shape {listed.shape}; events need two columns, or columns headed x and y"
            )
    return listed if named or listed.shape[1] == 2 else listed.T, table.skipped


def require_frames_first(stack: np.ndarray) -> None:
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
    square_first = stack.shape[0] == stack.shape[1] and stack.shape[2] > 2 * stack.shape[0]
    if min(middle, first / 2) > last or (square_first and first > last / 2):
        raise InputError(
            f"has shape {stack.shape}, and its frames seem to lie along the last axis; give "
            "frame_axis=2 (--frame-axis 2), or 0 if they lie along the first"
        )
