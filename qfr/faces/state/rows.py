"""The rows of each person's matrix Z, where Y = Z^T Z + ridge I. All classical.

Z holds the person's own pictures in several poses, and directions that everyone shares.
"""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np
from scipy.fft import dct
from scipy.linalg import helmert, orth

from qfr.faces.pictures.amplitudes import (
    blur_matrix,
    interpolation,
    mirrored,
    roots,
    separable,
    smooth,
    unit_rows,
    warped,
    warps,
)

# A head moves this many times as far as `amplitudes.poses` allows for.
_REACH = 1.3
# With the shared rows, a person's Gram matrix then stays near 8 qubits.
_MAX_POSED_ROWS = 224
# A smooth change of light is a sum of cosines up to this frequency.
_LIGHT_FREQUENCY = 3
# How far a view shifts the probe, as a share of its side.
_VIEW_SHIFT = 1 / 16
# The background model: cosines up to this frequency, with this variance in all.
_BACKGROUND_FREQUENCY, _BACKGROUND_VARIANCE = 5, 0.05

#: The matrices that act down and across a picture.
Lens = tuple[np.ndarray, np.ndarray]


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
        solver: "eigenbasis" or "qsvt": how a circuit applies Y^-1.
        rank: How many of each person's leading eigenvectors are kept. None keeps them all.
        resolution: The lens passes this many of the lowest frequencies on each axis. None passes
            them all.
        relit: The weight of each copy of a picture under a smooth change of light.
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
    solver: str = "eigenbasis"
    rank: int | None = None
    resolution: int | None = None
    relit: float = 0.0


# Poses and blur help loose crops, and ruin aligned faces under hard light, where fine detail
# is all that the lighting leaves alone. No one setting suits both.
LOOSE = Settings("loose", 0.2, 0.025, 5, 16, 0.15, False, 1e-5)
STEADY = Settings("steady", 0.03, 0.02, 1, 24, 0.5, True, 1e-5)
ALIGNED = Settings("aligned", 0.0, 0.0, 1, 48, 1.0, True, 3e-5)
# A few pictures show too little of how light varies, so each is also relit.
RELIT = replace(ALIGNED, name="relit", ridge=1e-5, relit=0.16)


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
        step = -(-len(posed) * len(faces) // _MAX_POSED_ROWS)
        kept = np.add.outer(range(len(posed)), range(len(faces))) % step == 0
        rows = np.vstack([faces, np.sqrt(settings.poses) * posed[kept]])
    if settings.relit:
        lights = _cosines(isqrt(faces.shape[1]), _LIGHT_FREQUENCY)[0][1:]
        rows = np.vstack([rows, *(np.sqrt(settings.relit) * face * lights for face in faces)])
    return _through_lens(rows, settings)


def lighting_variance(intensities: np.ndarray, owners: np.ndarray) -> float:
    """The share of a median picture that is a smooth change of light from its person's mean."""
    faces = roots(intensities, 0)
    lights = _cosines(isqrt(faces.shape[1]), _LIGHT_FREQUENCY)[0]
    shares = []
    for person in np.unique(owners):
        own = faces[owners == person]
        mean = unit_rows(own.mean(axis=0))
        shares.append(np.sum((own @ orth((mean * lights).T)) ** 2, axis=1) - (own @ mean) ** 2)
    return float(np.median(np.concatenate(shares)))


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


def background_rows(size: int, settings: Settings) -> np.ndarray:
    """The background model's own rows: flat and gently shaded pictures, which a face must beat."""
    patterns, frequencies = _cosines(size, _BACKGROUND_FREQUENCY)
    rows, spread = unit_rows(patterns), 1 / frequencies[1:]
    rows[1:] *= (np.sqrt(_BACKGROUND_VARIANCE) * unit_rows(spread))[:, None]
    return _through_lens(rows, settings)


def lenses(size: int, settings: Settings, count: int) -> list[Lens]:
    """The lens for each of `count` views. The first is straight."""
    lens = aperture(size, settings.resolution) @ blur_matrix(size, settings.blur)
    axis = np.arange(size) - (size - 1) / 2
    shifted = [lens @ interpolation(axis + way * _VIEW_SHIFT * size, size) for way in (1, -1)]
    views = [(lens, lens), *((one, lens) for one in shifted), *((lens, one) for one in shifted)]
    return views[:count]


def aperture(size: int, resolution: int | None) -> np.ndarray:
    """The first rows of the cosine transform on one axis, or the identity if none is cut off."""
    if resolution is None or resolution >= size:
        return np.eye(size)
    return dct(np.eye(size), axis=0, norm="ortho")[:resolution]


def low_frequencies(rows: np.ndarray, resolution: int | None) -> np.ndarray:
    """Rows of pixels, through the aperture."""
    size = isqrt(rows.shape[-1])
    if resolution is None or resolution >= size:
        return rows
    return separable(aperture(size, resolution), aperture(size, resolution), rows)


def _cosines(size: int, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosine patterns up to a frequency, from the flat one on; and each one's frequency."""
    top = min(top, size // 4)
    waves = np.cos(np.pi * np.outer(range(top + 1), np.arange(size) + 0.5) / size)
    pairs = [(i, j) for i in range(top + 1) for j in range(top + 1 - i)]
    patterns = np.array([np.outer(waves[i], waves[j]).ravel() for i, j in pairs])
    return patterns, np.hypot(*np.transpose(pairs))


def _through_lens(rows: np.ndarray, settings: Settings) -> np.ndarray:
    blurred = smooth(rows, settings.blur)
    return blurred / np.linalg.norm(blurred)


def _contrasts(faces: np.ndarray) -> np.ndarray:
    """One row fewer than `faces`, with the scatter of their deviations from their mean."""
    # QPCA's cost grows with the rows, and deviations that sum to zero hold one too many.
    return helmert(len(faces)) @ faces
