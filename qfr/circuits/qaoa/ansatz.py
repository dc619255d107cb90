"""QAOA circuits for x^T Q x, with the standard mixer or one that keeps sets independent.

With numbers as angles, a layer is made of `QuadraticPhase` and `GuardedRX` gates, which ideal Aer
runs quickly. With parameters as angles, it is made of the standard gates that define those two.
"""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Gate, ParameterExpression, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import as_array, as_count
from qfr.circuits.gates.blocks import PhaseTable
from qfr.circuits.gates.control import as_unitary, without_layout
from qfr.circuits.qaoa.qubo import as_edges, as_qubo, energy_table, ising
from qfr.circuits.states.encoding import amplitude_encoding
from qfr.errors import InputError

#: More layers than this are taken for a mistake, before time and memory are spent on them.
MAX_DEPTH = 1000


class QuadraticPhase(Gate):
    """|x> -> exp(-i x^T matrix x) |x>. Cost: 2 CX for each coupled pair."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        super().__init__("cost", len(matrix), [])

    def tables(self, group: int) -> list[tuple[PhaseTable, list[int]]]:
        """The same gate as phase tables, each with its qubits.

        The qubits are split into groups of `group`, and each two groups get one table.
        """
        groups = np.split(np.arange(self.num_qubits), range(group, self.num_qubits, group))
        if len(groups) > 1:
            groups = [np.concatenate(pair) for pair in combinations(groups, 2)]
        # Each coefficient goes into the first table that has both its qubits.
        remaining = self.matrix.copy()
        tables = []
        for qubits in groups:
            block = np.ix_(qubits, qubits)
            if remaining[block].any():
                tables.append((PhaseTable(-energy_table(remaining[block])), qubits.tolist()))
                remaining[block] = 0
        return tables

    def cx_count(self) -> int:
        return 2 * int(np.count_nonzero(np.triu(self.matrix + self.matrix.T, 1)))

    def _define(self) -> None:
        self.definition = _phase_gates(self.matrix, 1.0)


class GuardedRX(Gate):
    """RX(angle) on the last qubit, where all c others are 1. Cost: at most 16 c CX."""

    def __init__(self, angle: float, controls: int) -> None:
        self.angle = float(angle)
        super().__init__("guarded_rx", controls + 1, [])

    def cx_count(self) -> int:
        return 16 * (self.num_qubits - 1)

    def _define(self) -> None:
        self.definition = _guarded_gates(self.angle, self.num_qubits - 1)


def qaoa(
    Q: ArrayLike | SparsePauliOp,
    angles: ArrayLike | ParameterVector | None = None,
    *,
    depth: int | None = None,
    initial_state: ArrayLike | QuantumCircuit | None = None,
    mixer: SparsePauliOp | QuantumCircuit | None = None,
) -> QuantumCircuit:
    """prod_l exp(-i beta_l sum X) exp(-i gamma_l x^T Q x), on the uniform state.

    Registers: `x`, with variable j on qubit j. Cost: 2 CX for each coupled pair, in each layer.

    Args:
        Q: A matrix, a dimod model or an Ising operator. Its constant term is left out.
        angles: The gammas, then the betas: numbers, or Qiskit parameters.
        depth: In place of `angles`, this many layers with parameters in that order.
        initial_state: In place of the uniform state: a circuit, 2^n amplitudes, or for each of the
            n variables the probability that it is 1.
        mixer: In place of sum X: an operator, whose terms are applied one after another, or a
            circuit whose one parameter is beta.

    Returns:
        The circuit, without measurements.

    Examples:
        >>> from qfr.circuits import qaoa
        >>> circuit = qaoa([[-1, 3], [0, -2]], depth=2)
        >>> circuit.num_parameters, circuit.assign_parameters([0.3, 0.6, -0.5, -0.2]).num_parameters
        (4, 0)
    """
    matrix = as_qubo(Q).matrix
    circuit = QuantumCircuit(QuantumRegister(len(matrix), "x"), name="qaoa")
    if initial_state is None:
        circuit.h(circuit.qubits)
    else:
        circuit.compose(preparation(initial_state, len(matrix)), inplace=True)
    mixing = None if mixer is None else _mixer_circuit(mixer, len(matrix))
    for gamma, beta in _given_layers(angles, depth):
        _add_phase(circuit, matrix, gamma)
        if mixing is None:
            circuit.rx(2 * beta, circuit.qubits)
        else:
            layer = mixing.assign_parameters([beta])
            if not _is_symbol(beta):
                layer = as_unitary(layer, "mixer")
            circuit.compose(layer, inplace=True)
    return circuit


def constrained_qaoa(
    Q: ArrayLike | SparsePauliOp,
    conflicts: ArrayLike,
    angles: ArrayLike | ParameterVector | None = None,
    *,
    depth: int | None = None,
    initial_state: ArrayLike | QuantumCircuit | None = None,
) -> QuantumCircuit:
    """QAOA that starts from the empty set and never leaves the independent sets of `conflicts`.

    A layer is exp(-i gamma x^T Q x), then exp(-i beta X) on each vertex from the fewest conflicts
    to the most, applied only where none of its neighbours is chosen (Hadfield and others). From the
    empty set, the first gamma has no effect.
    Registers: `x`. Cost per layer: the phase's, and at most 16 CX for each end of an edge.

    Args:
        Q: As for `qaoa`.
        conflicts: An adjacency matrix or a networkx graph. A vertex with a loop is never chosen.
        angles: As for `qaoa`.
        depth: As for `qaoa`.
        initial_state: In place of the empty set, in any form that `qaoa` takes.

    Returns:
        The circuit, without measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import constrained_qaoa
        >>> circuit = constrained_qaoa([[-1, 0], [0, -1]], [[0, 1], [0, 0]], [0, 0.7])
        >>> Statevector(circuit).probabilities().round(2).tolist()  # never both
        [0.34, 0.42, 0.24, 0.0]
    """
    matrix, _, _, labels = as_qubo(Q)
    edges = as_edges(conflicts, "conflicts", labels or range(len(matrix)))
    # A vertex may turn only where its neighbours are all 0. The qubits hold 1 - x until the end,
    # which makes those ordinary controls. `flipped` is the cost in 1 - x, less its constant.
    allowed = np.where(edges, 0, matrix)
    flipped = allowed - np.diag(allowed.sum(axis=0) + allowed.sum(axis=1))
    circuit = QuantumCircuit(QuantumRegister(len(matrix), "x"), name="constrained_qaoa")
    if initial_state is not None:
        circuit.compose(preparation(initial_state, len(matrix)), inplace=True)
    circuit.x(circuit.qubits)
    neighbours_of = {v: np.flatnonzero(edges[v]).tolist() for v in mixing_order(edges).tolist()}
    for layer, (gamma, beta) in enumerate(_given_layers(angles, depth)):
        # On the empty set, the first phase does nothing. It is kept if gamma is a parameter, so
        # that angles still bind by position.
        if layer > 0 or initial_state is not None or _is_symbol(gamma):
            _add_phase(circuit, flipped, gamma)
            circuit.global_phase -= gamma * float(allowed.sum())
        for vertex, neighbours in neighbours_of.items():
            if _is_symbol(beta):
                gates = _guarded_gates(2 * beta, len(neighbours))
                circuit.compose(gates, [*neighbours, vertex], inplace=True)
            else:
                circuit.append(GuardedRX(2 * beta, len(neighbours)), [*neighbours, vertex])
    circuit.x(circuit.qubits)
    return circuit


def preparation(state: ArrayLike | QuantumCircuit, size: int) -> QuantumCircuit:
    """The circuit for an `initial_state` of `size` variables."""
    if isinstance(state, QuantumCircuit):
        return as_unitary(_of_width(state, "initial_state", size), "initial_state", from_zero=True)
    values = as_array(state, "initial_state")
    if values.shape == (2**size,):
        return amplitude_encoding(values)
    if values.shape != (size,) or np.iscomplexobj(values) or values.min() < 0 or values.max() > 1:
        raise InputError(
            f"initial_state must be a circuit, {size} numbers from 0 to 1, or 2^{size} amplitudes"
        )
    circuit = QuantumCircuit(size)
    for qubit in np.flatnonzero(values).tolist():
        circuit.ry(2 * np.arcsin(np.sqrt(values[qubit])), qubit)
    return circuit


def mixing_order(conflicts: np.ndarray) -> np.ndarray:
    """The vertices that have no loop, from the fewest conflicts to the most."""
    order = np.argsort(conflicts.sum(axis=1), kind="stable")
    return order[~conflicts.diagonal()[order]]


def as_angles(angles: ArrayLike) -> np.ndarray:
    """The gammas followed by the betas, checked, as a row of each."""
    return _two_rows(as_array(angles, "angles", real=True))


def _two_rows(flat: np.ndarray) -> np.ndarray:
    if flat.ndim != 1 or len(flat) % 2:
        raise InputError(f"angles must be the gammas and then as many betas, not {flat.shape}")
    return flat.reshape(2, -1)


def _given_layers(angles: Any, depth: int | None) -> np.ndarray:
    """A row of gamma and beta for each layer. They may be Qiskit's parameters."""
    if (angles is None) == (depth is None):
        raise InputError("give either angles, or the depth of a circuit with parameters")
    if angles is None:
        angles = ParameterVector("angle", 2 * as_count(depth, "depth", 1, MAX_DEPTH))
    if np.iterable(angles) and any(map(_is_symbol, angles)):
        return _two_rows(np.fromiter(angles, object)).T
    return as_angles(angles).T


