"""QAOA's mean energy and its angles with no state vector, for any number of variables.

The energy is a sum of Z and ZZ terms, and `qfr.circuits.qaoa.light_cones` gives the mean of each.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit.library import RXGate

from qfr._util.limits import require_memory
from qfr._util.validation import as_count
from qfr.circuits.qaoa.ansatz import as_angles, preparation
from qfr.circuits.qaoa.light_cones import HADAMARD, MAX_LAYERS, Layers, Moments
from qfr.circuits.qaoa.qubo import as_qubo, ising
from qfr.errors import InputError
from qfr.optimize.qaoa.training import Trainer, energy_unit


def predicted_energy(Q: Any, angles: ArrayLike) -> float:
    """The mean energy of the samples of `qfr.circuits.qaoa(Q, angles)`, without simulating it.

    It is exact at depth 1. At depth 2 it is exact for sparse graphs, whose light cones are summed
    one by one. Otherwise it comes from belief propagation, which leaves out short loops.

    Args:
        Q: A square matrix, a dimod model or an Ising operator.
        angles: The gammas, then the betas, of up to 5 layers.

    Returns:
        The energy, with any constant term.

    Examples:
        >>> from qfr.optimize import predicted_energy
        >>> round(predicted_energy([[-1, 3], [0, -2]], [0.4, -0.3]), 4)
        -1.1926
    """
    qubo, checked = as_qubo(Q), as_angles(angles)
    energy, _ = MeanEnergy(qubo.matrix, checked.shape[1]).predict(checked)
    return math.fsum([energy, *qubo.constants])


def qaoa_angles(Q: Any, depth: int) -> np.ndarray:
    """Angles at which standard QAOA has a low mean energy, found without simulating it.

    Args:
        Q: A square matrix, a dimod model or an Ising operator. Past depth 1 it should be sparse.
        depth: The number of layers, up to 5.

    Returns:
        The gammas, then the betas.

    Examples:
        >>> import numpy as np
        >>> from qfr.optimize import Problem, predicted_energy, qaoa_angles
        >>> Q = Problem.from_graph(np.eye(150, k=1)).qubo()
        >>> round(predicted_energy(Q, qaoa_angles(Q, 1)))
        -48
    """
    matrix, depth = as_qubo(Q).matrix, as_count(depth, "depth", 1, MAX_LAYERS)
    unit = energy_unit(matrix)
    angle_scale, mean = np.repeat([unit, 1], depth), MeanEnergy(matrix / unit, depth)
    return Trainer(angle_scale).on_mean_energy(mean.energy) / angle_scale


class MeanEnergy:
    """The mean of x^T matrix x after standard QAOA, from the uniform state or a product state."""

    def __init__(
        self, matrix: np.ndarray, depth: int, start: ArrayLike | QuantumCircuit | None = None
    ) -> None:
        if depth > MAX_LAYERS:
            raise InputError(f"without a state vector, depth is at most {MAX_LAYERS}, not {depth}")
        self.constant, self.fields, couplings = ising(matrix)
        self.edges = np.argwhere(couplings)
        # For each edge, the closed form holds about five arrays over the qubits, and belief
        # propagation a dozen over a qubit's 4^depth paths. A complex entry takes 16 bytes.
        entries = 5 * len(matrix) if depth == 1 else 12 * 4**depth
        subject = f"predicting the energy of {len(self.edges):,} coupled pairs at depth {depth}"
        require_memory(16 * entries * len(self.edges), subject)
        self.couplings = couplings[tuple(self.edges.T)]
        # The gate that prepares each qubit.
        self.preparation = np.tile(HADAMARD, (len(matrix), 1, 1))
        if start is not None:
            prepared = Layers.of(preparation(start, len(matrix)))
            if prepared is None or len(prepared.edges):
                raise InputError(
                    f"training on {len(matrix)} variables needs an initial_state with no "
                    "entanglement; give each variable's probability, or angles and train=False"
                )
            self.preparation = prepared.gates[0]

    def energy(self, angles: np.ndarray) -> float:
        """The mean energy in a few milliseconds, for training. Past depth 1 it is approximate."""
        return self._energy(self._layers(angles).quick_moments())

    def predict(self, angles: np.ndarray) -> tuple[float, bool]:
        """The mean energy by the most accurate method that is affordable, and if it is exact."""
        moments = self._layers(angles).moments()
        return self._energy(moments), moments.exact

    def _layers(self, angles: np.ndarray) -> Layers:
        gammas, betas = np.reshape(angles, (2, -1))
        gates = [self.preparation]
        for gamma, beta in zip(gammas, betas, strict=True):
            # Each qubit turns about Z by its own field, and then about X.
            phases = np.exp(-1j * gamma * np.outer(self.fields, [1, -1]))
            gates.append(RXGate(2 * beta).to_matrix() * phases[:, None, :])
        return Layers(np.array(gates), self.edges, np.outer(gammas, self.couplings))

    def _energy(self, moments: Moments) -> float:
        return float(self.constant + self.fields @ moments.singles + self.couplings @ moments.pairs)
