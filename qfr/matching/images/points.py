"""Interest points: blobs with a position, a scale and an orientation, from any views.

`blobs.py` finds the blobs of one view. This module picks among them, gives each a frame by the
direction of its gradient, cuts out its patch, and takes it back into the picture's own pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.validation import as_count
from qfr.imaging.pictures import as_grey
from qfr.matching.images.blobs import Blobs, ScaleLayer, find_blobs
from qfr.matching.images.geometry import rotations
from qfr.matching.images.patches import PATCH_REACH, PATCH_SIDE, gradients, grid, sample
from qfr.matching.images.views import RenderedView, View, render, ring, working_pixel

#: The default numbers of blobs in a picture, and of its tilted views.
POINTS, TILTS = 2000, 6
# These bound the memory. The last level finds 9.5 times `points` blobs, each with a 2.3 kB patch.
_MAX_POINTS, _MAX_TILTS = 10_000, 12
# The first ring's tilt. A descriptor tolerates a squeeze of about 1.5, so the picture itself covers
# tilts up to that, and a ring at 1.5^2 covers those from there on.
_TILT = 2.2
# Blobs are shared out among this many regions each way.
_REGIONS = 6
# A point's orientation is the peak of Lowe's histogram of its gradient's directions.
_BINS = 36
_ORIENTATION_GRID = grid(side=14, reach=4.5)
# The widths of two Gaussians: the window on the pixels, in scales (Lowe's is 1.5), and the one that
# smooths the histogram, in bins.
_WINDOW_WIDTH, _SMOOTHING_WIDTH = 1.7, 1.5
# A second peak of that histogram gives a point too, if it reaches this share of the first. With
# only the first, some of the matches are lost.
_MIN_SECOND_PEAK = 0.85


@dataclass(frozen=True, eq=False)
class InterestPoints:
    """Places in a picture that can be found again in another.

    Attributes:
        positions: Rows x, y, in the picture's pixels.
        frames: For each point, the 2 x 2 map from its patch's axes, in scales, to pixel offsets.
        patches: The picture around each point, seen in its frame. None for keypoints of your own.
        pixel: The side of one pixel of the working copy in which the points were located.
        oriented: False for bare positions, whose frames are only placeholders.

    Examples:
        >>> from qfr.matching import LabelledGraph
        >>> graph = LabelledGraph.from_keypoints([[0, 0, 2, 0], [9, 9, 2, 0]], [[1, 0], [0, 1]])
        >>> graph.points.positions.tolist()
        [[0.0, 0.0], [9.0, 9.0]]
    """

    positions: np.ndarray
    frames: np.ndarray
    patches: np.ndarray | None
    pixel: float
    oriented: bool = True

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_external(self) -> bool:
        """Whether these are keypoints of your own, which have no patches."""
        return self.patches is None

    @property
    def scales(self) -> np.ndarray:
        """Each blob's size, as the standard deviation of a Gaussian, in pixels."""
        return np.sqrt(np.linalg.det(self.frames))

    @property
    def orientations(self) -> np.ndarray:
        """The direction of each frame's first axis, in radians from x towards y."""
        return np.arctan2(self.frames[:, 1, 0], self.frames[:, 0, 0])


@explicit
def interest_points(image: ArrayLike, count: int = POINTS, tilts: int = TILTS) -> InterestPoints:
    """The strongest Laplacian-of-Gaussian blobs of a picture, spread over all of it.

    Args:
        image: A grey or colour picture.
        count: The most blobs to take from the picture itself. A blob with two clear orientations
            gives two points.
        tilts: How many views squeezed 2.2 times to search too, for half as many blobs each.

    Returns:
        The points of all views, in the picture's own pixels.

    Examples:
        >>> import numpy as np
        >>> from qfr.matching import interest_points
        >>> y, x = np.indices((60, 80))
        >>> spot = np.exp(-((x - 50) ** 2 + (y - 20) ** 2) / (2 * 4**2))
        >>> points = interest_points(spot, 1, tilts=0)
        >>> points.positions[0].round(), round(points.scales[0])
        (array([50., 20.]), 4)
    """
    return points_in(as_grey(image, "the picture"), base_views(count, tilts, "count"))


