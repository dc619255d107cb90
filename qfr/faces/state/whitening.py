"""The classical map from a picture to a state of a few qubits, in which faces differ greatly.

As pictures, two people's faces differ by about 1% in fidelity, which a device's noise drowns. The
divergence is the same for T X T^T and T Y T^T as for X and Y, so T may whiten the variation within
people. Subtracting the mean face and keeping a few directions are approximations on top of that.
"""

from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.fft import dct
from scipy.linalg import cholesky, eigh, lapack
from scipy.spatial.distance import cdist

from qfr.faces.pictures.amplitudes import mirrored, roots, unit_rows, warped, warps

# A few people's means span few directions, so this much of the scatter within fills the rest.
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


#: Poses help loose crops, and ruin aligned faces under hard light. The first is the usual one.
CANDIDATES = (
    ReducedSettings("loose", 0.4, 20, 4e-4, False),
    ReducedSettings("aligned", 0.0, 28, 3e-4, True),
)


class Whitening(NamedTuple):
    """A face's state is, at unit length: 1, its whitened parts along `directions`, and the rest.

    A flag cannot tell a state from its negative, which is what the second of two people would be.
    So a usual person's squared length is people - 1, at which the first entry makes evenly spread
    people orthogonal. The last entry is the length of all that the directions miss, over
    sqrt(people). Few people fix few directions, and then only it tells a stranger from them.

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

    def states(self, amplitudes: np.ndarray, photons: np.ndarray) -> np.ndarray:
        """A unit row for each probe's amplitudes, which came from this many photons, or `inf`."""
        whitened = self.whitened(amplitudes)
        kept = whitened @ self.directions
        # The root of a Poisson count has variance 1/4. That noise is no sign of a stranger.
        noise = np.sum(self.transform**2) - np.sum((self.transform @ self.directions) ** 2)
        missed = np.sum(whitened**2, axis=1) - np.sum(kept**2, axis=1) - noise / (4 * photons)
        return _as_states(kept, np.sqrt(np.maximum(missed, 0) / len(self.means)))

    def nearer_a_blank(self, amplitudes: np.ndarray) -> np.ndarray:
        """Whether each picture, once whitened, is nearer to a flat one than to anybody's mean.

        A state has lost that: a smooth scene can point the same way as a pale face.
        """
        blank = self.whitened(unit_rows(np.ones((1, len(self.origin)))))
        return cdist(self.whitened(amplitudes), np.vstack([blank, self.means])).argmin(axis=1) == 0

    def rows(self, intensities: np.ndarray, settings: ReducedSettings) -> np.ndarray:
        """The Z of the person with these pictures: their states in every pose, of unit norm."""
        posed, weights = _posed(intensities, settings)
        kept = self.whitened(np.vstack(list(posed))) @ self.directions
        shares = np.repeat(weights, len(intensities)) / len(intensities)
        return _as_states(kept, np.zeros(len(kept))) * np.sqrt(shares)[:, None]

    def pictures(self) -> np.ndarray:
        """For each direction, the unit picture whose overlap with a face gives its part."""
        cosines = _cosines(isqrt(len(self.origin)), isqrt(len(self.transform)))
        patterns = (self.transform @ self.directions).T.reshape(-1, len(cosines), len(cosines))
        return unit_rows((cosines.T @ patterns @ cosines).reshape(len(patterns), -1))

    def whitened(self, amplitudes: np.ndarray) -> np.ndarray:
        """T applied to each row less the origin."""
        return _low(amplitudes - self.origin, isqrt(len(self.transform))) @ self.transform


def find_whitening(
    intensities: np.ndarray, owners: np.ndarray, settings: ReducedSettings
) -> Whitening:
    """The directions in which people differ most, in units of how one person's pictures do."""
    posed, weights = _posed(intensities, settings)
    faces = np.tensordot(weights, posed, 1)
    means = np.array([faces[owners == person].mean(axis=0) for person in np.unique(owners)])
    origin = means.mean(axis=0)
    deviations = np.vstack(list((posed - means[owners]) * np.sqrt(weights)[:, None, None]))
    if settings.symmetric:
        deviations = np.vstack([deviations, mirrored(deviations)]) / np.sqrt(2)
    deviations = _low(deviations, settings.frequencies) / np.sqrt(len(owners))
    people = _low(means - origin, settings.frequencies) / np.sqrt(len(means))
    within, between = deviations.T @ deviations, people.T @ people

    # People whose pictures do not vary at all still need a floor.
    floor = settings.shrinkage * max(np.trace(within), 1e-3 * np.trace(between), 1e-12)
    if settings.photons:
        floor += 1 / (4 * settings.photons)
    side, count = len(within), 2**settings.qubits - 2
    transform = lapack.dtrtri(cholesky(within + floor * np.eye(side)))[0]
    spread = transform.T @ (between + _WITHIN_SHARE * within) @ transform
    directions = eigh(spread, subset_by_index=[max(side - count, 0), side - 1])[1][:, ::-1]
    # The ledger knows a run by its circuits, so the solver may not choose the signs.
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), range(min(side, count))])
    directions = np.pad(directions, [(0, 0), (0, max(count - side, 0))])
    length = max(float(np.linalg.norm(people @ transform @ directions)), 1e-12)
    transform *= np.sqrt(len(means) - 1) / length
    return Whitening(origin, transform, directions, np.sqrt(len(means)) * people @ transform)


def _as_states(kept: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return unit_rows(np.column_stack([np.ones(len(kept)), kept, rest]))


def _posed(intensities: np.ndarray, settings: ReducedSettings) -> tuple[np.ndarray, np.ndarray]:
    """The pictures' amplitudes in each pose, and the poses' weights, which add up to 1."""
    faces = roots(intensities, 0)
    moves = warps(isqrt(faces.shape[1]), 1.0, True)[1:] if settings.poses else []
    weights = np.array([1, *[settings.poses] * len(moves)])
    return np.array([faces, *(warped(move, faces) for move in moves)]), weights / weights.sum()


def _cosines(size: int, count: int) -> np.ndarray:
    return dct(np.eye(size), axis=0, norm="ortho")[:count]


def _low(rows: np.ndarray, count: int) -> np.ndarray:
    size = isqrt(rows.shape[1])
    cosines = _cosines(size, count)
    return (cosines @ rows.reshape(-1, size, size) @ cosines.T).reshape(len(rows), -1)
