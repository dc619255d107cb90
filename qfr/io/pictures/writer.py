"""Writing pictures."""

from pathlib import Path

import numpy as np
from PIL import Image

from qfr.errors import InputError
from qfr.io.files import PathLike, replacing, require_writable

# Pillow's name for each format that keeps 16 bits without loss.
_LOSSLESS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pgm": "PPM"}


def picture_format(path: PathLike) -> str | None:
    """Pillow's name for a destination's format, or None for .npy. Refuses a bad destination."""
    require_writable(path)
    suffix = Path(path).suffix.lower()
    if suffix != ".npy" and suffix not in _LOSSLESS:
        raise InputError(f"{path}: pictures are saved as .npy, .png, .tif or .pgm")
    return _LOSSLESS.get(suffix)


def write_image(path: PathLike, picture: np.ndarray) -> None:
    """Save a picture: exactly in .npy, or for viewing in .png, .tif or .pgm.

    For viewing, values are stretched in proportion, and counts by a whole factor. If
    some are negative, the lowest becomes black.

    Args:
        path: The file, which is replaced only once the new one is whole.
        picture: A 2-D array.

    Examples:
        >>> from qfr.imaging import read_frames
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
        # 8 bits serve while there is room to stretch the counts at least twofold.
        depth = np.uint8 if peak < 128 else np.uint16
        stretch = np.iinfo(depth).max // peak
        if not stretch:
            raise InputError(f"{path}: a count of {peak} does not fit in 16 bits; save as .npy")
        Image.fromarray((picture * stretch).astype(depth)).save(file, name)
