"""The rows of each person's matrix Z, where Y = Z^T Z + r I, and the lens. All classical.

Z holds the person's own pictures in several poses, and directions that everyone shares. A probe's
photon passes a lens, which blurs it and cuts off high frequencies, so the rows pass it too.

A stored gallery makes its rows anew from its pictures, so the constants here and in
`pictures.poses` are part of the file's format. A change to one needs a new field of the settings.
"""

from dataclasses import dataclass, replace
from math import ceil, isqrt

import numpy as np
from scipy.linalg import helmert, orth

from qfr.faces.pictures.amplitudes import (
    Pictures,
    blur_matrix,
    cosine_matrix,
    separable,
    smooth,
    to_amplitudes,
    unit_rows,
)
from qfr.faces.pictures.poses import interpolation, mirrored, moved, warps

# A pose moves a face this many times as far as `pictures.poses` does by default. Accuracy is much
# the same at 1.
_POSE_REACH = 1.3
# The most rows of poses for one person. With the others, Z then has about 2^8 rows for QPCA.
_MAX_POSED_ROWS = 224
# A smooth change of light is a sum of cosines up to this frequency. With 1, 2 or 5, small
# galleries of Yale B lose one to three points of accuracy.
_LIGHT_FREQUENCY = 3
# How far a view shifts the probe, as a share of its side.
_VIEW_SHIFT = 1 / 16
# The background model: cosines up to this frequency, with this variance in all. With a flat
# picture alone, small galleries of Yale B name half of the pictures that show no face, and not 2%.
_BACKGROUND_FREQUENCY, _BACKGROUND_VARIANCE = 5, 0.05

#: A separable filter: the matrix that acts on a picture's columns, and the one for its rows.
Lens = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class StateSettings:
    """How a "state" gallery turns pictures into matrices. Gallery files store these names.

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

    descriptor = "state"


# Poses and blur help loose crops, and ruin aligned faces under hard light, where fine detail
# is all that the lighting leaves alone. No one setting suits both.
LOOSE = StateSettings(
    "loose", poses=0.2, blur=0.025, views=5, components=16, shared=0.15, symmetric=False, ridge=1e-5
)
STEADY = StateSettings(
    "steady", poses=0.03, blur=0.02, views=1, components=24, shared=0.5, symmetric=True, ridge=1e-5
)
ALIGNED = StateSettings(
    "aligned", poses=0.0, blur=0.0, views=1, components=48, shared=1.0, symmetric=True, ridge=3e-5
)
# A few pictures show too little of how light varies, so each is also relit.
RELIT = replace(ALIGNED, name="relit", ridge=1e-5, relit=0.16)


def own_rows(faces: np.ndarray, settings: StateSettings) -> np.ndarray:
    """One person's amplitudes with their posed and relit copies, together of unit norm."""
    rows = [faces]
    if settings.poses:
        moves = np.array(list(moved(faces, _POSE_REACH, turns=True)))
        posed = np.concatenate([mirrored(faces)[None], moves, mirrored(moves)])
        # With many pictures, each takes a different few of the poses.
        step = ceil(len(posed) * len(faces) / _MAX_POSED_ROWS)
        kept = np.add.outer(range(len(posed)), range(len(faces))) % step == 0
        rows.append(np.sqrt(settings.poses) * posed[kept])
    if settings.relit:
        patterns, _ = _cosine_patterns(isqrt(faces.shape[1]), _LIGHT_FREQUENCY)
        lights = patterns[1:]  # the first is flat, and would change nothing
        rows += [np.sqrt(settings.relit) * face * lights for face in faces]
    return _blurred_to_unit_norm(np.vstack(rows), settings)


def background_rows(size: int, settings: StateSettings) -> np.ndarray:
    """The background model's own rows: flat and gently shaded pictures, which a face must beat."""
    patterns, frequencies = _cosine_patterns(size, _BACKGROUND_FREQUENCY)
    # As in ordinary scenes, a wave's amplitude falls in proportion to its frequency.
    weights = np.append(1, np.sqrt(_BACKGROUND_VARIANCE) * unit_rows(1 / frequencies[1:]))
    return _blurred_to_unit_norm(unit_rows(patterns) * weights[:, None], settings)


def deviations(pictures: Pictures, settings: StateSettings) -> np.ndarray:
    """Rows with the scatter of each picture about its person's mean, for the shared directions.

    Where nobody has two different pictures, a pose of each stands in for the second.
    """
    faces = unit_rows(smooth(to_amplitudes(pictures.intensities), settings.blur))
    people = [faces[pictures.owners == person] for person in range(pictures.people)]
    # Helmert's contrasts have that scatter in one row fewer, and QPCA's cost grows with the rows.
    rows = np.vstack([helmert(len(own)) @ own for own in people])
    if np.allclose(rows, 0, atol=1e-9):
        moves = warps(pictures.size)
        posed = [moves[index % len(moves)] @ face for index, face in enumerate(faces)]
        return (faces - np.array(posed)) / np.sqrt(2)
    return rows


def lighting_variance(pictures: Pictures) -> float:
    """The share of a median picture that is a smooth change of light from its person's mean."""
    lights, _ = _cosine_patterns(pictures.size, _LIGHT_FREQUENCY)
    shares = []
    for faces in map(pictures.of, range(pictures.people)):
        mean = unit_rows(faces.mean(axis=0))
        relit_means = orth((mean * lights).T)  # a basis, which spans the mean itself too
        shares.append(np.sum((faces @ relit_means) ** 2, axis=1) - (faces @ mean) ** 2)
    return float(np.median(np.concatenate(shares)))


def lenses(size: int, settings: StateSettings) -> list[Lens]:
    """The lens for each view of a probe: as it is, and then shifted in each of four directions."""
    lens = aperture(size, settings.resolution) @ blur_matrix(size, settings.blur)
    axis = np.arange(size) - (size - 1) / 2
    shifted = [lens @ interpolation(axis + way * _VIEW_SHIFT * size, size) for way in (1, -1)]
    views = [(lens, lens), *((one, lens) for one in shifted), *((lens, one) for one in shifted)]
    return views[: settings.views]


def aperture(size: int, resolution: int | None) -> np.ndarray:
    """The matrix that gives the lowest frequencies of one axis, or the identity if it keeps all."""
    if resolution is None or resolution >= size:
        return np.eye(size)
    return cosine_matrix(size, resolution)


def low_frequencies(rows: np.ndarray, resolution: int | None) -> np.ndarray:
    """Each row of pixels as its lowest `resolution` x `resolution` cosine coefficients."""
    size = isqrt(rows.shape[-1])
    low_pass = aperture(size, resolution)
    if len(low_pass) == size:
        return rows
    return separable(low_pass, low_pass, rows)


def _cosine_patterns(size: int, highest: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosine pictures up to a frequency, from the flat one on; and each one's frequency."""
    # In a tiny picture, a finer wave would be the face itself.
    highest = min(highest, size // 4)
    waves = np.cos(np.pi * np.outer(range(highest + 1), np.arange(size) + 0.5) / size)
    pairs = [(i, j) for i in range(highest + 1) for j in range(highest + 1 - i)]
    patterns = np.array([np.outer(waves[i], waves[j]).ravel() for i, j in pairs])
    return patterns, np.hypot(*np.transpose(pairs))


def _blurred_to_unit_norm(rows: np.ndarray, settings: StateSettings) -> np.ndarray:
    blurred = smooth(rows, settings.blur)
    return blurred / np.linalg.norm(blurred)
