"""The table of divergences that every descriptor gives, and from which probes are named."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Comparison(NamedTuple):
    """Some probes compared with a gallery. Each attribute has one row or entry for each probe.

    Attributes:
        values: The divergence from each person.
        background: The divergence from the background model, which holds featureless pictures.
        stderr: The standard errors of `values`; zero if nothing was sampled.
        photons: With no camera, how many photons tested each person.
        blank: Whether the picture itself, whatever its divergences, was judged to show no face.
    """

    values: np.ndarray
    background: np.ndarray
    stderr: np.ndarray
    photons: np.ndarray
    blank: np.ndarray

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        background: ArrayLike,
        stderr: ArrayLike = 0.0,
        photons: ArrayLike = 0,
        blank: ArrayLike = False,
    ) -> "Comparison":
        """A comparison in which any attribute but `values` may be given as one number for all."""
        return cls(
            values,
            background=np.full(len(values), background),
            stderr=np.full(values.shape, stderr),
            photons=np.full(values.shape, photons),
            blank=np.full(len(values), blank),
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Comparison"]) -> "Comparison":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, probes: ArrayLike) -> "Comparison":
        """The rows of the probes at these indices."""
        return Comparison(*(np.take(part, np.asarray(probes), axis=0) for part in self))


def without_owners(table: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each row without its own person's column: its probe's divergences if it were a stranger."""
    return table[np.arange(table.shape[1]) != owners[:, None]].reshape(len(table), -1)


def leads(values: np.ndarray, stderr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the second smallest of `values` less the smallest, and its standard error."""
    nearest = np.argsort(values, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(values, nearest, axis=1).T
    return second - first, np.linalg.norm(np.take_along_axis(stderr, nearest, axis=1), axis=1)
