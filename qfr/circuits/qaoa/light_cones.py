"""The mean of each Z, and of each coupled ZZ, after a shallow circuit of any width.

The circuit alternates one-qubit gates with layers of ZZ terms, as QAOA does. Write the state and
its conjugate as sums over each qubit's *path*: its value in every layer of the ket and of the bra,
and its measured value. One-qubit gates then weigh single paths, and a ZZ term weighs a pair of
them, so a mean is a sum over a classical model on the coupling graph (Basso and others, 2022).
After p layers, only the qubits within p edges of an observable matter to it: its *light cone*.

One layer has a closed form. Two layers are summed exactly, cone by cone, if the graph is sparse.
Belief propagation is quick at any depth, but takes the cones to be trees.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy import sparse

from qfr.circuits.qaoa.qubo import bits_of

#: A qubit has 4^layers paths.
MAX_LAYERS = 5
# An exact sum is given up if a table would be larger, which keeps it to a second or two.
_MAX_TABLE_ENTRIES = 2**20
HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5
# A factor of the sum: some qubits in rising order, and a weight for each choice of their paths.
_Table = tuple[tuple[int, ...], np.ndarray]


class Moments(NamedTuple):
    """<Z> of each qubit, <ZZ> of each coupled pair, and whether they are exact."""

    singles: np.ndarray
    pairs: np.ndarray
    exact: bool


@dataclass(frozen=True, eq=False)
class Layers:
    """The circuit U_p D_p ... U_1 D_1 U_0 on |0...0>, where D_l = exp(-i sum angle Z_j Z_k).

    Attributes:
        gates: Each qubit's matrix in each U, in an array of shape (p + 1, qubits, 2, 2).
        edges: A row j, k for each pair of qubits that any layer couples.
        angles: Each edge's angle in each D, in an array of shape (p, edges).
    """

    gates: np.ndarray
    edges: np.ndarray
    angles: np.ndarray

    @classmethod
    def of(cls, circuit: QuantumCircuit) -> Layers | None:
        """A circuit without measurements in this form; None if it takes over MAX_LAYERS layers."""
        size = circuit.num_qubits
        gates = np.tile(np.eye(2, dtype=complex), (MAX_LAYERS + 1, size, 1, 1))
        couplings: dict[tuple[int, ...], np.ndarray] = {}
        # Each qubit's latest layer, and whether all its gates since then commute with Z.
        layer, commutes = np.zeros(size, int), np.zeros(size, bool)
        for qubits, action in elementary(circuit, range(size)):
            if len(qubits) == 1:
                (qubit,) = qubits
                gates[layer[qubit], qubit] = action @ gates[layer[qubit], qubit]
                commutes[qubit] &= abs(action[0, 1]) < 1e-12
                continue
            # A term joins a qubit's latest layer only if it can move back past the gates since.
            joined = max(layer[q] if commutes[q] else layer[q] + 1 for q in qubits)
            if joined > MAX_LAYERS:
                return None
            layer[qubits], commutes[qubits] = joined, True
            couplings.setdefault(tuple(sorted(qubits)), np.zeros(MAX_LAYERS))[joined - 1] += action
        depth, edges = max(layer.max(), 1), sorted(couplings)
        angles = np.reshape([couplings[edge] for edge in edges], (-1, MAX_LAYERS)).T
        return cls(gates[: depth + 1], np.array(edges, int).reshape(-1, 2), angles[:depth])

    @property
    def depth(self) -> int:
        return len(self.angles)

    @property
    def size(self) -> int:
        return self.gates.shape[1]

    def moments(self) -> Moments:
        """Exact at depth 1, and at depth 2 unless light cones have too many loops."""
        if self.depth == 2 and (exact := self._by_light_cones()) is not None:
            return exact
        return self.quick_moments()

    def quick_moments(self) -> Moments:
        """Exact at depth 1. Deeper, by belief propagation, which takes light cones to be trees."""
        return self._one_layer() if self.depth == 1 else self._by_belief_propagation()

    def _one_layer(self) -> Moments:
        """The means after one layer, in closed form.

        Let s and t be two observed qubits' Z in the ket less their Z in the bra: -2, 0 or 2. Any
        other qubit, with <Z> = m before the layer and couplings J and K to those two, sums out to
        the factor cos x - i m sin x, where x = s J + t K.
        """
        spins, measured = _paths(1)
        weights = self._weights(1) * measured
        ket_less_bra = spins[:, 0] - spins[:, 1]
        means = np.abs(self.gates[0, :, :, 0]) ** 2 @ [1, -1]
        couplings = _symmetric(self.edges, self.angles[0], self.size)

        def from_others(phases: np.ndarray) -> np.ndarray:
            return np.prod(np.cos(phases) - 1j * means * np.sin(phases), axis=-1)

        singles = np.zeros(self.size, complex)
        for s in (-2, 0, 2):
            singles += weights[:, ket_less_bra == s].sum(axis=1) * from_others(s * couplings)
        first, second = self.edges.T
        rows, pairs = np.arange(len(first)), np.zeros(len(first))
        # A pair's own coupling is taken out of these, and weighs its two paths together instead.
        to_first, to_second = couplings[first], couplings[second]
        to_first[rows, second] = to_second[rows, first] = 0
        between = np.exp(-1j * self.angles[0, :, None, None] * _products(1, 1, 1)[..., 0])
        joint = weights[first, :, None] * between * weights[second, None, :]
        # The terms of -s, -t are the conjugates of those of s, t.
        for s, t, copies in ((0, 0, 1), (0, 2, 2), (2, -2, 2), (2, 0, 2), (2, 2, 2)):
            own = joint[:, ket_less_bra == s][:, :, ket_less_bra == t].sum(axis=(1, 2))
            pairs += copies * (own * from_others(s * to_first + t * to_second)).real
        return Moments(singles.real, pairs, True)

    def _by_belief_propagation(self) -> Moments:
        """The means, if no light cone had a loop.

        A *message* along an edge is the weight that everything behind its source puts on each path
        of its target. Each pass carries these one edge further, so there is a pass for each layer.
        """
        weights, measured = self._weights(self.depth), _paths(self.depth)[1]
        # The measured value is a path's highest bit. No coupling depends on it, so it is summed.
        marginal = weights.reshape(self.size, 2, -1).sum(axis=1)
        observed = (weights * measured).reshape(self.size, 2, -1).sum(axis=1)
        # Messages k and count + k run opposite ways along edge k.
        count = len(self.edges)
        sources, targets = np.vstack([self.edges, self.edges[:, ::-1]]).T
        # A row for each bit of a path: the ket's layers, and then the bra's with the opposite sign.
        angles = np.tile(np.vstack([self.angles, -self.angles]), 2)
        order = np.argsort(targets, kind="stable")
        reached, starts = np.unique(targets[order], return_index=True)
        # A qubit's field is the product of all messages to it. A cavity leaves one of them out.
        fields, cavities = np.ones_like(marginal), np.ones((2 * count, marginal.shape[1]), complex)
        passes = self.depth if count else 0
        for _ in range(passes):
            messages = _messages(marginal[sources] * cavities, angles)
            # A message is divided out again below, so it must not be exactly 0.
            messages[messages == 0] = 1e-30
            fields[reached] = np.multiply.reduceat(messages[order], starts)
            cavities = fields[sources] / np.roll(messages, count, axis=0)
        ends = observed[sources] * cavities
        pairs = np.sum(_messages(ends[:count], angles[:, :count]) * ends[count:], axis=1)
        return Moments(np.sum(observed * fields, axis=1).real, pairs.real, False)

    def _by_light_cones(self) -> Moments | None:
        """Each mean summed exactly over its own light cone; None if one of them is too dense."""
        distances = sparse.csgraph.shortest_path(_symmetric(self.edges, 1, self.size))
        observables = [[qubit] for qubit in range(self.size)] + self.edges.tolist()
        weights = [self._weights(layers) for layers in range(self.depth + 1)]
        means = np.zeros(len(observables))
        # The largest cone goes first, so that a dense graph is given up at once.
        cone_sizes = [np.count_nonzero(distances[on] < self.depth) for on in observables]
        for index in np.argsort(cone_sizes)[::-1]:
            # A qubit's reach is the number of layers through which its path matters: one fewer for
            # each edge from the observable. It is -1 outside the light cone.
            steps = distances[observables[index]].min(axis=0)
            reach = np.maximum(self.depth - steps, -1).astype(int)
            tables: list[_Table] = []
            for qubit in np.flatnonzero(reach >= 0).tolist():
                sign = _paths(self.depth)[1] if qubit in observables[index] else 1
                tables.append(((qubit,), weights[reach[qubit]][qubit] * sign))
            for edge in np.flatnonzero(reach[self.edges].max(axis=1) > 0):
                first, second = self.edges[edge].tolist()
                products = _products(reach[first], reach[second], self.depth)
                tables.append(((first, second), np.exp(products @ (-1j * self.angles[:, edge]))))
            if (total := _contract(tables)) is None:
                return None
            means[index] = total.real
        return Moments(means[: self.size], means[self.size :], True)

    def _weights(self, layers: int) -> np.ndarray:
        """Each qubit's amplitude for each path through the first `layers`, ket times bra."""
        spins, measured = _paths(layers)
        weights = np.ones((self.size, len(measured)), complex)
        for side, gates in zip(np.hsplit(spins, 2), (self.gates, self.gates.conj()), strict=True):
            # The qubit's bit at the start, in each layer, and at the end.
            bits = (1 - np.column_stack([np.ones_like(measured), side, measured])) // 2
            for layer in range(layers + 1):
                weights *= gates[layer][:, bits[:, layer + 1], bits[:, layer]]
        return weights


