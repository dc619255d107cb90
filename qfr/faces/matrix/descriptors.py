"""Turning a face into the positive definite matrix that the divergence needs. All classical."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from qfr.faces.pictures.amplitudes import lightings, poses, smooth, unit_rows

#: The default ridge of each descriptor. An image's spectrum falls further before noise takes over.
RIDGES = {"weights": 0.02, "image": 0.001}
# A few pictures underestimate the smallest variances, so this share of their scatter is made even.
_SHRINKAGE = 0.1
# Without a constant entry, w and -w would give the same matrix.
_CONSTANT = 0.5


@dataclass(frozen=True)
class Basis:
    """A face is about mean + weights @ faces, where weights = (face - mean) @ analysis.T."""

    mean: np.ndarray
    faces: np.ndarray
    analysis: np.ndarray

    def weights(self, amplitudes: np.ndarray) -> np.ndarray:
        return (amplitudes - self.mean) @ self.analysis.T


@dataclass(frozen=True)
class Descriptor:
    """Maps faces to matrices, through the features (face - origin) @ projection.

    "weights": w w^T + ridge I, for w the unit features with a constant appended.
    "image": F F^T + ridge I, for F the picture origin + features @ faces, at unit norm.
    """

    kind: str
    origin: np.ndarray
    projection: np.ndarray
    faces: np.ndarray
    ridge: float
    sparsity: float

    def factors(self, amplitudes: np.ndarray) -> np.ndarray:
        """For each face, the w (as a column) or the F of its matrix."""
        features = (amplitudes - self.origin) @ self.projection
        if self.kind == "image":
            size = isqrt(len(self.origin))
            return unit_rows(self.origin + features @ self.faces).reshape(-1, size, size)
        padded = np.pad(unit_rows(features), [(0, 0), (0, 1)], constant_values=_CONSTANT)
        return unit_rows(padded)[:, :, None]

    def matrices(self, amplitudes: np.ndarray) -> np.ndarray:
        return self.finish(self.factors(amplitudes))

    def finish(self, factors: np.ndarray) -> np.ndarray:
        """F F^T + ridge I for each factor, sparsified if that was asked for."""
        matrices = factors @ factors.swapaxes(-1, -2)
        matrices = (matrices + matrices.swapaxes(-1, -2)) / 2
        if self.sparsity:
            matrices = sparsify(matrices, self.sparsity)
        return matrices + self.ridge * np.eye(matrices.shape[-1])

    def templates(
        self, amplitudes: np.ndarray, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrices to enrol and their owners: one per person, or per picture for "image"."""
        if self.kind == "image":
            return self.matrices(amplitudes), owners
        vectors = np.array([self.factors(pose)[..., 0] for pose in poses(amplitudes)])
        people = np.unique(owners)
        groups = [vectors[:, owners == person].reshape(-1, vectors.shape[-1]) for person in people]
        return np.array([self.finish(group.T / np.sqrt(len(group))) for group in groups]), people


def discriminant(
    basis: Basis, amplitudes: np.ndarray, owners: np.ndarray, photons: float | None, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The origin and projection that keep the `most` directions which best tell people apart.

    Weights are whitened by how one person's pictures vary: between pictures, with pose and
    lighting, and by photon noise. Directions are then ranked by the spread between people.
    """
    posed = np.array([basis.weights(pose) for pose in poses(amplitudes)])
    relit = np.array([basis.weights(lit) for lit in lightings(amplitudes)])
    means = np.array([posed[:, owners == person].mean(axis=(0, 1)) for person in np.unique(owners)])
    scatter = _scatter(posed - means[owners]) + _scatter(relit - posed[0])
    evenly = np.eye(len(scatter)) * np.trace(scatter) / len(scatter)
    scatter = (1 - _SHRINKAGE) * scatter + _SHRINKAGE * evenly
    if photons:
        # The root of a Poisson count has variance 1/4, whatever its mean.
        noise = smooth(basis.analysis)
        scatter += noise @ noise.T / (4 * photons)
    spread, axes = np.linalg.eigh(scatter)
    whitening = axes / np.sqrt(np.maximum(spread, 1e-12 * spread[-1]))
    centre = means.mean(axis=0)
    # With few people the means span few directions. Single pictures rank the rest, which a
    # stranger needs in order to look unlike everybody.
    between = _scatter((means - centre) @ whitening) + 1e-3 * _scatter((posed - centre) @ whitening)
    directions = np.linalg.eigh(between)[1][:, ::-1][:, :most]
    return basis.mean + centre @ basis.faces, basis.analysis.T @ whitening @ directions


def sparsify(matrices: np.ndarray, fraction: float) -> np.ndarray:
    """Zero the smallest `fraction` of the off-diagonal entries of each matrix.

    Their magnitudes move to the diagonal, which keeps the matrix positive semidefinite.
    """
    eye = np.eye(matrices.shape[-1], dtype=bool)
    sizes = np.abs(matrices)
    cut = np.quantile(sizes[..., ~eye], fraction, axis=-1)[..., None, None]
    dropped = (sizes <= cut) & ~eye
    return np.where(dropped, 0, matrices) + eye * (sizes * dropped).sum(axis=-1, keepdims=True)


def _scatter(deviations: np.ndarray) -> np.ndarray:
    rows = deviations.reshape(-1, deviations.shape[-1])
    return rows.T @ rows / len(rows)
