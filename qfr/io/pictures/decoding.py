"""From a picture file's bytes to upright grey frames, at the depth that the file has."""

import logging
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from qfr._util.validation import as_count
from qfr.errors import InputError
from qfr.io.files import library_errors
from qfr.io.pictures.pixels import MAX_PIXELS, luma, require_pixels

# Only plain raster formats: some of Pillow's others run external programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The kind, width, height and white, between which may stand spaces and comments.
_NETPBM_HEADER = re.compile(rb"\s*+P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"\s")


class NotAPictureError(InputError):
    """The file is in no picture format, as opposed to being a damaged picture."""


class Frame(NamedTuple):
    """Grey values in the file's own units, and the value of white."""

    values: np.ndarray
    white: float


class Expected(NamedTuple):
    """What the caller expects of a file."""

    #: Frames are expected, so an animation's pictures count as frames too.
    series: bool = False
    #: The user named the axis of the frames, so a short axis is not one of colours or channels.
    axis_given: bool = False
    channel: int | None = None


def decode(file: BinaryIO, expected: Expected) -> Iterator[Frame]:
    """The file's picture, or each frame of a stack."""
    head = file.read(4)
    file.seek(0)
    with library_errors("picture"):
        if head in _TIFF_SIGNATURES:
            yield from _tiff(file, expected)
        elif expected.channel is not None:
            raise InputError("is no ImageJ or OME stack, so channel does not apply")
        elif re.match(rb"P[2356][\s#]", head):
            yield from _netpbm(file)
        else:
            yield from _with_pillow(file, expected.series)


def _with_pillow(file: BinaryIO, series: bool) -> Iterator[Frame]:
    file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise NotAPictureError("is not a picture in a format that qfr reads") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"has more than the limit of {MAX_PIXELS:,} pixels") from error
    require_pixels(image.width * image.height)
    size = image.size
    # A JPEG's further pictures, and those of another size, are previews.
    paged = image.format == "TIFF" or (series and image.format in ("PNG", "GIF", "WEBP"))
    for page in ImageSequence.Iterator(image) if paged else [image]:
        if sorted(page.size) == sorted(size):
            yield _frame(
                *_pillow_samples(page, file), page.getexif().get(ExifTags.Base.Orientation)
            )


def _pillow_samples(image: Any, file: BinaryIO) -> tuple[np.ndarray, int]:
    """The values of a picture that Pillow has opened, and that of white."""
    if image.format == "PNG" and not image.is_animated and ";16" in image.tile[0].args:
        import imagecodecs  # Pillow would cut colour and alpha to 8 bits

        image.load()
        file.seek(0)
        return imagecodecs.png_decode(file.read()), 65535
    if image.mode == "F" or image.mode.startswith("I"):
        return np.asarray(image), 1 if image.mode == "F" else 65535
    mode = "L" if image.mode in ("1", "L") else "RGB"
    mode = "RGBA" if image.has_transparency_data else mode
    return np.asarray(image if image.mode == mode else image.convert(mode)), 255


def _netpbm(file: BinaryIO) -> Iterator[Frame]:
    """Each picture of a PGM or PPM file. Pillow would stretch its values to 8 or 16 bits."""
    content, at = b"", 0
    while not content or re.compile(rb"\s*+\S").match(content, at):
        header = _NETPBM_HEADER.match(content or file.read(2**16), at)
        if not header:
            raise ValueError("no header where a picture should start")
        kind, width, height, white = map(int, header.groups())
        require_pixels(width * height)
        if not (width and height and 0 < white < 2**16):
            raise ValueError("its size or maxval is out of range")
        file.seek(0)
        content, at = content or file.read(), header.end()
        shape = (height, width, 3) if kind in (3, 6) else (height, width)
        if kind > 4:
            values = np.frombuffer(content, "u1" if white < 256 else ">u2", math.prod(shape), at)
            at += values.nbytes
            # A header that ends in CR LF leaves one byte over, and every pixel out of place.
            if header[0].endswith(b"\r") and content[header.end()] == 10 and len(content) == at + 1:
                values, at = np.frombuffer(content, values.dtype, offset=header.end() + 1), at + 1
        else:
            words = re.sub(rb"#[^\r\n]*", b"", content[at:]).split()
            if not b"".join(words).isdigit():
                raise ValueError("a value is not a whole number")
            values, at = np.array(list(map(int, words)), float), len(content)
        if values.size != math.prod(shape) or values.max() > white:
            raise ValueError(f"it promises {math.prod(shape)} values of at most {white}")
        yield _frame(values.reshape(shape), white, None)