def neighbourhood_share(edges: np.ndarray, size: int) -> float:
    """The share of all qubits that a coupled pair and its neighbours make up, on average."""
    if not len(edges):
        return 1 / size
    coupled = _symmetric(edges, 1, size) > 0
    return float(coupled[edges].any(axis=1).mean())


def _symmetric(edges: np.ndarray, values: np.ndarray | float, size: int) -> np.ndarray:
    """The matrix with each edge's value in both of its places."""
    matrix = np.zeros((size, size))
    matrix[tuple(edges.T)] = matrix[tuple(edges.T[::-1])] = values
    return matrix


@cache
def _paths(layers: int) -> tuple[np.ndarray, np.ndarray]:
    """For every path, its Z values in the ket's layers and then the bra's; and its measured Z."""
    spins = 1 - 2 * bits_of(np.arange(2 * 4**layers), 2 * layers + 1)
    return spins[:, :-1], spins[:, -1]


@cache
def _products(first: int, second: int, depth: int) -> np.ndarray:
    """ZZ in the ket less ZZ in the bra, for each two paths and each of `depth` layers.

    The paths run through the `first` and the `second` many layers, and then keep their last value.
    """

    def padded(layers: int) -> np.ndarray:
        spins, last = _paths(layers)
        rest = np.tile(last[:, None], depth - layers)
        return np.hstack([spins[:, :layers], rest, spins[:, layers:], rest])

    ket, bra = np.split(padded(first)[:, None] * padded(second), 2, axis=2)
    return (ket - bra).astype(complex)


