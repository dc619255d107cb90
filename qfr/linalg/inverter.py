"""Running a linear solver's circuits for one matrix, and decoding solutions from them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr._util.validation import as_count, qubits_for
from qfr.circuits import Hamiltonian, Inversion, Reference, State
from qfr.circuits.block_encodings import hamiltonian_encoding
from qfr.circuits.inversion import applied
from qfr.circuits.oracles.choice import is_encoded
from qfr.circuits.qsvt.inversion import Quotient
from qfr.errors import InputError
from qfr.execution.runner import Runner, register
from qfr.execution.tomography import noise_bound, read_state
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.options import Options
from qfr.linalg.solvers import Hhl
from qfr.result import Result

# Columns share a circuit up to this width. Past it the state leaves the processor's cache.
_SHARED_QUBITS = 17
# Amplification stops short of certain success, where the probability says nothing of the norm.
_AMPLIFIED_ANGLE = 1.2
# Each round repeats the whole circuit twice.
MAX_ROUNDS = 1000
# Up to this many rows, diagonalising takes no longer than the rest of a solve.
_QUICK_WHEN_DENSE = 256
# One entry of a sparse product takes as long as this many of diagonalising's N^3 steps.
_PRODUCT_COST = 10
# One query takes as long as a dense gate of this many rows, on a state of the same width.
_QUERY_COST = 128


class Inverter:
    """One matrix's Inversion, with the runner that runs it.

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
        flag = isinstance(amplify, bool | np.bool_)
        self.amplify = bool(amplify) if flag else as_count(amplify, "amplify", 0, MAX_ROUNDS)
        self.tol = options.tol_for(runner)
        self.inversion = self._sparse_default(columns) or options.inversion(hamiltonian, runner)
        self.least_amplitude = self.inversion.least_amplitude(hamiltonian)
        dilated = self.inversion.system_qubits > qubits_for(hamiltonian.size)
        #: The basis states of the system register that hold a solution.
        self.outputs = hamiltonian.outputs if dilated else hamiltonian.inputs
        self.successes: list[float] = []
        self.amplification_rounds: list[int] = []
        self._condition: dict[int, int] = {}
        self._real = hamiltonian.real

    def _sparse_default(self, columns: int | None) -> Inversion | None:
        """HHL on the walk, if the choice is ours and that is quicker than diagonalising."""
        hamiltonian, entries = self.hamiltonian, self.hamiltonian.operator.sparse_entries()
        # Amplified, a walk is simulated query by query, which is slower than any dense gate.
        if not (columns and entries and self.runner.ideal) or self.amplify:
            return None
        if self.options.linear_solver != Hhl() or hamiltonian.size <= _QUICK_WHEN_DENSE:
            return None
        if is_encoded(self.options.estimation.choice(hamiltonian)):
            return None  # too large to be made dense, so there is nothing to choose
        try:
            walk = replace(self.options, solver=Hhl(oracle="block")).inversion(
                hamiltonian, self.runner
            )
        except InputError:  # too badly conditioned for a polynomial, but perhaps not for a clock
            return None
        clock_bits = walk.details["clock_bits"]
        if self.runner.shots:
            # Counts need the whole state, which each of the walk's ancillas doubles.
            ancillas = len(walk.success) - clock_bits - 1
            quicker = _QUERY_COST * 2**ancillas < hamiltonian.size
        else:
            quicker = _PRODUCT_COST * 2**clock_bits * entries * columns < hamiltonian.size**3
        return walk if quicker else None

    def multiply_by(self, factor: Hamiltonian, lower: float) -> None:
        """Have the circuits apply X A^-1 from now on. X's eigenvalues are at least `lower`."""
        self.inversion = Quotient(self.inversion, hamiltonian_encoding(factor, False), lower)
        self.least_amplitude = self.inversion.least_amplitude(self.hamiltonian)
        self._real = self._real and factor.real

    def is_real(self, b: np.ndarray | State) -> bool:
        """Whether the solution is known to be real."""
        return self._real and (b.real if isinstance(b, State) else np.isrealobj(b))

    def allowance(
        self, b: np.ndarray | State, entries: int | None = None, growth: float = 1
    ) -> ErrorBudget:
        """For reading `entries` real numbers of a solution (by default all), times `growth`."""
        tol, amplitude = self.tol, self.least_amplitude
        if isinstance(b, State):
            # The inverse can magnify b's own error by the condition number, which this bounds.
            tol, amplitude = tol + b.error / amplitude, max(amplitude * b.amplitude, 1e-12)
        entries = entries or self.hamiltonian.size * (1 if self.is_real(b) else 2)
        noise = noise_bound(entries, self.runner.shots, amplitude)
        return ErrorBudget(self.runner, growth * tol, growth * noise, self.options.tol)

    def circuit(
        self, b: np.ndarray | State, reference: Reference | None = None, rounds: int = 0
    ) -> QuantumCircuit:
        return applied(self.inversion, b, rounds, reference)

    def readout(
        self, circuit: QuantumCircuit, b: np.ndarray | State
    ) -> tuple[list[int], dict[int, int]]:
        """The qubits of `circuit` that hold the solution, and the values that signal success."""
        keep = register(circuit, "system") + register(circuit, "column")
        bits = (*(b.success if isinstance(b, State) else ()), *self.inversion.success)
        self._condition = dict(enumerate(bits, len(keep)))
        return keep, self._condition

    def solve(self, b: np.ndarray | State) -> tuple[np.ndarray, np.ndarray]:
        """A^-1 b and its standard errors, for a State, a vector or columns."""
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(b, State):
                found, spread = self._read(b, self.is_real(b))
                solution, stderr = found[:, 0] / b.scale, spread[:, 0] / abs(b.scale)
            else:
                parts = self._solve_columns(b.reshape(len(b), -1))
                solution, stderr = (part.reshape(b.shape) for part in parts)
        return representable(solution), stderr

    def result(
        self, allowance: ErrorBudget, name: str, value: Any, stderr: Any, *steps: str
    ) -> Result:
        return allowance.result(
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
            success=self._condition,
            amplification_rounds=max(self.amplification_rounds, default=0),
        )

    def _solve_columns(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        real = self.is_real(columns)
        solution = np.zeros(columns.shape, float if real else complex)
        stderr = np.zeros(columns.shape)
        sizes = representable(norm(columns, 0))
        wanted = np.flatnonzero(sizes)
        group = 1 if self.runner.shots else self._columns_per_circuit()
        groups = [wanted[start : start + group] for start in range(0, len(wanted), group)]
        # Unit columns give each the same relative accuracy, whatever their scales.
        readings = self.runner.each(lambda at: self._read(columns[:, at] / sizes[at], real), groups)
        for chosen, (found, spread) in zip(groups, readings, strict=True):
            solution[:, chosen], stderr[:, chosen] = found * sizes[chosen], spread * sizes[chosen]
        return solution, stderr

    def _columns_per_circuit(self) -> int:
        width = self.inversion.system_qubits
        # A wide basis change costs more to hand to the simulator than a larger state does.
        room = max(_SHARED_QUBITS, min(2 * width + 2, 22)) - (width + len(self.inversion.success))
        return 2 ** max(room, 0)

    def _read(self, b: np.ndarray | State, real: bool) -> tuple[np.ndarray, np.ndarray]:
        """A^-1 times unit columns, or times a State's amplitudes, and the standard errors."""
        rounds, pilot = self._choose_rounds(b)
        circuit = self.circuit(b, rounds=rounds)
        keep, given = self.readout(circuit, b)
        if self.runner.reads_amplitudes(circuit):
            state = self.runner.amplitudes(circuit, keep, given)
            success, count = (
                float(np.linalg.norm(state) ** 2),
                1 if isinstance(b, State) else b.shape[1],
            )
            if rounds and success:
                state = state * _unamplify(success, 0, rounds, pilot)[0] / np.sqrt(success)
            found = state.reshape(-1, 2**self.inversion.system_qubits)[:count, self.outputs].T
            found, spread = np.sqrt(count) * (found.real if real else found), np.zeros(found.shape)
        else:
            build = partial(self.circuit, b, rounds=rounds)
            reading = read_state(self.runner, build, keep, given, self.outputs, real=real)
            success = reading.probability
            size = _unamplify(success, reading.probability_variance, rounds, pilot)
            found, spread = (part[:, None] for part in reading.scaled(*size))
            # The solver's own error may sit in one entry, or be shared among all.
            shared = np.hypot(np.abs(found), size[0] / np.sqrt(len(found)))
            spread = np.hypot(spread, shared * self.inversion.error / 2)
        self.successes.append(success)
        self.amplification_rounds.append(rounds)
        return found / self.inversion.scale, spread / abs(self.inversion.scale)

    def _choose_rounds(self, b: np.ndarray | State) -> tuple[int, float]:
        """The rounds of amplification, and the success angle that an unamplified run showed."""
        if not self.amplify:
            return 0, 0.0
        circuit = self.circuit(b)
        success = self.runner.distribution(circuit, [], self.readout(circuit, b)[1])[0]
        angle = float(np.arcsin(np.sqrt(np.clip(success, 0, 1))))
        if self.amplify is not True:
            return self.amplify, angle
        if not (success or self.runner.shots):
            return 0, angle  # there is nothing to amplify
        highest = angle + (2 / np.sqrt(self.runner.shots) if self.runner.shots else 1e-9)
        return int(np.clip((_AMPLIFIED_ANGLE / highest - 1) // 2, 0, MAX_ROUNDS)), angle


def representable(value: Any) -> Any:
    if not np.isfinite(value).all():
        raise InputError("the solution is too large for floating point; rescale the system")
    return value


def _unamplify(success: float, variance: float, rounds: int, pilot: float) -> tuple[float, float]:
    """sin(a), signed as sin((2 rounds + 1) a) is, and its variance, from the latter's square."""
    factor = 2 * rounds + 1
    folded = np.arcsin(np.sqrt(min(success, 1)))
    # Too many rounds turn the state past its target. The pilot run tells by how many half turns.
    turns = np.round(factor * pilot / np.pi)
    total = turns * np.pi + np.copysign(folded, factor * pilot - turns * np.pi)
    angle = total / factor
    binomial = max(success * (1 - success), variance, np.finfo(float).tiny)
    angle_variance = variance / (4 * binomial * factor**2)
    return float(np.sin(angle) * np.sign(np.sin(total))), float(np.cos(angle) ** 2 * angle_variance)
