"""Small square pictures around interest points: cutting them out, and aligning two of them."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

PATCH = 24
#: A patch reaches this many scales from its point.
PATCH_REACH = 7.5
# Only the middle is aligned, so that it can move without leaving the patch.
_ALIGNED, _ALIGNED_REACH = 16, 6.0
# Half as many steps leave a patch up to a tenth of a scale out of place.
_STEPS = 6
# Keeps a patch that shows one edge from sliding or stretching along it.
_STIFFNESS = 2e-3
# OpenCV samples only from pictures of under 32,767 rows.
_BATCH = 256


@cache
def grid(side: int = PATCH, reach: float = PATCH_REACH) -> np.ndarray:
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
    parts = [slice(start, start + _BATCH) for start in range(0, len(first), _BATCH)]
    maps = np.concatenate([np.zeros((0, 2, 3)), *(_align(first[p], second[p]) for p in parts)])
    change = maps - np.eye(2, 3)
    near = np.linalg.norm(change, axis=(1, 2)) < 2
    maps[~(near & (np.linalg.det(maps[..., :2]) > 0.3))] = np.eye(2, 3)
    return maps


def _align(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    at, count = (
        grid(  # Only the middle is aligned, so that it can move without leaving the patch.
            _ALIGNED, _ALIGNED_REACH
        ),
        len(first),
    )
    window = np.exp(-(at[0] ** 2 + at[1] ** 2) / (4 * 3.5**2)) * (
        np.abs(at[:2]).max(axis=0) < 0.99 * _ALIGNED_REACH
    )
    share = window**2 / np.sum(window**2)

    def standard(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = (values - (values @ share)[:, None]) * window
        size = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None] + np.float32(1e-20)
        return values / size, size

    maps = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    patch = _within(first, maps, at)
    template, size = standard(patch)
    spacing = 2 * _ALIGNED_REACH / (_ALIGNED - 1)
    slopes = np.stack(gradients(patch.reshape(count, _ALIGNED, _ALIGNED)), axis=1)
    slopes *= (window / (2 * spacing * size))[:, None]
    jacobian = (slopes[:, :, None] * at).reshape(count, 6, -1)
    jacobian -= (jacobian @ template[..., None]) * template[:, None]
    prior = _STIFFNESS * np.diag(np.array([9, 9, 1, 9, 9, 1], np.float32))
    solve = np.linalg.inv(jacobian @ jacobian.transpose(0, 2, 1) + prior) @ jacobian
    for _ in range(_STEPS):
        seen = standard(_within(second, maps, at))[0]
        step = (solve @ (seen - template)[..., None]).reshape(count, 2, 3)
        maps[:, :2] -= maps[:, :2, :2] @ step
    return maps[:, :2]


def _within(patches: np.ndarray, maps: np.ndarray, at: np.ndarray) -> np.ndarray:
    """`sample`, with each map read in its own patch."""
    middle = (PATCH - 1) / 2
    x, y = np.ascontiguousarray(maps[:, :2].transpose(1, 0, 2)) * (middle / PATCH_REACH) @ at
    np.clip(y, -middle, middle, out=y)
    x += middle
    y += (middle + PATCH * np.arange(len(patches), dtype=np.float32))[:, None]
    sheet = patches.reshape(-1, PATCH)
    return cv2.remap(sheet, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
