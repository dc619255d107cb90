"""Eigenvalues and eigenvectors by phase estimation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_count, norm
from qfr.circuits import Clock, Oracle
from qfr.execution.calls import resumable
from qfr.execution.runner import Readout, Runner
from qfr.execution.tomography import noise_bound
from qfr.linalg.eigensearch import AmplitudeSearch, CountSearch, magnification
from qfr.linalg.options import (
    COARSE_TOL,
    DEFAULT_TOL,
    DEVICE_TOL,
    Options,
    hermitian,
    require_clock,
    tolerance,
)
from qfr.result import Result

COUNTS_TOL = 1e-3


@resumable
def eigh(
    A: ArrayLike,
    *,
    tol: float | None = None,
    clock_bits: int | None = None,
    zooms: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """The eigenvalues, rising, and the eigenvectors, in columns, of any Hermitian matrix.

    The error is the larger of the eigenvalues' errors and the residuals |A v - x v|, relative to
    |A|. Close eigenvalues are separated by magnifying them up to `zooms` times. `clock_bits`
    alone means one clock of that size and no zoom. `choices` are as for `solve`.
    """
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    hamiltonian = hermitian(A, "A", "its eigenvalues need not be real, so no clock can read them")
    upper = (
        hamiltonian.norm_bound()
        if options.bounds is None
        else options.bounds_for(hamiltonian).upper
    )
    tol = search_tol(runner, options, unitary=True)
    oracle = options.oracle_for(hamiltonian, tol * upper / 8)
    result = largest_eigenpairs(runner, oracle, options, zooms, hamiltonian.size, (-upper, upper))
    return check_eigenpairs(result, hamiltonian.matrix) if check else result


def search_tol(readout: Readout, options: Options, *, unitary: bool) -> float:
    """The user's `tol`, or the default for this readout."""
    if options.tol is not None:
        return options.tol
    if not readout.ideal:
        return DEVICE_TOL
    if options.flat or not unitary:
        return COARSE_TOL
    return COUNTS_TOL if readout.shots else DEFAULT_TOL


def plan_search(
    readout: Readout,
    options: Options,
    zooms: int | None,
    interval: tuple[float, float],
    unitary: bool = True,
) -> tuple[Clock, int, bool]:
    """The clock, the most zooms, and whether the search can read amplitudes."""
    tol = search_tol(readout, options, unitary=unitary)
    exact = unitary and not readout.shots and not options.flat
    coarse = not readout.ideal and tol >= DEVICE_TOL / 2
    bits = 8 if exact else 6 if unitary and readout.ideal else 4 if coarse else 5
    clock = _clock(options.clock_bits or bits, options.flat, exact, interval)
    if zooms is not None:
        return clock, as_count(zooms, "zooms", 0, 12), exact
    if options.clock_bits or coarse:
        return clock, 0, exact
    # A pure peak needs no zoom, so with amplitudes further levels cost nothing until needed.
    finest = max(tol**2, 1e-12) if exact and options.oracle == "dense" else tol
    levels = math.log(clock.bin_width / (finest * interval[1]), magnification(clock))
    return clock, max(0, math.ceil(levels)), exact


def largest_eigenpairs(
    runner: Runner,
    oracle: Oracle,
    options: Options,
    zooms: int | None,
    wanted: int,
    interval: tuple[float, float],
) -> Result:
    """An unchecked Result of the `wanted` largest eigenpairs, rising. All lie in `interval`."""
    hamiltonian = oracle.hamiltonian
    unitary = not oracle.work_qubits
    tol = search_tol(runner, options, unitary=unitary)
    clock, zooms, exact = plan_search(runner, options, zooms, interval, unitary)
    require_clock(clock.bits, hamiltonian.num_qubits + (not exact), "use fewer clock_bits")
    allowed = tolerance(tol, 4 * noise_bound(2 * hamiltonian.size, runner.shots))

    kind = AmplitudeSearch if exact else CountSearch
    search = kind(runner, oracle, clock, sum(interval) / 2, zooms, wanted)
    search.run()
    order = np.argsort(search.values, kind="stable")[-wanted:]
    stderr = None
    if runner.shots:
        stderr = np.array(search.value_errors)[order], np.array(search.vector_errors)[order].T
    return runner.result(
        "eigh",
        (np.array(search.values)[order], _fix_phases(search.vectors[order].T)),
        stderr=stderr,
        tolerance=allowed,
        oracle=oracle.name,
        classical_steps=[
            *options.classical_steps(oracle),
            "pick peaks, and orthogonalise each state against the eigenvectors already read",
        ],
        clock_bits=clock.bits,
        zooms=zooms,
    )


def check_eigenpairs(result: Result, matrix: np.ndarray) -> Result:
    """Compare with NumPy. Residuals judge the vectors, as repeated eigenvalues fix no basis."""
    values, vectors = result.value
    true_values, true_vectors = np.linalg.eigh(matrix)
    size = np.abs(true_values).max() or 1.0
    true_values, true_vectors = true_values[-len(values) :], true_vectors[:, -len(values) :]
    overlaps = np.sum(true_vectors.conj() * vectors, axis=0)
    true_vectors = true_vectors * np.where(overlaps == 0, 1, np.sign(overlaps))
    residuals = norm(matrix @ vectors - vectors * values, 0)
    error = max(np.abs(values - true_values).max(), residuals.max()) / size
    return result.checked((true_values, true_vectors), error)


def _clock(bits: int, flat: bool, exact: bool, interval: tuple[float, float]) -> Clock:
    """A clock that holds `interval` in one turn, with room for the lobes at its ends."""
    taper = 0.0 if flat else min(20.0 if exact else 8.0, 2**bits / 4)
    clock = Clock(bits, 1.0, taper)
    filled = max(0.5, 1 - 2 * (clock.reach + 1) / clock.bins)
    return replace(clock, time=filled / (interval[1] - interval[0]))


def _fix_phases(vectors: np.ndarray) -> np.ndarray:
    """Make the first large entry of each column real and positive."""
    sizes = np.abs(vectors)
    first = np.argmax(sizes >= 0.6 * sizes.max(axis=0), axis=0)
    return vectors / np.sign(vectors[first, np.arange(vectors.shape[1])])