def base_views(points: int, tilts: int, name: str = "points") -> list[View]:
    """The picture itself, and one ring of tilted views. Errors refer to `points` as `name`."""
    points, tilts = as_count(points, name, 1, _MAX_POINTS), as_count(tilts, "tilts", 0, _MAX_TILTS)
    return [View(points), *ring(points // 2, _TILT, tilts)]


def points_in(picture: np.ndarray, views: Sequence[View]) -> InterestPoints:
    """The interest points of some views, all of one size, of a grey picture."""
    pixel = working_pixel(picture.shape, views[0].pixels)
    return joined([_points(one, picture.shape, pixel) for one in render(picture, views)])


def joined(parts: Sequence[InterestPoints]) -> InterestPoints:
    """One set of points from several of the same picture."""
    if len(parts) == 1:
        return parts[0]
    positions, frames, patches = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("positions", "frames", "patches")
    )
    return InterestPoints(positions, frames, patches, parts[0].pixel)


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """For each entry, how many earlier ones are in the same group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _points(rendered: RenderedView, shape: tuple[int, ...], pixel: float) -> InterestPoints:
    """One view's interest points, in a picture of this `shape` and working `pixel`."""
    blobs, layers = find_blobs(rendered.canvas)
    linear, offset = rendered.to_picture[:, :2], rendered.to_picture[:, 2]
    # Places are taken as shares of the picture's size. A turned view also shows padding, so blobs
    # must lie at least two working pixels inside the picture.
    size = np.array(shape[::-1])
    shares = (blobs.positions @ linear.T + offset + 0.5) / size
    inside = (np.abs(shares - 0.5) < 0.5 - 2 * pixel / size).all(axis=1)
    blobs = blobs.take(inside)
    blobs = blobs.take(_spread_order(shares[inside], blobs.strengths)[: rendered.view.max_blobs])
    if not len(blobs.scales):
        empty = np.zeros((0, PATCH_SIDE, PATCH_SIDE), np.float32)
        return InterestPoints(np.zeros((0, 2)), np.zeros((0, 2, 2)), empty, pixel)
    unturned = blobs.scales[:, None, None] * np.eye(2)
    owners, angles = _orientations(_cut_patches(layers, blobs, unturned, _ORIENTATION_GRID))
    blobs = blobs.take(owners)  # a blob with two orientations now appears twice
    frames = blobs.scales[:, None, None] * rotations(angles)
    patches = _cut_patches(layers, blobs, frames, grid(PATCH_SIDE, PATCH_REACH))
    return InterestPoints(blobs.positions @ linear.T + offset, linear @ frames, patches, pixel)


def _spread_order(shares: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The blobs' indices, the strongest first, once each is discounted by its rank in its region.

    One busy region then cannot crowd out a faint object elsewhere.
    """
    columns, rows = (shares * _REGIONS).astype(int).T
    regions = rows * _REGIONS + columns
    order = np.argsort(-strengths, kind="stable")
    discounted = strengths[order] / np.sqrt(1 + ranks_within(regions[order]))
    return order[np.argsort(-discounted, kind="stable")]


def _cut_patches(
    layers: list[ScaleLayer], blobs: Blobs, frames: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """Each blob's patch, at the `samples` of a grid in its frame, from its own blurred copy."""
    side, maps = round(samples.shape[1] ** 0.5), np.dstack([frames, blobs.positions])
    patches = np.empty((len(maps), side * side), np.float32)
    for index in np.unique(blobs.layers):
        chosen, layer = blobs.layers == index, layers[index]
        patches[chosen] = sample(layer.pixels, maps[chosen] / layer.step, samples)
    return patches.reshape(-1, side, side)


def _orientations(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each dominant direction of the gradient: the index of its patch, and its angle."""
    # Each pixel votes by the size of its gradient, under a circular Gaussian window.
    x, y, _ = _ORIENTATION_GRID
    window = np.exp(-0.5 * (x**2 + y**2) / _WINDOW_WIDTH**2) * (np.hypot(x, y) < x.max())
    sizes, angles = cv2.cartToPolar(*gradients(patches))
    bins = (angles * (_BINS / (2 * np.pi)) + 0.5).astype(np.uint8) % _BINS
    # Each patch gets its own range of slots, so that one count makes all the histograms.
    slots = bins + _BINS * np.arange(len(patches))[:, None]
    votes = np.bincount(slots.ravel(), (sizes * window).ravel(), len(patches) * _BINS)
    # The histogram is smoothed around the circle. `gaps` has the steps from each bin to each other.
    gaps = (np.arange(_BINS)[:, None] - np.arange(_BINS) + _BINS // 2) % _BINS - _BINS // 2
    histogram = votes.reshape(-1, _BINS) @ np.exp(-0.5 * (gaps / _SMOOTHING_WIDTH) ** 2)
    before, after = np.roll(histogram, 1, 1), np.roll(histogram, -1, 1)
    strong = histogram >= _MIN_SECOND_PEAK * histogram.max(axis=1, keepdims=True)
    peak = np.nonzero((histogram > before) & (histogram >= after) & strong)
    # A parabola through three bins places the peak between them.
    shift = 0.5 * (before - after)[peak] / (before + after - 2 * histogram)[peak]
    owners, peak_bins = peak
    return owners, (peak_bins + shift) * 2 * np.pi / _BINS