def _is_symbol(angle: Any) -> bool:
    return isinstance(angle, ParameterExpression)


def _add_phase(circuit: QuantumCircuit, matrix: np.ndarray, gamma: Any) -> None:
    if _is_symbol(gamma):
        circuit.compose(_phase_gates(matrix, gamma), inplace=True)
    else:
        circuit.append(QuadraticPhase(gamma * matrix), circuit.qubits)


def _phase_gates(matrix: np.ndarray, gamma: Any) -> QuantumCircuit:
    constant, fields, couplings = ising(matrix)
    circuit = QuantumCircuit(len(matrix), global_phase=-constant * gamma)
    for qubit in np.flatnonzero(fields).tolist():
        circuit.rz(2 * float(fields[qubit]) * gamma, qubit)
    for first, second in np.argwhere(couplings).tolist():
        circuit.rzz(2 * float(couplings[first, second]) * gamma, first, second)
    return circuit


def _guarded_gates(angle: Any, controls: int) -> QuantumCircuit:
    circuit = QuantumCircuit(controls + 1)
    if controls:
        circuit.mcrx(angle, list(range(controls)), controls)
    else:
        circuit.rx(angle, 0)
    return circuit


def _mixer_circuit(mixer: SparsePauliOp | QuantumCircuit, size: int) -> QuantumCircuit:
    if isinstance(mixer, SparsePauliOp):
        weights = as_array(mixer.coeffs, "the mixer's coefficients", real=True)
        mixer = SparsePauliOp(mixer.paulis, weights)
        mixer = PauliEvolutionGate(mixer, ParameterVector("beta", 1)[0]).definition
    if not isinstance(mixer, QuantumCircuit):
        raise InputError(f"mixer must be a SparsePauliOp or a circuit, not {mixer!r}")
    if mixer.num_parameters != 1:
        raise InputError(f"mixer must have one parameter, for beta; it has {mixer.num_parameters}")
    return _of_width(mixer, "mixer", size)


def _of_width(circuit: QuantumCircuit, name: str, size: int) -> QuantumCircuit:
    """A user's circuit without any layout. It is refused unless it has `size` qubits."""
    circuit = without_layout(circuit, name)
    if circuit.num_qubits != size:
        raise InputError(f"{name} has {circuit.num_qubits} qubits, for {size} variables")
    return circuit
