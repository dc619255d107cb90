"""Quantum principal component analysis: the search for eigenpairs, as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from qfr._util.keywords import explicit
from qfr._util.numerics import norm
from qfr._util.validation import as_array, as_count, require_unmasked
from qfr.checks import MAX_ERROR, Checks, Objection
from qfr.circuits import DensityOracle, Oracle, OracleChoice, gram_encoding
from qfr.circuits.operators.base import MAX_SIZE
from qfr.circuits.oracles.choice import as_oracle_choice, uses_block_encoding
from qfr.errors import InputError
from qfr.execution.runner import Readout, Runner
from qfr.execution.submissions import resumable
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.eigen import compare_eigenpairs, largest_eigenpairs
from qfr.linalg.eigensearch.plan import SearchPlan, oracle_for_search, plan_search, search_tol
from qfr.linalg.options import Options, nearly_hermitian
from qfr.result import Result

# A component with less than this share of the first one's variance is rounding error.
NULL_VARIANCE = 1e-10


class LinearTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What QPCA and QICA share: scikit-learn's input checks, raised as InputError."""

    n_components_: int

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _samples(self, X: ArrayLike, *, fitting: bool) -> np.ndarray:
        """X as rows of floats. A fit records their width, and later calls must match it."""
        if not fitting:
            check_is_fitted(self)
        require_unmasked(X, "X")
        if sparse.issparse(X):
            raise InputError("X is a sparse matrix, and centring makes it dense; pass X.toarray()")
        if isinstance(X, np.matrix):
            X = np.asarray(X)
        try:
            fewest = 2 if fitting else 1
            return validate_data(self, X, reset=fitting, dtype=float, ensure_min_samples=fewest)
        except ValueError as error:
            # scikit-learn prints the whole array between its cause and its advice.
            cause, *rest = str(error).splitlines()
            advice = [line for line in rest if line.startswith("Reshape")]
            raise InputError(" ".join([cause, *advice])) from error

    def _weights(self, X: ArrayLike) -> np.ndarray:
        """X as rows of one weight for each component."""
        check_is_fitted(self)
        weights = as_array(X, "X", real=True)
        if weights.ndim != 2 or weights.shape[1] != self.n_components_:
            raise InputError(f"X must have {self.n_components_} columns, not shape {weights.shape}")
        return weights


