"""Single numbers about the solution of a linear system, without tomography."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate

from qfr._util.numerics import norm, walsh
from qfr._util.validation import qubits_for
from qfr.circuits import Bounds, Hamiltonian, Oracle, OracleChoice, Reference, State
from qfr.circuits.inversion import solution_circuit
from qfr.circuits.operators.base import Matrix
from qfr.circuits.states.inputs import VectorState, as_prepared
from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from qfr.execution.tomography import interfere
from qfr.linalg.inverter import Inverter, require_finite
from qfr.linalg.options import Options, hermitian
from qfr.linalg.solvers import LinearSolver
from qfr.linalg.systems import classical_entries
from qfr.result import Result


@resumable
def expectation(
    A: Matrix,
    b: ArrayLike | QuantumCircuit | State,
    observable: Matrix,
    *,
    solver: str | LinearSolver = "hhl",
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
    """x^H M x for x = A^-1 b, by measuring M on the solution's state. x is not normalised.

    Args:
        A: A non-singular square matrix, in any form that `solve` takes.
        b: A vector, or a circuit or State that prepares one.
        observable: The Hermitian M. A matrix is measured in its eigenbasis, in one circuit. A
            SparsePauliOp takes one circuit for each group of strings that share a basis.
        solver: "hhl", "qsvt" or a LinearSolver. The five keywords below `tol` are for HHL.
        tol: The relative error wanted in x: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense", "block", "trotter", or an Oracle or its class. By default "dense", or
            "block" for a large sparse matrix.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is a real number. Its error is relative to |M| |x|^2.

    Examples:
        >>> import qfr
        >>> from qiskit.quantum_info import SparsePauliOp
        >>> round(qfr.linalg.expectation([[2, 1], [1, 3]], [1, -2], SparsePauliOp("X")).value, 4)
        -2.0
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds, solver).only_solving()
    runner, hamiltonian = Runner(backend, shots, seed), Hamiltonian(A, "A")
    size = hamiltonian.size
    state = as_prepared(b, "b", size, exactly=True)
    measured = hermitian(observable, "the observable", "only Hermitian matrices can be measured")
    if measured.size != size:
        raise InputError(f"the observable has {measured.size} rows, and must have A's {size}")
    inverter = Inverter(runner, hamiltonian, options, columns=1)
    # A relative error e in x is one of at most 2 e + e^2 in x^H M x.
    budget = inverter.error_budget(state, real_outputs=1, error_factor=3)
    entries = classical_entries(state, size) if check else None
    classical_steps = []
    if measured.operator.paulis() is None:
        observable_norm = np.abs(measured.eigenbasis[0]).max()
        classical_steps.append("diagonalise the observable to synthesise its measurement")
    else:
        observable_norm = measured.operator.norm_bound()

    def measure(setting: tuple[QuantumCircuit, np.ndarray]) -> tuple[float, float, float]:
        """The mean of one setting's values, one shot's variance, and the success probability."""
        basis_change, values = setting
        circuit = solution_circuit(inverter.inversion, state)
        system, conditions = inverter.postselection(circuit, state)
        # A non-Hermitian A is dilated by a top qubit, on which M does not act.
        circuit.compose(basis_change, system[: qubits_for(size)], inplace=True)
        # Failed shots count as zero. The padding of the system to a power of two is left out.
        frequencies = runner.distribution(circuit, system, conditions)[inverter.outputs]
        # The eigenbasis keeps the padding last.
        values = values[:size] / (observable_norm or 1)
        mean = frequencies @ values
        return mean, frequencies @ values**2 - mean**2, frequencies.sum()

    means, variances, successes = np.transpose(runner.each(measure, _settings(measured)))
    inverter.successes.extend(successes)
    # A relative error e in x moves the mean by at most 2 e times the success probability.
    stderr = _standard_error(inverter, variances.sum(), sensitivity=successes.mean())
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        # Each `scale` is an amplitude per unit of value, so x is this many times the amplitudes.
        unit = 1 / np.float64(inverter.inversion.scale * state.scale)
        value, stderr = np.array([means.sum(), stderr]) * (observable_norm * unit) * unit
    require_finite([value, stderr])
    result = inverter.result(budget, "expectation", float(value), float(stderr), *classical_steps)
    if entries is None:
        return result
    x = hamiltonian.operator.solve(entries)
    reference = float(np.vdot(x, measured.operator.apply(x)).real)
    return budget.check_sum(result, reference, observable_norm * norm(x) * norm(x))


