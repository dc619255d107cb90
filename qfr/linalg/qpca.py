"""Quantum principal component analysis."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from qfr._util.validation import as_array, as_choice, as_count, norm
from qfr.checks import Checks
from qfr.circuits import DensityOracle, Hamiltonian, Oracle
from qfr.circuits.hamiltonian import MAX_SIZE
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.linalg.eigen import check_eigenpairs, largest_eigenpairs, search_tol
from qfr.linalg.options import HERMITIAN_SLACK, Options
from qfr.result import Result


class LinearTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What QPCA and QICA share: scikit-learn's input checks, raised as InputError."""

    n_components_: int

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _samples(self, X: ArrayLike, *, fitting: bool) -> np.ndarray:
        if not fitting:
            check_is_fitted(self)
        try:
            least = 2 if fitting else 1
            return validate_data(self, X, reset=fitting, dtype=float, ensure_min_samples=least)
        except ValueError as error:
            raise InputError(str(error).splitlines()[0].rstrip(":")) from error

    def _weights(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        weights = as_array(X, "X", real=True)
        if weights.ndim != 2 or weights.shape[1] != self.n_components_:
            raise InputError(f"X must have {self.n_components_} columns, not shape {weights.shape}")
        return weights


class QPCA(LinearTransformer):
    """Principal components by phase estimation, with the attributes of scikit-learn's PCA.

    Phase estimation runs on the smaller of the covariance and Gram matrices. `center=False` is the
    paper's uncentred covariance, sum x x^T / M, whose first component is the mean. `oracle` is
    "dense", "trotter", or "density" for exponentiation from copies of the state. The other
    keywords are those of `eigh`.

    After `fit`, `scores_` holds each sample's projection on each component, and `checks_` the
    Result of the eigenvalue search.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        center: bool = True,
        tol: float | None = None,
        clock_bits: int | None = None,
        zooms: int | None = None,
        clock: str = "kaiser",
        oracle: str = "dense",
        order: int = 2,
        steps: int | None = None,
        backend: Any = None,
        shots: int | None = None,
        seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.n_components = n_components
        self.center = center
        self.tol = tol
        self.clock_bits = clock_bits
        self.zooms = zooms
        self.clock = clock
        self.oracle = oracle
        self.order = order
        self.steps = steps
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(self, X: ArrayLike, y: None = None) -> "QPCA":
        samples = self._samples(X, fitting=True)
        side = min(samples.shape)
        if side > MAX_SIZE:
            raise InputError(f"X has shape {samples.shape}; one side must be at most {MAX_SIZE}")
        wanted = side if self.n_components is None else self.n_components
        wanted = as_count(wanted, "n_components", 1, side)
        mean = samples.mean(axis=0) if self.center else np.zeros(samples.shape[1])
        data = (samples - mean) / np.sqrt(len(samples) - bool(self.center))
        if not 1e-150 < norm(data) < 1e150:
            raise InputError("X has no variance that floating point can hold")
        use_gram = len(data) < data.shape[1]
        result = self._eigenpairs(data.T if use_gram else data, wanted)

        values, vectors = result.value[0][::-1], result.value[1][:, ::-1]
        if use_gram:
            # QR normalises, and completes the basis where the data have no variance left.
            vectors = np.linalg.qr(data.T @ vectors)[0]
        self.components_ = svd_flip(None, vectors.T.copy(), u_based_decision=False)[1]
        self.explained_variance_ = np.maximum(values, 0)
        self.explained_variance_ratio_ = self.explained_variance_ / norm(data) ** 2
        self.mean_ = mean
        self.n_components_ = wanted
        self.scores_ = (samples - mean) @ self.components_.T
        self.checks_ = Checks([result])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each sample's weights on the components."""
        return (self._samples(X, fitting=False) - self.mean_) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Samples rebuilt from their weights."""
        return self._weights(X) @ self.components_ + self.mean_

    def _eigenpairs(self, factor: np.ndarray, wanted: int) -> Result:
        """The largest eigenpairs of factor^T factor."""
        runner = Runner(self.backend, self.shots, self.seed)
        density = as_choice(self.oracle, "oracle", ("dense", "trotter", "density")) == "density"
        options = Options(self.tol, self.clock_bits, self.clock)
        tol = search_tol(runner, options, unitary=not density)
        oracle: Oracle
        if density:
            oracle = DensityOracle(factor, steps=self.steps, accuracy=tol / 4)
            upper = oracle.hamiltonian.norm_bound()
        else:
            options = replace(options, oracle=self.oracle, order=self.order, steps=self.steps)
            hamiltonian = Hamiltonian(factor.T @ factor, "the covariance", HERMITIAN_SLACK)
            upper = hamiltonian.norm_bound()
            oracle = options.oracle_for(hamiltonian, tol * upper / 8)
        result = largest_eigenpairs(runner, oracle, options, self.zooms, wanted, (0, upper))
        step = "form the covariance or Gram matrix, and map Gram eigenvectors to components"
        result = replace(result.after(step), name="qpca")
        return check_eigenpairs(result, oracle.hamiltonian.matrix) if self.check else result
