"""One QAOA circuit for one problem, and the three ways to learn what it gives."""

from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.qaoa import constrained_qaoa, qaoa
from qfr.circuits.qubo import energy_table, quadratic_form
from qfr.execution.aer import simulator
from qfr.execution.backends import ideal_aer
from qfr.execution.runner import Runner
from qfr.optimize.objectives import ConstrainedObjective, Objective, QaoaObjective
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.protocol import Samples, judge_last, sampled
from qfr.optimize.training import Distribution, energy_unit


class Ansatz:
    """`objective`, `measured` and `simulated` are for training, and take angles times `units`."""

    def __init__(
        self, problem: Problem, depth: int, mixer: Any, cvar: float = 1.0, start: Any = None
    ) -> None:
        self.problem, self.depth, self.cvar, self.start = problem, depth, cvar, start
        self.kind = mixer if isinstance(mixer, str) else "own"
        self.mixer = mixer if self.kind == "own" else None
        self.matrix = problem.matrix if self.kind == "constrained" else problem.qubo()
        self.units = np.repeat([energy_unit(self.matrix, self.kind == "constrained"), 1], depth)

    def circuit(self, angles: np.ndarray) -> QuantumCircuit:
        if self.kind == "constrained":
            conflicts = self.problem.conflicts
            return constrained_qaoa(self.matrix, conflicts, angles, initial_state=self.start)
        return qaoa(self.matrix, angles, initial_state=self.start, mixer=self.mixer)

    def sample(self, angles: np.ndarray, runner: Runner, **details: Any) -> Samples:
        """Run the circuit. Its ideal distribution serves the accounts and the check, only."""
        ideal = self._ideal(angles)
        details |= {
            "angles": angles,
            "optimum_probability": float(ideal[self.problem.optima].sum()),
        }
        found = sampled(self.circuit(angles), range(self.problem.size), runner, details)
        judge_last(runner, ideal)
        return found

    @cached_property
    def objective(self) -> Objective:
        """The quick exact simulation, for the two mixers that have one."""
        matrix, more = self.matrix / self.units[0], {"cvar": self.cvar, "initial_state": self.start}
        objective: Objective
        if self.kind == "constrained":
            objective = ConstrainedObjective(matrix, self.problem.conflicts, self.depth, **more)
        else:
            objective = QaoaObjective(matrix, self.depth, **more)
        objective.sloping = True
        return objective

    def simulated(self, tried: list[np.ndarray]) -> list[Distribution]:
        energies = energy_table(self.matrix / self.units[0])
        return [(energies, self._on_ideal_aer(angles / self.units)) for angles in tried]

    def measured(self, runner: Runner, tried: list[np.ndarray]) -> list[Distribution]:
        # Noise brings conflicts even to the constrained mixer, so they are always charged for.
        matrix = self.problem.qubo() / self.units[0]

        def measure(angles: np.ndarray) -> Distribution:
            circuit = self.circuit(angles / self.units)
            # Under its own name, the check looks at the final circuit apart from these.
            circuit.name += "_training"
            found = sampled(circuit, range(self.problem.size), runner, {})
            return quadratic_form(found.states, matrix), found.counts / found.counts.sum()

        return runner.each(measure, tried)

    def _ideal(self, angles: np.ndarray) -> np.ndarray:
        if self.kind == "own":
            return self._on_ideal_aer(angles)
        shares = self.objective.probabilities(angles * self.units)
        if isinstance(self.objective, ConstrainedObjective):
            return np.bincount(self.objective.sets, shares, 2**self.problem.size)
        return shares

    def _on_ideal_aer(self, angles: np.ndarray) -> np.ndarray:
        return simulator.probabilities(ideal_aer(), self.circuit(angles), range(self.problem.size))
