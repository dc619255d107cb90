"""The classical map from a picture to a state of a few qubits, in which faces differ greatly.

As pictures, two people's faces differ by about 1% in fidelity, which a device's noise drowns. The
divergence is the same for T X T^T and T Y T^T as for X and Y, so T may whiten the variation within
people. Subtracting the mean face and keeping a few directions are approximations on top of that.
"""

from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, lapack
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import svd_flip

from qfr.faces.pictures.amplitudes import (
    Pictures,
    cosine_matrix,
    separable,
    to_amplitudes,
    unit_rows,
)
from qfr.faces.pictures.exposure import amplitude_variance
from qfr.faces.pictures.poses import mirrored, moved

# A few people's means span few directions, so this much of the scatter within fills the rest.
# Without it, galleries of ten name about 6 fewer in 100 of their own people's probes.
_WITHIN_SHARE = 0.1


@dataclass(frozen=True)
class ReducedSettings:
    """How a "reduced" gallery turns pictures into states.

    Attributes:
        name: What kind of pictures these settings suit.
        poses: The weight of each moved or mirrored copy of a picture, where its own is 1.
        frequencies: How many of the lowest cosines along each axis are looked at.
        shrinkage: What is added to the variance within people in every direction, as a share of
            that variance's sum.
        symmetric: Whether the mirror image of each variation counts as one too.
        ridge: The r of Y = Z^T Z + r I.
        qubits: The width of the state.
        photons: The dose that probes are expected to have, if any.
    """

    name: str
    poses: float
    frequencies: int
    shrinkage: float
    symmetric: bool
    ridge: float = 0.05
    qubits: int = 5
    photons: float | None = None

    descriptor = "reduced"


#: Poses help loose crops, and ruin aligned faces under hard light. The first is the usual one.
REDUCED_CANDIDATES = (
    ReducedSettings("loose", poses=0.4, frequencies=20, shrinkage=4e-4, symmetric=False),
    ReducedSettings("aligned", poses=0.0, frequencies=28, shrinkage=3e-4, symmetric=True),
)


class Whitening(NamedTuple):
    """The map from a face to its state, which is these entries, scaled to unit length:

    - A constant 1. A circuit cannot tell a state from its negative, and without this entry the
      second of two people would be the negative of the first.
    - The whitened face's parts along `directions`. They are scaled so that a usual person's have
      the squared length people - 1, which makes the states of evenly spread people orthogonal.
    - The length of all that the directions miss, over sqrt(people). Few people fix few directions,
      and then only this entry tells a stranger from them.

    Attributes:
        origin: The mean face's amplitudes.
        transform: T, which whitens the low frequencies of a face less the origin.
        directions: Orthonormal columns in the whitened space, padded with zeros.
        means: Each person's mean face, whitened.
    """

    origin: np.ndarray
    transform: np.ndarray
    directions: np.ndarray
    means: np.ndarray

    @classmethod
    def fit(cls, pictures: Pictures, settings: ReducedSettings) -> "Whitening":
        """The directions in which people differ most, in units of how one person's pictures do."""
        owners = pictures.owners
        posed, weights = _posed(to_amplitudes(pictures.intensities), settings)
        faces = np.tensordot(weights, posed, 1)
        means = np.array([faces[owners == person].mean(axis=0) for person in np.unique(owners)])
        origin = means.mean(axis=0)
        deviations = np.concatenate((posed - means[owners]) * np.sqrt(weights)[:, None, None])
        if settings.symmetric:
            deviations = np.vstack([deviations, mirrored(deviations)]) / np.sqrt(2)
        cosines = cosine_matrix(pictures.size, settings.frequencies)
        deviations, means = (separable(cosines, cosines, x) for x in (deviations, means - origin))
        within, between = deviations.T @ deviations / len(owners), means.T @ means / len(means)

        # People whose pictures do not vary at all still need a floor.
        floor = settings.shrinkage * max(np.trace(within), 1e-3 * np.trace(between), 1e-12)
        if settings.photons:
            floor += amplitude_variance(settings.photons)
        # The inverse of the Cholesky factor whitens.
        transform = lapack.dtrtri(cholesky(within + floor * np.eye(len(within))))[0]
        spread = transform.T @ (between + _WITHIN_SHARE * within) @ transform
        # The state's first and last entries are not directions.
        count, side = 2**settings.qubits - 2, len(spread)
        directions = eigh(spread, subset_by_index=[max(side - count, 0), side - 1])[1][:, ::-1]
        # A resumed run must build the same circuits, so the signs are fixed.
        directions, _ = svd_flip(directions, None)
        directions = np.pad(directions, [(0, 0), (0, max(count - side, 0))])
        length = np.linalg.norm(means @ transform @ directions) / np.sqrt(len(means))
        transform *= np.sqrt(len(means) - 1) / max(length, 1e-12)
        return cls(origin, transform, directions, means @ transform)

    def whitened(self, amplitudes: np.ndarray) -> np.ndarray:
        """T applied to each row less the origin."""
        return separable(self._cosines, self._cosines, amplitudes - self.origin) @ self.transform

    def states(self, amplitudes: np.ndarray, photons: np.ndarray) -> np.ndarray:
        """A unit row for each probe's amplitudes, which came from this many photons, or `inf`."""
        whitened = self.whitened(amplitudes)
        kept = whitened @ self.directions
        missed = np.sum(whitened**2, axis=1) - np.sum(kept**2, axis=1)
        # Photon noise adds to what is missed, and is no sign of a stranger.
        noise_gain = np.sum(self.transform**2) - np.sum((self.transform @ self.directions) ** 2)
        missed = np.maximum(missed - noise_gain * amplitude_variance(photons), 0)
        return _as_states(kept, np.sqrt(missed / len(self.means)))

    def rows(self, faces: np.ndarray, settings: ReducedSettings) -> np.ndarray:
        """The Z of the person with these amplitudes: their states in every pose, of unit norm."""
        posed, weights = _posed(faces, settings)
        kept = self.whitened(np.concatenate(posed)) @ self.directions
        shares = np.repeat(weights, len(faces)) / len(faces)
        return _as_states(kept, np.zeros(len(kept))) * np.sqrt(shares)[:, None]

    def nearer_a_blank(self, amplitudes: np.ndarray) -> np.ndarray:
        """Whether each picture, once whitened, is nearer to a flat one than to anybody's mean.

        Its state cannot tell, as a smooth scene can point the same way as a pale face.
        """
        blank = self.whitened(unit_rows(np.ones((1, len(self.origin)))))
        distances = cdist(self.whitened(amplitudes), np.vstack([blank, self.means]))
        return distances.argmin(axis=1) == 0

    def eigenfaces(self) -> np.ndarray:
        """For each direction, the unit picture whose overlap with a face gives its part."""
        patterns = (self.transform @ self.directions).T
        return unit_rows(separable(self._cosines.T, self._cosines.T, patterns))

    @property
    def _cosines(self) -> np.ndarray:
        return cosine_matrix(isqrt(len(self.origin)), isqrt(len(self.transform)))


def _as_states(kept: np.ndarray, missed: np.ndarray) -> np.ndarray:
    return unit_rows(np.column_stack([np.ones(len(kept)), kept, missed]))


def _posed(faces: np.ndarray, settings: ReducedSettings) -> tuple[np.ndarray, np.ndarray]:
    """The amplitudes in each pose, and the poses' weights, which add up to 1."""
    copies = [mirrored(faces), *moved(faces, turns=True)] if settings.poses else []
    weights = np.append(1, np.full(len(copies), settings.poses))
    return np.array([faces, *copies]), weights / weights.sum()
