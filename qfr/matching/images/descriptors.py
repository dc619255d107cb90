"""Feature vectors for interest points, computed from their patches."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice
from qfr.errors import InputError
from qfr.matching.images.patches import PATCH_REACH, PATCH_SIDE, gradients
from qfr.matching.images.points import InterestPoints

# Each Gabor wavelet's wavelength and side, in patch pixels. They are an octave apart.
_WAVELETS = ((4.5, 5), (9.0, 7))
# The number of directions in which each wavelet is applied.
_DIRECTIONS = 4
# For each ring of the log-polar grid: its radius and its cells' width in patch pixels, and its
# number of cells.
_RINGS = ((0.0, 1.6, 1), (4.1, 1.8, 8), (8.2, 2.7, 8))
# Lowe's limit on one entry of a SIFT vector, as a share of its norm.
_MAX_SIFT_ENTRY = 0.2
# This many patches stay in the processor's cache.
_BATCH = 96


@explicit
def describe(points: InterestPoints, descriptor: str = "sift") -> np.ndarray:
    """A unit vector for each point, whose scalar products measure similarity.

    Args:
        points: From `interest_points`.
        descriptor: "sift", histograms of the gradient; or "gabor", Gabor responses pooled on a
            log-polar grid, in place of the unpublished CONGAS of Neven, Rose and Macready.

    Returns:
        One row for each point. That of a blank patch is zero.

    Examples:
        >>> from skimage.data import coins
        >>> from qfr.matching import describe, interest_points
        >>> describe(interest_points(coins()[:80, :80], 20, tilts=0)).shape[1]
        128
    """
    compute = DESCRIPTORS[as_choice(descriptor, "descriptor", DESCRIPTORS)]
    if points.patches is None:
        raise InputError("these points have no patches to describe; use interest_points")
    if not len(points):  # no rows, but the descriptor's number of columns
        return compute(np.zeros((1, PATCH_SIDE, PATCH_SIDE), np.float32))[:0]
    starts = range(0, len(points), _BATCH)
    energies = np.vstack([compute(points.patches[start : start + _BATCH]) for start in starts])
    # The root keeps a few strong edges from outweighing everything else (as in RootSIFT).
    return np.sqrt(energies / np.maximum(energies.sum(axis=1, keepdims=True), 1e-30))


def _gabor(patches: np.ndarray) -> np.ndarray:
    """Odd Gabor responses, split by sign and summed over the cells of a log-polar grid."""
    # The patches are stacked, with margins, so that one call filters them all.
    margin = max(side for _, side in _WAVELETS) // 2
    sheet = np.pad(patches, [(0, 0), (margin, margin), (0, 0)], mode="edge").reshape(-1, PATCH_SIDE)
    cells = _polar_cells()
    parts = []
    for kernel in _wavelets():
        response = cv2.filter2D(sheet, -1, kernel, borderType=cv2.BORDER_REPLICATE)
        response = response.reshape(len(patches), -1, PATCH_SIDE)[:, margin:-margin]
        response = response.reshape(len(patches), -1)
        signed, absolute = response @ cells, np.abs(response) @ cells
        parts += [absolute + signed, absolute - signed]
    return np.maximum(np.hstack(parts), 0)


def _sift(patches: np.ndarray) -> np.ndarray:
    """Histograms of the gradient after Lowe: eight directions in each of 4 x 4 cells.

    Lowe shares a gradient g between two directions by its angle. Here a direction's weight is
    max(component - |g| cos 45, 0), which needs no angle.
    """
    across, down = gradients(patches)  # a row of pixels for each patch
    # The weight is max(component, cutoff) - cutoff, and the cutoff is taken off after pooling.
    cos_45 = 0.5**0.5
    cutoff = cv2.magnitude(across, down) * cos_45
    cells, negative_cutoff, parts = _square_cells(), -cutoff, []
    # Each of four components serves a direction and its opposite.
    for along in (across, (across + down) * cos_45, down, (down - across) * cos_45):
        parts += [np.maximum(along, cutoff) @ cells, -(np.minimum(along, negative_cutoff) @ cells)]
    histograms = np.maximum(np.hstack(parts) - np.tile(cutoff @ cells, len(parts)), 0)
    return np.minimum(
        histograms, _MAX_SIFT_ENTRY * np.linalg.norm(histograms, axis=1, keepdims=True)
    )


@cache
def _square_cells() -> np.ndarray:
    """Column c: the weight of each patch pixel in cell c."""
    # Lengths are in multiples of the point's scale.
    line = np.linspace(-PATCH_REACH, PATCH_REACH, PATCH_SIDE)[:, None]
    cell_width = 3
    centres = np.array([-1.5, -0.5, 0.5, 1.5])  # in cells
    # A pixel is shared between the two nearest cells each way, under a Gaussian two cells wide.
    shares = np.maximum(1 - np.abs(line / cell_width - centres), 0)
    weights = shares * np.exp(-0.5 * (line / (2 * cell_width)) ** 2)
    return np.kron(weights, weights).astype(np.float32)


@cache
def _wavelets() -> list[np.ndarray]:
    """Odd Gabor kernels, each under a Gaussian whose width is a sixth of its wavelength."""
    kernels = [
        cv2.getGaborKernel((side, side), length / 6, angle, length, 1, np.pi / 2)
        for length, side in _WAVELETS
        for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
    ]
    return [(kernel / np.abs(kernel).sum()).astype(np.float32) for kernel in kernels]


@cache
def _polar_cells() -> np.ndarray:
    """Column c: the weight of each patch pixel in cell c."""
    y, x = np.indices((PATCH_SIDE, PATCH_SIDE)).reshape(2, -1) - (PATCH_SIDE - 1) / 2
    cells = []
    for radius, width, sectors in _RINGS:
        for centre in radius * np.exp(2j * np.pi * np.arange(sectors) / sectors):
            cells.append(np.exp(-0.5 * np.abs(x + 1j * y - centre) ** 2 / width**2) / width**2)
    # Rounding cuts off the tails, whose subnormal numbers would slow every product.
    return np.round(cells, 6).astype(np.float32).T


DESCRIPTORS = {"gabor": _gabor, "sift": _sift}
