"""The trace, by the QFT adder."""

from __future__ import annotations

from typing import Any

import numpy as np

from qfr.circuits.operators.base import Matrix, Operator, as_diagonal
from qfr.errors import InputError
from qfr.execution.runner import ON_DEVICE, Readout, Runner
from qfr.execution.submissions import resumable
from qfr.linalg.accuracy import ErrorBudget, as_tol
from qfr.linalg.arithmetic import add
from qfr.result import Result

# The default without noise. An adder is cheap, so it can be finer than the other routines'.
TRACE_TOL = 1e-9
TRACE_STEP = "round the diagonal to fixed point"


@resumable
def trace(
    A: Matrix,
    *,
    tol: float | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """The trace, summed by the Fourier-basis adder.

    Args:
        A: A square matrix of at most 4,096 rows, in any form that `solve` takes.
        tol: Sets the register's width: 1e-9 by default, 1e-2 on a noisy backend.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose error is relative to the trace or to the largest diagonal entry, whichever
        is larger.

    Examples:
        >>> import qfr
        >>> float(qfr.trace([[3, 1], [1, -5]]).value)
        -2.0
    """
    runner = Runner(backend, shots, seed)
    # The circuits add up `summed`, and the check adds up `stated`.
    summed = stated = as_diagonal(A, "A")
    if isinstance(A, Operator):
        # A user's block encoding may hold another matrix than the one that they stated.
        summed = A.in_circuits().diagonal()
    return sum_each(runner, summed, trace_tol(runner, tol), check, stated)


def trace_tol(readout: Readout, tol: float | None) -> float:
    """The user's `tol`, or the default for this readout."""
    if tol is not None:
        return as_tol(tol)
    return TRACE_TOL if readout.ideal else ON_DEVICE.trace_tol


def sum_each(
    runner: Runner, diagonals: np.ndarray, tol: float, check: bool, stated: np.ndarray | None = None
) -> Result:
    """One Result for the sums along the last axis, checked against those of `stated` if given."""
    rows = diagonals.reshape(-1, diagonals.shape[-1])
    if np.iscomplexobj(rows):
        parts, errors = add(runner, np.vstack([rows.real, rows.imag]), tol / 2)
        real, imaginary = np.split(parts, 2)
        sums, errors = real + 1j * imaginary, np.hypot(*np.split(errors, 2))
    else:
        sums, errors = add(runner, rows, tol)
    if not np.isfinite(sums).all():
        raise InputError("the trace is too large for floating point; rescale the matrix")
    shape = diagonals.shape[:-1]
    value, stderr = sums.reshape(shape)[()], errors.reshape(shape)[()]  # one sum is a scalar
    budget = ErrorBudget(runner, tol, asked=tol)
    result = budget.result("trace", value, stderr=stderr, classical_steps=[TRACE_STEP])
    if not check:
        return result
    stated = diagonals if stated is None else stated
    return budget.check_sum(result, stated.sum(axis=-1), np.abs(stated).max(axis=-1))
