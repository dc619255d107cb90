"""QAOA circuits for x^T Q x, with the standard mixer or one that keeps sets independent."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Gate

from qfr._util.validation import as_array, as_real_square
from qfr.circuits.blocks import PhaseTable
from qfr.errors import InputError

MAX_VARIABLES = 5000


class QuadraticPhase(Gate):
    """|x> -> exp(-i x^T matrix x) |x>. Cost: 2 CX for each coupled pair."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        super().__init__("cost", len(matrix), [])

    def tables(self, group: int) -> list[tuple[PhaseTable, list[int]]]:
        """The same gate as phase tables and their qubits, one for each two groups of qubits."""
        groups = np.split(np.arange(self.num_qubits), range(group, self.num_qubits, group))
        pairs = [np.concatenate(pair) for pair in combinations(groups, 2)] or groups
        left = self.matrix.copy()
        tables = []
        for qubits in pairs:
            block = np.ix_(qubits, qubits)
            if left[block].any():
                tables.append((PhaseTable(-energy_table(left[block])), qubits.tolist()))
                left[block] = 0
        return tables

    def _define(self) -> None:
        constant, fields, couplings = ising(self.matrix)
        self.definition = QuantumCircuit(self.num_qubits, global_phase=-constant)
        for qubit in np.flatnonzero(fields):
            self.definition.rz(2 * fields[qubit], int(qubit))
        for first, second in np.argwhere(couplings).tolist():
            self.definition.rzz(2 * couplings[first, second], first, second)


class GuardedRX(Gate):
    """RX(angle) on the last qubit, where all c others are 1. Cost: at most 16 c CX."""

    def __init__(self, angle: float, controls: int) -> None:
        self.angle = float(angle)
        super().__init__("guarded_rx", controls + 1, [])

    def _define(self) -> None:
        self.definition = QuantumCircuit(self.num_qubits)
        *controls, target = range(self.num_qubits)
        if controls:
            self.definition.mcrx(self.angle, controls, target)
        else:
            self.definition.rx(self.angle, target)


def qaoa(Q: ArrayLike, angles: ArrayLike) -> QuantumCircuit:
    """prod_l exp(-i beta_l sum X) exp(-i gamma_l x^T Q x) on the uniform state.

    `angles` holds the gammas, then the betas. Registers: `x`, with variable j on qubit j.
    Cost: 2 CX for each coupled pair, in each layer.
    """
    matrix = as_real_square(Q, "Q", MAX_VARIABLES)
    circuit = QuantumCircuit(QuantumRegister(len(matrix), "x"), name="qaoa")
    circuit.h(circuit.qubits)
    for gamma, beta in layers(angles):
        circuit.append(QuadraticPhase(gamma * matrix), circuit.qubits)
        circuit.rx(2 * beta, circuit.qubits)
    return circuit


def constrained_qaoa(Q: ArrayLike, conflicts: ArrayLike, angles: ArrayLike) -> QuantumCircuit:
    """QAOA that starts from the empty set and never leaves the independent sets of `conflicts`.

    A layer is exp(-i gamma x^T Q x), then exp(-i beta X) on each vertex in `mixing_order`, applied
    only where none of its neighbours is chosen (Hadfield and others). The first gamma has no
    effect. Registers: `x`. Cost per layer: the phase's, and at most 16 CX for each end of an edge.
    """
    matrix = as_real_square(Q, "Q", MAX_VARIABLES)
    edges = as_edges(conflicts, "conflicts", matrix.shape) & ~np.eye(len(matrix), dtype=bool)
    # The qubits hold 1 - x until the end, so that every guard is an ordinary control.
    allowed = np.where(edges, 0, matrix)
    flipped = allowed - np.diag(allowed.sum(axis=0) + allowed.sum(axis=1))
    circuit = QuantumCircuit(QuantumRegister(len(matrix), "x"), name="constrained_qaoa")
    circuit.x(circuit.qubits)
    for layer, (gamma, beta) in enumerate(layers(angles)):
        if layer:
            circuit.append(QuadraticPhase(gamma * flipped), circuit.qubits)
            circuit.global_phase -= gamma * allowed.sum()
        for vertex in mixing_order(edges).tolist():
            guards = np.flatnonzero(edges[vertex]).tolist()
            circuit.append(GuardedRX(2 * beta, len(guards)), [*guards, vertex])
    circuit.x(circuit.qubits)
    return circuit


def as_edges(adjacency: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A symmetric Boolean matrix, of Q's `shape` if given. An edge counts in both directions."""
    edges = as_real_square(adjacency, name, MAX_VARIABLES) != 0
    if shape is not None and edges.shape != shape:
        raise InputError(f"{name} must have Q's shape {shape}, not {edges.shape}")
    return edges | edges.T


def mixing_order(conflicts: np.ndarray) -> np.ndarray:
    """Vertices from the fewest conflicts to the most."""
    return np.argsort(conflicts.sum(axis=1), kind="stable")


def layers(angles: ArrayLike) -> np.ndarray:
    """Rows of (gamma, beta), from the gammas followed by the betas."""
    flat = as_array(angles, "angles", real=True)
    if flat.ndim != 1 or len(flat) % 2:
        raise InputError(f"angles must be the gammas and then as many betas, not {flat.shape}")
    return flat.reshape(2, -1).T


def ising(matrix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """c, h and upper-triangular J with x^T matrix x = c + h.z + z^T J z, for z = 1 - 2x."""
    fields = -(matrix.sum(axis=0) + matrix.sum(axis=1)) / 4
    return float(matrix.sum() + np.trace(matrix)) / 4, fields, np.triu(matrix + matrix.T, 1) / 4


def energy_table(matrix: np.ndarray) -> np.ndarray:
    """x^T matrix x for every x, indexed with variable 0 as the lowest bit."""
    energies = np.zeros(2 ** len(matrix))
    for new in range(len(matrix)):
        gains = energies[2**new : 2 ** (new + 1)]
        gains[0] = matrix[new, new]
        for old in range(new):
            coupling = matrix[new, old] + matrix[old, new]
            np.add(gains[: 2**old], coupling, out=gains[2**old : 2 ** (old + 1)])
        gains += energies[: 2**new]
    return energies
