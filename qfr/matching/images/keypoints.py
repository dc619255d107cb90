"""Keypoints and descriptors from other libraries, in the form that qfr's own have."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from qfr._util.numerics import norm
from qfr._util.validation import as_array, as_choice
from qfr.errors import InputError
from qfr.matching.images.geometry import rotations
from qfr.matching.images.points import InterestPoints

# Pairing compares every keypoint with every other, which is 1e10 products at this limit.
MAX_KEYPOINTS = 100_000
# With half of the candidates right, this many neighbours hold several that agree.
_NEIGHBOURS = 10
# Points with no size get this scale in working pixels, which is that of a small blob.
_NOMINAL_SCALE = 3.0


def as_points(keypoints: Any) -> InterestPoints:
    """Interest points from any of the forms that `LabelledGraph.from_keypoints` lists."""
    if not hasattr(keypoints, "__len__"):
        raise InputError(f"keypoints must be a list or an array, not {type(keypoints).__name__}")
    if len(keypoints) > MAX_KEYPOINTS:
        raise InputError(f"{len(keypoints):,} keypoints are past the limit of {MAX_KEYPOINTS:,}")
    if not len(keypoints):
        return InterestPoints(np.zeros((0, 2)), np.zeros((0, 2, 2)), None, 1.0)
    if all(hasattr(point, "pt") for point in keypoints):
        keypoints = [(*point.pt, point.size, point.angle) for point in keypoints]
    rows = as_array(keypoints, "keypoints", real=True)
    if rows.shape[1:] not in ((2,), (4,), (2, 3)):
        raise InputError(
            "keypoints must be OpenCV's, rows x, y, rows x, y, size, angle, or 2 x 3 affine "
            f"frames, not an array of shape {rows.shape}"
        )
    positions = rows[..., 2] if rows.ndim == 3 else rows[:, :2]
    # Tolerances are in working pixels, of which about a thousand span a picture.
    pixel = float(np.ptp(positions, axis=0).max()) / 1000 or 1.0
    # OpenCV's angle is -1 where the detector finds none.
    if rows.shape[1:] == (2,) or (rows.ndim == 2 and np.all(rows[:, 3] == -1)):
        frames = np.tile(_NOMINAL_SCALE * pixel * np.eye(2), (len(rows), 1, 1))
        return InterestPoints(positions, frames, None, pixel, oriented=False)
    if rows.ndim == 3:
        frames = rows[..., :2]
    else:
        frames = np.maximum(rows[:, 2, None, None], 0) / 2 * rotations(np.radians(rows[:, 3]))
    if (flat := np.linalg.det(frames) <= 0).any():
        raise InputError(f"keypoint {flat.argmax()} has no positive size, or a mirrored frame")
    return InterestPoints(positions, frames, None, pixel)


def as_features(descriptors: ArrayLike | None, count: int, binary: bool | None) -> np.ndarray:
    """Unit rows whose scalar products order pairs as the descriptors' own distance does."""
    as_choice(binary, "binary", (None, True, False))
    if not count and (descriptors is None or not np.size(descriptors)):
        return np.zeros((0, 0), np.float32)
    rows = as_array(descriptors, "descriptors", real=True)
    if rows.ndim != 2 or len(rows) != count:
        raise InputError(
            f"descriptors must have a row for each of {count} keypoints, not shape {rows.shape}"
        )
    kind = np.asarray(descriptors).dtype
    if binary is None:  # SIFT's 128 bytes are histograms
        binary = kind == np.bool_ or (kind == np.uint8 and rows.shape[1] != 128)
    if binary:
        if not np.array_equal(rows, np.clip(np.rint(rows), 0, 255)):
            raise InputError("binary descriptors must be bits, or bytes from 0 to 255")
        if kind != np.bool_:
            rows = np.unpackbits(rows.astype(np.uint8), axis=1)
        rows = rows - 0.5
    elif rows.min() >= 0:
        # Histograms compare better by their roots (RootSIFT).
        rows = np.sqrt(rows)
    return (rows / np.maximum(norm(rows, 1), np.finfo(float).tiny)[:, None]).astype(np.float32)


def turns_from_neighbours(coordinates: np.ndarray) -> np.ndarray:
    """For matches of points with no orientation: the rotation and zoom that those nearby suggest.

    Each neighbour suggests the ratio of its two offsets, as complex numbers. The right neighbours
    suggest the same, so the suggestion that is nearest to the others is taken.
    """
    count = min(_NEIGHBOURS, len(coordinates) - 1)
    if count < 2:
        return np.tile(np.eye(2), (len(coordinates), 1, 1))
    nearest = KDTree(coordinates[:, :2]).query(coordinates[:, :2], count + 1)[1][:, 1:]
    offsets = (coordinates[nearest] - coordinates[:, None]).reshape(-1, count, 2, 2) @ (1, 1j)
    # A neighbour at the same place suggests no change.
    offsets[~offsets.all(axis=2)] = 1
    ratios = offsets[..., 1] / offsets[..., 0]
    # The cap keeps wrong suggestions, however far off, from deciding.
    gaps = np.minimum(np.abs(ratios[:, :, None] / ratios[:, None] - 1), 0.5)
    best = ratios[np.arange(len(ratios)), gaps.sum(axis=2).argmin(axis=1)]
    return np.abs(best)[:, None, None] * rotations(np.angle(best))
