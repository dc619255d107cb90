"""Laplacian-of-Gaussian interest points, with scale and orientation.

A blob seen at a steep angle is an ellipse that no round detector finds again. So the picture is
also searched as it would look when tilted (Morel and Yu's ASIFT), and every point carries the
affine frame that maps its patch into the picture.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_count
from qfr.imaging.pictures import as_picture

PATCH = 32
#: A patch reaches this many scales from its point.
PATCH_REACH = 7.5
MAX_POINTS = 10_000
TILT = 2.2
TILTS = 6
_WORKING_PIXELS = 900_000
_LEVELS = 3
_BASE_SCALE = 1.6
_FAINTEST = 0.02
_MOST_ELONGATED = 10
_BINS = 36


@dataclass(frozen=True, eq=False)
class InterestPoints:
    """`positions` are (x, y) pixels. `frames` map a patch's axes, in scales, to pixel offsets."""

    positions: np.ndarray
    frames: np.ndarray
    patches: np.ndarray
    #: The side of one pixel of the working copy in which points were located.
    pixel: float

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def scales(self) -> np.ndarray:
        return np.sqrt(np.linalg.det(self.frames))

    @property
    def orientations(self) -> np.ndarray:
        return np.arctan2(self.frames[:, 1, 0], self.frames[:, 0, 0])