def _messages(weights: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """For each edge and each path of its target, the sum over its source's weighted paths.

    The coupling is a product over the bits of a path, so the sum is taken one bit at a time.
    """
    count, paths = weights.shape
    for bit, phase in enumerate(np.exp(-1j * angles)[:, :, None, None, None]):
        split = weights.reshape(count, paths >> (bit + 1), 2, 1 << bit)
        weights = phase * split + phase.conj() * split[:, :, ::-1]
    return weights.reshape(count, paths)


def _contract(tables: list[_Table]) -> complex | None:
    """The sum of the tables' product, by variable elimination; None if that takes too much."""
    # Each qubit's number of paths, and the qubits that share a table with it.
    paths = {on[0]: len(table) for on, table in tables if len(on) == 1}
    near = {qubit: {qubit} for qubit in paths}
    for on, _ in tables:
        for qubit in on:
            near[qubit].update(on)
    # The size of the table that summing each qubit out would make. The smallest goes first.
    work = {qubit: math.prod(map(paths.__getitem__, near[qubit])) for qubit in near}
    while work:
        qubit = min(work, key=work.__getitem__)
        if work.pop(qubit) > _MAX_TABLE_ENTRIES:
            return None
        axes = sorted(near.pop(qubit))
        product = np.ones(1)
        for on, table in tables:
            if qubit in on:
                product = product * table.reshape([paths[q] if q in on else 1 for q in axes])
        left = tuple(q for q in axes if q != qubit)
        tables = [(on, table) for on, table in tables if qubit not in on]
        tables.append((left, product.sum(axis=axes.index(qubit))))
        for other in left:
            near[other] = (near[other] | set(left)) - {qubit}
            work[other] = math.prod(map(paths.__getitem__, near[other]))
    return complex(math.prod(table for _, table in tables))


def elementary(
    circuit: QuantumCircuit, wires: Sequence[int]
) -> Iterator[tuple[list[int], np.ndarray]]:
    """The circuit as one-qubit matrices, and as angles of exp(-i angle ZZ), with their qubits."""
    index = dict(zip(circuit.qubits, wires, strict=True))
    for item in circuit.data:
        gate = item.operation
        qubits = [index[qubit] for qubit in item.qubits]
        if gate.name == "barrier":
            continue
        if len(qubits) == 1:
            yield qubits, Operator(gate).data
        elif gate.name == "rzz":
            yield qubits, gate.params[0] / 2
        elif gate.name == "cx":
            # CX is CZ between Hadamards, and CZ is a ZZ term with a quarter turn of each qubit.
            quarter = np.diag([1, 1j])
            yield qubits[1:], HADAMARD
            yield qubits, np.array(-np.pi / 4)
            yield qubits[:1], quarter
            yield qubits[1:], HADAMARD @ quarter
        else:
            yield from elementary(gate.definition, qubits)
