"""Sampling a problem that fits the qubit budget: by QAOA, by an adiabatic sweep, or at random."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits import constrained_qaoa, qaoa
from qfr.execution.runner import Runner
from qfr.optimize.objectives import ConstrainedObjective, Objective, QaoaObjective, independent_sets
from qfr.optimize.problem import Problem
from qfr.optimize.training import angle_units, flip_scale, ramp, train

_TRAINED_PARTS = 6


class Draw(NamedTuple):
    """Distinct samples, how often each came, and what is known of the circuit behind them."""

    states: np.ndarray
    counts: np.ndarray
    #: The ideal circuit's probability of the optimum, that of a uniform feasible state, and the
    #: optimum's energy. They are for the accounts, and play no part in choosing a sample.
    probability: float = np.nan
    uniform_probability: float = np.nan
    optimum: float = np.nan
    angles: np.ndarray | None = None


@dataclass(frozen=True)
class QaoaSampler:
    """Trains the angles classically, then samples the Qiskit circuit on the runner's backend."""

    runner: Runner
    shots: int
    depth: int
    mixer: str
    cvar: float
    effort: float = 1.0
    trained: list[np.ndarray] = field(default_factory=list)

    def __call__(self, problem: Problem) -> Draw:
        objective: Objective
        if self.mixer == "constrained":
            matrix = problem.matrix
            objective = ConstrainedObjective(matrix, problem.conflicts, self.depth, cvar=self.cvar)
            angles = self._angles(objective, matrix)
            circuit = constrained_qaoa(matrix, problem.conflicts, angles)
        else:
            matrix = problem.qubo()
            objective = QaoaObjective(matrix, self.depth, cvar=self.cvar)
            angles = self._angles(objective, matrix)
            circuit = qaoa(matrix, angles)
        return _draw(self.runner, self.shots, problem, circuit, objective, angles)

    def _angles(self, objective: Objective, matrix: np.ndarray) -> np.ndarray:
        """Good angles carry over between parts of one problem, so only the first few train."""
        units = angle_units(objective, matrix)
        if len(self.trained) >= _TRAINED_PARTS:
            return min((angles * units for angles in self.trained), key=objective.energy)
        angles = train(objective, matrix, self.runner.rng, self.effort)
        self.trained.append(angles / units)
        return angles


@dataclass(frozen=True)
class AdiabaticSampler:
    """`steps` Trotter steps of a linear sweep from -sum X to the QUBO. Nothing is trained."""

    runner: Runner
    shots: int
    steps: int

    def __call__(self, problem: Problem) -> Draw:
        matrix = problem.qubo()
        angles = ramp(self.steps, 1.5 / flip_scale(matrix), 0.5)
        objective = QaoaObjective(matrix, self.steps)
        return _draw(self.runner, self.shots, problem, qaoa(matrix, angles), objective, angles)


@dataclass(frozen=True)
class UniformSampler:
    """The control: as many uniformly random bit strings as the circuit has shots."""

    rng: np.random.Generator
    shots: int

    def __call__(self, problem: Problem) -> Draw:
        masks, counts = np.unique(
            self.rng.integers(2**problem.size, size=self.shots), return_counts=True
        )
        return Draw(_bits(masks, problem.size), counts)


def _draw(
    runner: Runner,
    shots: int,
    problem: Problem,
    circuit: QuantumCircuit,
    objective: Objective,
    angles: np.ndarray,
) -> Draw:
    counts = dict(sorted(runner.counts(circuit, range(problem.size), shots).items()))
    feasible = objective.energies
    if problem.constrained and not isinstance(objective, ConstrainedObjective):
        feasible = independent_sets(problem.matrix, problem.conflicts)[1]
    optimum = float(feasible.min())
    best = objective.energies <= optimum + problem.resolution
    return Draw(
        states=_bits(np.array(list(counts)), problem.size),
        counts=np.array(list(counts.values())),
        probability=float(objective.probabilities(angles)[best].sum()),
        uniform_probability=float(np.mean(feasible <= optimum + problem.resolution)),
        optimum=optimum,
        angles=angles,
    )


def _bits(masks: np.ndarray, size: int) -> np.ndarray:
    return (masks[:, None] >> np.arange(size) & 1).astype(bool)
