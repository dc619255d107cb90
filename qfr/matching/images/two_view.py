"""The geometry of two views of a rigid scene: a plane's homography, and the epipolar constraint.

Places are in working pixels, so that the tolerances suit pictures of any size.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from qfr.matching.images.conflicts import Poses

# Right matches lie within about a pixel of their true place, and nearly all within two.
_FIT_PIXELS = 1.0
_MAX_LINE_PIXELS, _MAX_PLANE_PIXELS = 1.5, 3.0
# How far a match's local map may be from any that the epipolar geometry allows: about 20 degrees.
_MAX_FRAME_ERROR = 0.35


def homography(poses: Poses) -> np.ndarray | None:
    """The map of the plane on which most of these matches lie, if one can be fitted."""
    matrix = _robust_fit(cv2.findHomography, poses, _MAX_PLANE_PIXELS)
    if matrix is None or np.linalg.matrix_rank(matrix) < 3:
        return None
    return matrix


def transfer(matrix: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where a homography takes some places."""
    return cv2.perspectiveTransform(places[None], matrix)[0]


def off_plane(matrix: np.ndarray, poses: Poses) -> np.ndarray:
    """Which matches a homography misses in both pictures."""
    forward = np.hypot(*(transfer(matrix, poses.starts) - poses.ends).T)
    backward = np.hypot(*(transfer(np.linalg.inv(matrix), poses.ends) - poses.starts).T)
    return np.minimum(forward, backward) > _MAX_PLANE_PIXELS


def fundamental_matrix(poses: Poses) -> np.ndarray | None:
    """The epipolar geometry that most of these matches follow, if one can be fitted."""
    return _robust_fit(cv2.findFundamentalMat, poses, _FIT_PIXELS)


def on_epipolar_lines(matrix: np.ndarray, poses: Poses) -> np.ndarray:
    """Which matches fit a fundamental matrix F, in their places and in their frames.

    Places fit if x2^T F x1 = 0, by Sampson's distance. The derivative of that asks the local map A
    to take one epipolar line to the other: A^T n2 = -n1, where n1 and n2 are the lines' normals.
    """
    lines = poses.starts @ matrix[:, :2].T + matrix[:, 2]
    first, second = poses.ends @ matrix[:2, :2] + matrix[2, :2], lines[:, :2]
    residuals = np.abs(np.sum(second * poses.ends, axis=1) + lines[:, 2])
    carried = np.einsum("ka,kab->kb", second, poses.maps)
    lengths = np.hypot(*first.T)
    placed = residuals < _MAX_LINE_PIXELS * np.hypot(lengths, np.hypot(*second.T))
    allowed = _MAX_FRAME_ERROR * np.sqrt(lengths * np.hypot(*carried.T))
    return placed & (np.hypot(*(carried + first).T) < allowed)


def _robust_fit(estimator: Callable, poses: Poses, pixels: float) -> np.ndarray | None:
    try:
        return estimator(poses.starts, poses.ends, cv2.USAC_MAGSAC, pixels)[0]
    except cv2.error:
        # OpenCV raises for too few points, and for some degenerate ones.
        return None
