"""Quantum independent component analysis."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from qfr._util.validation import as_seed
from qfr.checks import Checks
from qfr.circuits import Hamiltonian
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.linalg.options import Options
from qfr.linalg.qpca import QPCA, LinearTransformer
from qfr.linalg.solver import Solver
from qfr.linalg.systems import solve_with
from qfr.result import Result

ICA_STEP = "estimate the mixing matrix with FastICA"
# A component with less than this share of the first one's variance is rounding error.
NULL_VARIANCE = 1e-10


class QICA(LinearTransformer):
    """Independent components: x = mean_ + mixing_ s, solved for the sources s by HHL.

    The paper takes the mixing matrix as known. Here FastICA, which is classical, estimates it from
    QPCA-whitened data. `checks_` holds the Result of QPCA, then that of the latest `transform`.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        tol: float | None = None,
        clock_bits: int | None = None,
        backend: Any = None,
        shots: int | None = None,
        seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.n_components = n_components
        self.tol = tol
        self.clock_bits = clock_bits
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(self, X: ArrayLike, y: None = None) -> "QICA":
        samples = self._samples(X, fitting=True)
        seed = as_seed(self.seed)
        pca = QPCA(**self.get_params(deep=False) | {"seed": seed}).fit(samples)
        rank = int(np.sum(pca.explained_variance_ > NULL_VARIANCE * pca.explained_variance_[0]))
        if self.n_components is not None and rank < self.n_components:
            raise InputError(
                f"X varies in only {rank} directions; use at most that many components"
            )
        self.basis_ = pca.components_[:rank]
        self.square_mixing_ = estimate_mixing(
            pca.scores_[:, :rank], pca.explained_variance_[:rank], seed
        )
        self.mixing_ = self.basis_.T @ self.square_mixing_
        self.mean_ = pca.mean_
        self.n_components_ = rank
        self.checks_ = Checks(pca.checks_)
        return self

    @resumable
    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each sample's sources, with unit variance on the training data."""
        weights = ((self._samples(X, fitting=False) - self.mean_) @ self.basis_.T).T
        # With more samples than sources, the inverse takes fewer runs and gives the same answer.
        many = weights.shape[1] > self.n_components_
        runner = Runner(self.backend, self.shots, self.seed)
        options = Options(self.tol, self.clock_bits)
        rhs = np.eye(self.n_components_) if many else weights
        result = unmix(runner, self.square_mixing_, rhs, options, self.check)
        self.checks_ = Checks([self.checks_[0], result])
        return (result.value @ weights if many else result.value).T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Samples mixed from their sources."""
        return self._weights(X) @ self.mixing_.T + self.mean_


def estimate_mixing(scores: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """The square F with scores = sources F^T, strongest first, each largest entry positive."""
    spread = np.sqrt(variances)
    ica = FastICA(whiten=False, max_iter=1000, tol=1e-6, random_state=seed % 2**32)
    with warnings.catch_warnings():
        # Gaussian directions never settle, and any rotation among them is as good as another.
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixing = spread[:, None] * ica.fit(scores / spread).mixing_
    mixing = mixing[:, np.argsort(-np.linalg.norm(mixing, axis=0))]
    return mixing * np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(len(mixing))])


def unmix(
    runner: Runner, mixing: np.ndarray, rhs: np.ndarray, options: Options, check: bool
) -> Result:
    """Solve mixing s = rhs by HHL."""
    solver = Solver(runner, Hamiltonian(mixing, "the mixing matrix"), options)
    return solve_with(solver, rhs, check, "qica", ICA_STEP)
