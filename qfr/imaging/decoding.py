"""From a picture file's bytes to upright grey frames, at the depth that the file has."""

import struct
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from qfr.errors import InputError
from qfr.imaging.pictures import MAX_PIXELS, luma, require_pixels

# Only plain raster formats: some of Pillow's others run external programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF", "WEBP", "JPEG2000")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, RuntimeError, struct.error)


class NotAPictureError(InputError):
    """The file is in no picture format, as opposed to being a damaged picture."""


class Frame(NamedTuple):
    """Grey values in the file's own units, and the value of white."""

    values: np.ndarray
    white: float


def decode(file: BinaryIO) -> Iterator[Frame]:
    """The file's picture, or each frame of a TIFF stack."""
    is_tiff = file.read(4) in _TIFF
    file.seek(0)
    try:
        yield from _tiff(file) if is_tiff else _with_pillow(file)
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise NotAPictureError("is not a picture in a format that qfr reads") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"has more than the limit of {MAX_PIXELS:,} pixels") from error
    except _DAMAGE as error:
        raise InputError(f"is a truncated or damaged picture ({error})") from error


def _with_pillow(file: BinaryIO) -> Iterator[Frame]:
    file.seek(0)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(file, formats=_FORMATS)
    require_pixels(image.width * image.height)
    size = image.size
    # Further pictures are previews or animation, except those of the same size in a TIFF.
    for page in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
        if sorted(page.size) == sorted(size):
            values, white = _channels(page, file)
            yield _frame(values, white, page.getexif().get(ExifTags.Base.Orientation))


def _channels(image: Any, file: BinaryIO) -> tuple[np.ndarray, int]:
    if image.format == "PNG" and ";16" in image.tile[0].args:
        import imagecodecs  # Pillow would cut colour and alpha to 8 bits

        image.load()
        file.seek(0)
        return imagecodecs.png_decode(file.read()), 65535
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image), 1 if image.mode == "F" else 65535
    mode = "L" if image.mode in ("1", "L") else "RGB"
    mode = "RGBA" if image.has_transparency_data else mode
    return np.asarray(image if image.mode == mode else image.convert(mode)), 255


def _tiff(file: BinaryIO) -> Iterator[Frame]:
    """Pillow reads every 8-bit colour space, and tifffile every deeper kind of number."""
    from tifffile import PHOTOMETRIC, TiffFile

    tiff = TiffFile(file)
    first = tiff.pages.first
    if first.bitspersample <= 8:
        yield from _with_pillow(file)
        return
    require_pixels(first.imagewidth * first.imagelength)
    whole = first.dtype is not None and first.dtype.kind in "iu" and first.bitspersample <= 16
    white = 2**first.bitspersample - 1 if whole else 1
    if first.photometric > PHOTOMETRIC.RGB and first.photometric != PHOTOMETRIC.SEPARATED:
        raise InputError("is a TIFF of more than 8 bits that is not grey, RGB or CMYK")
    for page in tiff.pages:
        if page.shape != first.shape:
            continue
        values = page.asarray()
        values = np.moveaxis(values, 0, -1) if first.axes.startswith("S") else values
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            values = white - values.astype(float)
        elif first.photometric == PHOTOMETRIC.SEPARATED:
            values = (white - values[..., :3]) * (1 - values[..., 3:4] / white)
        # Samples beside a grey one, unless they are its alpha, are further frames.
        stacked = values.ndim == 3 and first.photometric < PHOTOMETRIC.RGB
        stacked &= not any(first.extrasamples)
        for plane in np.moveaxis(values, -1, 0) if stacked else [values]:
            yield _frame(plane, white, first.tags.valueof("Orientation"))


def _frame(values: np.ndarray, white: float, orientation: Any) -> Frame:
    """Colour becomes luma, transparent parts white, and the EXIF orientation is applied."""
    if values.ndim == 3:
        grey = luma(values) if values.shape[2] > 2 else values[..., 0]
        if values.shape[2] in (2, 4):
            opacity = values[..., -1] / white
            grey = grey * opacity + white * (1 - opacity)
        values = grey
    values = values.T if orientation in (5, 6, 7, 8) else values
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return Frame(np.ascontiguousarray(values[::down, ::across], float), white)
