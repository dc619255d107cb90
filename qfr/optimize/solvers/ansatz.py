"""One QAOA circuit for one problem, and the ways to learn what it gives."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.qaoa.ansatz import constrained_qaoa, qaoa
from qfr.circuits.qaoa.qubo import energy_table, quadratic_form
from qfr.errors import InputError
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import Runner, ideal_probabilities
from qfr.optimize.problem import Problem
from qfr.optimize.qaoa.objectives import ConstrainedObjective, Objective, QaoaObjective
from qfr.optimize.qaoa.prediction import LightCones
from qfr.optimize.qaoa.training import Distribution, energy_unit
from qfr.optimize.solvers.protocol import Samples, judge_last, sampled


class Ansatz:
    """The circuit for one problem, at any angles.

    `objective`, `light_cones`, `measured` and `simulated` are for training, and take angles times
    `units`.
    """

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
        """Run the circuit. What it should give serves the accounts and the check, only."""
        problem, circuit = self.problem, self.circuit(angles)
        details["angles"] = angles
        if problem.size > MAX_LISTED_QUBITS:
            return sampled(circuit, range(problem.size), runner, details | self._predicted(angles))
        ideal = self._ideal(angles)
        mean = ideal @ energy_table(problem.qubo())
        details["predicted_energy"] = math.fsum([mean, *problem.constants])
        details["prediction_exact"] = True
        details["optimum_probability"] = float(ideal[problem.optima].sum())
        found = sampled(circuit, range(problem.size), runner, details)
        judge_last(runner, ideal)
        return found

    @cached_property
    def light_cones(self) -> LightCones:
        """The standard mixer's mean energy, at any width."""
        return LightCones(self.matrix / self.units[0], self.depth, self.start)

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

    def _predicted(self, angles: np.ndarray) -> dict[str, Any]:
        if self.kind != "standard":
            return {}
        try:
            energy, exact = self.light_cones.predict(angles * self.units)
        except InputError:  # too deep, or an entangled start
            return {}
        energy = math.fsum([energy * self.units[0], *self.problem.constants])
        return {"predicted_energy": energy, "prediction_exact": exact}

    def _ideal(self, angles: np.ndarray) -> np.ndarray:
        if self.kind == "own":
            return self._on_ideal_aer(angles)
        shares = self.objective.probabilities(angles * self.units)
        if isinstance(self.objective, ConstrainedObjective):
            return np.bincount(self.objective.sets, shares, 2**self.problem.size)
        return shares

    def _on_ideal_aer(self, angles: np.ndarray) -> np.ndarray:
        return ideal_probabilities(self.circuit(angles))
