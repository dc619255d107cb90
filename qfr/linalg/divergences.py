"""The log-determinant divergence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.circuits import Hamiltonian
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Readout, Runner
from qfr.linalg.arithmetic import add
from qfr.linalg.options import MAX_TOL, MIN_TOL, Options, hermitian, tolerance
from qfr.linalg.solver import Solver
from qfr.linalg.spectrum import log_determinants
from qfr.linalg.traces import TRACE_STEP
from qfr.result import Result, worst_error

PRODUCT_STEP = "multiply X by Y^-1, and combine the trace and the determinants"


@resumable
def divergence(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    method: str = "product",
    tol: float | None = None,
    clock_bits: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """Tr(X Y^-1) - log det(X Y^-1) - N, for positive definite X and Y.

    Y^-1 comes from HHL, the trace from the adder, and det X / det Y from eigenvalue products.
    The error is relative to the value or to 1, whichever is larger. Keywords are as for `det`.
    """
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    first, second = _positive_definite(X, "X"), _positive_definite(Y, "Y")
    size = first.size
    if second.size != size:
        raise InputError(
            f"X is {size}x{size} and Y is {second.size}x{second.size}; they must match"
        )
    tol, inverse_tol, log_tol = stage_tols(runner, options, size, method)
    solver = Solver(runner, second, replace(options, tol=inverse_tol))
    stages: list[Callable] = [
        partial(log_determinants, runner, [first, second], options, log_tol, method),
        partial(solver.solve, np.eye(size)),
    ]
    (logs, spectra), (inverse, spread) = runner.each(call, stages)
    diagonal = product_diagonals(first.matrix, inverse)
    # Entries of X Y^-1 can cancel, but their sum is at least 1 / (N cond Y) of the largest.
    trace = add(runner, diagonal[None], tol * solver.least_amplitude / (8 * size**2))[0][0]

    # Only the real part of each product counts, which holds half of a complex entry's variance.
    variance = np.sum(np.abs(first.matrix.T * spread) ** 2) / (1 if second.real else 2)
    noise = sum(spectrum.noise_bound for spectrum in spectra)
    noise += solver.noise_bound(second.real) * error_growth(size)
    result = solver.result(
        "divergence",
        float(trace - logs[0] + logs[1] - size),
        float(np.sqrt(variance + sum(spectrum.stderr**2 for spectrum in spectra))),
        tolerance(tol, noise),
        *spectra[0].classical_steps,
        TRACE_STEP,
        PRODUCT_STEP,
    )
    parts = {"trace": trace, "logdet_x": logs[0], "logdet_y": logs[1]}
    result = replace(result, details={"clock_bits": result.details["clock_bits"], **parts})
    if not check:
        return result
    reference = float(classical_divergences(first.matrix[None], second.matrix[None])[0, 0])
    return result.checked(reference, worst_error(result.value, reference, 1))


def stage_tols(
    readout: Readout, options: Options, size: int, method: str
) -> tuple[float, float, float]:
    """The tolerances of the divergence, of the inverse and of each determinant."""
    if readout.ideal or options.tol:
        tol = options.tol_for(readout)
        return tol, max(tol / error_growth(size), MIN_TOL), tol / 8
    # A device can do no better in a stage than that stage's own default.
    return MAX_TOL, options.tol_for(readout), options.tol_for(readout, method)


def error_growth(size: int) -> int:
    """How much a relative error in Y^-1 can grow in D: the trace is at most 2 D + 1.4 N."""
    return 2 * size + 4


def product_diagonals(matrices: np.ndarray, inverses: np.ndarray) -> np.ndarray:
    """The real diagonals of X Y^-1, broadcast over leading axes."""
    return np.einsum("...ij,...ji->...i", matrices, inverses).real


def classical_divergences(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """NumPy's D(X, Y) for each X (rows) and each Y (columns), for checks."""
    traces = np.tensordot(firsts, np.linalg.inv(seconds), ([1, 2], [2, 1])).real
    ratios = np.subtract.outer(np.linalg.slogdet(firsts)[1], np.linalg.slogdet(seconds)[1])
    return traces - ratios - firsts.shape[1]


def _positive_definite(matrix: ArrayLike, name: str) -> Hamiltonian:
    hamiltonian = hermitian(matrix, name, "the divergence needs positive definite matrices")
    try:
        np.linalg.cholesky(hamiltonian.matrix)
    except np.linalg.LinAlgError as error:
        raise InputError(f"{name} is not positive definite, as the divergence needs") from error
    return hamiltonian
