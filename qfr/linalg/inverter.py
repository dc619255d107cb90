"""Running a linear solver's circuits for one matrix, and decoding solutions from them.

A `LinearSolver` plans an `Inversion`, which is only a circuit. The `Inverter` loads right-hand
sides into it, amplifies its success, runs it, and reads the solution from amplitudes or counts.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr._util.validation import as_count, qubits_for
from qfr.circuits import Hamiltonian, Inversion, State
from qfr.circuits.block_encodings import hamiltonian_encoding
from qfr.circuits.inversion import solution_circuit
from qfr.circuits.oracles.choice import uses_block_encoding
from qfr.circuits.qsvt.inversion import Quotient
from qfr.errors import InputError
from qfr.execution.runner import Runner, register
from qfr.execution.tomography import noise_bound, read_state
from qfr.linalg.accuracy import MIN_TOL, ErrorBudget
from qfr.linalg.options import Options
from qfr.linalg.solvers import Hhl
from qfr.result import Result

# Columns share a circuit of about this width, past which the state leaves the processor's cache.
# For a large matrix it may grow to the second width, a state of 64 MB.
_CACHED_QUBITS, _MAX_SHARED_QUBITS = 17, 22
# Amplification aims at this angle, short of pi / 2: a sure success says nothing of the norm.
_AMPLIFIED_ANGLE = 1.2
# Each iteration of amplification repeats the whole circuit twice, so their number is limited.
_MAX_ITERATIONS = 1000
# The next three choose between the dense oracle and the walk (`BlockOracle`), by simulation time.
# Up to this many rows, diagonalising takes no longer than the rest of a solve.
_QUICK_WHEN_DENSE = 256
# One entry of a sparse product takes as long as this many of diagonalising's N^3 steps.
_PRODUCT_COST = 10
# On a state of one width, a query of the walk takes as long as a dense gate of this many rows.
_QUERY_COST = 128


class Inverter:
    """Solves A x = b for one matrix A, by running the Inversion that the linear solver planned.

    It keeps what the Result will report of the circuits that it has run so far.
    `columns` is the number of right-hand sides to come, if the default oracle may depend on it.
    """

    def __init__(
        self,
        runner: Runner,
        hamiltonian: Hamiltonian,
        options: Options,
        amplify: bool | int = False,
        columns: int | None = None,
    ) -> None:
        self.runner = runner
        self.hamiltonian = hamiltonian
        self.options = options
        # True for as many iterations of amplitude amplification as help, or else their number.
        if isinstance(amplify, bool | np.bool_):
            self.amplify: bool | int = bool(amplify)
        else:
            self.amplify = as_count(amplify, "amplify", 0, _MAX_ITERATIONS)
        walk = None
        # Amplified, a walk is simulated query by query, which is slower than any dense gate.
        if columns and not self.amplify:
            walk = _walk_if_quicker(runner, hamiltonian, options, columns)
        self.inversion = walk or options.inversion(hamiltonian, runner)
        # The dilation of a non-Hermitian A leaves the solution where one more qubit is 1.
        dilated = self.inversion.system_qubits > qubits_for(hamiltonian.size)
        #: The basis states of the system register that hold a solution.
        self.outputs = hamiltonian.outputs if dilated else hamiltonian.inputs
        #: The success probability of each circuit that has been read.
        self.successes: list[float] = []
        self._most_iterations = 0
        self._last_success_bits: dict[int, int] = {}
        self._real = hamiltonian.real

    @property
    def least_amplitude(self) -> float:
        """The success amplitude of the least favourable b. Its inverse bounds A's condition."""
        return self.inversion.least_amplitude(self.hamiltonian)

    def multiply_by(self, factor: Hamiltonian, lower: float) -> None:
        """Have the circuits apply X A^-1, for an X = `factor` with no eigenvalue below `lower`."""
        encoding = hamiltonian_encoding(factor, shift=False)
        self.inversion = Quotient(self.inversion, encoding, lower)
        self._real = self._real and factor.real

    def is_real(self, b: np.ndarray | State) -> bool:
        """Whether the solution is known to be real."""
        b_is_real = b.real if isinstance(b, State) else np.isrealobj(b)
        return self._real and b_is_real

    def error_budget(
        self, b: np.ndarray | State, real_outputs: int | None = None, error_factor: float = 1
    ) -> ErrorBudget:
        """The budget for reading `real_outputs` numbers of the solution, by default all.

        A value that is worked out from them may have `error_factor` times their relative error.
        """
        tol, amplitude = self.options.tol_for(self.runner), self.least_amplitude
        if isinstance(b, State):
            tol += b.error / amplitude  # the inverse magnifies b's own error
            amplitude = max(amplitude * b.amplitude, MIN_TOL)  # 0 stands for unknown
        if real_outputs is None:
            real_outputs = self.hamiltonian.size if self.is_real(b) else 2 * self.hamiltonian.size
        noise = noise_bound(real_outputs, self.runner.shots, amplitude)
        return ErrorBudget(self.runner, error_factor * tol, error_factor * noise, self.options.tol)

    def postselection(
        self, circuit: QuantumCircuit, b: np.ndarray | State
    ) -> tuple[list[int], dict[int, int]]:
        """The qubits of `circuit` that hold the solution, and each ancilla's bit on success."""
        keep = register(circuit, "system") + register(circuit, "column")
        bits = self.inversion.success
        if isinstance(b, State):
            bits = (*b.success, *bits)
        self._last_success_bits = dict(enumerate(bits, start=len(keep)))  # the ancillas come next
        return keep, self._last_success_bits

    def solve(self, b: np.ndarray | State) -> tuple[np.ndarray, np.ndarray]:
        """A^-1 b and its standard errors, for a State, a vector or columns."""
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(b, State):
                x, stderr = self._read(b, self.is_real(b))
                return require_finite(x[:, 0] / b.scale), stderr[:, 0] / abs(b.scale)
            x, stderr = self._solve_columns(b.reshape(len(b), -1))
        return require_finite(x.reshape(b.shape)), stderr.reshape(b.shape)

    def result(
        self, budget: ErrorBudget, name: str, value: Any, stderr: Any, *steps: str
    ) -> Result:
        """The unchecked Result of a value that came from this inverter's circuits."""
        return budget.result(
            name,
            value,
            stderr=stderr,
            oracle=self.inversion.oracle,
            classical_steps=[
                *self.inversion.classical_steps,
                "normalise each right-hand side, and scale its solution back",
                *steps,
            ],
            success_probability=float(np.mean(self.successes)) if self.successes else None,
            **self.inversion.details,
            scale=self.inversion.scale,
            success=self._last_success_bits,
            amplification_rounds=self._most_iterations,
        )

    def _solve_columns(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Zero columns need no circuit. The others run in groups, each of which shares one."""
        real = self.is_real(columns)
        solution = np.zeros(columns.shape, float if real else complex)
        stderr = np.zeros(columns.shape)
        norms = require_finite(norm(columns, 0))
        nonzero, step = np.flatnonzero(norms), self._columns_per_circuit()
        groups = [nonzero[start : start + step] for start in range(0, len(nonzero), step)]
        # Unit columns give each the same relative accuracy, whatever their scales.
        readings = self.runner.each(lambda at: self._read(columns[:, at] / norms[at], real), groups)
        for group, (x, errors) in zip(groups, readings, strict=True):
            solution[:, group], stderr[:, group] = x * norms[group], errors * norms[group]
        return solution, stderr

    def _columns_per_circuit(self) -> int:
        if self.runner.shots:
            return 1  # columns that shared a circuit would share its shots
        width = self.inversion.system_qubits
        # Each circuit hands Aer a basis change of 4^width entries. A state of a few times that size
        # adds little, so a large matrix gets a wider circuit.
        qubits = min(max(_CACHED_QUBITS, 2 * width + 2), _MAX_SHARED_QUBITS)
        return 2 ** max(qubits - width - len(self.inversion.success), 0)

    def _read(self, b: np.ndarray | State, real: bool) -> tuple[np.ndarray, np.ndarray]:
        """A^-1 times unit columns, or times a State's amplitudes, and the standard errors."""
        iterations, pilot_angle = self._plan_amplification(b)
        build = partial(solution_circuit, self.inversion, b, iterations=iterations)
        circuit = build(None)
        keep, given = self.postselection(circuit, b)
        if self.runner.reads_amplitudes(circuit):
            state = self.runner.amplitudes(circuit, keep, given)
            success = float(np.linalg.norm(state) ** 2)
            if iterations and success:
                # Amplification keeps the direction. The norm is that from before it.
                length, _ = _unamplified(success, 0, iterations, pilot_angle)
                state = state * length / np.sqrt(success)
            count = 1 if isinstance(b, State) else b.shape[1]
            x = state.reshape(-1, 2**self.inversion.system_qubits)[:count, self.outputs].T
            x = np.sqrt(count) * (x.real if real else x)  # the columns shared one unit state
            stderr = np.zeros(x.shape)
        else:
            reading = read_state(self.runner, build, keep, given, self.outputs, real=real)
            success = reading.probability
            length, variance = _unamplified(
                success, reading.probability_variance, iterations, pilot_angle
            )
            x, stderr = reading.scaled(length, variance)
            # The solver's own error may sit in one entry, or be shared among all.
            bias = np.hypot(np.abs(x), length / np.sqrt(len(x))) * self.inversion.error / 2
            x, stderr = x[:, None], np.hypot(stderr, bias)[:, None]
        self.successes.append(success)
        self._most_iterations = max(self._most_iterations, iterations)
        return x / self.inversion.scale, stderr / abs(self.inversion.scale)

    def _plan_amplification(self, b: np.ndarray | State) -> tuple[int, float]:
        """The iterations of amplification, and the angle a of the success probability sin(a)^2.

        The angle comes from a *pilot*: one run of the circuit without amplification.
        """
        if not self.amplify:
            return 0, 0.0
        circuit = solution_circuit(self.inversion, b)
        _, given = self.postselection(circuit, b)
        success = self.runner.distribution(circuit, [], given)[0]
        angle = float(np.arcsin(np.sqrt(np.clip(success, 0, 1))))
        if self.amplify is not True:
            return self.amplify, angle
        # So as not to overshoot, allow for four standard errors in a measured angle.
        largest = angle
        if self.runner.shots:
            largest += 2 / np.sqrt(self.runner.shots)
        if largest == 0:
            return 0, angle  # there is nothing to amplify
        iterations = (_AMPLIFIED_ANGLE / largest - 1) // 2  # k of them turn a into (2k + 1) a
        return int(np.clip(iterations, 0, _MAX_ITERATIONS)), angle


def require_finite(solution: Any) -> Any:
    """The solution itself, unless it has overflowed."""
    if not np.isfinite(solution).all():
        raise InputError("the solution is too large for floating point; rescale the system")
    return solution


def _walk_if_quicker(
    runner: Runner, hamiltonian: Hamiltonian, options: Options, columns: int
) -> Inversion | None:
    """HHL with `oracle="block"`, for a sparse matrix where that simulates faster than "dense"."""
    entries = hamiltonian.operator.sparse_entries()
    if not entries or not runner.ideal or hamiltonian.size <= _QUICK_WHEN_DENSE:
        return None
    if options.linear_solver != Hhl() or uses_block_encoding(
        options.estimation.choice(hamiltonian)
    ):
        return None  # the user has chosen, or the matrix is too large to be made dense
    try:
        walk = replace(options, solver=Hhl(oracle="block")).inversion(hamiltonian, runner)
    except InputError:  # too badly conditioned for a polynomial, but perhaps not for a clock
        return None
    clock_bits = walk.details["clock_bits"]
    if runner.shots:
        # Counts need the whole state, which each of the walk's ancillas doubles.
        ancillas = len(walk.success) - clock_bits - 1  # all but the clock and the flag
        quicker = _QUERY_COST * 2**ancillas < hamiltonian.size
    else:
        quicker = _PRODUCT_COST * 2**clock_bits * entries * columns < hamiltonian.size**3
    return walk if quicker else None


def _unamplified(
    success: float, variance: float, iterations: int, pilot_angle: float
) -> tuple[float, float]:
    """The success amplitude sin(a) before amplification, and its variance.

    k iterations leave a `success` of sin((2k + 1) a)^2. The amplitude is given the sign of
    sin((2k + 1) a), which the state that was read has too.
    """
    factor = 2 * iterations + 1
    folded = np.arcsin(np.sqrt(min(success, 1)))
    # Too many iterations turn the state past its target. The pilot tells by how many half turns.
    half_turns = np.round(factor * pilot_angle / np.pi)
    total = half_turns * np.pi + np.copysign(folded, factor * pilot_angle - half_turns * np.pi)
    angle = total / factor
    # The slope of arcsin(sqrt(p)) is 1 / (2 sqrt(p (1 - p))), kept finite at p = 0 and p = 1.
    spread = max(success * (1 - success), variance, np.finfo(float).tiny)
    angle_variance = variance / (4 * spread * factor**2)
    return float(np.sin(angle) * np.sign(np.sin(total))), float(np.cos(angle) ** 2 * angle_variance)
