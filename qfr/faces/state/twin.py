"""The state protocol's numbers in NumPy, in low-rank form."""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, lapack

from qfr.faces.amplitudes import separable
from qfr.faces.state.rows import Settings, lenses


class Spectral(NamedTuple):
    """For each person, log det(Y / r) and Tr(I - r Y^-1): sums over Z's singular values alone."""

    logdets: np.ndarray
    traces: np.ndarray


def principal(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading variances about zero, and their directions."""
    wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    values, vectors = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    if wide:
        vectors = rows.T @ vectors / np.sqrt(np.maximum(values, np.finfo(float).tiny))
    return values[::-1] / len(rows), vectors.T[::-1]


def views(states: np.ndarray, settings: Settings) -> np.ndarray:
    """Each probe through each lens: an array of views by probes by pixels."""
    pairs = lenses(isqrt(states.shape[1]), settings)
    return np.array([separable(down, across, states) for down, across in pairs])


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
    flags, logdets, traces = [], [], []
    for own in people:
        rows = whiten(own)
        factor = cholesky(np.eye(len(rows)) + rows @ rows.T / ridge, lower=True)
        inverse = lapack.dtrtri(factor, lower=True)[0] / np.sqrt(ridge)
        flags.append(np.sum((inverse @ (rows @ probes.T)) ** 2, axis=0))
        logdets.append(2 * np.log(factor.diagonal()).sum())
        along = inverse @ (rows @ axes.T) / root
        traces.append(len(rows) - ridge * np.sum(inverse**2) - np.sum(along**2))
    table = np.sum(probes**2, axis=1)[:, None] - np.array(flags).T
    table = table.reshape(-1, *viewed.shape[:-1], len(people)).sum(axis=0)
    common = 2 * np.log(root).sum(), np.sum(1 - root**-2)
    return table, Spectral(np.array(logdets) + common[0], np.array(traces) + common[1])


def divergences(flags: np.ndarray, spectral: Spectral, ridge: float, floor: float) -> np.ndarray:
    """D(X, Y) for X = |v><v| + floor I and Y = Z^T Z + ridge I, from r <v|Y^-1|v>."""
    return flags / ridge + spectral.logdets - floor / ridge * spectral.traces - np.log1p(1 / ridge)
