"""Quantum independent component analysis: QPCA to whiten, FastICA, and a linear solve to unmix."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from qfr._util.keywords import explicit
from qfr._util.validation import as_seed
from qfr.checks import Checks
from qfr.circuits import Hamiltonian
from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from qfr.linalg.inverter import Inverter
from qfr.linalg.options import Options
from qfr.linalg.qpca import NULL_VARIANCE, QPCA, LinearTransformer, steady_seed
from qfr.linalg.solvers import LinearSolver
from qfr.linalg.systems import solve_with
from qfr.result import Result

ICA_STEP = "estimate the mixing matrix with FastICA"


class QICA(LinearTransformer):
    """Independent components: x = mean_ + mixing_ s, solved for the sources s on circuits.

    The paper takes the mixing matrix as known. Here FastICA, which is classical, estimates it from
    QPCA-whitened data.

    Args:
        n_components: How many sources to find. By default, one for each direction with variance.
        solver: "hhl", "qsvt" or a LinearSolver, for `transform`.
        tol: The error wanted, of QPCA and of the solver.
        clock_bits: The clock's size, in place of what `tol` needs.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Attributes:
        mixing_: One source's pattern to a column.
        mean_: What was subtracted from each sample.
        n_components_: The number of sources.
        checks_: The Result of QPCA, then that of the latest `transform`.

    Examples:
        >>> import numpy as np, qfr
        >>> sources = np.random.default_rng(0).laplace(size=(500, 2))
        >>> found = qfr.QICA(2, seed=0).fit_transform(sources @ [[1, 0.5], [0.3, 1]])
        >>> bool(np.abs(np.corrcoef(sources.T, found.T)[:2, 2:]).max(axis=1).min() > 0.99)
        True
    """

    @explicit
    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str | LinearSolver = "hhl",
        tol: float | None = None,
        clock_bits: int | None = None,
        backend: Any = None,
        shots: int | None = None,
        seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.clock_bits = clock_bits
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(self, X: ArrayLike, y: None = None) -> QICA:
        """Estimate how the sources of X, which has one sample to a row, are mixed."""
        Options(solver=self.solver)  # refuses a wrong name before the fit
        samples = self._samples(X, fitting=True)
        seed = as_seed(steady_seed(self.seed, self.backend, self.shots))
        settings = self.get_params(deep=False) | {"seed": seed}
        del settings["solver"]
        pca = QPCA(**settings).fit(samples)
        rank = int(np.sum(pca.explained_variance_ > NULL_VARIANCE * pca.explained_variance_[0]))
        if self.n_components is not None and rank < self.n_components:
            raise InputError(
                f"X varies in only {rank} directions; use at most that many components"
            )
        # `transform` projects samples on this basis, in which the mixing matrix is square.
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
        by_inverse = weights.shape[1] > self.n_components_
        runner = Runner(self.backend, self.shots, self.seed)
        options = Options(self.tol, self.clock_bits, solver=self.solver)
        rhs = np.eye(self.n_components_) if by_inverse else weights
        result = unmix(runner, self.square_mixing_, rhs, options, self.check)
        self.checks_[1:] = [result]
        return (result.value @ weights if by_inverse else result.value).T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Samples mixed from their sources."""
        return self._weights(X) @ self.mixing_.T + self.mean_

    def __copy__(self) -> QICA:
        # scikit-learn forbids `transform` to replace an attribute, so it edits the list `checks_`
        # in place. A copy therefore needs a list of its own.
        copied = type(self).__new__(type(self))
        copied.__dict__.update(vars(self))
        if hasattr(self, "checks_"):
            copied.checks_ = Checks(self.checks_)
        return copied


def estimate_mixing(scores: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """The square F with scores = sources F^T, by FastICA.

    Its columns are sorted by falling norm, and the largest entry of each is made positive.
    """
    from sklearn.decomposition import FastICA  # slow to import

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
    """Solve mixing s = rhs on circuits."""
    inverter = Inverter(runner, Hamiltonian(mixing, "the mixing matrix"), options)
    return solve_with(inverter, rhs, check, "qica", ICA_STEP)
