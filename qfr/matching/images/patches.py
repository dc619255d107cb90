"""Small square pictures around interest points: cutting them out, and aligning two of them.

A patch shows the picture in its point's frame, so that two patches of one thing look alike.
"""

from __future__ import annotations

import cv2
import numpy as np

#: A patch's side in pixels, and how many scales it reaches from its point. That holds the SIFT
#: descriptor's four cells of three scales each, with the half cell over which they fade.
PATCH_SIDE, PATCH_REACH = 24, 7.5
# The same for the middle part, which alone is aligned, so that it can move within the patch.
_ALIGNED_SIDE, _ALIGNED_REACH = 16, 6.0
# In the alignment, squared errors are weighted by a Gaussian this many scales wide. It falls to
# about a quarter at the edge of the aligned part, where a wrong slant moves pixels most.
_WINDOW_WIDTH = 3.5
# The steps of the alignment. Half as many leave a patch up to a tenth of a scale out of place.
_STEPS = 6
# Damps each step, so that a patch that shows one edge does not slide or stretch along it.
_STIFFNESS = 2e-3
# An alignment has locked on to something else if its map is this far from the identity, in scales,
# or flattens the patch to this share of its area.
_MAX_CHANGE, _MIN_AREA = 2, 0.3
# Patches are stacked for OpenCV, which samples only from pictures of under 32,767 rows.
_BATCH = 256


def grid(side: int, reach: float) -> np.ndarray:
    """Rows x, y and 1 for the pixels of a patch, in scales from its middle."""
    line = np.linspace(-reach, reach, side)
    return np.array([*np.meshgrid(line, line), np.ones((side, side))], np.float32).reshape(3, -1)


def sample(source: np.ndarray, maps: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Row k: the picture's values at the `samples` of a `grid`, once 2 x 3 map k has moved them."""
    x, y = np.ascontiguousarray(maps.transpose(1, 0, 2), np.float32) @ samples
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
    is_near = np.linalg.norm(maps - np.eye(2, 3), axis=(1, 2)) < _MAX_CHANGE
    keeps_area = np.linalg.det(maps[..., :2]) > _MIN_AREA
    maps[~(is_near & keeps_area)] = np.eye(2, 3)
    return maps


def _lucas_kanade(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The maps of `align` for one batch, before those that strayed are reset."""
    samples, count = grid(_ALIGNED_SIDE, _ALIGNED_REACH), len(first)
    # The window multiplies errors before they are squared, so it is the Gaussian's root. It is 0 at
    # the edge, which has no gradient.
    window = np.exp(-(samples[0] ** 2 + samples[1] ** 2) / (4 * _WINDOW_WIDTH**2))
    window[np.abs(samples[:2]).max(axis=0) == _ALIGNED_REACH] = 0
    weights = window**2 / np.sum(window**2)

    def normalised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Windowed patches at zero mean and unit norm, and the norms that they had."""
        values = (values - (values @ weights)[:, None]) * window
        norms = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + np.float32(1e-20)
        return values / norms, norms

    maps = np.tile(np.eye(2, 3, dtype=np.float32), (count, 1, 1))
    middle = _sample_patches(first, maps, samples)
    template, norms = normalised(middle)
    spacing = 2 * _ALIGNED_REACH / (_ALIGNED_SIDE - 1)
    slopes = np.stack(gradients(middle.reshape(count, _ALIGNED_SIDE, _ALIGNED_SIDE)), axis=1)
    slopes *= (window / (2 * spacing * norms))[:, None]
    # How each pixel of the template changes with each of the map's six entries.
    jacobian = (slopes[:, :, None] * samples).reshape(count, 6, -1)
    # Take out the part of each derivative that only changes the contrast.
    jacobian -= (jacobian @ template[..., None]) * template[:, None]
    # A linear entry moves a pixel three scales out 3 times as far as a shift, so is damped 9 times
    # as much.
    damping = _STIFFNESS * np.diag(np.array([9, 9, 1, 9, 9, 1], np.float32))
    pseudoinverse = np.linalg.inv(jacobian @ jacobian.mT + damping) @ jacobian
    for _ in range(_STEPS):
        errors = normalised(_sample_patches(second, maps, samples))[0] - template
        maps -= maps[:, :, :2] @ (pseudoinverse @ errors[..., None]).reshape(count, 2, 3)
    return maps


def _sample_patches(patches: np.ndarray, maps: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Like `sample`, but row k is read from patch k. Maps are in scales from the patch's middle."""
    middle = (PATCH_SIDE - 1) / 2
    x, y = np.ascontiguousarray(maps.transpose(1, 0, 2)) * (middle / PATCH_REACH) @ samples
    # The patches are stacked into one tall picture, so y must not stray into the next one.
    np.clip(y, -middle, middle, out=y)
    x += middle
    y += (middle + PATCH_SIDE * np.arange(len(patches), dtype=np.float32))[:, None]
    sheet = patches.reshape(-1, PATCH_SIDE)
    return cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
