"""From a picture file's bytes to upright grey frames, at the depth that the file has.

tifffile reads TIFF, this module PGM and PPM, and Pillow the rest. Each hands its pixels to
`_frame`, which makes them grey and upright.
"""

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
# The start of a PGM or PPM file: P and its kind, then the width, the height and the value of white,
# with spaces and comments between. Kinds 2 and 3 are text and 5 and 6 binary; 3 and 6 are colour.
_NETPBM_HEADER = re.compile(rb"\s*+P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"\s")


class NotAPictureError(InputError):
    """The file is in no picture format, as opposed to being a damaged picture."""


class Frame(NamedTuple):
    """Grey values in the file's own units, and the value of white."""

    values: np.ndarray
    white: float


class FrameOptions(NamedTuple):
    """What the caller says about a file's frames."""

    #: A series of frames is wanted, and not one picture, so an animation's pictures count too.
    series: bool = False
    #: The user named the axis of the frames, so a short axis is not one of colours or channels.
    axis_given: bool = False
    #: The channel to take from an ImageJ or OME stack.
    channel: int | None = None


def decode(file: BinaryIO, options: FrameOptions) -> Iterator[Frame]:
    """The file's picture, or each frame of a stack."""
    head = file.read(4)
    file.seek(0)
    with library_errors("picture"):
        if head in _TIFF_SIGNATURES:
            yield from _tiff(file, options)
        elif options.channel is not None:
            raise InputError("is no ImageJ or OME stack, so channel does not apply")
        elif re.match(rb"P[2356][\s#]", head):
            yield from _netpbm(file)
        else:
            yield from _with_pillow(file, options.series)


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
            values, white = _pillow_samples(page, file)
            yield _frame(values, white, page.getexif().get(ExifTags.Base.Orientation))


def _pillow_samples(image: Any, file: BinaryIO) -> tuple[np.ndarray, int]:
    """The values of a picture that Pillow has opened, and that of white."""
    # Only the raw mode of a PNG's data, such as "RGB;16B", shows that it has 16 bits.
    if image.format == "PNG" and not image.is_animated and ";16" in image.tile[0].args:
        import imagecodecs  # Pillow would cut colour and alpha to 8 bits

        image.load()  # refuses a damaged file
        file.seek(0)
        return imagecodecs.png_decode(file.read()), 65535
    if image.mode == "F":  # floats
        return np.asarray(image), 1
    if image.mode.startswith("I"):  # integers of more than 8 bits
        return np.asarray(image), 65535
    mode = "L" if image.mode in ("1", "L") else "RGB"  # L is 8-bit grey
    if image.has_transparency_data:
        mode = "RGBA"
    return np.asarray(image if image.mode == mode else image.convert(mode)), 255


def _netpbm(file: BinaryIO) -> Iterator[Frame]:
    """Each picture of a PGM or PPM file. Pillow would stretch its values to 8 or 16 bits."""
    content, at = file.read(2**16), 0  # enough for a header with long comments
    while re.compile(rb"\s*+\S").match(content, at):  # until only spaces are left
        header = _NETPBM_HEADER.match(content, at)
        if not header:
            raise ValueError("no header where a picture should start")
        kind, width, height, white = map(int, header.groups())
        require_pixels(width * height)
        if not (width and height and 0 < white < 2**16):
            raise ValueError("its size or maxval is out of range")
        content += file.read()  # the rest, now that the size has been checked
        shape = (height, width, 3) if kind in (3, 6) else (height, width)
        count, at = math.prod(shape), header.end()
        if kind in (5, 6):
            dtype = np.dtype("u1" if white < 256 else ">u2")
            size = count * dtype.itemsize
            # A header that ends in CR LF leaves one byte over, and every pixel out of place.
            if content[at - 1 : at + 1] == b"\r\n" and len(content) == at + size + 1:
                at += 1
            values, at = np.frombuffer(content, dtype, count, at), at + size
        else:
            words = re.sub(rb"#[^\r\n]*", b"", content[at:]).split()
            if not b"".join(words).isdigit():
                raise ValueError("a value is not a whole number")
            values, at = np.array(list(map(int, words)), float), len(content)
        if values.size != count or values.max() > white:
            raise ValueError(f"it promises {count} values of at most {white}")
        yield _frame(values.reshape(shape), white, None)


def _tiff(file: BinaryIO, options: FrameOptions) -> Iterator[Frame]:
    """Each frame of a TIFF. tifffile reads every kind of number, and Pillow more colour spaces."""
    from tifffile import PHOTOMETRIC, TiffFile

    with _refusing_logged_damage():
        tiff = TiffFile(file)
        pages = (page.aspage() for page in tiff.pages)
        # The first page that is no preview describes all the frames.
        first: Any = next((page for page in pages if not page.is_reduced), tiff.pages.first)
        require_pixels(first.imagewidth * first.imagelength)
        channel_axis = _channel_axis(tiff, options)
        # ImageJ may write only one page, and lay the other frames out behind it.
        has_hidden_frames = len(tiff.pages) == 1 and tiff.series[0].size > first.size
    # Such a file is read as one array, which tifffile calls a series, and any other page by page.
    as_one_series = has_hidden_frames or channel_axis is not None
    imagej = tiff.imagej_metadata if options.series else None
    # ImageJ's colour tables only say how counts are shown.
    if imagej and first.samplesperpixel == 1:
        first.photometric = PHOTOMETRIC.MINISBLACK
    # ImageJ has no signed type. It adds 2^15, and stores the straight line (cf = 0) that undoes it.
    signed = imagej and [imagej.get(name) for name in ("cf", "c0", "c1")] == [0, -(2**15), 1]
    bits = first.bitspersample
    grey_or_rgb = first.photometric <= PHOTOMETRIC.RGB  # the two kinds of grey come before it
    if not as_one_series and (bits < 8 or (bits == 8 and not grey_or_rgb)):
        yield from _with_pillow(file, options.series)
        return
    has_palette = first.photometric == PHOTOMETRIC.PALETTE and bits <= 8
    if not (grey_or_rgb or has_palette or first.photometric == PHOTOMETRIC.SEPARATED):
        raise InputError("is a TIFF of more than 8 bits that is not grey, RGB or CMYK")
    white = 2**bits - 1 if first.dtype.kind in "iu" and bits <= 16 else 1
    # Unless told otherwise, tifffile stores a stack of 3 or 4 frames as planes of colour.
    # `is_shaped` says that it wrote the file, and S is the axis of a pixel's samples.
    planes_are_frames = options.series and tiff.is_shaped and first.axes == "SYX"
    for part in [tiff.series[0]] if as_one_series else tiff.pages:
        if not as_one_series and part.shape != first.shape:
            if options.series and part.size > first.size:
                raise InputError(f"has a page of shape {part.shape}, and the first {first.shape}")
            continue  # a preview
        require_pixels(part.size // first.samplesperpixel)
        with _refusing_logged_damage():
            stack = part.asarray()
        if channel_axis is not None:
            stack = stack.take(options.channel or 0, channel_axis)
        if signed:
            stack = stack - 2.0**15
        # `shaped` is (samples in planes, depth, height, width, samples side by side), and one of
        # its two counts of samples is 1. This puts the samples last either way.
        stack = np.moveaxis(stack.reshape(-1, *first.shaped), 1, -1)
        for values in stack.reshape(-1, *first.shaped[2:4], first.samplesperpixel):
            if planes_are_frames:
                planes = list(np.moveaxis(values, -1, 0))
            else:
                planes = _planes(values, first, white)
            yield from (_frame(plane, white, first.tags.valueof("Orientation")) for plane in planes)


def _channel_axis(tiff: Any, options: FrameOptions) -> int | None:
    """The axis from which to take the chosen channel. Channels are never added up as frames."""
    if tiff.is_ome and len(tiff.series) > 1:
        raise InputError(f"holds {len(tiff.series)} separate images; save one to a file")
    axes = tiff.series[0].axes if tiff.is_imagej or tiff.is_ome or tiff.is_shaped else ""
    count = tiff.series[0].shape[axes.index("C")] if "C" in axes else 1
    if options.channel is not None:
        as_count(options.channel, "channel", 0, count - 1)
        return axes.index("C") if count > 1 else None
    # Unless told otherwise, tifffile calls the frames of any plain stack channels. True channels
    # are seldom more than four, or else are shown in colours.
    coloured = (tiff.imagej_metadata or {}).get("mode") in ("composite", "color")
    are_frames = axes == "CYX" and (options.axis_given or (count > 4 and not coloured))
    if count > 1 and not are_frames:
        frames = ", or frame_axis=0 (--frame-axis 0) if they are frames" if axes == "CYX" else ""
        raise InputError(f"has {count} channels; give channel=0 (qfr frames --channel 0){frames}")
    return None


def _planes(values: np.ndarray, page: Any, white: float) -> list[np.ndarray]:
    """A TIFF page's samples as grey or RGB frames, followed by their alpha if they have one."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    if page.photometric == PHOTOMETRIC.PALETTE:
        return [page.colormap.T[values[..., 0]] >> 8]  # from 16 bits to the 8 of `white`
    colours = values.shape[-1] - len(page.extrasamples)
    # An extra sample of kind 0 is unspecified. The other kinds are alpha.
    alphas = [(colours + at, kind) for at, kind in enumerate(page.extrasamples) if kind]
    grey = page.photometric < PHOTOMETRIC.RGB
    colour = values if grey and not alphas else values[..., :colours]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colour = white - colour.astype(float)
    elif page.photometric == PHOTOMETRIC.SEPARATED:  # CMYK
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
    """Raise an error where tifffile only logs one.

    It logs that a series is cut short, and goes on with the frames that it has.
    """
    log, records = logging.getLogger("tifffile"), BufferingHandler(capacity=10**6)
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
        if values.shape[2] in (2, 4):  # the last sample is alpha
            opacity = values[..., -1] / white
            grey = grey * opacity + white * (1 - opacity)
        values = grey
    # EXIF numbers the eight combinations of a transpose and two flips from 1 to 8.
    if orientation in (5, 6, 7, 8):
        values = values.T
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return Frame(np.ascontiguousarray(values, float), white)
