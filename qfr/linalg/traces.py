"""The trace, by the QFT adder."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_square
from qfr.circuits.hamiltonian import MAX_SIZE
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Readout, Runner
from qfr.linalg.arithmetic import add
from qfr.linalg.options import COARSE_TOL, as_tol
from qfr.result import Result, worst_error

TRACE_TOL = 1e-9
TRACE_STEP = "round the diagonal to fixed point"


@resumable
def trace(
    A: ArrayLike,
    *,
    tol: float | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """The trace of any square matrix.

    The error is relative to the trace or to the largest diagonal entry, whichever is larger.
    `tol` sets the register's width: 1e-9 by default, 1e-2 on a noisy backend.
    """
    runner = Runner(backend, shots, seed)
    diagonal = as_square(A, "A", MAX_SIZE).diagonal()
    return sum_each(runner, diagonal, trace_tol(runner, tol), check)


def trace_tol(readout: Readout, tol: float | None) -> float:
    default = TRACE_TOL if readout.ideal else COARSE_TOL
    return default if tol is None else as_tol(tol)


def sum_each(runner: Runner, diagonals: np.ndarray, tol: float, check: bool) -> Result:
    """One Result for the sums along the last axis."""
    rows = diagonals.reshape(-1, diagonals.shape[-1])
    if np.iscomplexobj(rows):
        sums, spread = add(runner, np.vstack([rows.real, rows.imag]), tol / 2)
        sums, spread = np.array([1, 1j]) @ sums.reshape(2, -1), np.hypot(*spread.reshape(2, -1))
    else:
        sums, spread = add(runner, rows, tol)
    if not np.isfinite(sums).all():
        raise InputError("the trace is too large for floating point; rescale the matrix")
    value, stderr = (part.reshape(diagonals.shape[:-1])[()] for part in (sums, spread))
    result = runner.result(
        "trace", value, stderr=stderr, tolerance=tol, classical_steps=[TRACE_STEP]
    )
    if not check:
        return result
    reference = diagonals.sum(axis=-1)
    return result.checked(reference, worst_error(value, reference, np.abs(diagonals).max(axis=-1)))
