"""Eigenvalues and eigenvectors by phase estimation.

The package `eigensearch` plans and runs the search. This module makes its Result and checks it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from qfr._util.numerics import norm
from qfr._util.validation import require_dense
from qfr.circuits import Bounds, Oracle, OracleChoice
from qfr.circuits.operators.base import MAX_SIZE, Matrix
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from qfr.execution.tomography import noise_bound
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.eigensearch.amplitudes import AmplitudeSearch
from qfr.linalg.eigensearch.counts import CountSearch
from qfr.linalg.eigensearch.plan import SearchPlan, oracle_for_search, plan_search
from qfr.linalg.estimation import bounds_steps, require_clock
from qfr.linalg.options import Options, hermitian
from qfr.result import Result

_UNRESOLVED_NOTE = (
    "these cannot cover eigenvalues that shared a peak, as some did; allow more zooms"
)


@resumable
def eigh(
    A: Matrix,
    *,
    tol: float | None = None,
    clock_bits: int | None = None,
    clock: str | None = None,
    oracle: str | Oracle | OracleChoice | None = None,
    order: int | None = None,
    steps: int | None = None,
    bounds: tuple[float, float] | Bounds | None = None,
    zooms: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """The eigenvalues and eigenvectors of a Hermitian matrix, from the peaks of phase estimation.

    Args:
        A: A Hermitian matrix of at most 4,096 rows, in any form that `solve` takes.
        tol: The error wanted: 1e-6 by default on amplitudes, and 1e-3 from counts.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense" (the default), "block", "trotter", or an Oracle or its class.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: A pair or a Bounds, of which only the upper bound matters here.
        zooms: How many times close eigenvalues may be magnified to separate them. `clock_bits`
            without `zooms` means one clock of that size and no zoom.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is the eigenvalues, rising, and the eigenvectors, in columns. Its error
        is the largest of the eigenvalues' errors and the residuals |A v - x v|, relative to |A|.

    Examples:
        >>> import qfr
        >>> values, vectors = qfr.eigh([[2, 1], [1, 2]], seed=0).value
        >>> values.round(4)
        array([1., 3.])
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds)
    runner = Runner(backend, shots, seed)
    hamiltonian = hermitian(A, "A", "its eigenvalues need not be real, so no clock can read them")
    require_dense(hamiltonian.size, "the matrix of A's eigenvectors", MAX_SIZE)
    search_oracle, upper = oracle_for_search(runner, options, hamiltonian)
    plan = plan_search(runner, options, search_oracle, (-upper, upper), zooms)
    result, budget = largest_eigenpairs(runner, options, plan, hamiltonian.size)
    if not check:
        return result
    matrix = hamiltonian.reference()
    reference, error = compare_eigenpairs(result.value, matrix, np.linalg.eigh(matrix))
    return budget.check(result, reference, error)


def largest_eigenpairs(
    runner: Runner, options: Options, plan: SearchPlan, wanted: int
) -> tuple[Result, ErrorBudget]:
    """An unchecked Result of the `wanted` largest eigenpairs, rising."""
    oracle, hamiltonian = plan.oracle, plan.oracle.hamiltonian
    require_clock(plan.clock.bits, _qubits_beside_clock(plan), "use fewer clock_bits")
    # A complex vector is 2 N real numbers, and the errors of earlier vectors add to its own.
    noise = 4 * noise_bound(2 * hamiltonian.size, runner.shots)
    budget = ErrorBudget(runner, plan.tol, noise, options.tol, averages=False)

    search_type = AmplitudeSearch if plan.amplitudes else CountSearch
    search = search_type(runner, plan, wanted)
    search.run()
    order = np.argsort(search.values, kind="stable")[-wanted:]
    phases = np.array(search.values)[order]
    values = oracle.eigenvalues(phases)
    stderr, notes = None, {}
    if runner.shots:
        shifted = oracle.eigenvalues(phases + np.array(search.value_errors)[order])
        stderr = np.abs(shifted - values), np.array(search.vector_errors)[order].T
        if search.unresolved.intersection(order.tolist()):
            notes = {"stderr_note": _UNRESOLVED_NOTE}
    result = budget.result(
        "eigh",
        (values, _fix_phases(search.vectors[order].T)),
        stderr=stderr,
        oracle=oracle.name,
        classical_steps=[
            *bounds_steps(options.bounds),
            *oracle.classical_steps,
            "pick peaks, and orthogonalise each state against the eigenvectors already read",
        ],
        clock_bits=plan.clock.bits,
        zooms=plan.zooms,
        **notes,
    )
    return result, budget


def _qubits_beside_clock(plan: SearchPlan) -> int:
    """The qubits that a simulator holds for the search's circuits, apart from the clock's."""
    oracle = plan.oracle
    qubits = oracle.hamiltonian.num_qubits
    if not plan.amplitudes:
        qubits += 1  # the pointer: the control qubit with which tomography reads signs
    if oracle.mirrored:
        qubits += 1  # stands for all of a walk's ancillas while it is simulated
    elif oracle.unitary:
        qubits += oracle.ancillas
    return qubits


def compare_eigenpairs(found: tuple, matrix: np.ndarray, spectrum: tuple) -> tuple[tuple, float]:
    """The reference and the error of the eigenpairs `found`, given the matrix's true `spectrum`.

    Vectors are judged by their residuals, as equal eigenvalues fix no basis.
    """
    (values, vectors), (true_values, true_vectors) = found, spectrum
    size = np.abs(true_values).max() or 1.0
    true_values, true_vectors = true_values[-len(values) :], true_vectors[:, -len(values) :]
    # Give each true vector the phase of the one that was found.
    overlaps = np.sum(true_vectors.conj() * vectors, axis=0)
    true_vectors = true_vectors * np.where(overlaps == 0, 1, np.sign(overlaps))
    residuals = norm(matrix @ vectors - vectors * values, 0)
    error = max(np.abs(values - true_values).max(), residuals.max()) / size
    return (true_values, true_vectors), float(error)


def _fix_phases(vectors: np.ndarray) -> np.ndarray:
    """Make the first large entry of each column real and positive."""
    sizes = np.abs(vectors)
    # The very largest would be chosen by noise wherever entries tie, as they often do.
    first = np.argmax(sizes >= 0.6 * sizes.max(axis=0), axis=0)
    return vectors / np.sign(vectors[first, np.arange(vectors.shape[1])])
