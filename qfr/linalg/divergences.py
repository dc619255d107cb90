"""The log-determinant divergence, from an inverse, a trace and two determinants.

Face recognition runs the same stages for many pairs at once, so the formulas below take arrays.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from qfr._util.validation import require_dense
from qfr.checks import Objection
from qfr.circuits import Bounds, Hamiltonian, Oracle, OracleChoice
from qfr.circuits.operators.base import MAX_SIZE, Matrix
from qfr.circuits.oracles.choice import uses_block_encoding
from qfr.errors import InputError
from qfr.execution.runner import ON_DEVICE, Readout, Runner
from qfr.execution.submissions import resumable
from qfr.linalg.accuracy import COARSE_TOL, MIN_TOL, ErrorBudget
from qfr.linalg.arithmetic import add
from qfr.linalg.inverter import Inverter
from qfr.linalg.options import Options, hermitian
from qfr.linalg.solvers import LinearSolver
from qfr.linalg.spectrum import log_determinants
from qfr.linalg.traces import TRACE_STEP
from qfr.result import Result, worst_error

# The share of the tolerance for each determinant and for the adder. The inverse gets the most.
_MINOR_SHARE = 1 / 8
_COMBINING_STEP = "combine the trace and the determinants"
PRODUCT_STEP = f"multiply X by Y^-1, and {_COMBINING_STEP}"


@resumable
def divergence(
    X: Matrix,
    Y: Matrix,
    *,
    method: str = "product",
    solver: str | LinearSolver = "hhl",
    tol: float | None = None,
    clock_bits: int | None = None,
    clock: str | None = None,
    oracle: str | Oracle | OracleChoice | None = None,
    order: int | None = None,
    steps: int | None = None,
    bounds: tuple[float, float] | Bounds | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """D = Tr(X Y^-1) - log det(X Y^-1) - N, which is zero only if X and Y are equal.

    Y^-1 comes from the solver, the trace from the adder, and det X / det Y from eigenvalues.
    With `solver="qsvt"` or `oracle="block"`, X multiplies Y^-1 inside the circuit.

    Args:
        X: A positive definite matrix, in any form that `solve` takes.
        Y: Another, of the same size.
        method: "product" sends the eigenvalues through the multiplier circuit. "histogram" takes
            the mean of log|x| over the clock's histogram, which is far quicker.
        solver: "hhl", "qsvt" or a LinearSolver. An object keeps its own settings, and the clock's
            and oracle's keywords then serve only the determinants.
        tol: The error wanted: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense" (the default), "block", "trotter", or an Oracle or its class.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest eigenvalue of both matrices, or a Bounds.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose error is relative to the value or to 1, whichever is larger. Its `details`
        hold `trace`, `logdet_x` and `logdet_y`.

    Examples:
        >>> import qfr
        >>> round(qfr.divergence([[2, 1], [1, 3]], [[1, 0], [0, 1]], tol=1e-3).value, 2)
        1.39
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds, solver)
    runner = Runner(backend, shots, seed)
    x, y = _positive_definite(X, "X", options), _positive_definite(Y, "Y", options)
    size = x.size
    require_dense(size, "X Y^-1", MAX_SIZE)
    if y.size != size:
        raise InputError(f"X is {size}x{size} and Y is {y.size}x{y.size}; they must match")
    tols, identity = stage_tols(runner, options, size, method), np.eye(size)
    inverter = Inverter(runner, y, replace(options, tol=tols.inverse))
    if inverter.inversion.encoded:
        # The circuits can query X too, so that they give X Y^-1 and nothing is left to multiply.
        inverter.multiply_by(x, (options.bounds or x.operator.bounds()).lower)
        factor, last_step = identity, _COMBINING_STEP
    else:
        factor, last_step = x.matrix, PRODUCT_STEP
    stages: list[Callable] = [
        partial(log_determinants, runner, [x, y], options, tols.logdet, method),
        partial(inverter.solve, identity),
    ]
    (logs, log_errors, spectra), (inverse, inverse_errors) = runner.each(call, stages)
    diagonal = product_diagonals(factor, inverse)
    if not np.abs(diagonal).max() < 1e300:
        raise InputError("the divergence is too large for floating point; rescale X or Y")
    (trace,), (rounding,) = add(runner, diagonal[None], tols.trace(size, inverter.least_amplitude))

    logdets_noise = sum(spectrum.noise_bound for spectrum in spectra)
    noise = error_bound(size, inverse=inverter.error_budget(identity).noise, logdets=logdets_noise)
    budget = ErrorBudget(runner, tols.whole, noise, options.tol)
    trace_error = trace_errors(factor[None], inverse_errors[None], np.isrealobj(inverse)).item()
    result = budget.result(
        "divergence",
        float(combine(trace, logs[0], logs[1], size)),
        stderr=float(np.hypot.reduce([trace_error, rounding, *log_errors])),
        oracle=spectra[0].oracle,
        classical_steps=[
            *inverter.inversion.classical_steps,
            *spectra[0].classical_steps,
            TRACE_STEP,
            last_step,
        ],
        success_probability=float(np.mean(inverter.successes)),
        **inverter.inversion.details,
        trace=trace,
        logdet_x=logs[0],
        logdet_y=logs[1],
    )
    if not check:
        return result
    reference = classical_divergences(x.reference()[None], y.reference()[None]).item()
    return check_divergences(budget, result, reference)


