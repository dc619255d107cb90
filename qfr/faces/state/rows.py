"""The rows of each person's matrix Z, where Y = Z^T Z + ridge I. All classical.

Z holds the person's own pictures in several poses, and directions that everyone shares.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from scipy.linalg import helmert

from qfr.faces.amplitudes import (
    blur_matrix,
    interpolation,
    mirrored,
    roots,
    smooth,
    unit_rows,
    warped,
    warps,
)

# A head moves this many times as far as `amplitudes.poses` allows for.
_REACH = 1.3
_MOST_POSED_ROWS = 224
_VIEW_SHIFT = 1 / 16
# The pictures that show nobody: cosines up to this frequency, with this variance in all.
_PLAIN_FREQUENCY, _PLAIN_VARIANCE = 5, 0.05


@dataclass(frozen=True)
class Settings:
    """How a gallery turns pictures into matrices.

    Attributes:
        name: What kind of pictures these settings suit.
        poses: The weight of each mirrored, shifted, tilted, zoomed or turned copy of a picture,
            where the picture's own is 1.
        blur: The width of the lens's blur, as a share of the picture's side.
        views: 1, or 5 to look at the probe also shifted each way, and keep the best.
        components: How many shared directions QPCA finds.
        shared: The weight of their variance.
        symmetric: Whether their mirror images are shared too.
        ridge: The r of Y = Z^T Z + r I, before anything is added for photon noise.
        photons: The dose that probes are expected to have, if any.
    """

    name: str
    poses: float
    blur: float
    views: int
    components: int
    shared: float
    symmetric: bool
    ridge: float
    photons: float | None = None


def seen(intensities: np.ndarray, settings: Settings) -> np.ndarray:
    """Enrolled pictures as amplitudes, through the lens."""
    return unit_rows(smooth(roots(intensities, 0), settings.blur))


def own_rows(intensities: np.ndarray, settings: Settings) -> np.ndarray:
    """One person's pictures and their poses, together of unit norm."""
    faces = roots(intensities, 0)
    rows = faces
    if settings.poses:
        moves = warps(isqrt(faces.shape[1]), _REACH, True)[2:]
        moved = np.array([warped(warp, faces) for warp in moves])
        posed = np.concatenate([mirrored(faces)[None], moved, mirrored(moved)])
        # With many pictures, each takes a different few of the poses.
        step = -(-len(posed) * len(faces) // _MOST_POSED_ROWS)
        kept = np.add.outer(range(len(posed)), range(len(faces))) % step == 0
        rows = np.vstack([faces, np.sqrt(settings.poses) * posed[kept]])
    return _through_lens(rows, settings)


def deviations(intensities: np.ndarray, owners: np.ndarray, settings: Settings) -> np.ndarray:
    """How pictures of one person differ: each picture less its person's mean.

    Where nobody has two different pictures, a pose of each stands in for the second.
    """
    faces = seen(intensities, settings)
    rows = np.vstack([_contrasts(faces[owners == person]) for person in np.unique(owners)])
    if np.abs(rows).max(initial=0) < 1e-9:
        moves = warps(isqrt(faces.shape[1]))[2:]
        posed = [moves[index % len(moves)] @ face for index, face in enumerate(faces)]
        rows = (faces - np.array(posed)) / np.sqrt(2)
    return rows


def shared_rows(variances: np.ndarray, components: np.ndarray, settings: Settings) -> np.ndarray:
    """The shared directions, each times its standard deviation."""
    rows = components * np.sqrt(settings.shared * np.maximum(variances, 0))[:, None]
    return np.vstack([rows, mirrored(rows)]) / np.sqrt(2) if settings.symmetric else rows


def plain_rows(size: int, settings: Settings) -> np.ndarray:
    """The own rows of nobody: flat and gently shaded pictures, which a face must beat."""
    top = min(_PLAIN_FREQUENCY, size // 4)
    waves = np.cos(np.pi * np.outer(range(top + 1), np.arange(size) + 0.5) / size)
    pairs = [(i, j) for i in range(top + 1) for j in range(top + 1 - i)]
    rows = unit_rows(np.array([np.outer(waves[i], waves[j]).ravel() for i, j in pairs]))
    spread = np.array([1 / np.hypot(i, j) for i, j in pairs[1:]])
    rows[1:] *= (np.sqrt(_PLAIN_VARIANCE) * unit_rows(spread))[:, None]
    return _through_lens(rows, settings)


def lenses(size: int, settings: Settings, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For `count` views, the matrices that act down and across the probe. The first is straight."""
    blur, axis = blur_matrix(size, settings.blur), np.arange(size) - (size - 1) / 2
    shifted = [blur @ interpolation(axis + way * _VIEW_SHIFT * size, size) for way in (1, -1)]
    views = [(blur, blur), *((lens, blur) for lens in shifted), *((blur, lens) for lens in shifted)]
    return views[:count]


def _through_lens(rows: np.ndarray, settings: Settings) -> np.ndarray:
    blurred = smooth(rows, settings.blur)
    return blurred / np.linalg.norm(blurred)


def _contrasts(faces: np.ndarray) -> np.ndarray:
    """One row fewer than `faces`, with the scatter of their deviations from their mean."""
    # QPCA's cost grows with the rows, and deviations that sum to zero hold one too many.
    return helmert(len(faces)) @ faces