@resumable
def overlap(
    A: Matrix,
    b: ArrayLike | QuantumCircuit | State,
    vector: ArrayLike | QuantumCircuit,
    *,
    solver: str | LinearSolver = "hhl",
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
    """vector^H x for x = A^-1 b, with its sign or phase, by interfering the two states.

    It takes one circuit, or two if anything is complex.

    Args:
        A: A non-singular square matrix, in any form that `solve` takes.
        b: A vector, or a circuit or State that prepares one.
        vector: A vector, or a circuit that prepares one.
        solver: "hhl", "qsvt" or a LinearSolver. The five keywords below `tol` are for HHL.
        tol: The relative error wanted in x: 1e-6 by default on amplitudes.
        clock_bits: The clock's size, in place of what `tol` needs.
        clock: "kaiser" (the default), or "flat" for the textbook clock.
        oracle: "dense", "block", "trotter", or an Oracle or its class. By default "dense", or
            "block" for a large sparse matrix.
        order: Of the Trotter formula: 1, 2 (the default) or 4.
        steps: Trotter steps in one evolution. By default, as many as `tol` needs.
        bounds: The smallest and largest singular value, or a Bounds. By default they are found
            classically.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is a number. Its error is relative to |vector| |x|.

    Examples:
        >>> import qfr
        >>> round(qfr.linalg.overlap([[2, 1], [1, 3]], [1, -2], [0, 1]).value, 4)
        -1.0
    """
    options = Options(tol, clock_bits, clock, oracle, order, steps, bounds, solver).only_solving()
    runner, hamiltonian = Runner(backend, shots, seed), Hamiltonian(A, "A")
    size = hamiltonian.size
    state = as_prepared(b, "b", size, exactly=True)
    other = as_prepared(vector, "the vector", size, exactly=True)
    if len(other.success) > 0:
        raise InputError("the vector's circuit must have no success condition; only b's may")
    inverter = Inverter(runner, hamiltonian, options, columns=1)
    # Only half of the shots carry x, so the value is noisier than a reading of x itself.
    budget = inverter.error_budget(state, real_outputs=2, error_factor=2)
    entries = [classical_entries(part, size) for part in (state, other)] if check else None

    # One more qubit, the pointer, gives the solution where it is 1 and the vector where it is 0.
    known = Reference(_among_outputs(other, inverter), weight=0.5)
    circuit = solution_circuit(inverter.inversion, state, known)
    _, conditions = inverter.postselection(circuit, state)
    real = inverter.is_real(state) and other.real
    # A Hadamard test: the overlap is the pointer's frequency at 0 less its frequency at 1. If there
    # is a circuit for the imaginary part, its frequencies come as the imaginary parts of these.
    (zeros,), (ones,) = interfere(runner, circuit, keep=[], given=conditions, real=real)
    contrast, success = zeros - ones, zeros + ones
    inverter.successes.append(float(success.real))
    variance = success.real + success.imag - abs(contrast) ** 2  # of both circuits
    # Half of the shots are the vector's, which always succeed. The rest give x's amplitude.
    amplitude = np.sqrt(max(2 * success.real - 1, 0))
    stderr = _standard_error(inverter, variance, sensitivity=amplitude / 2)
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        unit = 1 / np.float64(inverter.inversion.scale * state.scale) / other.scale
        value = require_finite(unit * contrast).item()
    result = inverter.result(budget, "overlap", value, float(abs(unit) * stderr))
    if entries is None:
        return result
    x, c = hamiltonian.operator.solve(entries[0]), entries[1]
    return budget.check_sum(result, np.vdot(c, x).item(), norm(c) * norm(x))


def _standard_error(inverter: Inverter, variance: float, sensitivity: float) -> float:
    """Shot noise, from one shot's `variance`, together with the solver's own error.

    The solver states a bound, of which half is taken for a standard error. So `sensitivity` is half
    of the most that the value can move for each unit of relative error in x.
    """
    shots = inverter.runner.shots
    sampling = np.sqrt(max(variance, 0) / shots) if shots else 0.0
    return float(np.hypot(sampling, sensitivity * inverter.inversion.error))


def _settings(observable: Hamiltonian) -> Iterator[tuple[QuantumCircuit, np.ndarray]]:
    """Changes of basis, each with the value that every outcome then adds to the observable."""
    width, terms = observable.num_qubits, observable.operator.paulis()
    if terms is None:
        eigenvalues, basis = observable.eigenbasis
        change = QuantumCircuit(width)
        change.append(UnitaryGate(basis.conj().T, "observable"), change.qubits)
        yield change, eigenvalues
        return
    for group in terms.group_commuting(qubit_wise=True):
        x, z, change = group.paulis.x, group.paulis.z, QuantumCircuit(width)
        for qubit in np.flatnonzero(x.any(axis=0)):  # the strings have X or Y here
            if z[:, qubit].any():  # Y
                change.sdg(qubit)
            change.h(qubit)
        # Each string is now a parity of its qubits, and a Walsh transform sums parities.
        masks = (x | z) @ (1 << np.arange(width))
        yield change, walsh(np.bincount(masks, group.coeffs.real, 2**width))


def _among_outputs(state: State, inverter: Inverter) -> np.ndarray | QuantumCircuit:
    """`state` as a unit vector or a circuit, on the basis states where the solution comes out."""
    width = inverter.inversion.system_qubits
    if isinstance(state, VectorState):
        placed = np.zeros(2**width, state.entries.dtype)
        placed[inverter.outputs] = state.entries / norm(state.entries)
        return placed
    circuit = QuantumCircuit(width).compose(state.circuit, range(state.num_qubits))
    if width > state.num_qubits:
        circuit.x(width - 1)  # a dilation leaves the solution where its top qubit is 1
    return circuit
