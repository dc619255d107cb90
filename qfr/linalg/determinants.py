"""The determinant, as the product of the eigenvalues that phase estimation shows.

`linalg.spectrum` runs the circuits. This module makes the Results and checks them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qfr.checks import Objection
from qfr.circuits import Bounds, Hamiltonian, Oracle, OracleChoice
from qfr.circuits.operators.base import Matrix
from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.options import Options, hermitian, nearly_hermitian
from qfr.linalg.spectrum import log_determinants
from qfr.result import Result, worst_error

# Past this log, a determinant overflows or underflows.
_MAX_LOG = np.log(np.finfo(float).max) - 1


@resumable
def det(
    A: Matrix,
    *,
    absolute: bool = False,
    method: str = "product",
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
    """The determinant, from one histogram of phase estimation.

    Args:
        A: A non-singular Hermitian matrix, in any form that `solve` takes.
        absolute: Use |det A|, which any non-singular matrix has.
        method: "product" sends the eigenvalues through the multiplier circuit. "histogram" takes
            the mean of log|x| over the clock's histogram, which is far quicker.
        tol: The relative error wanted: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense" (the default), "block", "trotter", or an Oracle or its class.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is a real number. `details["factors"]` are the factors that were read.

    Examples:
        >>> import qfr
        >>> round(qfr.det([[2, 1], [1, 3]], tol=1e-3).value, 1)
        5.0
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds)
    runner, hamiltonian = Runner(backend, shots, seed), _hamiltonian(A, absolute)
    log, budget = _measure_one(runner, hamiltonian, options, method)
    if abs(log.value) > _MAX_LOG:
        exponent = log.value / np.log(10)
        raise InputError(f"|det A| is about 1e{exponent:.0f}, out of range; use logdet")
    size = float(np.exp(log.value))
    value = size if absolute else size * log.details["sign"]
    stderr = None if log.stderr is None else size * log.stderr
    result = replace(log, name="det", value=value, stderr=stderr)
    if not check:
        return result
    true_sign, true_log = hamiltonian.operator.slogdet()
    reference = float(np.exp(true_log))
    if true_sign.real < 0 and not absolute:
        reference = -reference
    return budget.check(result, reference, worst_error(value, reference, floor=0))


@resumable
def logdet(
    A: Matrix,
    *,
    absolute: bool = False,
    method: str = "product",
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
    """log det A, which neither overflows nor underflows.

    Args:
        A: A non-singular Hermitian matrix, in any form that `solve` takes.
        absolute: Use |det A|, which any non-singular matrix has.
        method: "product" sends the eigenvalues through the multiplier circuit. "histogram" takes
            the mean of log|x| over the clock's histogram, which is far quicker.
        tol: The error wanted: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense" (the default), "block", "trotter", or an Oracle or its class.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose error is relative to the value or to 1, whichever is larger.

    Examples:
        >>> import qfr
        >>> round(qfr.logdet([[2e200, 0], [0, 3e200]], method="histogram").value, 3)
        922.826
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds)
    runner, hamiltonian = Runner(backend, shots, seed), _hamiltonian(A, absolute)
    result, budget = _measure_one(runner, hamiltonian, options, method)
    sign = result.details["sign"]
    if check:
        # The check knows the true sign, so a wrong one from the circuits is no fault of the input.
        sign, reference = hamiltonian.operator.slogdet()
    if sign.real < 0 and not absolute:
        raise InputError("det A is negative and has no real log; absolute=True gives log|det A|")
    if not check:
        return result
    objection = None
    if result.details["sign"] < 0 and not absolute:
        objection = Objection("failed", "the circuits gave the determinant the wrong sign")
    return budget.check(result, reference, worst_error(result.value, reference, floor=1), objection)


def logdet_each(
    runner: Runner, hamiltonians: Sequence[Hamiltonian], options: Options, method: str, check: bool
) -> Result:
    """One Result for log|det| of matrices of one size, whose multiplications run in batches."""
    result, budget = _measure(runner, hamiltonians, options, method)
    if not check:
        return result
    reference = np.array([hamiltonian.operator.slogdet()[1] for hamiltonian in hamiltonians])
    return budget.check(result, reference, worst_error(result.value, reference, floor=1))


def _measure(
    runner: Runner, hamiltonians: Sequence[Hamiltonian], options: Options, method: str
) -> tuple[Result, ErrorBudget]:
    """An unchecked Result of each matrix's log|det|, and the budget that will check it."""
    tol = options.tol_for(runner, method)
    values, stderr, spectra = log_determinants(runner, hamiltonians, options, tol, method)
    noise = max(spectrum.noise_bound for spectrum in spectra)
    budget = ErrorBudget(runner, tol, noise, options.tol)
    result = budget.result(
        "logdet",
        values,
        stderr=stderr,
        oracle=spectra[0].oracle,
        classical_steps=spectra[0].classical_steps,
        clock_bits=max(spectrum.clock_bits for spectrum in spectra),
        method=method,
        sign=np.array([spectrum.signs.prod() for spectrum in spectra]),
        factors=np.array([spectrum.signs * np.exp(spectrum.logs) for spectrum in spectra]),
    )
    return result, budget


def _measure_one(
    runner: Runner, hamiltonian: Hamiltonian, options: Options, method: str
) -> tuple[Result, ErrorBudget]:
    """The same for one matrix, with plain numbers in place of arrays."""
    result, budget = _measure(runner, [hamiltonian], options, method)
    details = dict(result.details)
    details |= {"sign": int(details["sign"][0]), "factors": details["factors"][0]}
    stderr = None if result.stderr is None else float(result.stderr[0])
    return replace(result, value=float(result.value[0]), stderr=stderr, details=details), budget


def _hamiltonian(matrix: Matrix, absolute: bool) -> Hamiltonian:
    """Any matrix will do for |det A|, but only a Hermitian one shows the sign."""
    if absolute:
        return nearly_hermitian(matrix, "A")
    why = (
        "phase estimation sees only its singular values, which lose the determinant's sign; "
        "ask for the absolute value (absolute=True, or --absolute)"
    )
    return hermitian(matrix, "A", why)
