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
# A match without orientation takes its rotation from this many neighbours. With half of the
# candidates right, several of them agree.
_NEIGHBOURS = 10
# Points with no size get this scale in working pixels, which is that of a small blob.
_NOMINAL_SCALE = 3.0
# Tolerances are in working pixels, of which about this many span a picture.
_WORKING_SIDE = 1000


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
    are_frames = rows.ndim == 3
    positions = rows[..., 2] if are_frames else rows[:, :2]
    extent = float(np.ptp(positions, axis=0).max())
    pixel = extent / _WORKING_SIDE if extent > 0 else 1.0
    if are_frames:
        frames = rows[..., :2]
    # OpenCV's angle is -1 where the detector finds none.
    elif rows.shape[1] == 2 or np.all(rows[:, 3] == -1):
        frames = np.tile(_NOMINAL_SCALE * pixel * np.eye(2), (len(rows), 1, 1))
        return InterestPoints(positions, frames, None, pixel, oriented=False)
    else:
        radii = np.maximum(rows[:, 2], 0) / 2
        frames = radii[:, None, None] * rotations(np.radians(rows[:, 3]))
    is_bad = np.linalg.det(frames) <= 0
    if is_bad.any():
        raise InputError(f"keypoint {is_bad.argmax()} has no positive size, or a mirrored frame")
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
        # With bits of plus or minus a half, a scalar product falls with the Hamming distance.
        rows = rows - 0.5
    elif rows.min() >= 0:
        # Histograms compare better by their roots (RootSIFT).
        rows = np.sqrt(rows)
    return (rows / np.maximum(norm(rows, 1), np.finfo(float).tiny)[:, None]).astype(np.float32)


def turns_from_neighbours(coordinates: np.ndarray) -> np.ndarray:
    """For matches of points with no orientation: the rotation and zoom that those nearby suggest.

    A neighbour's offset in the second picture over that in the first, as complex numbers, suggests
    a rotation and zoom. Right neighbours suggest the same one, so the suggestion that is nearest
    to the others is taken.
    """
    count = min(_NEIGHBOURS, len(coordinates) - 1)
    if count < 2:
        return np.tile(np.eye(2), (len(coordinates), 1, 1))
    nearest = KDTree(coordinates[:, :2]).query(coordinates[:, :2], count + 1)[1][:, 1:]
    # Entry [match, neighbour, picture], as x + iy.
    offsets = (coordinates[nearest] - coordinates[:, None]).reshape(-1, count, 2, 2) @ (1, 1j)
    # A neighbour at the same place suggests no change.
    offsets[~offsets.all(axis=2)] = 1
    ratios = offsets[..., 1] / offsets[..., 0]
    # Relative gaps are capped at a half, so that wrong suggestions, however far off, cannot decide.
    gaps = np.minimum(np.abs(ratios[:, :, None] / ratios[:, None] - 1), 0.5)
    best = ratios[np.arange(len(ratios)), gaps.sum(axis=2).argmin(axis=1)]
    return np.abs(best)[:, None, None] * rotations(np.angle(best))
