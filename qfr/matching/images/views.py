"""Simulated views of a picture: smaller, or squeezed as a steep viewpoint would squeeze it.

A blob seen at a steep angle is an ellipse that no detector of circular blobs finds again.
Squeezing one picture or both, in the right directions, makes the two look alike (Morel and Yu's
ASIFT). A view's *tilt* is the factor by which it is squeezed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from qfr.matching.images.geometry import rotations

# The size of a full copy. Larger ones take longer and add few matches.
_FULL_PIXELS = 800_000
#: Enlarging a picture more than this shows no new blobs.
MAX_ZOOM = 2.0
# A long strip fills a square once it is turned. To bound the memory, a strip is resized as if its
# length were at most this many times its width.
_MAX_ASPECT = 12


class View(NamedTuple):
    """A copy of about `pixels` pixels, squeezed `tilt` times along `degrees` from the x axis.

    `pixels` is counted before the squeeze. At most `max_blobs` of the view's blobs are kept.
    """

    max_blobs: int
    tilt: float = 1.0
    degrees: float = 0.0
    pixels: float = _FULL_PIXELS


class RenderedView(NamedTuple):
    """A view's pixels, and the 2 x 3 affine map that takes them back into the picture."""

    view: View
    canvas: np.ndarray
    to_picture: np.ndarray


def ring(max_blobs: int, tilt: float, directions: int) -> list[View]:
    """A *ring* of views: all of one tilt, in evenly spread directions.

    Two at right angles follow each other, so that `render` turns the picture once for both.
    """
    steps = sorted(range(directions), key=lambda step: 2 * step % directions)
    return [View(max_blobs, tilt, 180 * step / directions) for step in steps]


def working_pixel(shape: tuple[int, ...], pixels: float) -> float:
    """The side of a working pixel, in the picture's own pixels.

    Points are found in a *working copy*, which is the picture resized to about `pixels` pixels. Its
    pixels are the *working pixels*, and tolerances in them suit pictures of any size.
    """
    area = max(shape[0] * shape[1], max(shape) ** 2 / _MAX_ASPECT)
    return float(max(1 / MAX_ZOOM, np.sqrt(area / pixels)))


def render(picture: np.ndarray, views: Sequence[View]) -> Iterator[RenderedView]:
    """Views, all of one size, of a grey picture: in float32, at zero mean and unit contrast."""
    brightest = picture.max()
    if brightest == 0:
        brightest = 1
    picture = np.divide(picture, brightest, out=np.empty(picture.shape, np.float32))
    zoom = 1 / working_pixel(picture.shape, views[0].pixels)
    copy, unzoom = _resized(picture, zoom, zoom)
    mean, spread = (float(figure[0, 0]) for figure in cv2.meanStdDev(copy))
    copy = (copy - mean) / max(spread, 1e-4)  # the floor keeps a blank picture blank
    # Turning is the slow part, and one turn serves two directions at right angles.
    for degrees, same_turn in groupby(views, lambda view: round(view.degrees % 90, 6)):
        turned, unturn = _turned(copy, degrees)
        for view in same_turn:
            if view.degrees % 180 < 90:
                canvas, unsqueeze = _resized(turned, 1 / view.tilt, 1)
            else:
                canvas, unsqueeze = _resized(turned, 1, 1 / view.tilt)
            yield RenderedView(view, canvas, (unzoom @ unturn @ unsqueeze)[:2])


def _resized(picture: np.ndarray, across: float, down: float) -> tuple[np.ndarray, np.ndarray]:
    """The picture stretched by these factors, and the 3 x 3 map that undoes that."""
    height, width = picture.shape
    size = max(1, round(width * across)), max(1, round(height * down))
    method = cv2.INTER_AREA if min(across, down) < 1 else cv2.INTER_CUBIC
    x, y = width / size[0], height / size[1]
    back = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return cv2.resize(picture, size, interpolation=method), back


def _turned(picture: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """The whole picture, turned so that the direction `degrees` lies along x, and the map back."""
    forward = np.eye(3)
    if not degrees:
        return picture, forward
    forward[:2, :2] = rotations(np.radians([-degrees]))[0]
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (np.array(picture.shape[::-1]) - 1)
    corners = corners @ forward[:2, :2].T
    forward[:2, 2] = -corners.min(axis=0)
    width, height = np.round(np.ptp(corners, axis=0)).astype(int) + 1
    turned = cv2.warpAffine(picture, forward[:2], (width, height), borderMode=cv2.BORDER_REPLICATE)
    return turned, np.linalg.inv(forward)