class StageTols(NamedTuple):
    """The tolerances of the divergence, of the inverse and of each determinant."""

    whole: float
    inverse: float
    logdet: float

    def trace(self, size: int, least_amplitude: float) -> float:
        """The adder's tolerance, which is relative to the largest diagonal entry of X Y^-1.

        Those entries can cancel, but only to 1 / (N cond Y) of the largest. The solver's
        `least_amplitude` is at most 1 / cond Y.
        """
        return _MINOR_SHARE * self.whole * least_amplitude / size**2


def stage_tols(readout: Readout, options: Options, size: int, method: str) -> StageTols:
    """The tolerance of a divergence of this size, and its stages' shares."""
    tol = options.tol_for(readout)
    if readout.ideal or options.tol:
        return StageTols(tol, max(tol / _error_growth(size), MIN_TOL), _MINOR_SHARE * tol)
    # A device can do no better in a stage than that stage's own default.
    return StageTols(ON_DEVICE.divergence_tol, tol, options.tol_for(readout, method))


def combine(traces: Any, logdets_x: Any, logdets_y: Any, size: int) -> Any:
    """D from its measured parts, broadcast."""
    return traces - logdets_x + logdets_y - size


def error_bound(size: int, *, inverse: float = 0, logdets: float = 0, trace: float = 0) -> float:
    """A bound on the error of D, relative to D or to 1, whichever is larger.

    `inverse` and `trace` are those stages' relative errors. `logdets` is the sum of the absolute
    errors of the two logarithms.
    """
    return _error_growth(size) * (inverse + trace) + logdets


def trace_errors(xs: np.ndarray, inverse_errors: np.ndarray, real: bool = True) -> np.ndarray:
    """The standard error of Tr(X Y^-1) for each X (rows) and each Y^-1's errors (columns)."""
    # Both are scaled to about 1, so that their squares stay in range.
    x_scale, error_scale = np.abs(xs).max(), inverse_errors.max() or 1.0
    squares = np.abs(xs / x_scale) ** 2, (inverse_errors / error_scale) ** 2
    variances = np.tensordot(*squares, ([1, 2], [2, 1]))
    if not real:
        variances /= 2  # only the real part of each product counts
    return x_scale * error_scale * np.sqrt(variances)


def check_divergences(budget: ErrorBudget, result: Result, reference: Any) -> Result:
    """The verdict on one divergence or an array of them."""
    objection = None
    if budget.runner.shots and np.any((result.value < 0) & (reference > COARSE_TOL)):
        reason = "a divergence cannot be negative, so noise has hidden this one"
        advice = budget.advice(error=1, allowed=1)  # enough to halve the noise
        objection = Objection("inconclusive", f"{reason}; {advice}")
    return budget.check(result, reference, worst_error(result.value, reference, floor=1), objection)


def _error_growth(size: int) -> int:
    """How much a relative error in Y^-1 can grow in D: the trace is at most 2 D + 1.4 N."""
    return 2 * size + 4


def product_diagonals(matrices: np.ndarray, inverses: np.ndarray) -> np.ndarray:
    """The real diagonals of X Y^-1, broadcast over leading axes."""
    return np.einsum("...ij,...ji->...i", matrices, inverses).real


def classical_divergences(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """NumPy's D(X, Y) for each X (rows) and each Y (columns), for checks."""
    traces = np.tensordot(xs, np.linalg.inv(ys), ([1, 2], [2, 1])).real
    logs = np.linalg.slogdet(xs)[1][:, None], np.linalg.slogdet(ys)[1]
    return combine(traces, *logs, xs.shape[1])


def _positive_definite(matrix: Matrix, name: str, options: Options) -> Hamiltonian:
    hamiltonian = hermitian(matrix, name, "the divergence needs positive definite matrices")
    refusal = InputError(f"{name} is not positive definite, as the divergence needs")
    if uses_block_encoding(options.estimation.choice(hamiltonian)):
        # The block oracle keeps a sparse matrix sparse, so the sign comes from its bounds.
        if hamiltonian.operator.bounds().sign <= 0:
            raise refusal
        return hamiltonian
    try:
        np.linalg.cholesky(hamiltonian.matrix)
    except np.linalg.LinAlgError as error:
        raise refusal from error
    return hamiltonian
