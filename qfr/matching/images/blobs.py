"""Peaks of the Laplacian of Gaussian, in position and scale.

The picture is blurred more and more, and halved at each doubling of the blur, an *octave*. This is
the detector of Lowe's SIFT, with the Laplacian itself in place of a difference of Gaussians.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

# Lowe's three layers to an octave, from about the finest blur that pixels can hold.
_LAYERS, _BASE_SCALE = 3, 1.1
# The blur of each copy in an octave. Two extra copies give every layer a neighbour on each side.
_SCALES = _BASE_SCALE * 2 ** (np.arange(_LAYERS + 2) / _LAYERS)
# The blur that takes each copy to the next, from the half pixel of blur that any picture has.
_BLURS = np.sqrt(np.diff(_SCALES**2, prepend=0.5**2))
# A weaker response, in a picture of unit contrast, is noise.
_MIN_RESPONSE = 0.03
# Lowe's limit on the ratio of a peak's two curvatures.
_MAX_ELONGATION = 10
# The offsets, in layer, y and x, of a sample's neighbours and itself.
_CUBE = np.indices((3, 3, 3)).reshape(3, -1).T - 1
# An octave with a shorter side, in pixels, has no room for a blob's surround.
_MIN_SIDE = 12
# The farthest that a peak is moved from its sample, which is the nearest one to the true peak.
_MAX_SHIFT = 0.6


class Blobs(NamedTuple):
    """The blobs of one view.

    Attributes:
        positions: Rows x, y, in the view's pixels.
        scales: Each blob's size, as the standard deviation of a Gaussian.
        strengths: The size of the Laplacian's response.
        layers: The index of the ScaleLayer from which to cut each patch: one finer than the blob.
    """

    positions: np.ndarray
    scales: np.ndarray
    strengths: np.ndarray
    layers: np.ndarray

    def take(self, chosen: np.ndarray) -> Blobs:
        return Blobs(*(column[chosen] for column in self))


class ScaleLayer(NamedTuple):
    """A blurred copy that keeps one pixel in `step` each way."""

    pixels: np.ndarray
    step: int


def find_blobs(canvas: np.ndarray) -> tuple[Blobs, list[ScaleLayer]]:
    """Every blob of a float32 picture of unit contrast, and the picture's blurred copies."""
    layers: list[ScaleLayer] = []
    samples, cubes = [np.zeros((0, 3), int)], [np.zeros((0, 27), np.float32)]
    base, step = _blurred(canvas, _BLURS[0]), 1
    while min(base.shape) >= _MIN_SIDE:
        octave = [base]
        for blur in _BLURS[1:]:
            octave.append(_blurred(octave[-1], blur))
        peaks, around = _peaks(octave)
        peaks[:, 0] += len(layers) - 1  # now an index of `layers`, for the one below the peak
        samples.append(peaks)
        cubes.append(around)
        layers += [ScaleLayer(pixels, step) for pixels in octave[:_LAYERS]]
        base, step = np.ascontiguousarray(octave[_LAYERS][::2, ::2]), 2 * step
    peaks, around = np.vstack(samples), np.vstack(cubes).reshape(-1, 3, 3, 3).astype(float)
    off_edge, shifts = _refined_peaks(around)
    index = peaks[off_edge, 0]
    layer, y, x = (peaks[off_edge] + shifts).T
    # Each octave's pixels are twice as wide as those of the one before.
    positions = np.column_stack([x, y]) * 2.0 ** (index // _LAYERS)[:, None]
    scales = _BASE_SCALE * 2 ** ((layer + 1) / _LAYERS)
    return Blobs(positions, scales, around[off_edge, 1, 1, 1], index), layers


def _blurred(picture: np.ndarray, blur: float) -> np.ndarray:
    side = 2 * int(3 * blur + 0.5) + 1  # three standard deviations each way
    return cv2.GaussianBlur(picture, (side, side), blur)


def _peaks(octave: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Layer, y and x of each peak of |scale^2 Laplacian|, and the 27 responses around it."""
    height, width = octave[0].shape
    response = np.empty((len(octave), height, width), np.float32)
    for pixels, scale, out in zip(octave, _SCALES, response, strict=True):
        np.abs(cv2.Laplacian(pixels, -1, out, scale=scale**2), out=out)
    # For speed, samples are tested within their layer, then against the two beside it, and only the
    # few that are left against all their neighbours.
    flat, area, found = response.ravel(), height * width, []
    for layer in range(1, len(octave) - 1):
        highest = cv2.dilate(response[layer], np.ones((3, 3), np.uint8))
        np.maximum(highest, _MIN_RESPONSE, out=highest)
        found.append(np.flatnonzero(response[layer] >= highest) + layer * area)
    peaks = np.concatenate(found)
    peaks = peaks[flat[peaks] > np.maximum(flat[peaks - area], flat[peaks + area])]
    indices = np.column_stack(np.unravel_index(peaks, response.shape))
    # Within two pixels of the border, a neighbour's Laplacian would come from padding.
    inside = ((indices[:, 1:] >= 2) & (indices[:, 1:] < (height - 2, width - 2))).all(axis=1)
    around = flat[peaks[inside, None] + _CUBE @ (area, width, 1)]
    is_peak = around.argmax(axis=1) == len(_CUBE) // 2
    return indices[inside][is_peak], around[is_peak]


def _refined_peaks(cubes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which peaks are not on an edge, and the true peak's offset from each, in layer, y and x."""
    # First and second derivatives, in scale (s), y and x, for one step of Newton's method.
    lines = np.array([cubes[:, :, 1, 1], cubes[:, 1, :, 1], cubes[:, 1, 1]])
    ds, dy, dx = (lines[..., 2] - lines[..., 0]) / 2
    ss, yy, xx = lines[..., 2] + lines[..., 0] - 2 * lines[..., 1]
    xy = (cubes[:, 1, 2, 2] - cubes[:, 1, 2, 0] - cubes[:, 1, 0, 2] + cubes[:, 1, 0, 0]) / 4
    det = xx * yy - xy**2
    # Along an edge the response is a ridge, whose peak could be anywhere.
    off_edge = (xx + yy) ** 2 < (_MAX_ELONGATION + 1) ** 2 / _MAX_ELONGATION * det
    steps = np.column_stack([-ds, xy * dx - xx * dy, xy * dy - yy * dx])[off_edge]
    shifts = steps / np.column_stack([ss, det, det])[off_edge]
    return off_edge, np.clip(shifts, -_MAX_SHIFT, _MAX_SHIFT)
