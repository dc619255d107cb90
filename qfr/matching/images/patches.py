"""Small square pictures around interest points: cutting them out, and aligning two of them.

A patch shows the picture in its point's frame, so that two patches of one thing look alike.
"""

from __future__ import annotations

import cv2
import numpy as np

#: A patch has so many pixels each way, and reaches so many scales from its point. That holds the
#: SIFT descriptor's four cells of three scales each, with the half cell over which they fade.
PATCH, PATCH_REACH = 24, 7.5
# Only the middle is aligned, so that it can move without leaving the patch.
_ALIGNED, _ALIGNED_REACH = 16, 6.0
# Half as many steps leave a patch up to a tenth of a scale out of place.
_STEPS = 6
# Keeps a patch that shows one edge from sliding or stretching along it.
_STIFFNESS = 2e-3
# Patches are stacked for OpenCV, which samples only from pictures of under 32,767 rows.
_BATCH = 256


def grid(side: int, reach: float) -> np.ndarray:
    """Rows x, y and 1 for the pixels of a patch, in scales from its middle."""
    line = np.linspace(-reach, reach, side)
    return np.array([*np.meshgrid(line, line), np.ones((side, side))], np.float32).reshape(3, -1)


def sample(source: np.ndarray, maps: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Row k: the picture at the points `at` of a `grid`, carried by the 2 x 3 map k."""
    x, y = np.ascontiguousarray(maps.transpose(1, 0, 2), np.float32) @ at
    return cv2.remap(source, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def gradients(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Differences across and down, with a row for each patch. Those at its edge mean nothing."""
    flat, side = patches.ravel(), patches.shape[-1]
    across, down = np.zeros((2, flat.size), np.float32)
    np.subtract(flat[2:], flat[:-2], out=across[1:-1])
    np.subtract(flat[2 * side :], flat[: -2 * side], out=down[side:-side])
    return across.reshape(len(patches), -1), down.reshape(len(patches), -1)


def align(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The 2 x 3 map, in scales, that lays each first patch best on its second.

    This is Lucas and Kanade's method in its inverse compositional form, blind to brightness and
    contrast. It takes out the slant that is left between the two nearest views. Where it strays,
    the map is the identity.
    """
    maps = np.zeros((len(first), 2, 3))
    for start in range(0, len(first), _BATCH):
        batch = slice(start, start + _BATCH)
        maps[batch] = _lucas_kanade(first[batch], second[batch])
    # A map that moves two scales, or flattens the patch, has locked on to something else.
    is_near = np.linalg.norm(maps - np.eye(2, 3), axis=(1, 2)) < 2
    maps[~(is_near & (np.linalg.det(maps[..., :2]) > 0.3))] = np.eye(2, 3)
    return maps


def _lucas_kanade(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    at, count = grid(_ALIGNED, _ALIGNED_REACH), len(first)
    # Squared errors count by a Gaussian of 3.5 scales, and not at the edge, which has no gradient.
    window = np.exp(-(at[0] ** 2 + at[1] ** 2) / (4 * 3.5**2))
    window[np.abs(at[:2]).max(axis=0) == _ALIGNED_REACH] = 0
    weights = window**2 / np.sum(window**2)

    def normalised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Windowed patches at zero mean and unit norm, and the norms that they had."""
        values = (values - (values @ weights)[:, None]) * window
        norms = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + np.float32(1e-20)
        return values / norms, norms

    maps = np.tile(np.eye(2, 3, dtype=np.float32), (count, 1, 1))
    middle = _sample_patches(first, maps, at)
    template, norms = normalised(middle)
    spacing = 2 * _ALIGNED_REACH / (_ALIGNED - 1)
    slopes = np.stack(gradients(middle.reshape(count, _ALIGNED, _ALIGNED)), axis=1)
    slopes *= (window / (2 * spacing * norms))[:, None]
    jacobian = (slopes[:, :, None] * at).reshape(count, 6, -1)
    # Take out the part of each derivative that only changes the contrast.
    jacobian -= (jacobian @ template[..., None]) * template[:, None]
    # A stretch is as stiff as the shift that it makes three scales from the point.
    damping = _STIFFNESS * np.diag(np.array([9, 9, 1, 9, 9, 1], np.float32))
    pseudoinverse = np.linalg.inv(jacobian @ jacobian.mT + damping) @ jacobian
    for _ in range(_STEPS):
        errors = normalised(_sample_patches(second, maps, at))[0] - template
        maps -= maps[:, :, :2] @ (pseudoinverse @ errors[..., None]).reshape(count, 2, 3)
    return maps


def _sample_patches(patches: np.ndarray, maps: np.ndarray, at: np.ndarray) -> np.ndarray:
    """`sample`, with each map read in its own patch."""
    middle = (PATCH - 1) / 2
    x, y = np.ascontiguousarray(maps.transpose(1, 0, 2)) * (middle / PATCH_REACH) @ at
    np.clip(y, -middle, middle, out=y)
    x += middle
    y += (middle + PATCH * np.arange(len(patches), dtype=np.float32))[:, None]
    sheet = patches.reshape(-1, PATCH)
    return cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
