"""Fitting a line of two-qubit gates to a state or a narrow isometry.

The gates join neighbours only, in a brick pattern, so a device needs no routing. With the other
gates fixed, the overlap with the target is linear in one gate. The best gate is therefore the
nearest unitary to its *environment*, a 4 x 4 matrix, and a *sweep* replaces each gate in turn.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.synthesis import OneQubitEulerDecomposer, two_qubit_cnot_decompose

from qfr._util.validation import as_array, as_number, qubits_for
from qfr.circuits.gates.isometry import ORTHONORMAL_TOL
from qfr.errors import InputError

#: Past this width a fit would run out of work within its first layers.
MAX_QUBITS = 16
# Each update steps this much past the best gate (over-relaxation). That saves 5 to 10% of the CX.
_OVERSHOOT = 0.7
# Sweeps end once one takes less than this share off the distance. Going on would save 7% of a
# picture's CX, and take nine times as long.
_MIN_PROGRESS = 1e-3
# A fit that is limited by its gates creeps on for thousands of sweeps, at ten times the cost.
_MAX_SWEEPS = 200
# How many gates pruning tries to drop before it gives up. Trying only one would leave 8% more CX in
# a picture, and no pruning 18% more.
_PRUNING_TRIES = 6
# The last sweeps aim for this share of the distance that was asked for. Small states reach that
# with no more gates.
_FINAL_GOAL_SHARE = 0.8
# A fit's *work* is the number of amplitudes that it has passed through gates. This much takes about
# 5 s. Limiting work, and not time, keeps a fit repeatable.
_MAX_WORK = 6e8
# The fixed cost of updating one gate, in amplitudes.
_GATE_OVERHEAD = 4096
# Just above rounding error. It breaks ties between equally good gates, and keeps logs finite.
_TINY = 1e-12

_I, _X, _Z = np.eye(2), np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
_J = np.array([[0.0, -1], [1, 0]])  # RY(2a) = exp(a J)
# SO(4) is a product of two commuting groups of unit quaternions, with these as 1, i, j and k.
_UPPER = np.array([np.eye(4), np.kron(_J, _I), np.kron(_Z, _J), np.kron(_X, _J)])
_LOWER = np.array([np.eye(4), np.kron(_I, _J), np.kron(_J, _Z), np.kron(_J, _X)])


class PairGate(NamedTuple):
    """A 4 x 4 matrix on the line's places `place` (its low bit) and `place + 1`."""

    place: int
    matrix: np.ndarray


@dataclass(frozen=True, eq=False)
class LineFit:
    """A fitted line of gates.

    Attributes:
        gates: In the order in which they act, after an RY(pi / 2) on each qubit but the inputs.
        order: The qubit at each place of the line.
        inputs: How many of the first qubits say which column is prepared.
        distance: From what the gates prepare to the target, global phase included.

    Examples:
        >>> fit_line([3, 0, 0, 4], 1e-6).circuit().count_ops()["cx"]
        1
    """

    gates: Sequence[PairGate]
    order: Sequence[int]
    inputs: int
    distance: float

    def cx_count(self) -> int:
        """One for a gate on two fresh qubits. Any other takes two, or three if it is complex."""
        return _cx_count(self.gates, self.inputs)

    def circuit(self) -> QuantumCircuit:
        """The gates on a register `system`. A real fit has only RY and CX."""
        circuit = QuantumCircuit(QuantumRegister(len(self.order), "system"), name="line")
        used = set(range(self.inputs))
        for place, matrix in self.gates:
            low, high = self.order[place : place + 2]
            if used.isdisjoint((low, high)):
                # On two fresh qubits the gate only ever meets |++>, so it prepares one state.
                _prepare_pair(circuit, matrix.sum(axis=1) / 2, low, high)
            else:
                for qubit in sorted({low, high} - used):
                    circuit.ry(np.pi / 2, qubit)
                _apply_pair(circuit, matrix, low, high)
            used |= {low, high}
        for qubit in sorted(set(self.order) - used):
            circuit.ry(np.pi / 2, qubit)
        return circuit


