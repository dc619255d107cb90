"""Contract checks for your own operators, states, oracles and solvers. qfr's own pass them too.

Each raises an AssertionError that says which promise was broken, so it fits in any test suite.
All but `check_operator` begin by taking the object's fingerprint. That raises an error if qfr
cannot tell when two such objects are the same (see `run_key`), which it must to resume a paid run.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, quantum_info

from qfr._util.validation import qubits_for
from qfr.circuits import (
    Clock,
    Hamiltonian,
    Operator,
    Oracle,
    OracleChoice,
    Reference,
    State,
    phase_estimation,
)
from qfr.circuits.costs import circuit_cx
from qfr.circuits.estimation.phase_estimation import estimation_cx
from qfr.circuits.inversion import solution_circuit, solution_cx
from qfr.circuits.operators.base import Matrix
from qfr.circuits.oracles import as_oracle_choice
from qfr.execution import synthesise
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.execution.runner import Readout, Runner, register
from qfr.linalg import LinearSolver
from qfr.linalg.eigensearch.plan import plan_search
from qfr.linalg.options import Options
from qfr.optimize import Problem, QuboSolver, Samples, solve_qubo

__all__ = [
    "check_linear_solver",
    "check_operator",
    "check_oracle",
    "check_qubo_solver",
    "check_state",
]
# Positive definite, with eigenvalues that phase estimation cannot read exactly.
_DEFAULT_MATRIX = ((2.0, 0.6), (0.6, 1.2))
# Larger circuits are not synthesised, which keeps a check quick.
_MAX_SYNTHESISED_CX = 3000


def check_operator(operator: Operator) -> None:
    """Assert that a small, non-singular Operator's products, flags, bounds and reference agree.

    Args:
        operator: The operator, which is made dense for the comparison.

    Examples:
        >>> from qfr.circuits import Hamiltonian
        >>> from qfr.testing import check_operator
        >>> check_operator(Hamiltonian([[2, 1j], [0, 1]]).operator)
    """
    matrix = operator.dense()
    vector = np.random.default_rng(0).normal(size=(operator.size, 2)) @ [1, 1j]  # complex
    assert _close(operator.apply(vector), matrix @ vector), "apply is not the matrix's product"
    assert _close(operator.apply(vector, True), matrix.conj().T @ vector), "the adjoint is wrong"
    if operator.real:
        assert not matrix.imag.any(), "it says that it is real, and is not"
    if not operator.asymmetry:
        assert _close(matrix, matrix.conj().T), "it is not Hermitian"
    singular, bounds = np.linalg.svd(matrix, compute_uv=False), operator.bounds()
    assert bounds.lower <= singular[-1] * (1 + 1e-9), "the lower bound is too high"
    upper = min(bounds.upper, operator.norm_bound())
    assert upper * (1 + 1e-9) >= singular[0], "a bound is too low"
    assert _close(matrix @ operator.solve(vector), vector, 1e-7), "solve is wrong"


def check_state(state: State | QuantumCircuit, vector: ArrayLike | None = None) -> None:
    """Assert that a state's circuit leaves its scale times its vector on success, on any backend.

    Args:
        state: A State, or a circuit.
        vector: What it should prepare. By default, what it says that it does.

    Examples:
        >>> from qfr.circuits import amplitude_encoding
        >>> from qfr.testing import check_state
        >>> check_state(amplitude_encoding([3, -4]), [0.6, -0.8])
    """
    state = state if isinstance(state, State) else State(state)
    fingerprint(state)
    wanted = state.scale * np.asarray(state.vector() if vector is None else vector)
    found = _on_success(state.circuit, state.success)
    wanted = np.pad(wanted, (0, len(found) - len(wanted)))
    tol = state.error + 1e-8
    assert _close(found, wanted, tol), "the amplitudes are not scale times the vector"
    if state.real:
        assert _close(found, found.real, tol), "it is not real"
    assert np.linalg.norm(found) >= state.amplitude * (1 - tol), "amplitude is too high"


def check_oracle(
    oracle: str | Oracle | OracleChoice, matrix: Matrix | None = None, *, tol: float = 0.02
) -> None:
    """Assert that phase estimation on an oracle shows each eigenvalue, at the stated cost.

    Each eigenvector must come out unchanged beside its peak, with and without a zoom, and the
    circuit must mean the same in CX and U gates as it does on ideal Aer.

    Args:
        oracle: Anything that the keyword `oracle` takes.
        matrix: A small Hermitian matrix. By default an instance's own, or else a 2x2 one.
        tol: How far a peak may lie from its eigenvalue, relative to the matrix's norm.

    Examples:
        >>> from qfr.testing import check_oracle
        >>> check_oracle("dense")
    """
    fingerprint(oracle)
    if matrix is None:
        matrix = oracle.hamiltonian.operator if isinstance(oracle, Oracle) else _DEFAULT_MATRIX
    hamiltonian = Hamiltonian(matrix)
    values, vectors = np.linalg.eigh(hamiltonian.matrix)
    upper = hamiltonian.norm_bound()
    made = as_oracle_choice(oracle).of(hamiltonian, tol * upper / 4)
    assert isinstance(made, Oracle), "of must return an Oracle"
    unzoomed = plan_search(Readout(), Options(clock_bits=4), made, (-upper, upper)).clock
    for clock in (unzoomed, replace(unzoomed, zoom=3)):
        for value, vector in zip(values, vectors.T, strict=True):
            _check_peak(made, clock, value, vector, tol * upper)
    built = circuit_cx(phase_estimation(made, [1], unzoomed))
    assert built <= estimation_cx(made, unzoomed), "cx_count or frame_cx is too low"
    if made.unitary:
        _checked_amplitudes(phase_estimation(made, np.ones(hamiltonian.size), unzoomed))


def _check_peak(
    oracle: Oracle, clock: Clock, value: float, vector: np.ndarray, error: float
) -> None:
    """The clock must differ from the ideal by no more than an `error` in the eigenvalue causes."""
    circuit = phase_estimation(oracle, vector, clock)
    keep = register(circuit, "system") + register(circuit, "clock")
    joint = Runner().distribution(circuit, keep, {}).reshape(clock.bins, -1)
    towards_zero = value - error if value > 0 else value + error
    ideal, moved = clock.distributions(oracle.phases(np.array([value, towards_zero])))
    found = joint.sum(axis=1)
    if oracle.ancillas and oracle.unitary:
        # A walk operator shows each phase with either sign, so the two signs are added up.
        found, ideal, moved = (p + np.roll(p[::-1], 1) for p in (found, ideal, moved))
    assert np.abs(found - ideal).sum() <= np.abs(moved - ideal).sum() + 1e-8, (
        f"the clock does not show the eigenvalue {value:.3g} at zoom {clock.zoom}: evolve "
        "must apply exp(2 pi i clock.time clock.zoom t A), global phase included"
    )
    if not oracle.ancillas:
        system = joint.sum(axis=0)[: len(vector)]
        assert _close(system, np.abs(vector) ** 2, 0.1), "eigenvectors change"


def check_linear_solver(
    solver: str | LinearSolver, matrix: Matrix | None = None, *, tol: float = 0.01
) -> None:
    """Assert that a solver's circuit applies its scale times A^-1 on success, at the stated cost.

    Its bypassed form must agree, and both must mean the same in CX and U gates.

    Args:
        solver: Anything that the keyword `solver` takes.
        matrix: A small non-singular matrix. By default a positive definite 2x2 one.
        tol: The relative error that the solver is asked for, and held to.

    Examples:
        >>> from qfr.testing import check_linear_solver
        >>> check_linear_solver("hhl", [[2, 1j], [0, 1]])
    """
    fingerprint(solver)
    hamiltonian = Hamiltonian(_DEFAULT_MATRIX if matrix is None else matrix)
    inversion = Options(tol, solver=solver).inversion(hamiltonian, Readout())
    size, width = hamiltonian.size, inversion.system_qubits
    # A matrix that is not Hermitian is embedded in one of twice the size, with x in the lower half.
    start = 2**width // 2 if width > qubits_for(size) else 0
    units = np.eye(size)
    for b in (*units, units.sum(axis=0) / np.sqrt(size)):
        found = _on_success(solution_circuit(inversion, b), inversion.success)
        wanted = inversion.scale * hamiltonian.operator.solve(b)
        assert _close(found[start : start + size], wanted, tol), (
            "on success, the amplitudes are not scale times A^-1 b to within tol"
        )
    # The bypassed form gives a known state where its last qubit is 0, and the solution where 1.
    known = Reference(np.eye(2**width)[0], 0.5)
    both = solution_circuit(inversion, b, reference=known)
    for control, wanted in enumerate((known.state, found)):
        branch = _on_success(both, (*inversion.success, control)) * np.sqrt(2)
        assert _close(branch, wanted, 1e-7), f"bypassed is wrong where its last qubit is {control}"
    built = circuit_cx(solution_circuit(inversion, b))
    assert built <= solution_cx(inversion), "cx_count is too low"


def check_qubo_solver(solver: QuboSolver, *, size: int = 4) -> None:
    """Assert that a QUBO solver keeps its contract, on a small QUBO with and without conflicts.

    It must return `Samples` of the right width, leave the problem unchanged, repeat itself under a
    seed, run circuits only if it says so, claim no false proof, have a run key, and pass.

    Args:
        solver: The solver.
        size: The number of variables to try it on.

    Examples:
        >>> from qfr.optimize import Anneal
        >>> from qfr.testing import check_qubo_solver
        >>> check_qubo_solver(Anneal())
    """
    fingerprint(solver)
    matrix = np.random.default_rng(0).normal(size=(size, size)) - np.eye(size)
    for conflicts in (None, np.eye(size, k=1)):
        problem = Problem.from_qubo(matrix, conflicts)
        before, runners = fingerprint(problem), (Runner(seed=0), Runner(seed=0))
        found, again = (solver.prepare(problem, one).sample(problem, one) for one in runners)
        assert isinstance(found, Samples), "sample must return Samples"
        assert found.states.shape[1] == size, "a state needs one column for each variable"
        assert fingerprint(problem) == before, "sample changed the problem"
        assert np.array_equal(found.states, again.states), "draw random numbers from runner.rng"
        assert bool(runners[0].runs) == solver.uses_circuits, "uses_circuits is wrong"
        if found.proven:
            optimal = np.isin(found.states @ 2 ** np.arange(size), problem.optima)
            assert optimal.any(), "a state that is not optimal is called proven"
        result = solve_qubo(matrix, solver, conflicts=conflicts, seed=0)
        assert result.passed, result.reason


def _on_success(circuit: QuantumCircuit, success: tuple[int, ...]) -> np.ndarray:
    """The circuit's amplitudes where its last qubits hold the bits `success`."""
    row = sum(bit << place for place, bit in enumerate(success))
    return _checked_amplitudes(circuit).reshape(2 ** len(success), -1)[row]


def _checked_amplitudes(circuit: QuantumCircuit) -> np.ndarray:
    """The final state on Aer. In CX and U gates it must be the same, at the stated cost."""
    state = Runner().amplitudes(circuit, range(circuit.num_qubits), {})
    if (stated := circuit_cx(circuit)) <= _MAX_SYNTHESISED_CX:
        basis = synthesise(circuit)
        replayed = quantum_info.Statevector(basis).data
        assert _close(replayed, state, 1e-7), "the circuit means something else in CX and U gates"
        assert basis.count_ops().get("cx", 0) <= stated, "a block has more CX than it says"
    return state


def _close(found: np.ndarray, wanted: np.ndarray, tol: float = 1e-10) -> bool:
    return bool(np.linalg.norm(found - wanted) <= tol * np.linalg.norm(wanted))
