"""Reading pictures and frame stacks, and writing pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from qfr.errors import InputError
from qfr.imaging.decoding import Frame, decode
from qfr.imaging.pictures import as_grey, as_picture, is_colour, require_pixels
from qfr.io.arrays import is_npy, load_npy
from qfr.io.files import PathLike, folder_entries, reading, replacing, require_writable

_LOSSLESS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pgm": "PPM"}


def read_image(path: PathLike) -> np.ndarray:
    """A picture, a stack of frames or a .npy array as an upright 2-D float array in [0, 1].

    Colour becomes luma, transparent parts become white, and frames are averaged. 8-bit and 16-bit
    formats are divided by their full range, and others by their maximum if that is above 1.
    """
    with reading(path) as file:
        frames = _frames(path, file)
        total, white = next(frames)
        for frame in frames:
            total, white = total + frame.values, white + frame.white
        picture = as_picture(total, "the picture")
        picture /= max(picture.max(), white)
        return picture


def read_frames(path: PathLike) -> np.ndarray:
    """The (frames, height, width) stack in a multi-page TIFF, a .npy file or a folder of frames.

    Values are in the camera's own units, not scaled to [0, 1].
    """
    frames: list[np.ndarray] = []
    for source in folder_entries(path) if Path(path).is_dir() else [Path(path)]:
        with reading(source) as file:
            for values, _ in _frames(source, file):
                frames.append(values)
                if values.shape != frames[0].shape:
                    raise InputError(f"has shape {values.shape}, and the first {frames[0].shape}")
                require_pixels(len(frames) * values.size)
    if not frames:
        raise InputError(f"{path}: the folder holds no frames")
    return np.array(frames)


def picture_format(path: PathLike) -> str | None:
    """Pillow's name for a destination's format, or None for .npy. Refuses a bad destination."""
    require_writable(path)
    suffix = Path(path).suffix.lower()
    if suffix != ".npy" and suffix not in _LOSSLESS:
        raise InputError(f"{path}: pictures are saved as .npy, .png, .tif or .pgm")
    return _LOSSLESS.get(suffix)


def write_image(path: PathLike, picture: np.ndarray) -> None:
    """Save a picture: exactly in .npy, or for viewing in .png, .tif or .pgm.

    There, counts are stretched by a whole factor, so that they stay in proportion. Other values
    are spread from black to white.
    """
    name = picture_format(path)
    with replacing(path) as file:
        if name is None:
            np.save(file, picture, allow_pickle=False)
            return
        if picture.dtype.kind == "f":
            picture = np.rint((picture - picture.min()) / (np.ptp(picture) or 1) * 65535)
        peak = max(int(picture.max()), 1)
        depth = np.uint8 if peak < 128 else np.uint16
        stretch = np.iinfo(depth).max // peak
        if not stretch:
            raise InputError(f"{path}: a count of {peak} does not fit in 16 bits; save as .npy")
        Image.fromarray((picture * stretch).astype(depth)).save(file, name)


def _frames(path: PathLike, file: BinaryIO) -> Iterator[Frame]:
    if not is_npy(file):
        return decode(file)
    array = load_npy(path)
    stacked = array.ndim == 3 and len(array) and not is_colour(array)
    return (Frame(as_grey(one, "the picture"), 1) for one in (array if stacked else [array]))
