"""Linear systems and inverses by HHL."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.circuits import Hamiltonian
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.linalg.options import Options, tolerance
from qfr.linalg.solver import Solver, as_right_hand_side
from qfr.result import Result, relative_error


@resumable
def solve(
    A: ArrayLike,
    b: ArrayLike,
    *,
    tol: float | None = None,
    clock_bits: int | None = None,
    amplify: bool | int = False,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """Solve A x = b for any square non-singular A. b is a vector, or a matrix of columns.

    `tol` is the relative error wanted in each column: 1e-6 by default on amplitudes. `amplify`
    is True for as many rounds of amplitude amplification as help, or a number of rounds.
    `choices` are `clock` ("kaiser", "flat"), `oracle` ("dense", "trotter") with `order` and
    `steps`, and `bounds`, the smallest and largest singular value if they are known.
    """
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    hamiltonian = Hamiltonian(A, "A")
    rhs = as_right_hand_side(b, hamiltonian.size)
    return solve_with(Solver(runner, hamiltonian, options, amplify), rhs, check, "solve")


@resumable
def inv(
    A: ArrayLike,
    *,
    tol: float | None = None,
    clock_bits: int | None = None,
    amplify: bool | int = False,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """The inverse of any square non-singular matrix. The keywords are those of `solve`."""
    options, runner = Options(tol, clock_bits, **choices), Runner(backend, shots, seed)
    return invert(Solver(runner, Hamiltonian(A, "A"), options, amplify), check)


def invert(solver: Solver, check: bool) -> Result:
    return solve_with(solver, np.eye(solver.hamiltonian.size), check, "inv")


def solve_with(solver: Solver, rhs: np.ndarray, check: bool, name: str, *steps: str) -> Result:
    noise = solver.noise_bound(solver.hamiltonian.real and not np.iscomplexobj(rhs))
    allowed = tolerance(solver.tol, noise)
    value, stderr = (part.reshape(rhs.shape) for part in solver.solve(rhs.reshape(len(rhs), -1)))
    result = solver.result(name, value, stderr, allowed, *steps)
    if not check:
        return result
    reference = classical_solution(solver.hamiltonian, rhs)
    return result.checked(reference, relative_error(value, reference, axis=0))


def classical_solution(hamiltonian: Hamiltonian, rhs: np.ndarray) -> np.ndarray:
    """NumPy's solution, for checks."""
    try:
        return np.linalg.solve(hamiltonian.matrix, rhs)
    except np.linalg.LinAlgError as error:
        raise InputError(f"{hamiltonian.name} is singular, whatever its bounds say") from error
