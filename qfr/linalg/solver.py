"""Running HHL for one matrix, and decoding solutions from it."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr._util.validation import as_array, as_count, norm
from qfr.circuits import Hamiltonian, Reference, hhl
from qfr.errors import InputError
from qfr.execution.runner import Readout, Runner, register
from qfr.execution.tomography import noise_bound, read_state
from qfr.linalg.options import Options
from qfr.result import Result

# Columns share a circuit up to this width. Past it the state leaves the processor's cache.
_SHARED_QUBITS = 17
# Amplification stops short of certain success, where the probability says nothing of the norm.
_AMPLIFIED_ANGLE = 1.2
MAX_ROUNDS = 1000


class Solver:
    """HHL for one matrix: the clock, oracle and rotation table that reach the tolerance."""

    def __init__(
        self,
        runner: Runner,
        hamiltonian: Hamiltonian,
        options: Options,
        amplify: bool | int = False,
    ) -> None:
        self.runner = runner
        self.hamiltonian = hamiltonian
        self.options = options
        self.amplify = (
            amplify if isinstance(amplify, bool) else as_count(amplify, "amplify", 0, MAX_ROUNDS)
        )
        self.tol = options.tol_for(runner)
        efficiency = efficiency_for(runner, options)
        self.oracle, self.table, bounds = options.plan(hamiltonian, self.tol, efficiency)
        #: No right-hand side has a smaller success amplitude.
        self.least_amplitude = abs(self.table.scale) / bounds.upper
        self.successes: list[float] = []
        self.rounds: list[int] = []

    def noise_bound(self, real: bool) -> float:
        """A bound on a solution's relative error from shot noise."""
        entries = self.hamiltonian.size * (1 if real else 2)
        return noise_bound(entries, self.runner.shots, self.least_amplitude)

    def circuit(
        self, b: np.ndarray, reference: Reference | None = None, rounds: int = 0
    ) -> QuantumCircuit:
        return hhl(self.oracle, b, self.table, rounds=rounds, reference=reference)

    def solve(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A^-1 columns, and its standard errors."""
        real = self.hamiltonian.real and not np.iscomplexobj(columns)
        solution = np.zeros(columns.shape, float if real else complex)
        stderr = np.zeros(columns.shape)
        sizes = norm(columns, 0)
        wanted = np.flatnonzero(sizes)
        group = 1 if self.runner.shots else self._columns_per_circuit()
        groups = [wanted[start : start + group] for start in range(0, len(wanted), group)]
        # Unit columns give each the same relative accuracy, whatever their scales.
        readings = self.runner.each(lambda at: self._read(columns[:, at] / sizes[at], real), groups)
        for chosen, (found, spread) in zip(groups, readings, strict=True):
            with np.errstate(over="ignore", invalid="ignore"):
                solution[:, chosen] = found / self.table.scale * sizes[chosen]
                stderr[:, chosen] = spread / abs(self.table.scale) * sizes[chosen]
        if not np.isfinite(solution).all():
            raise InputError("the solution is too large for floating point; rescale the system")
        return solution, stderr

    def result(self, name: str, value: Any, stderr: Any, tolerance: float, *steps: str) -> Result:
        return self.runner.result(
            name,
            value,
            stderr=stderr,
            tolerance=tolerance,
            oracle=self.oracle.name,
            classical_steps=[*self.classical_steps(), *steps],
            success_probability=float(np.mean(self.successes)) if self.successes else None,
            clock_bits=self.table.clock.bits,
            scale=self.table.scale,
            amplification_rounds=max(self.rounds, default=0),
        )

    def classical_steps(self) -> list[str]:
        return [
            *self.options.classical_steps(self.oracle),
            "make the rotation table from the bounds",
            "normalise each right-hand side, and scale its solution back",
        ]

    def _columns_per_circuit(self) -> int:
        width = self.hamiltonian.num_qubits
        # A wide basis change costs more to hand to the simulator than a larger state does.
        room = max(_SHARED_QUBITS, min(2 * width + 2, 22)) - (width + self.table.clock.bits + 1)
        return 2 ** max(room, 0)

    def _read(self, units: np.ndarray, real: bool) -> tuple[np.ndarray, np.ndarray]:
        """table.scale A^-1 units, and its standard errors."""
        rounds, pilot = self._choose_rounds(units)
        circuit = self.circuit(units, rounds=rounds)
        keep, given = readout(circuit)
        outputs, count = self.hamiltonian.outputs, units.shape[1]
        if self.runner.reads_amplitudes(circuit):
            state = self.runner.amplitudes(circuit, keep, given)
            success = float(np.linalg.norm(state) ** 2)
            if rounds:
                state = state * _unamplify(success, 0, rounds, pilot)[0] / np.sqrt(success)
            found = state.reshape(-1, 2**self.hamiltonian.num_qubits)[:count, outputs].T
            found, spread = np.sqrt(count) * (found.real if real else found), np.zeros(found.shape)
        else:
            build = partial(self.circuit, units, rounds=rounds)
            reading = read_state(self.runner, build, keep, given, outputs, real=real)
            success = reading.probability
            size = _unamplify(success, reading.probability_variance, rounds, pilot)
            found, spread = (part[:, None] for part in reading.scaled(*size))
        self.successes.append(success)
        self.rounds.append(rounds)
        return found, spread

    def _choose_rounds(self, units: np.ndarray) -> tuple[int, float]:
        """The rounds of amplification, and the success angle that an unamplified run showed."""
        if not self.amplify:
            return 0, 0.0
        circuit = self.circuit(units)
        success = self.runner.distribution(circuit, [], readout(circuit)[1])[0]
        angle = float(np.arcsin(np.sqrt(min(success, 1))))
        if self.amplify is not True:
            return self.amplify, angle
        highest = angle + (2 / np.sqrt(self.runner.shots) if self.runner.shots else 1e-9)
        return int(np.clip((_AMPLIFIED_ANGLE / highest - 1) // 2, 0, MAX_ROUNDS)), angle


def efficiency_for(reading: Readout, options: Options) -> float:
    """The least success amplitude to accept at the smallest eigenvalue."""
    if options.flat:
        return 0.0
    # Shots are spent on failures too, so with counts a likelier success is worth a qubit.
    return 0.75 if reading.shots and reading.ideal else 0.25


def readout(circuit: QuantumCircuit) -> tuple[list[int], dict[int, int]]:
    """The qubits that hold an HHL circuit's solution, and the values that signal success."""
    given = dict.fromkeys(register(circuit, "clock"), 0) | {register(circuit, "flag")[0]: 1}
    return register(circuit, "system") + register(circuit, "column"), given


def as_right_hand_side(b: ArrayLike, size: int) -> np.ndarray:
    """A vector of `size` entries, or a matrix of `size` rows."""
    array = as_array(b, "b")
    if array.ndim not in (1, 2) or len(array) != size:
        raise InputError(f"b must have {size} rows to match A, not shape {array.shape}")
    return array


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
