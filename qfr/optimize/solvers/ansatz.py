"""The QAOA circuit for one problem: sampling it, and the ways to evaluate it for training."""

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
from qfr.optimize.qaoa.prediction import MeanEnergy
from qfr.optimize.qaoa.training import Distribution, energy_unit
from qfr.optimize.solvers.protocol import Samples, judge_last, sampled


class Ansatz:
    """The circuit for one problem, at any angles.

    Training works on the matrix divided by its `energy_unit`. So `objective`, `light_cones`,
    `simulated` and `measured` take the angles times `angle_scale`, and give energies in that unit.

    Attributes:
        mixer: "standard", "constrained", or the user's operator or circuit.
        kind: "standard", "constrained" or "own".
        start: The warm start, if any.
        unit: The matrix's energy unit.
        angle_scale: That unit for each gamma, and then 1 for each beta.
    """

    def __init__(
        self, problem: Problem, depth: int, mixer: Any, cvar: float = 1.0, start: Any = None
    ) -> None:
        self.problem, self.depth, self.cvar, self.start = problem, depth, cvar, start
        self.mixer = mixer
        self.kind = mixer if isinstance(mixer, str) else "own"
        self.matrix = problem.matrix if self.kind == "constrained" else problem.qubo()
        self.unit = energy_unit(self.matrix, self.kind == "constrained")
        self.angle_scale = np.repeat([self.unit, 1], depth)

    def circuit(self, angles: np.ndarray) -> QuantumCircuit:
        if self.kind == "constrained":
            conflicts = self.problem.conflicts
            return constrained_qaoa(self.matrix, conflicts, angles, initial_state=self.start)
        mixer = self.mixer if self.kind == "own" else None
        return qaoa(self.matrix, angles, initial_state=self.start, mixer=mixer)

    def sample(self, angles: np.ndarray, runner: Runner, **details: Any) -> Samples:
        """Run the circuit. What it should give is simulated too, for the details and the check."""
        problem, circuit = self.problem, self.circuit(angles)
        details["angles"] = angles
        if problem.size > MAX_LISTED_QUBITS:
            details |= self._predicted(angles)
            return sampled(circuit, range(problem.size), runner, details)
        ideal = self._probabilities(angles)
        mean = ideal @ energy_table(problem.qubo())
        details["predicted_energy"] = math.fsum([mean, *problem.constants])
        details["prediction_exact"] = True
        details["optimum_probability"] = float(ideal[problem.optima].sum())
        found = sampled(circuit, range(problem.size), runner, details)
        judge_last(runner, ideal)
        return found

    @cached_property
    def objective(self) -> Objective:
        """The quick exact simulation, which the standard and the constrained mixer have."""
        matrix, options = self.matrix / self.unit, {"cvar": self.cvar, "initial_state": self.start}
        objective: Objective
        if self.kind == "constrained":
            objective = ConstrainedObjective(matrix, self.problem.conflicts, self.depth, **options)
        else:
            objective = QaoaObjective(matrix, self.depth, **options)
        objective.extend_slope = True
        return objective

    @cached_property
    def light_cones(self) -> MeanEnergy:
        """The standard mixer's mean energy, at any width."""
        return MeanEnergy(self.matrix / self.unit, self.depth, self.start)

    def simulated(self, angles: np.ndarray) -> Distribution:
        """The circuit's distribution from ideal Aer, which takes any mixer."""
        probabilities = ideal_probabilities(self.circuit(angles / self.angle_scale))
        return energy_table(self.matrix / self.unit), probabilities

    def measured(self, runner: Runner, angles: np.ndarray) -> Distribution:
        """The distribution of the backend's samples."""
        circuit = self.circuit(angles / self.angle_scale)
        # The check groups circuits by name, and must judge the final one apart from these.
        circuit.name += "_training"
        found = sampled(circuit, range(self.problem.size), runner, {})
        # Noise brings conflicts even to the constrained mixer, so they are always charged for.
        energies = quadratic_form(found.states, self.problem.qubo() / self.unit)
        return energies, found.counts / found.counts.sum()

    def _predicted(self, angles: np.ndarray) -> dict[str, Any]:
        """The details that light cones can give for a wide circuit, if any."""
        if self.kind != "standard":
            return {}
        try:
            energy, exact = self.light_cones.predict(angles * self.angle_scale)
        except InputError:  # too deep, too dense, or an entangled start
            return {}
        energy = math.fsum([energy * self.unit, *self.problem.constants])
        return {"predicted_energy": energy, "prediction_exact": exact}

    def _probabilities(self, angles: np.ndarray) -> np.ndarray:
        """The probability of each of the 2^n outcomes."""
        if self.kind == "own":
            return ideal_probabilities(self.circuit(angles))
        probabilities = self.objective.probabilities(angles * self.angle_scale)
        if isinstance(self.objective, ConstrainedObjective):
            return np.bincount(self.objective.sets, probabilities, 2**self.problem.size)
        return probabilities
