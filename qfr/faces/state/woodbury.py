"""The twin's quick way to use a person's whole Y = Z^T Z + r I, with no eigenvectors.

It serves where no rank is cut off: when a gallery tries out settings, and for `solver="qsvt"`.
By Woodbury's identity, the shared rows are factorised once, and each person's own rows alone after.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, eigh, lapack

from qfr.faces.state.spectra import Sums


def flags_and_sums(
    people: Sequence[np.ndarray], shared: np.ndarray, ridge: float, states: np.ndarray
) -> tuple[np.ndarray, Sums]:
    """r <v|Y^-1|v> for each row v of `states` and each person (columns); and the people's Sums.

    Each of `people` is one person's own rows A. With T = (I + S^T S / r)^-1/2 for the `shared`
    rows S, and the Cholesky factor L L^T = I + A T^2 A^T / r,

        r Y^-1 = T (I - B^T B) T,    where B = L^-1 A T / sqrt(r).
    """
    variances, turn = eigh(shared @ shared.T)
    axes = turn.T @ shared / np.sqrt(ridge)
    # T divides by these along the axes, and leaves every other direction alone.
    scales = np.sqrt(1 + np.maximum(variances, 0) / ridge)

    def times_t(rows: np.ndarray) -> np.ndarray:
        return rows - (rows @ axes.T / (scales * (1 + scales))) @ axes

    probes = times_t(states)
    explained, logdets, traces = [], [], []
    for rows in map(times_t, people):
        factor = cholesky(np.eye(len(rows)) + rows @ rows.T / ridge, lower=True)
        inverse = lapack.dtrtri(factor, lower=True)[0] / np.sqrt(ridge)
        explained.append(np.sum(np.abs(inverse @ (rows @ probes.T)) ** 2, axis=0))
        logdets.append(2 * np.log(factor.diagonal()).sum())
        # Tr(T B^T B T) is Tr(B^T B), less what T takes away along the axes.
        along_axes = inverse @ (rows @ axes.T) / scales
        traces.append(len(rows) - ridge * np.sum(inverse**2) - np.sum(along_axes**2))
    flags = np.sum(np.abs(probes) ** 2, axis=1)[:, None] - np.transpose(explained)
    return flags, Sums(logdets + 2 * np.log(scales).sum(), traces + np.sum(1 - scales**-2))
