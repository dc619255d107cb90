"""Reading, checking, resizing and writing pictures."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError

from qfr.array_files import is_npy, load_npy
from qfr.errors import InputError
from qfr.files import PathLike, reading, replacing
from qfr.validation import as_array

MAX_PIXELS = 80_000_000
# Only plain raster formats: some of Pillow's others run external programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF", "WEBP", "JPEG2000")
_LUMA = np.array([299, 587, 114], np.int32)
_LOSSLESS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".pgm": "PPM"}


class NotAPictureError(InputError):
    """The file is in no picture format, as opposed to being a damaged picture."""


def read_image(path: PathLike) -> np.ndarray:
    """A picture or a .npy array of counts as an upright 2-D float array in [0, 1].

    Colour becomes luma, and transparent parts become white. Integer formats are divided by their
    full range. Floats and counts are divided by their maximum if that is above 1.
    """
    with reading(path) as file:
        picture = as_picture(load_npy(path) if is_npy(file) else _decode(file), "the picture")
        return picture / max(picture.max(), 1.0)


def as_picture(image: ArrayLike, name: str, *, lit: bool = False) -> np.ndarray:
    """A 2-D array of non-negative intensities or counts; with `lit`, not all of them zero."""
    picture = as_array(image, name, real=True)
    if picture.ndim != 2:
        raise InputError(f"{name} must be a 2-D grey picture, not of shape {picture.shape}")
    if picture.min() < 0:
        raise InputError(f"{name} has negative values, which are neither intensities nor counts")
    if lit and not picture.any():
        raise InputError(f"{name} is all black")
    return picture


def as_grey(image: ArrayLike, name: str) -> np.ndarray:
    """A grey picture, or the luma of an RGB or RGBA one."""
    array = as_array(image, name, real=True)
    colour = array.ndim == 3 and array.shape[2] in (3, 4)
    return as_picture(array[..., :3] @ _LUMA / 1000 if colour else array, name)


def resize(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample by area, so that every photon counts once whatever the two sizes are."""
    return (
        _area_weights(picture.shape[0], height) @ picture @ _area_weights(picture.shape[1], width).T
    )


def write_counts(path: PathLike, counts: np.ndarray) -> None:
    """Save counts: exactly in .npy, or stretched by a whole factor in .png, .tif or .pgm."""
    suffix = Path(path).suffix.lower()
    if suffix != ".npy" and suffix not in _LOSSLESS:
        raise InputError(f"{path}: counts are saved as .npy, .png, .tif or .pgm")
    with replacing(path) as file:
        if suffix == ".npy":
            np.save(file, counts, allow_pickle=False)
            return
        peak = max(int(counts.max()), 1)
        depth = np.uint8 if peak < 128 else np.uint16
        stretch = np.iinfo(depth).max // peak
        if not stretch:
            raise InputError(f"{path}: a count of {peak} does not fit in 16 bits; save as .npy")
        Image.fromarray((counts * stretch).astype(depth)).save(file, _LOSSLESS[suffix])


def _decode(file: BinaryIO) -> np.ndarray:
    too_large = InputError(f"has more than the limit of {MAX_PIXELS:,} pixels")
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height <= MAX_PIXELS:
                return _intensities(ImageOps.exif_transpose(image))
    except UnidentifiedImageError as error:
        raise NotAPictureError("is not a picture in a format that qfr reads") from error
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise InputError(f"is a truncated or damaged picture ({error})") from error
    raise too_large


def _intensities(image: Image.Image) -> np.ndarray:
    if image.mode == "F":
        return np.asarray(image)
    if image.mode.startswith("I"):
        values = np.asarray(image)
        return np.where(values == image.info.get("transparency"), 1.0, values / 65535)
    if image.mode in ("1", "L") and not image.has_transparency_data:
        return np.asarray(image.convert("L")) / 255
    if not image.has_transparency_data:
        return _luma(np.asarray(image.convert("RGB")))
    values = np.asarray(image.convert("RGBA"))
    opacity = values[..., 3] / 255
    return _luma(values) * opacity + (1 - opacity)


def _luma(values: np.ndarray) -> np.ndarray:
    # Whole-number weights keep grey pixels exact.
    return values[..., :3] @ _LUMA / 255_000


def _area_weights(old: int, new: int) -> np.ndarray:
    """Entry (i, j): the share of new pixel i that old pixel j covers."""
    edges, pixels = np.linspace(0, old, new + 1), np.arange(old)
    overlap = np.minimum(edges[1:, None], pixels + 1) - np.maximum(edges[:-1, None], pixels)
    return np.maximum(overlap, 0) * new / old