def interest_points(image: ArrayLike, count: int = 2000, tilts: int = TILTS) -> InterestPoints:
    """The `count` strongest blobs of a picture, and half as many from each of `tilts` slants."""
    picture = as_picture(image, "the picture").astype(np.float32)
    count, tilts = as_count(count, "points", 1, MAX_POINTS), as_count(tilts, "tilts", 0, 12)
    height, width = picture.shape
    zoom = min(2.0, np.sqrt(_WORKING_PIXELS / picture.size))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    working = cv2.resize(
        picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    working = (working - working.mean()) / max(
        float(working.std()), 1e-4 * float(picture.max()), 1e-30
    )
    stretch = np.array([width, height]) / size
    found = [(np.zeros((0, 2)), np.zeros((0, 2, 2)), np.zeros((0, PATCH, PATCH), np.float32))]
    for index, (view, linear, offset) in enumerate(_views(working, tilts)):
        back = np.linalg.inv(linear)
        pyramid = list(_pyramid(view))
        blobs = np.vstack(
            [np.zeros((0, 6)), *(_blobs(stack, octave) for octave, stack in enumerate(pyramid))]
        )
        places = (blobs[:, :2] - offset) @ back.T
        inside = ((places > 2) & (places < np.subtract(size, 3))).all(axis=1)
        kept = np.flatnonzero(inside)[
            np.argsort(-blobs[inside, 3])[: count // 2 if index else count]
        ]
        for octave, level in np.unique(blobs[kept, 4:].astype(int), axis=0):
            chosen = kept[(blobs[kept, 4] == octave) & (blobs[kept, 5] == level)]
            # One level finer than the blob keeps the detail that a descriptor needs.
            source, local = pyramid[octave][level - 1], blobs[chosen, :3] / 2**octave
            owners, frames = _oriented_frames(source, local[:, :2], local[:, 2])
            patches = _patches(source, local[owners, :2], frames)
            positions = (places[chosen][owners] + 0.5) * stretch - 0.5
            found.append((positions, stretch[:, None] * (back @ frames) * 2**octave, patches))
    positions, frames, patches = map(np.concatenate, zip(*found, strict=True))
    return InterestPoints(positions, frames, patches, float(1 / zoom))


def _views(picture: np.ndarray, tilts: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The picture, then squeezed along evenly spread directions, each with its map from pixels."""
    yield picture, np.eye(2), np.zeros(2)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (np.array(picture.shape[::-1]) - 1)
    for angle in np.arange(tilts) * np.pi / max(tilts, 1):
        turn = _rotations(np.array([angle]))[0]
        turned = corners @ turn.T
        offset, size = -turned.min(axis=0), np.ceil(np.ptp(turned, axis=0)).astype(int) + 1
        view = cv2.warpAffine(
            picture, np.column_stack([turn, offset]), size, borderMode=cv2.BORDER_REPLICATE
        )
        view = cv2.GaussianBlur(view, (0, 1), 0.6 * np.sqrt(TILT**2 - 1))
        squeeze = np.diag([1 / TILT, 1])
        narrow = max(1, int(size[0] / TILT)), int(size[1])
        yield (
            cv2.warpAffine(view, np.column_stack([squeeze, [0, 0]]), narrow),
            squeeze @ turn,
            squeeze @ offset,
        )


def _pyramid(view: np.ndarray) -> Iterator[np.ndarray]:
    """For each octave, the picture blurred to each of its scales."""
    scales = _BASE_SCALE * 2 ** (np.arange(_LEVELS + 2) / _LEVELS)
    level = cv2.GaussianBlur(view, (0, 0), np.sqrt(_BASE_SCALE**2 - 0.5**2))
    while min(level.shape) >= 16:
        stack = [level]
        for extra in np.sqrt(np.diff(scales**2)):
            stack.append(cv2.GaussianBlur(stack[-1], (0, 0), extra))
        yield np.array(stack)
        level = stack[_LEVELS][::2, ::2]


def _blobs(stack: np.ndarray, octave: int) -> np.ndarray:
    """Rows of x, y, scale, strength, octave and level for the peaks of |scale^2 Laplacian|."""
    scales = _BASE_SCALE * 2 ** (np.arange(len(stack)) / _LEVELS)
    response = np.empty_like(stack)
    for level, scale in enumerate(scales):
        response[level] = np.abs(cv2.Laplacian(stack[level], -1, scale=scale**2))
    peaks = []
    for level in range(1, len(stack) - 1):
        around = cv2.dilate(response[level - 1 : level + 2].max(axis=0), np.ones((3, 3), np.uint8))
        y, x = np.nonzero(((response[level] >= around) & (around > _FAINTEST))[2:-2, 2:-2])
        peaks.append(np.column_stack([x + 2, y + 2, np.full(len(x), level)]))
    at = np.vstack(peaks)

    def near(step: np.ndarray) -> np.ndarray:
        x, y, level = (at + step).T
        return response[level, y, x].astype(float)

    axes = np.eye(3, dtype=int)
    strength = near(0 * axes[0])
    slope = np.column_stack([near(axis) - near(-axis) for axis in axes]) / 2
    curvature = np.array(
        [
            [
                (near(a + b) - near(a - b) - near(b - a) + near(-a - b)) / 4
                if (a != b).any()
                else near(a) + near(-a) - 2 * strength
                for a in axes
            ]
            for b in axes
        ]
    ).transpose(2, 0, 1)
    # Along an edge the response is a ridge, whose peak has no definite place.
    flat = curvature[:, :2, :2]
    limit = (_MOST_ELONGATED + 1) ** 2 / _MOST_ELONGATED
    round_ = np.trace(flat, axis1=1, axis2=2) ** 2 < limit * np.linalg.det(flat)
    round_ &= np.abs(np.linalg.det(curvature)) > 1e-15
    shift = np.linalg.solve(curvature[round_], -slope[round_, :, None])[..., 0]
    x, y, level = (at[round_] + np.clip(shift, -0.6, 0.6)).T
    places = np.column_stack([x, y, _BASE_SCALE * 2 ** (level / _LEVELS)]) * 2**octave
    return np.column_stack([places, strength[round_], np.full(len(x), octave), at[round_, 2]])


def _oriented_frames(
    source: np.ndarray, positions: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A frame for each dominant gradient direction, and the index of the point that it is for."""
    upright = _patches(source, positions, 0.6 * scales[:, None, None] * np.eye(2))[:, ::2, ::2]
    down, across = np.gradient(upright, axis=(1, 2))
    line = np.exp(-0.5 * (0.6 * np.linspace(-PATCH_REACH, PATCH_REACH, PATCH)[::2] / 1.7) ** 2)
    weights = np.hypot(across, down) * np.outer(line, line)
    bins = np.round(np.arctan2(down, across) * _BINS / (2 * np.pi)).astype(int) % _BINS
    slots = bins + _BINS * np.arange(len(scales))[:, None, None]
    histogram = np.bincount(slots.ravel(), weights.ravel(), len(scales) * _BINS).reshape(-1, _BINS)
    for _ in range(4):
        histogram = np.roll(histogram, 1, 1) + 2 * histogram + np.roll(histogram, -1, 1)
    before, after = np.roll(histogram, 1, 1), np.roll(histogram, -1, 1)
    strong = histogram >= 0.85 * histogram.max(axis=1, keepdims=True)
    peak = np.nonzero((histogram > before) & (histogram >= after) & strong)
    shift = 0.5 * (before - after)[peak] / (before + after - 2 * histogram)[peak]
    return peak[0], scales[peak[0], None, None] * _rotations((peak[1] + shift) * 2 * np.pi / _BINS)


def _patches(source: np.ndarray, positions: np.ndarray, frames: np.ndarray) -> np.ndarray:
    if not len(positions):
        return np.zeros((0, PATCH, PATCH), np.float32)
    line = np.linspace(-PATCH_REACH, PATCH_REACH, PATCH)
    grid = np.array([*np.meshgrid(line, line), np.ones((PATCH, PATCH))], np.float32).reshape(3, -1)
    x, y = np.dstack([frames, positions]).astype(np.float32).transpose(1, 0, 2) @ grid
    sampled = cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return sampled.reshape(-1, PATCH, PATCH)


def _rotations(angles: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
