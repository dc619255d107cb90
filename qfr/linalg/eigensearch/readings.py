"""Combining the eigenvectors that tomography read, which halves their error with no more circuits.

Readings of one vector at different zooms are averaged, and those of different vectors are made
orthogonal in the way that their standard errors make likeliest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# A difference of more than this many standard deviations is not put down to shot noise.
_MAX_Z_SCORE = 4


class VectorReading(NamedTuple):
    """A unit vector that was read from counts, and each entry's variance."""

    direction: np.ndarray
    variances: np.ndarray

    def merged(self, earlier: VectorReading | None) -> VectorReading:
        """The weighted mean with an independent reading, unless that was of another state."""
        if earlier is None:
            return self
        # Give the earlier reading this one's global phase.
        other = earlier.direction * np.sign(np.vdot(earlier.direction, self.direction))
        noise = self.variances + earlier.variances
        # From noise alone, the squared distance has this mean and standard deviation.
        limit = noise.sum() + _MAX_Z_SCORE * np.sqrt(2 * noise @ noise)
        if not np.linalg.norm(other - self.direction) ** 2 < limit:
            return self
        share = self.variances.sum() / noise.sum()
        mean = (1 - share) * self.direction + share * other
        variances = (1 - share) ** 2 * self.variances + share**2 * earlier.variances
        return VectorReading(mean / np.linalg.norm(mean), variances)


def orthonormalised(
    vectors: np.ndarray, readings: list[VectorReading]
) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal rows that share out the readings' errors, and each entry's variance.

    `vectors` are the readings after Gram-Schmidt, which corrects only the later of two readings
    that overlap. Here both are turned in their plane, and the noisier one the more.
    """
    count = len(vectors)
    directions, variances = (np.array(part) for part in zip(*readings, strict=True))
    overlaps = np.tril(directions @ vectors.conj().T, -1)
    # Entry (k, j) is the variance of reading k along row j.
    along = variances @ np.abs(vectors.T) ** 2
    noise = along + along.T
    # A larger overlap than noise explains is no shared error, and stays with the later reading.
    agree = np.tril(np.abs(overlaps) ** 2 < _MAX_Z_SCORE**2 * noise, -1)
    shares = np.divide(along.T, noise, out=np.zeros(noise.shape), where=agree)
    turns = shares * overlaps
    # The nearest unitary to these small turns, by the polar decomposition.
    left, _, right = np.linalg.svd(np.eye(count) + turns - turns.conj().T)
    # A pair shares one error, in its plane. What lies outside all the rows stays as it was read.
    paired = np.where(agree, shares * along, np.tril(along.T, -1))
    totals = np.maximum(variances.sum(axis=1), np.finfo(float).tiny)
    outside = np.maximum(1 - along.sum(axis=1) / totals, 0)
    variances = (paired + paired.T) @ np.abs(vectors) ** 2 + outside[:, None] * variances
    return left @ right @ vectors, variances