def fit_line(
    target: ArrayLike, distance: float, *, max_cx: float = math.inf, reorder: bool = True
) -> LineFit:
    """Fit gates between neighbours to a state, or to an isometry |i>|0> -> column i.

    Layers are added until the fit is within `distance`, and the gates that it can spare are then
    dropped. A state's qubits are laid along the line in the order that leaves the least
    entanglement to carry: for a picture, the two axes' highest bits meet in the middle.

    Registers: `system`, least significant first. An isometry reads i from the first qubits.
    Cost: about 2^(n-1) CX for each column if nothing can be compressed, and no routing.

    Args:
        target: A real or complex vector, or a matrix with orthogonal columns, padded with zeros.
            It is scaled to unit norm as a whole, so a column's length is its weight in the fit.
        distance: The norm of the error that is allowed.
        max_cx: The fit takes no more gates than this.
        reorder: False keeps a state's qubits in their own order along the line.

    Returns:
        The fit. Its own `distance` is past the one asked for if that would take more than
        `max_cx` gates, or more than a few seconds.

    Examples:
        >>> fit = fit_line([1, 2, 3, 4, 8, 7, 6, 9], 1e-6)
        >>> fit.cx_count(), fit.distance <= 1e-6
        (3, True)
    """
    columns, goal = _as_columns(target), as_number(distance, "distance")
    width, inputs = qubits_for(len(columns)), (columns.shape[1] - 1).bit_length()
    order = _least_entangled_order(columns) if reorder and not inputs else list(range(width))
    sweeper = _Sweeper(_start(columns, inputs), _reordered(columns, order), goal)
    gates: list[PairGate] = []
    distances = [sweeper.optimise(gates)]
    while distances[-1] > goal and not sweeper.would_run_out_of_work(distances):
        # Layers start at places 0 and 1 in turn, like bricks. Two qubits have only place 0.
        first = (len(distances) - 1) % 2 if width > 2 else 0
        places = range(first, width - 1, 2)
        # A new layer goes first, where the state is simple. Put last, it takes twice the gates.
        longer = [PairGate(place, np.eye(4, dtype=columns.dtype)) for place in places] + gates
        if _cx_count(longer, inputs) > max_cx:
            break
        gates = longer
        distances.append(sweeper.optimise(gates))
    if distances[-1] > goal:
        return LineFit(gates, order, inputs, distances[-1])
    gates, reached = sweeper.pruned(gates, distances[-1])
    # The sweeps stopped at the goal, and the same gates can often do a little better.
    sweeper.goal, polished = _FINAL_GOAL_SHARE * goal, list(gates)
    if (nearer := sweeper.optimise(polished)) < reached:
        gates, reached = polished, nearer
    return LineFit(gates, order, inputs, reached)


