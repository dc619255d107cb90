"""Linear systems and inverses."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr._util.keywords import explicit
from qfr._util.numerics import norm
from qfr._util.validation import require_dense
from qfr.circuits import Bounds, Hamiltonian, Oracle, OracleChoice, State
from qfr.circuits.inversion import SolutionState, as_right_hand_side
from qfr.circuits.operators.base import MAX_SIZE, Matrix
from qfr.circuits.states.inputs import as_prepared
from qfr.errors import InputError
from qfr.execution.runner import Readout, Runner
from qfr.execution.submissions import resumable
from qfr.linalg.inverter import Inverter
from qfr.linalg.options import Options
from qfr.linalg.solvers import LinearSolver
from qfr.result import Result, relative_error


@resumable
def solve(
    A: Matrix,
    b: ArrayLike | QuantumCircuit | State,
    *,
    solver: str | LinearSolver = "hhl",
    tol: float | None = None,
    clock_bits: int | None = None,
    clock: str | None = None,
    oracle: str | Oracle | OracleChoice | None = None,
    order: int | None = None,
    steps: int | None = None,
    bounds: tuple[float, float] | Bounds | None = None,
    amplify: bool | int = False,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """Solve A x = b. The clock grows with A's condition number, which limits it to about 1e5.

    Args:
        A: A non-singular square matrix: an array, a sparse matrix, a SparsePauliOp or an Operator.
        b: A vector, a matrix of columns, or a circuit or State that prepares a vector.
        solver: "hhl", "qsvt" or a LinearSolver. The five keywords below `tol` are for HHL.
        tol: The relative error wanted in each column: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense", "block", "trotter", or an Oracle or its class. By default "dense", or
            "block" for a large sparse matrix.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        amplify: True for as many rounds of amplitude amplification as help, or their number.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is x, shaped like b. It is complex if A or b may be.

    Examples:
        >>> import qfr
        >>> qfr.solve([[2, 1], [1, 3]], [1, -2]).value.round(4)
        array([ 1., -1.])
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds, solver).only_solving()
    runner, hamiltonian = Runner(backend, shots, seed), Hamiltonian(A, "A")
    rhs = as_right_hand_side(b, hamiltonian.size)
    columns = 1 if isinstance(rhs, State) else rhs.size // len(rhs)
    return solve_with(Inverter(runner, hamiltonian, options, amplify, columns), rhs, check, "solve")


@resumable
def inv(
    A: Matrix,
    *,
    solver: str | LinearSolver = "hhl",
    tol: float | None = None,
    clock_bits: int | None = None,
    clock: str | None = None,
    oracle: str | Oracle | OracleChoice | None = None,
    order: int | None = None,
    steps: int | None = None,
    bounds: tuple[float, float] | Bounds | None = None,
    amplify: bool | int = False,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """The inverse of a matrix, solved for column by column.

    Args:
        A: A non-singular square matrix of at most 4,096 rows, in any form that `solve` takes.
        solver: "hhl", "qsvt" or a LinearSolver. The five keywords below `tol` are for HHL.
        tol: The relative error wanted in each column: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense", "block", "trotter", or an Oracle or its class. By default "dense", or
            "block" for a large sparse matrix.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        amplify: True for as many rounds of amplitude amplification as help, or their number.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is A^-1.

    Examples:
        >>> import qfr
        >>> qfr.inv([[2, 1], [1, 1]]).value.round(4)
        array([[ 1., -1.],
               [-1.,  2.]])
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds, solver).only_solving()
    runner, hamiltonian = Runner(backend, shots, seed), Hamiltonian(A, "A")
    require_dense(hamiltonian.size, "the inverse of A", MAX_SIZE)
    return invert(Inverter(runner, hamiltonian, options, amplify, hamiltonian.size), check)


@explicit
def solution(
    A: Matrix,
    b: ArrayLike | QuantumCircuit | State,
    *,
    solver: str | LinearSolver = "hhl",
    tol: float | None = None,
    bounds: tuple[float, float] | Bounds | None = None,
) -> State:
    """A^-1 b as a quantum state, for a next stage to use. Nothing is run or measured.

    Args:
        A: A non-singular square matrix, in any form that `solve` takes.
        b: A vector, or a circuit or State that prepares one.
        solver: "hhl", "qsvt" or a LinearSolver such as `Hhl(oracle="trotter")`.
        tol: The relative error allowed in the state: 1e-6 by default.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.

    Returns:
        A State. Where its ancillas hold `success`, its `circuit` leaves `scale` A^-1 b.

    Examples:
        >>> import qfr
        >>> A = [[2, 1], [1, 1]]
        >>> x = qfr.linalg.solution(A, [1, 0], tol=1e-4)
        >>> qfr.solve(A, x, tol=1e-4).value.round(2)  # A^-2 b, in one circuit
        array([ 2., -3.])
    """
    hamiltonian = Hamiltonian(A, "A")
    state = as_prepared(b, "b", hamiltonian.size, exactly=True)
    inversion = Options(tol, bounds=bounds, solver=solver).inversion(hamiltonian, Readout())
    return SolutionState(hamiltonian, inversion, state)


def invert(inverter: Inverter, check: bool) -> Result:
    """The Result of A^-1."""
    return solve_with(inverter, np.eye(inverter.hamiltonian.size), check, "inv")


def solve_with(
    inverter: Inverter, b: np.ndarray | State, check: bool, name: str, *steps: str
) -> Result:
    """The Result of A^-1 b, under this `name` and with these further classical `steps`."""
    budget = inverter.error_budget(b)
    # A b that cannot be checked is refused before any circuit runs.
    entries = classical_entries(b, inverter.hamiltonian.size) if check else None
    x, stderr = inverter.solve(b)
    result = inverter.result(budget, name, x, stderr, *steps)
    if entries is None:  # no check was asked for
        return result
    reference = inverter.hamiltonian.operator.solve(entries)
    return budget.check(result, reference, relative_error(result.value, reference, axis=0))


def classical_entries(given: np.ndarray | State, size: int) -> np.ndarray:
    """The entries of a right-hand side, for checks."""
    if not isinstance(given, State):
        return given
    vector = given.vector()
    if not vector.any():
        raise InputError("the state's success condition is never met")
    if norm(vector[size:], 0) > 1e-9 * norm(vector):
        raise InputError(f"the circuit's state has amplitudes past the {size} rows of A")
    return np.pad(vector[:size], (0, max(size - len(vector), 0)))
