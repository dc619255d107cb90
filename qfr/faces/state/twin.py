"""The state protocol's numbers in NumPy, in low-rank form."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, lapack

from qfr.faces.pictures.amplitudes import separable
from qfr.faces.state.rows import Lens


class Spectral(NamedTuple):
    """For each person, log det(Y / r) and Tr(I - r Y^-1): sums over Z's singular values alone."""

    logdets: np.ndarray
    traces: np.ndarray

    def offsets(self, ridge: float, floor: float) -> np.ndarray:
        """D(X, Y) less <v|Y^-1|v>, for X = |v><v| + floor I and Y = Z^T Z + ridge I.

        If `floor` is below `ridge`, a constant that all probes and people share is left out.
        """
        return self.logdets - floor / ridge * self.traces - np.log1p(1 / ridge)


class Eigenbases(NamedTuple):
    """Each person's leading s^2, falling and padded with zeros, and a unit row for each."""

    values: np.ndarray
    vectors: np.ndarray

    def spectral(self, ridge: float) -> Spectral:
        """The determinants and traces."""
        logdets = np.log1p(self.values / ridge).sum(axis=1)
        return Spectral(logdets, np.sum(self.values / (self.values + ridge), axis=1))

    def measure(self, ridge: float, viewed: np.ndarray) -> tuple[np.ndarray, Spectral]:
        """As `measure`, where r Y^-1 = I - sum_i s_i^2 / (s_i^2 + r) |u_i><u_i|."""
        flat = viewed.reshape(-1, viewed.shape[-1])
        explained = [
            np.abs(flat @ vectors.T) ** 2 @ (values / (values + ridge))
            for values, vectors in zip(self.values, self.vectors, strict=True)
        ]
        table = np.sum(np.abs(flat) ** 2, axis=1)[:, None] - np.transpose(explained)
        return table.reshape(*viewed.shape[:-1], -1), self.spectral(ridge)


def flags(
    measured: Callable[[np.ndarray], tuple[np.ndarray, Spectral]],
    states: Sequence[np.ndarray],
    views: Sequence[Lens],
) -> tuple[np.ndarray, Spectral]:
    """r Tr(X Y^-1) for each view, probe and person, and the people's Spectral.

    X is a probe's state once it has passed the view's lens. Each state is a mixture of its rows.
    `measured` is one of the two `measure`s, with all but the vectors given.
    """
    rows, starts = np.vstack(states), np.cumsum([0, *map(len, states[:-1])])
    viewed = np.array([separable(down, across, rows) for down, across in views])
    table, spectral = measured(viewed)
    passed = np.add.reduceat(np.sum(np.abs(viewed) ** 2, axis=-1), starts, axis=1)
    return np.add.reduceat(table, starts, axis=1) / np.maximum(passed, 1e-300)[..., None], spectral


def measure(
    people: Sequence[np.ndarray], shared: np.ndarray, ridge: float, viewed: np.ndarray
) -> tuple[np.ndarray, Spectral]:
    """r <v|Y^-1|v> for each vector v of `viewed` and each person (the last axis), and Spectral."""
    # With T = (I + S^T S / r)^-1/2 for the shared rows S, r Y^-1 = T (I - B^T B) T, where B has
    # only as many rows as the person's own.
    variances, turn = eigh(shared @ shared.T)
    root = np.sqrt(1 + np.maximum(variances, 0) / ridge)
    axes = turn.T @ shared / np.sqrt(ridge)

    def whiten(rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ axes.T / (root * (1 + root))) @ axes

    flat = viewed.reshape(-1, viewed.shape[-1])
    probes = whiten(flat.real if np.isrealobj(flat) else np.vstack([flat.real, flat.imag]))
    inside, logdets, traces = [], [], []
    for own in people:
        rows = whiten(own)
        factor = cholesky(np.eye(len(rows)) + rows @ rows.T / ridge, lower=True)
        inverse = lapack.dtrtri(factor, lower=True)[0] / np.sqrt(ridge)
        inside.append(np.sum((inverse @ (rows @ probes.T)) ** 2, axis=0))
        logdets.append(2 * np.log(factor.diagonal()).sum())
        along = inverse @ (rows @ axes.T) / root
        traces.append(len(rows) - ridge * np.sum(inverse**2) - np.sum(along**2))
    table = np.sum(probes**2, axis=1)[:, None] - np.array(inside).T
    table = table.reshape(-1, *viewed.shape[:-1], len(people)).sum(axis=0)
    common = 2 * np.log(root).sum(), np.sum(1 - root**-2)
    return table, Spectral(np.array(logdets) + common[0], np.array(traces) + common[1])