class _Sweeper:
    """Improves gates that should take the columns of `start` to within `goal` of `target`'s."""

    def __init__(self, start: np.ndarray, target: np.ndarray, goal: float) -> None:
        self.start, self.target, self.goal = start, target, goal
        self.work = 0.0
        self._rng = np.random.default_rng(0)

    def optimise(self, gates: list[PairGate]) -> float:
        """Sweep, in place, until the goal is met or the fit stalls. Returns the distance."""
        before = math.inf
        for _ in range(_MAX_SWEEPS):
            reached = self._sweep(gates)
            if (
                reached <= self.goal
                or reached > (1 - _MIN_PROGRESS) * before
                or self.work > _MAX_WORK
            ):
                break
            before = reached
        return reached

    def would_run_out_of_work(self, distances: list[float]) -> bool:
        """Whether the work would run out before the goal, given the distance after each layer.

        The distance is taken to go on falling at the rate of the later half of the layers.
        """
        layers, half = len(distances) - 1, len(distances) // 2
        # The first layers' rate says little, and they are cheap.
        if self.work < _MAX_WORK / 16 or not layers:
            return False
        rate = math.log(distances[half - 1] / distances[-1]) / (layers - half + 1)
        needed = layers + math.log(distances[-1] / max(self.goal, _TINY)) / max(rate, _TINY)
        return self.work * needed / layers > _MAX_WORK

    def pruned(self, gates: list[PairGate], reached: float) -> tuple[list[PairGate], float]:
        """Drop gates one at a time, least useful first, while the goal can still be met."""
        while self.work < _MAX_WORK:
            least_useful = np.argsort(-self._overlaps_without_each(gates), kind="stable")
            for index in least_useful[:_PRUNING_TRIES]:
                fewer = gates[:index] + gates[index + 1 :]
                if (distance := self.optimise(fewer)) <= self.goal:
                    gates, reached = fewer, distance
                    break
            else:  # none of them could be dropped
                break
        return gates, reached

    def _sweep(self, gates: list[PairGate]) -> float:
        """Replace each gate in turn, in place. Returns the distance."""
        state = self.start
        for index, wanted in enumerate(self._pulled_back(gates)):
            place, old = gates[index]
            environment = _by_pair(wanted, place) @ _by_pair(state, place).conj().T
            # A singular environment leaves part of the gate free. Adding the old gate keeps that
            # part as it was, and the noise moves the fit off saddle points.
            environment += _TINY * (old + 0.1 * self._rng.standard_normal((4, 4)))
            best = _nearest_gate(environment)
            gates[index] = PairGate(place, _nearest_gate(best + _OVERSHOOT * (best - old)))
            state = _applied(*gates[index], state)
        self.work += len(gates) * (state.size + _GATE_OVERHEAD)
        return float(np.linalg.norm(state - self.target))

    def _pulled_back(self, gates: list[PairGate]) -> list[np.ndarray]:
        """For each gate, the state that the later ones would turn into the target."""
        wanted = [self.target] if gates else []
        for place, matrix in reversed(gates[1:]):
            wanted.append(_applied(place, matrix.conj().T, wanted[-1]))
        return wanted[::-1]

    def _overlaps_without_each(self, gates: list[PairGate]) -> np.ndarray:
        """For each gate, the overlap with the target if that gate alone were left out."""
        state, overlaps = self.start, []
        for gate, wanted in zip(gates, self._pulled_back(gates), strict=True):
            overlaps.append(abs(np.vdot(wanted, state)))
            state = _applied(*gate, state)
        return np.array(overlaps)


def _by_pair(state: np.ndarray, place: int) -> np.ndarray:
    """The amplitudes in four rows, one for each value of the two qubits at `place`."""
    return state.reshape(len(state) >> (place + 2), 4, -1).swapaxes(0, 1).reshape(4, -1)