def _tiff(file: BinaryIO, expected: Expected) -> Iterator[Frame]:
    """Pillow reads the rarer 8-bit colour spaces, and tifffile every kind of number."""
    from tifffile import PHOTOMETRIC, TiffFile

    with _refusing_logged_damage():
        tiff = TiffFile(file)
        pages = (page.aspage() for page in tiff.pages)
        # The first page that is no preview describes all the frames.
        first: Any = next((page for page in pages if not page.is_reduced), tiff.pages.first)
        require_pixels(first.imagewidth * first.imagelength)
        channel_axis = _channel_axis(tiff, expected)
        # ImageJ may write only one page, and lay the other frames out behind it.
        has_hidden_frames = len(tiff.pages) == 1 and tiff.series[0].size > first.size
    as_one_series = has_hidden_frames or channel_axis is not None
    imagej = tiff.imagej_metadata if expected.series else None
    # ImageJ's colour tables only say how counts are shown.
    if imagej and first.samplesperpixel == 1:
        first.photometric = PHOTOMETRIC.MINISBLACK
    # ImageJ has no signed type, and stores such counts with this calibration.
    signed = imagej and [imagej.get(name) for name in ("cf", "c0", "c1")] == [0, -(2**15), 1]
    bits, grey_or_rgb = first.bitspersample, first.photometric <= PHOTOMETRIC.RGB
    if not as_one_series and (bits < 8 or (bits == 8 and not grey_or_rgb)):
        yield from _with_pillow(file, expected.series)
        return
    has_palette = first.photometric == PHOTOMETRIC.PALETTE and bits <= 8
    if not (grey_or_rgb or has_palette or first.photometric == PHOTOMETRIC.SEPARATED):
        raise InputError("is a TIFF of more than 8 bits that is not grey, RGB or CMYK")
    white = 2**bits - 1 if first.dtype.kind in "iu" and bits <= 16 else 1
    # Unless told otherwise, tifffile stores a stack of 3 or 4 frames as planes of colour.
    planes_are_frames = expected.series and tiff.is_shaped and first.axes == "SYX"
    for part in [tiff.series[0]] if as_one_series else tiff.pages:
        if not as_one_series and part.shape != first.shape:
            if expected.series and part.size > first.size:
                raise InputError(f"has a page of shape {part.shape}, and the first {first.shape}")
            continue  # a preview
        require_pixels(part.size // first.samplesperpixel)
        with _refusing_logged_damage():
            stack = part.asarray()
        if channel_axis is not None:
            stack = stack.take(expected.channel or 0, channel_axis)
        if signed:
            stack = stack - 2.0**15
        # `shaped` is (samples in planes, depth, height, width, samples side by side).
        stack = np.moveaxis(stack.reshape(-1, *first.shaped), 1, -1)
        for values in stack.reshape(-1, *first.shaped[2:4], first.samplesperpixel):
            if planes_are_frames:
                planes = list(np.moveaxis(values, -1, 0))
            else:
                planes = _planes(values, first, white)
            yield from (_frame(plane, white, first.tags.valueof("Orientation")) for plane in planes)


def _channel_axis(tiff: Any, expected: Expected) -> int | None:
    """The axis from which to take the chosen channel. Channels are never added up as frames."""
    if tiff.is_ome and len(tiff.series) > 1:
        raise InputError(f"holds {len(tiff.series)} separate images; save one to a file")
    axes = tiff.series[0].axes if tiff.is_imagej or tiff.is_ome or tiff.is_shaped else ""
    count = tiff.series[0].shape[axes.index("C")] if "C" in axes else 1
    if expected.channel is not None:
        as_count(expected.channel, "channel", 0, count - 1)
        return axes.index("C") if count > 1 else None
    # Unless told otherwise, tifffile calls the frames of any plain stack channels.
    coloured = (tiff.imagej_metadata or {}).get("mode") in ("composite", "color")
    are_frames = axes == "CYX" and (expected.axis_given or (count > 4 and not coloured))
    if count > 1 and not are_frames:
        frames = ", or frame_axis=0 (--frame-axis 0) if they are frames" if axes == "CYX" else ""
        raise InputError(f"has {count} channels; give channel=0 (qfr frames --channel 0){frames}")
    return None


def _planes(values: np.ndarray, page: Any, white: float) -> list[np.ndarray]:
    """A TIFF page's samples as grey or RGB frames, followed by their alpha if they have one."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    if page.photometric == PHOTOMETRIC.PALETTE:
        return [page.colormap.T[values[..., 0]] >> 8]  # the palette has 16 bits, and white is 8
    colours = values.shape[-1] - len(page.extrasamples)
    alphas = [(colours + at, kind) for at, kind in enumerate(page.extrasamples) if kind]
    grey = page.photometric < PHOTOMETRIC.RGB
    colour = values if grey and not alphas else values[..., :colours]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colour = white - colour.astype(float)
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        colour = (white - colour[..., :3]) * (1 - colour[..., 3:4] / white)
    if not alphas:
        # Other samples beside a grey one are further frames. Beside colour, they are not light.
        return list(np.moveaxis(colour, -1, 0)) if grey else [colour[..., :3]]
    at, kind = alphas[0]
    alpha = values[..., at : at + 1]
    if kind == EXTRASAMPLE.ASSOCALPHA:  # the colour is already multiplied by it
        return [colour + (white - alpha.astype(float))]
    return [np.concatenate([colour, alpha], axis=-1)]


@contextmanager
def _refusing_logged_damage() -> Iterator[None]:
    """tifffile only logs that a series is cut short, and goes on with the frames that it has."""
    log, records = logging.getLogger("tifffile"), BufferingHandler(10**6)
    log.addHandler(records)
    try:
        yield
    finally:
        log.removeHandler(records)
    for record in records.buffer:
        if re.search("page offset|corrupted|failed to reshape", record.getMessage()):
            raise ValueError("some of its frames are missing")


def _frame(values: np.ndarray, white: float, orientation: Any) -> Frame:
    """Colour becomes luma, transparent parts white, and the EXIF orientation is applied."""
    if values.ndim == 3:
        grey = luma(values) if values.shape[2] > 2 else values[..., 0]
        if values.shape[2] in (2, 4):
            opacity = values[..., -1] / white
            grey = grey * opacity + white * (1 - opacity)
        values = grey
    if orientation in (5, 6, 7, 8):
        values = values.T
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return Frame(np.ascontiguousarray(values, float), white)
