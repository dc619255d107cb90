"""Combining the eigenvectors that tomography read, which halves their error with no more circuits.

Readings of one vector at different zooms are averaged, and those of different vectors are made
orthogonal in the way that their standard errors make likeliest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# Two readings that differ by more than this many standard deviations are not of one thing.
_AGREE = 4


class VectorReading(NamedTuple):
    """A unit vector that was read from counts, and each entry's variance."""

    direction: np.ndarray
    variances: np.ndarray

    def merged(self, earlier: VectorReading | None) -> VectorReading:
        """The weighted mean with an independent reading, unless that was of another state."""
        if earlier is None:
            return self
        other = earlier.direction * np.sign(np.vdot(earlier.direction, self.direction))
        noise = self.variances + earlier.variances
        limit = noise.sum() + _AGREE * np.sqrt(2 * noise @ noise)
        if not np.linalg.norm(other - self.direction) ** 2 < limit:
            return self
        share = self.variances.sum() / noise.sum()
        mean = (1 - share) * self.direction + share * other
        variances = (1 - share) ** 2 * self.variances + share**2 * earlier.variances
        return VectorReading(mean / np.linalg.norm(mean), variances)


def balanced(vectors: np.ndarray, readings: list[VectorReading]) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal rows that share out the readings' errors, and each entry's variance.

    Row k of `vectors` is reading k without its parts along the rows before. That blames each
    overlap on the later reading. Here each pair turns in its plane, the noisier one the more.
    """
    count = len(vectors)
    directions, variances = (np.array(part) for part in zip(*readings, strict=True))
    overlaps = np.tril(directions @ vectors.conj().T, -1)
    # Entry (k, j) is the variance of reading k along row j.
    along = variances @ np.abs(vectors.T) ** 2
    noise = along + along.T
    # A larger overlap than noise explains is no shared error, and stays with the later reading.
    agree = np.tril(np.abs(overlaps) ** 2 < _AGREE**2 * noise, -1)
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