def _applied(place: int, matrix: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The state after one gate."""
    turned = (matrix @ _by_pair(state, place)).reshape(4, len(state) >> (place + 2), -1)
    return turned.swapaxes(0, 1).reshape(state.shape)


def _nearest_gate(matrix: np.ndarray) -> np.ndarray:
    """The nearest unitary. A real one is a rotation, as a reflection would take a third CX."""
    left, _, right = np.linalg.svd(matrix)
    if np.isrealobj(matrix) and np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
    return left @ right


def _cx_count(gates: Sequence[PairGate], inputs: int) -> int:
    """The count that `LineFit.cx_count` describes."""
    used, count = set(range(inputs)), 0
    for place, matrix in gates:
        if used.isdisjoint((place, place + 1)):
            count += 1
        else:
            count += 2 if np.isrealobj(matrix) else 3
        used |= {place, place + 1}
    return count


def _as_columns(target: ArrayLike) -> np.ndarray:
    """The target with 2^n rows, for n at least 2, and unit norm."""
    given = as_array(target, "the target")
    if given.ndim not in (1, 2) or not given.any():
        raise InputError("the target must be a vector or a matrix of columns, and not all zeros")
    if len(given) < 3 or given.size > 2**MAX_QUBITS:
        raise InputError(
            f"the target must have at least 3 rows, and at most 2^{MAX_QUBITS} entries"
        )
    columns = given.reshape(len(given), -1) / np.abs(given).max()
    columns /= np.linalg.norm(columns)
    too_many = columns.shape[1] > len(columns)
    if too_many or np.abs(np.triu(columns.conj().T @ columns, 1)).max() > ORTHONORMAL_TOL:
        raise InputError("the target's columns must be orthogonal, as an isometry's are")
    return np.pad(columns, [(0, 2 ** qubits_for(len(columns)) - len(columns)), (0, 0)])


def _start(columns: np.ndarray, inputs: int) -> np.ndarray:
    """Column i is |i> on the inputs and uniform on the rest, with the length of the target's."""
    copies = len(columns) >> inputs
    basis = np.eye(2**inputs, columns.shape[1], dtype=columns.dtype)
    return np.tile(basis, (copies, 1)) * np.linalg.norm(columns, axis=0) / np.sqrt(copies)


def _reordered(columns: np.ndarray, order: Sequence[int]) -> np.ndarray:
    """The columns with qubit `order[place]` as bit `place` of the row's index."""
    axes = [len(order) - 1 - qubit for qubit in reversed(order)]
    return columns.reshape(*[2] * len(order), -1).transpose(*axes, -1).reshape(columns.shape)


def _least_entangled_order(state: np.ndarray) -> list[int]:
    """The least entangled of the orders 0, 1, ..., low - 1, n - 1, n - 2, ..., low.

    For a picture whose columns take `low` qubits, that puts both axes' highest bits side by side.
    Entanglement is measured by the sum of the Schmidt coefficients across each cut of the line.
    """
    width = qubits_for(len(state))

    def entanglement(order: list[int]) -> float:
        laid = _reordered(state, order)
        cuts = (laid.reshape(-1, 2**cut) for cut in range(2, width - 1))
        # Rounding makes equal orders tie, so that the first is taken on every machine.
        return round(sum(np.linalg.svd(cut, compute_uv=False).sum() for cut in cuts), 9)

    orders = [[*range(low), *reversed(range(low, width))] for low in reversed(range(1, width))]
    return min(orders, key=entanglement)


def _prepare_pair(circuit: QuantumCircuit, state: np.ndarray, low: int, high: int) -> None:
    """|00> -> `state` with one CX, by its Schmidt decomposition."""
    left, weights, right = np.linalg.svd(state.reshape(2, 2))
    bases = {high: left, low: right.T}
    for basis in bases.values():
        if np.isrealobj(basis) and np.linalg.det(basis) < 0:
            basis[:, 1] *= -1
            weights[1] *= -1
    circuit.ry(2 * np.arctan2(weights[1], weights[0]), low)
    circuit.cx(low, high)
    for qubit, basis in bases.items():
        if np.isrealobj(basis):
            circuit.ry(2 * np.arctan2(basis[1, 0], basis[0, 0]), qubit)
        else:
            circuit.compose(OneQubitEulerDecomposer("U")(basis), [qubit], inplace=True)


def _apply_pair(circuit: QuantumCircuit, matrix: np.ndarray, low: int, high: int) -> None:
    """Append a two-qubit gate. A real one takes only two CX and RY gates.

    It is RY x RY, CZ, RY x RY, CZ, RY x RY, by the Euler angles of its two quaternions.
    """
    if np.iscomplexobj(matrix):
        exact = two_qubit_cnot_decompose(matrix, approximate=False)
        circuit.compose(exact, [low, high], inplace=True)
        return
    # In the basis of these products the matrix is the outer product of the two quaternions.
    left, _, right = np.linalg.svd(np.einsum("aij,bjk,ik->ab", _UPPER, _LOWER, matrix))
    upper, lower = _euler_angles(left[:, 0]), _euler_angles(right[0])
    # Between two CZ, each qubit's RY is multiplied by the other's Z, so the two middle angles go to
    # the opposite qubits. Each CZ is a CX between rotations of its target by pi / 2 and -pi / 2.
    on_high = upper[0] + np.pi / 2, lower[1], upper[2] - np.pi / 2
    on_low = lower[0], upper[1], lower[2]
    for step in range(3):
        if step:
            circuit.cx(low, high)
        circuit.ry(on_low[step], low)
        circuit.ry(on_high[step], high)


def _euler_angles(quaternion: np.ndarray) -> tuple[float, float, float]:
    """(a, b, c) with exp(i c / 2) exp(j b / 2) exp(i a / 2) = the quaternion."""
    one, i, j, k = quaternion
    total, difference = math.atan2(i, one), math.atan2(k, j)
    tilt = 2 * math.atan2(math.hypot(j, k), math.hypot(one, i))
    return total - difference, tilt, total + difference
