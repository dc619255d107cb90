"""Single numbers about an HHL solution, without tomography."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import norm, qubits_for
from qfr.circuits import Hamiltonian, Reference
from qfr.circuits.encoding import as_state
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.execution.tomography import interfere, noise_bound
from qfr.linalg.options import Options, hermitian, tolerance
from qfr.linalg.solver import Solver, readout
from qfr.linalg.systems import classical_solution
from qfr.result import Result, worst_error


@resumable
def expectation(
    A: ArrayLike,
    b: ArrayLike,
    observable: ArrayLike | SparsePauliOp,
    *,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """x^H M x for x = A^-1 b and a Hermitian M, from one circuit measured in M's eigenbasis.

    x is not normalised. The error is relative to |M| |x|^2. `choices` are as for `solve`.
    """
    solver, rhs = _prepare(A, b, Runner(backend, shots, seed), choices)
    size = solver.hamiltonian.size
    if isinstance(observable, SparsePauliOp):
        if 2**observable.num_qubits != size:
            raise InputError(
                f"the observable has {observable.num_qubits} qubits, and A {size} rows"
            )
        observable = observable.to_matrix()
    measured = hermitian(observable, "the observable", "only Hermitian matrices can be measured")
    if measured.size != size:
        raise InputError(f"the observable must be {size}x{size} to match A")
    allowed = tolerance(
        3 * solver.tol, 2 * noise_bound(1, solver.runner.shots, solver.least_amplitude)
    )

    labels, basis = measured.eigenbasis
    circuit = solver.circuit(rhs)
    keep, given = readout(circuit)
    circuit.append(UnitaryGate(basis.conj().T, "observable"), keep[: qubits_for(size)])
    frequencies = solver.runner.distribution(circuit, keep, given)[solver.hamiltonian.outputs]
    solver.successes.append(float(frequencies.sum()))
    mean, square = frequencies @ labels[:size], frequencies @ labels[:size] ** 2
    scale = (norm(rhs) / solver.table.scale) ** 2
    stderr = scale * np.sqrt(max(square - mean**2, 0) / (solver.runner.shots or np.inf))
    step = "diagonalise the observable to synthesise its measurement"
    result = solver.result("expectation", float(scale * mean), float(stderr), allowed, step)
    if not check:
        return result
    x = classical_solution(solver.hamiltonian, rhs)
    reference = float(np.vdot(x, measured.matrix @ x).real)
    floor = np.abs(labels).max() * norm(x) ** 2
    return result.checked(reference, worst_error(result.value, reference, floor))


@resumable
def overlap(
    A: ArrayLike,
    b: ArrayLike,
    vector: ArrayLike,
    *,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **choices: Any,
) -> Result:
    """vector^H x for x = A^-1 b, with its sign or phase, by interfering the two states.

    One circuit, or two if anything is complex. The error is relative to |vector| |x|.
    `choices` are as for `solve`.
    """
    solver, rhs = _prepare(A, b, Runner(backend, shots, seed), choices)
    hamiltonian = solver.hamiltonian
    other = _vector(vector, "the vector", hamiltonian.size)
    real = hamiltonian.real and not (np.iscomplexobj(rhs) or np.iscomplexobj(other))
    allowed = tolerance(solver.tol, noise_bound(2, solver.runner.shots, solver.least_amplitude) * 2)

    state = np.zeros(2**hamiltonian.num_qubits, other.dtype)
    state[hamiltonian.outputs] = other / norm(other)
    circuit = solver.circuit(rhs, Reference(state, 0.5))
    (zeros,), (ones,) = interfere(solver.runner, circuit, [], readout(circuit)[1], real=real)
    contrast, total = zeros - ones, zeros + ones
    solver.successes.append(float(total.real))
    variance = max(total.real + total.imag - abs(contrast) ** 2, 0)
    scale = norm(rhs) * norm(other) / solver.table.scale
    stderr = abs(scale) * np.sqrt(variance / (solver.runner.shots or np.inf))
    result = solver.result("overlap", (scale * contrast).item(), float(stderr), allowed)
    if not check:
        return result
    x = classical_solution(hamiltonian, rhs)
    reference = np.vdot(other, x).item()
    return result.checked(reference, worst_error(result.value, reference, norm(other) * norm(x)))


def _prepare(
    A: ArrayLike, b: ArrayLike, runner: Runner, choices: dict
) -> tuple[Solver, np.ndarray]:
    hamiltonian = Hamiltonian(A, "A")
    rhs = _vector(b, "b", hamiltonian.size)
    return Solver(runner, hamiltonian, Options(**choices)), rhs


def _vector(given: ArrayLike, name: str, size: int) -> np.ndarray:
    vector = as_state(given, name)
    if len(vector) != size:
        raise InputError(f"{name} must have {size} entries to match A, not {len(vector)}")
    return vector
