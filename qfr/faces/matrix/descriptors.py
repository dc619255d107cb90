"""Turning a face into the small positive definite matrix that the divergence needs.

QPCA finds the eigenfaces, and all else here is classical. The twin that checks a stored gallery
fits its descriptor anew, so the constants here are part of the file's format.
"""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from qfr.faces.engines import Engine
from qfr.faces.pictures.amplitudes import SMOOTHING, smooth, unit_rows
from qfr.faces.pictures.exposure import amplitude_variance
from qfr.faces.pictures.poses import poses
from qfr.linalg.qica import estimate_mixing
from qfr.linalg.qpca import NULL_VARIANCE

#: The default ridge of each descriptor. An image's spectrum falls further before noise takes over.
RIDGES = {"weights": 0.02, "image": 0.001}
# A few pictures underestimate the smallest variances, so their scatter matrix is shrunk by this
# much towards a multiple of the identity.
_SHRINKAGE = 0.1
# This is appended to the unit features w, or w and -w would give the same matrix.
_CONSTANT_FEATURE = 0.5
# Light from one side: how much the log of the amplitude changes across the picture.
_LIGHT_SLOPE = 0.08
# Poses join the pictures until QPCA has this many rows for each eigenface that it must find.
_ROWS_PER_EIGENFACE = 1.5


@dataclass(frozen=True)
class MatrixSettings:
    """How a gallery turns pictures into matrices. The fields are FaceRecognizer's parameters."""

    descriptor: str
    features: str
    components: int
    matrix_size: int
    ridge: float
    sparsity: float
    photons: float | None
    seed: int