class QPCA(LinearTransformer):
    """Principal components by phase estimation, with the attributes of scikit-learn's PCA.

    Phase estimation runs on the smaller of the covariance and Gram matrices. The check holds each
    component and each variance to 10% of its own size, however small it is beside the first.

    Args:
        n_components: How many to find. By default, all.
        center: False gives the paper's uncentred covariance, the mean of x x^T, whose first
            component is about the mean.
        tol: The error wanted, relative to the first variance: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense" (the default), "block", "trotter", an Oracle or its class, or "density" for
            exponentiation from copies of the state, with `steps` copies to an evolution.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        zooms: How many times close variances may be magnified to separate them.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Attributes:
        components_: One unit vector to a row, by falling variance.
        explained_variance_: Their variances.
        explained_variance_ratio_: Those over the total variance.
        singular_values_: Of the centred data.
        noise_variance_: The mean variance of the directions that were left out.
        mean_: What was subtracted from each sample.
        n_components_: The number of components.
        n_samples_: The number of samples that were fitted.
        scores_: Each fitted sample's projection on each component.
        checks_: The Result of the eigenvalue search.

    Examples:
        >>> import qfr
        >>> pca = qfr.QPCA(1, seed=0).fit([[0, 0], [3, 4], [6, 8]])
        >>> pca.components_.round(4), pca.explained_variance_.round(4), pca.checks_.status
        (array([[0.6, 0.8]]), array([25.]), 'passed')
    """

    @explicit
    def __init__(
        self,
        n_components: int | None = None,
        *,
        center: bool = True,
        tol: float | None = None,
        clock_bits: int | None = None,
        zooms: int | None = None,
        clock: str | None = None,
        oracle: str | Oracle | OracleChoice | None = None,
        order: int | None = None,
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
    def fit(self, X: ArrayLike, y: None = None) -> QPCA:
        """Find the components of X, which has one sample to a row. Returns the estimator."""
        samples = self._samples(X, fitting=True)
        side = min(samples.shape)
        if side > MAX_SIZE:
            raise InputError(f"X has shape {samples.shape}; one side must be at most {MAX_SIZE}")
        wanted = side if self.n_components is None else self.n_components
        wanted = as_count(wanted, "n_components", 1, side)
        degrees_of_freedom = len(samples) - 1 if self.center else len(samples)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = samples.mean(axis=0) if self.center else np.zeros(samples.shape[1])
            data = (samples - mean) / np.sqrt(degrees_of_freedom)
        if not 1e-150 < norm(data) < 1e150:  # its square must be within a float's range
            raise InputError("X has no variance that floating point can hold; rescale it")
        # The Gram matrix has the covariance's eigenvalues, and is smaller if samples are few.
        use_gram = len(data) < data.shape[1]
        runner = Runner(self.backend, self.shots, steady_seed(self.seed, self.backend, self.shots))
        options, plan = self._plan(runner, data, use_gram)
        result, budget = largest_eigenpairs(runner, options, plan, wanted)
        step = "map Gram eigenvectors to components"
        if not plan.oracle.encoded:
            step = f"form the covariance or Gram matrix, and {step}"
        result = replace(result.after(step), name="qpca")

        values, vectors = result.value[0][::-1], result.value[1][:, ::-1]
        if use_gram:
            # QR normalises, and completes the basis where the data have no variance left.
            vectors = np.linalg.qr(data.T @ vectors)[0]
        self.components_ = svd_flip(None, vectors.T.copy(), u_based_decision=False)[1]
        self.explained_variance_ = np.maximum(values, 0)
        self.explained_variance_ratio_ = self.explained_variance_ / norm(data) ** 2
        self.singular_values_ = np.sqrt(self.explained_variance_ * degrees_of_freedom)
        left_out = max(norm(data) ** 2 - self.explained_variance_.sum(), 0)
        self.noise_variance_ = left_out / (side - wanted) if wanted < side else 0.0
        self.mean_ = mean
        self.n_samples_ = len(samples)
        self.n_components_ = wanted
        self.scores_ = (samples - mean) @ self.components_.T
        if self.check:
            result = self._checked(result, budget, plan.oracle.hamiltonian.matrix, data)
        self.checks_ = Checks([result])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each sample's weights on the components."""
        return (self._samples(X, fitting=False) - self.mean_) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Samples rebuilt from their weights."""
        return self._weights(X) @ self.components_ + self.mean_

    def get_covariance(self) -> np.ndarray:
        """The covariance of probabilistic PCA: the components', and noise in other directions."""
        check_is_fitted(self)
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        noise = self.noise_variance_ * np.eye(len(self.mean_))
        return (self.components_.T * excess) @ self.components_ + noise

    def get_precision(self) -> np.ndarray:
        """The inverse of `get_covariance()`, taken classically."""
        return np.linalg.inv(self.get_covariance())

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Each sample's log-likelihood under probabilistic PCA."""
        offsets, precision = self._samples(X, fitting=False) - self.mean_, self.get_precision()
        distances = np.sum(offsets @ precision * offsets, axis=1)
        return (np.linalg.slogdet(precision / (2 * np.pi))[1] - distances) / 2

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _plan(self, runner: Runner, data: np.ndarray, use_gram: bool) -> tuple[Options, SearchPlan]:
        """The search for the eigenpairs of the covariance, or of the Gram matrix."""
        oracle: Oracle
        factor = data.T if use_gram else data
        if self.oracle in ("density", DensityOracle):
            options = Options(self.tol, self.clock_bits, self.clock, order=self.order)
            # The oracle gets a quarter of the tolerance, and the search the rest.
            accuracy = search_tol(runner, options, unitary=False) / 4
            oracle = DensityOracle(factor, steps=self.steps, accuracy=accuracy)
            upper = oracle.hamiltonian.operator.norm_bound()
        else:
            options = Options(
                self.tol, self.clock_bits, self.clock, self.oracle, self.order, self.steps
            )
            if uses_block_encoding(as_oracle_choice(self.oracle)):
                matrix = gram_encoding(data, of_rows=use_gram)
            else:
                matrix = factor.T @ factor
            covariance = nearly_hermitian(matrix, "the covariance")
            oracle, upper = oracle_for_search(runner, options, covariance)
        return options, plan_search(
            runner, options, oracle, (0, upper), self.zooms, relative_accuracy=True
        )

    def _checked(
        self, result: Result, budget: ErrorBudget, matrix: np.ndarray, data: np.ndarray
    ) -> Result:
        """Check each error relative to the first variance, and also relative to its own."""
        variances, axes = np.linalg.eigh(matrix)
        reference, error = compare_eigenpairs(result.value, matrix, (variances, axes))
        nonzero = variances > NULL_VARIANCE * variances[-1]
        variances, axes = variances[nonzero], axes[:, nonzero]
        if len(matrix) < data.shape[1]:
            axes = data.T @ axes / np.sqrt(variances)  # from the Gram matrix's eigenvectors
        true_variances = reference[0][::-1]
        own = _own_errors(
            self.explained_variance_, self.components_, true_variances, variances, axes
        )
        worst = int(own.argmax())
        if own[worst] <= budget.cap:
            return budget.check(result, reference, error)
        advice = f"{budget.advice(own[worst], budget.cap)}, or keep fewer components"
        reason = f"component {worst + 1} is off by {own[worst]:.3g} of its own size; {advice}"
        checked = budget.check(result, reference, error, Objection("inconclusive", reason))
        return replace(checked, error=float(max(error, own[worst])))


def _own_errors(
    found: np.ndarray,
    components: np.ndarray,
    truth: np.ndarray,
    variances: np.ndarray,
    axes: np.ndarray,
) -> np.ndarray:
    """How far each component or its variance is off, relative to its own size.

    `found` holds the variances of `components`, and `truth` what they should be. The columns of
    `axes` are all the true components that have any variance, and `variances` are theirs.

    Equal variances fix no direction. So leaning towards another component counts in full only if
    its variance differs by MAX_ERROR or more, and otherwise in proportion.
    """
    # A variance of about 0 is compared with a size at which rounding error would just pass.
    sizes = np.maximum(truth, NULL_VARIANCE * variances[-1] / MAX_ERROR)
    # Each component's weight on each true one, and last on the directions of no variance.
    weights = (components @ axes) ** 2
    weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), 0)])
    gaps = np.abs(np.append(variances, 0) - truth[:, None]) / sizes[:, None]
    leaning = np.sqrt(np.sum(weights * np.minimum(gaps / MAX_ERROR, 1) ** 2, axis=1))
    leaning[truth < sizes] = 0  # a component with no variance has no direction to miss
    return np.maximum(np.abs(found - truth) / sizes, leaning)


def steady_seed(seed: int | None, backend: Any, shots: int | None) -> int | None:
    """The seed of a fit. On amplitudes None becomes 0, so that equal data give equal fits."""
    if seed is None and not Readout(backend, shots).shots:
        return 0
    return seed
