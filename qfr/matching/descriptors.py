"""Feature vectors for interest points, and the labelled graph that they make."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_choice
from qfr.matching.points import PATCH, TILTS, InterestPoints, interest_points

_ORIENTATIONS = 4
_WAVELENGTHS = (6.0, 12.0)
#: The log-polar grid: each ring's radius and the width of its cells, in patch pixels.
_RINGS = ((0.0, 2.2), (5.5, 2.4), (11.0, 3.6))
_SECTORS = 8
_BATCH = 128


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A picture as the paper sees it: unit `features` label vertices, and geometry edges."""

    points: InterestPoints
    features: np.ndarray

    def geometry(self, chosen: np.ndarray) -> np.ndarray:
        """g[i, j] among the `chosen` vertices: where j lies, in the frame of i.

        That is the same after any translation, rotation or scaling of the picture.
        """
        positions, frames = self.points.positions[chosen], self.points.frames[chosen]
        return (positions - positions[:, None]) @ np.linalg.inv(frames).transpose(0, 2, 1)


def labelled_graph(
    image: ArrayLike, descriptor: str = "sift", points: int = 2000, tilts: int = TILTS
) -> LabelledGraph:
    """A picture's interest points with their feature vectors."""
    as_choice(descriptor, "descriptor", DESCRIPTORS)
    found = interest_points(image, points, tilts)
    return LabelledGraph(found, describe(found, descriptor))


def describe(points: InterestPoints, descriptor: str = "sift") -> np.ndarray:
    """A unit vector for each point, whose scalar products measure similarity."""
    compute = DESCRIPTORS[as_choice(descriptor, "descriptor", DESCRIPTORS)]
    if not len(points):
        return np.zeros((0, 1), np.float32)
    starts = range(0, len(points), _BATCH)
    energies = np.vstack([compute(points.patches[start : start + _BATCH]) for start in starts])
    # The root keeps a few strong edges from outweighing everything else (as in RootSIFT).
    return np.sqrt(energies / np.maximum(energies.sum(axis=1, keepdims=True), 1e-30))


def _gabor(patches: np.ndarray) -> np.ndarray:
    """Odd Gabor responses, split by sign and summed over the cells of a log-polar grid."""
    # The patches are stacked, with margins, so that one call filters them all.
    sheet = np.pad(patches, [(0, 0), (4, 4), (0, 0)], mode="edge").reshape(-1, PATCH)
    cells = _cells()
    parts = []
    for kernel in _wavelets():
        response = cv2.filter2D(sheet, -1, kernel, borderType=cv2.BORDER_REPLICATE)
        response = response.reshape(len(patches), -1, PATCH)[:, 4:-4].reshape(len(patches), -1)
        signed, size = response @ cells, np.abs(response) @ cells
        parts += [size + signed, size - signed]
    return np.maximum(np.hstack(parts), 0)


def _sift(patches: np.ndarray) -> np.ndarray:
    """OpenCV's SIFT descriptor of each upright patch."""
    low, span = patches.min(axis=(1, 2), keepdims=True), np.ptp(patches, axis=(1, 2), keepdims=True)
    sheet = ((patches - low) / np.maximum(span, 1e-12) * 255).astype(np.uint8).reshape(-1, PATCH)
    middle = (PATCH - 1) / 2
    # A keypoint's size is two scales, and its descriptor's five cells of three scales fill a patch.
    keypoints = [cv2.KeyPoint(middle, middle + PATCH * i, 4.0, 0) for i in range(len(patches))]
    return cv2.SIFT.create(nOctaveLayers=1, sigma=0.7).compute(sheet, keypoints)[1]


@cache
def _wavelets() -> list[np.ndarray]:
    angles = np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS
    kernels = [
        cv2.getGaborKernel(
            (9, 9) if length > 8 else (5, 5), length / 6, angle, length, 1, np.pi / 2
        )
        for length in _WAVELENGTHS
        for angle in angles
    ]
    return [(kernel / np.abs(kernel).sum()).astype(np.float32) for kernel in kernels]


@cache
def _cells() -> np.ndarray:
    """Column c: the weight of each patch pixel in cell c."""
    y, x = np.indices((PATCH, PATCH)).reshape(2, -1) - (PATCH - 1) / 2
    cells = [
        np.exp(
            -0.5
            * np.abs(x + 1j * y - radius * np.exp(2j * np.pi * sector / _SECTORS)) ** 2
            / width**2
        )
        / width**2
        for radius, width in _RINGS
        for sector in range(_SECTORS if radius else 1)
    ]
    # Rounding cuts off the tails, whose subnormal numbers would slow every product.
    return np.round(cells, 6).astype(np.float32).T


DESCRIPTORS = {"gabor": _gabor, "sift": _sift}
