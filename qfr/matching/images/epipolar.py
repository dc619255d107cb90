"""The geometry of two views of a rigid scene: a plane's homography, and the epipolar constraint.

`scene.py` uses it to keep right matches that lie at other depths than the main surface. Places are
in working pixels, so that the tolerances suit pictures of any size.
"""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from qfr.matching.images.geometry import Poses, grid_cells
from qfr.matching.images.significance import TRIALS, Odds

# Right matches lie within about a pixel of their true place. A plane's tolerance is wider, so that
# a poorly placed match is not taken for evidence of depth.
_MAX_LINE_PIXELS, _MAX_PLANE_PIXELS = 1.5, 3.0
# How far a match's local map may be from any that the epipolar geometry allows: about 20 degrees.
# A mirror image fits an epipolar geometry in its places, and only this tells it apart.
_MAX_FRAME_ERROR = 0.35


def epipolar_matches(
    poses: Poses, sets: list[np.ndarray], allowed: np.ndarray, false_alarms: float
) -> np.ndarray:
    """The `allowed` candidates that fit one epipolar geometry; none if chance could explain it.

    The geometry is fitted to the consistent `sets`, far more of whose members are right than of all
    the candidates. A plane fits many geometries, so only candidates off the first set's plane are
    evidence.
    """
    nothing = np.zeros(0, int)
    plane = homography(poses.take(sets[0]))
    if plane is None:
        return nothing
    evidence = allowed[off_plane(plane, poses.take(allowed))]
    if len(evidence) < 3:  # a plane and any two other matches fit some geometry
        return nothing
    matrix = _robust_fit(cv2.findFundamentalMat, poses.take(np.hstack(sets)), _MAX_LINE_PIXELS)
    if matrix is None or not _odds(matrix, poses, evidence).is_significant(false_alarms):
        return nothing
    return allowed[on_epipolar_lines(matrix, poses.take(allowed))]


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


def on_epipolar_lines(matrix: np.ndarray, poses: Poses) -> np.ndarray:
    """Which matches fit a fundamental matrix F, in their places and in their frames.

    Places fit if x2^T F x1 = 0, by Sampson's distance. The derivative of that asks the local map A
    to take one epipolar line to the other: A^T n2 = -n1, where n1 and n2 are the lines' normals.
    """
    lines = poses.starts @ matrix[:, :2].T + matrix[:, 2]
    n1, n2 = poses.ends @ matrix[:2, :2] + matrix[2, :2], lines[:, :2]
    residuals = np.abs(np.sum(n2 * poses.ends, axis=1) + lines[:, 2])
    places_fit = residuals < _MAX_LINE_PIXELS * np.hypot(np.hypot(*n1.T), np.hypot(*n2.T))
    mapped = np.einsum("ka,kab->kb", n2, poses.maps)
    tolerance = _MAX_FRAME_ERROR * np.sqrt(np.hypot(*n1.T) * np.hypot(*mapped.T))
    return places_fit & (np.hypot(*(mapped + n1).T) < tolerance)


def _odds(matrix: np.ndarray, poses: Poses, evidence: np.ndarray) -> Odds:
    """How easily chance would make so many of the candidates off a plane fit one geometry.

    With the plane, any two of them fix a geometry, so the model in `significance.py` holds. Its p
    is measured by shuffling their ends. Matches in one grid cell count once, as one misplaced patch
    of them does not show depth.
    """
    fitting = evidence[on_epipolar_lines(matrix, poses.take(evidence))]
    separate = len(np.unique(grid_cells(poses.starts)[fitting]))
    trials, count = poses.take(np.tile(evidence, TRIALS)), len(evidence)
    shuffled = trials._replace(ends=np.random.default_rng(0).permutation(trials.ends))
    # One more trial that fits keeps the estimate above zero.
    chance = (on_epipolar_lines(matrix, shuffled).sum() + 1) / (TRIALS * count + 1)
    return Odds(separate, candidates=count, pairs=count * (count - 1) / 2, chance=chance)


def _robust_fit(estimator: Callable, poses: Poses, pixels: float) -> np.ndarray | None:
    """The matrix that an OpenCV estimator fits by MAGSAC++, to within `pixels`; None if none."""
    try:
        return estimator(poses.starts, poses.ends, cv2.USAC_MAGSAC, pixels)[0]
    except cv2.error:
        # OpenCV raises for too few points, and for some degenerate ones.
        return None
