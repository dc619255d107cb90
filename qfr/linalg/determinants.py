"""The determinant, as the product of the eigenvalues that phase estimation shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.circuits import Hamiltonian
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.linalg.options import HERMITIAN_SLACK, Options, hermitian, tolerance
from qfr.linalg.spectrum import log_determinants
from qfr.result import Result, worst_error

_LARGEST_LOG = np.log(np.finfo(float).max) - 1


@resumable
def det(
    A: ArrayLike,
    *,
    absolute: bool = False,
    method: str = "product",
    tol: float | None = None,
    clock_bits: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """The determinant of a non-singular Hermitian matrix; with `absolute`, |det| of any.

    `method` is "product" (the eigenvalues go through the multiplier circuit) or "histogram"
    (the mean of log|x| over the clock's histogram). `choices` are as for `solve`.
    """
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    hamiltonian = _hamiltonian(A, absolute)
    logs = logdet_each(runner, [hamiltonian], options, method, check=False)
    log = logs.value[0]
    if abs(log) > _LARGEST_LOG:
        raise InputError(f"|det A| is about 1e{log / np.log(10):.0f}, out of range; use logdet")
    value = float(np.exp(log) * (1 if absolute else logs.details["sign"][0]))
    stderr = None if logs.stderr is None else abs(value) * float(logs.stderr[0])
    result = replace(_single(logs), name="det", value=value, stderr=stderr)
    if not check:
        return result
    sign, magnitude = np.linalg.slogdet(hamiltonian.matrix)
    reference = float(np.exp(magnitude) * (1 if absolute else np.sign(sign.real)))
    return result.checked(reference, worst_error(value, reference, 0))


@resumable
def logdet(
    A: ArrayLike,
    *,
    absolute: bool = False,
    method: str = "product",
    tol: float | None = None,
    clock_bits: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """log det A, which neither overflows nor underflows. The keywords are those of `det`.

    The error is relative to the value or to 1, whichever is larger.
    """
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    hamiltonian = _hamiltonian(A, absolute)
    result = _single(logdet_each(runner, [hamiltonian], options, method, check=False))
    if result.details["sign"] < 0 and not absolute:
        raise InputError("det A is negative and has no real log; absolute=True gives log|det A|")
    if not check:
        return result
    reference = float(np.linalg.slogdet(hamiltonian.matrix)[1])
    return result.checked(reference, worst_error(result.value, reference, 1))


def logdet_each(
    runner: Runner, hamiltonians: Sequence[Hamiltonian], options: Options, method: str, check: bool
) -> Result:
    """One Result for log|det| of matrices of one size, whose multiplications run in batches."""
    tol = options.tol_for(runner, method)
    values, spectra = log_determinants(runner, hamiltonians, options, tol, method)
    result = runner.result(
        "logdet",
        values,
        stderr=np.array([spectrum.stderr for spectrum in spectra]),
        tolerance=tolerance(tol, max(spectrum.noise_bound for spectrum in spectra)),
        oracle=options.oracle,
        classical_steps=spectra[0].classical_steps,
        clock_bits=max(spectrum.clock_bits for spectrum in spectra),
        method=method,
        sign=np.array([spectrum.signs.prod() for spectrum in spectra]),
        factors=np.array([spectrum.signs * np.exp(spectrum.logs) for spectrum in spectra]),
    )
    if not check:
        return result
    reference = np.linalg.slogdet([hamiltonian.matrix for hamiltonian in hamiltonians])[1]
    return result.checked(reference, worst_error(values, reference, 1))


def _single(result: Result) -> Result:
    details = dict(result.details)
    details |= {"sign": int(details["sign"][0]), "factors": details["factors"][0]}
    stderr = None if result.stderr is None else float(result.stderr[0])
    return replace(result, value=float(result.value[0]), stderr=stderr, details=details)


def _hamiltonian(matrix: ArrayLike, absolute: bool) -> Hamiltonian:
    if absolute:
        return Hamiltonian(matrix, "A", HERMITIAN_SLACK)
    why = (
        "phase estimation sees only its singular values, which lose the determinant's sign; "
        "ask for the absolute value (absolute=True, or --absolute)"
    )
    return hermitian(matrix, "A", why)