@dataclass(frozen=True)
class Descriptor:
    """Maps faces to matrices, through the features (face - origin) @ projection.

    "weights": w w^T + ridge I, for w the unit features with a constant appended.
    "image": F F^T + ridge I, for F the picture origin + features @ faces, at unit norm.

    `faces` are the eigenfaces, or with features="qica" the independent faces, as rows.
    """

    settings: MatrixSettings
    origin: np.ndarray
    projection: np.ndarray
    faces: np.ndarray

    @classmethod
    def fit(
        cls, engine: Engine, settings: MatrixSettings, amplitudes: np.ndarray, owners: np.ndarray
    ) -> "Descriptor":
        """From the eigenfaces, or with features="qica" the independent faces that they span."""
        # A handful of pictures spans too few directions, so their other poses join them.
        copies = math.ceil(_ROWS_PER_EIGENFACE * settings.components / len(amplitudes))
        rows = np.vstack(list(islice(poses(amplitudes), copies)))
        count = min(settings.components, len(rows) - 1, rows.shape[1])
        variances, faces = engine.pca(rows, count, center=True)
        nonzero = variances > NULL_VARIANCE * variances[0]
        descriptor = cls(settings, rows.mean(axis=0), faces[nonzero].T, faces[nonzero])
        if settings.features == "qica":
            mixing = estimate_mixing(descriptor.features(rows), variances[nonzero], settings.seed)
            # Unit-norm independent faces keep the features in the units of the amplitudes.
            mixing = mixing / np.linalg.norm(mixing, axis=0)
            projection = descriptor.projection @ engine.unmixing(mixing).T
            descriptor = replace(
                descriptor, projection=projection, faces=mixing.T @ descriptor.faces
            )
        if settings.descriptor == "weights":
            return descriptor._discriminant(amplitudes, owners)
        return descriptor

    def features(self, amplitudes: np.ndarray) -> np.ndarray:
        return (amplitudes - self.origin) @ self.projection

    def matrices(self, amplitudes: np.ndarray) -> np.ndarray:
        """The matrix of each face."""
        return self._from_factors(self._factors(amplitudes))

    def templates(
        self, amplitudes: np.ndarray, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrices to enrol, and their owners.

        "image" has one for each picture. "weights" has each person's mean, over pictures and poses.
        """
        if self.settings.descriptor == "image":
            return self.matrices(amplitudes), owners
        vectors = np.array([self._factors(pose)[..., 0] for pose in poses(amplitudes)])
        people = np.unique(owners)
        groups = [np.concatenate(vectors[:, owners == person]) for person in people]
        return np.array([self._from_factors(one.T / np.sqrt(len(one))) for one in groups]), people

    def _factors(self, amplitudes: np.ndarray) -> np.ndarray:
        """For each face, the w (as a column) or the F of its matrix."""
        features = self.features(amplitudes)
        if self.settings.descriptor == "image":
            size = math.isqrt(len(self.origin))
            return unit_rows(self.origin + features @ self.faces).reshape(-1, size, size)
        padded = np.pad(unit_rows(features), [(0, 0), (0, 1)], constant_values=_CONSTANT_FEATURE)
        return unit_rows(padded)[:, :, None]

    def _from_factors(self, factors: np.ndarray) -> np.ndarray:
        """F F^T + ridge I for each factor, sparsified if that was asked for."""
        matrices = factors @ factors.swapaxes(-1, -2)
        matrices = (matrices + matrices.swapaxes(-1, -2)) / 2
        if self.settings.sparsity:
            matrices = sparsify(matrices, self.settings.sparsity)
        return matrices + self.settings.ridge * np.eye(matrices.shape[-1])

    def _discriminant(self, amplitudes: np.ndarray, owners: np.ndarray) -> "Descriptor":
        """A copy whose features are the few that best tell these people apart, as Fisher's are.

        Features are whitened by how one person's pictures vary: between pictures, with pose and
        lighting, and by photon noise. Directions are then ranked by the spread between people.
        """
        posed = np.array([self.features(pose) for pose in poses(amplitudes)])
        relit = np.array([self.features(lit) for lit in _side_lit(amplitudes)])
        means = np.array([posed[:, owners == one].mean(axis=(0, 1)) for one in np.unique(owners)])
        within = _scatter(posed - means[owners]) + _scatter(relit - posed[0])
        isotropic = np.eye(len(within)) * np.trace(within) / len(within)
        within = (1 - _SHRINKAGE) * within + _SHRINKAGE * isotropic
        if self.settings.photons:
            noise = smooth(self.projection.T, SMOOTHING)
            within += noise @ noise.T * amplitude_variance(self.settings.photons)
        spread, axes = np.linalg.eigh(within)
        whitening = axes / np.sqrt(np.maximum(spread, 1e-12 * spread[-1]))
        centre = means.mean(axis=0)
        # With few people the means span few directions. A trace of the single pictures' scatter
        # ranks the rest, and only those can show that a stranger is unlike everybody.
        between = whitening.T @ (_scatter(means - centre) + 1e-3 * _scatter(posed - centre))
        directions = np.linalg.eigh(between @ whitening)[1][:, ::-1]
        projection = self.projection @ whitening @ directions[:, : self.settings.matrix_size - 1]
        return replace(self, origin=self.origin + centre @ self.faces, projection=projection)


def sparsify(matrices: np.ndarray, fraction: float) -> np.ndarray:
    """Zero the smallest `fraction` of the off-diagonal entries of each matrix.

    Their magnitudes move to the diagonal, which keeps the matrix positive semidefinite.
    """
    eye = np.eye(matrices.shape[-1], dtype=bool)
    sizes = np.abs(matrices)
    cut = np.quantile(sizes[..., ~eye], fraction, axis=-1)[..., None, None]
    dropped = (sizes <= cut) & ~eye
    moved = np.where(dropped, sizes, 0).sum(axis=-1, keepdims=True)
    return np.where(dropped, 0, matrices) + eye * moved


def _side_lit(faces: np.ndarray) -> list[np.ndarray]:
    """The faces lit more from each of the four sides."""
    size = math.isqrt(faces.shape[1])
    ramps = np.indices((size, size)).reshape(2, -1) / (size - 1) - 0.5
    return [unit_rows(faces * np.exp(_LIGHT_SLOPE * ramp)) for ramp in (*ramps, *-ramps)]


def _scatter(deviations: np.ndarray) -> np.ndarray:
    """The mean outer product of the vectors along the last axis."""
    rows = deviations.reshape(-1, deviations.shape[-1])
    return rows.T @ rows / len(rows)
