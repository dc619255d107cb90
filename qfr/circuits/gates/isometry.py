"""Real isometries, by the cosine-sine decomposition (Iten and others, 2016).

One decomposition splits an isometry into two, for the upper and the lower half of its rows.
Repeating that makes a binary tree. Each level of the tree is two gates: a multiplexed k x k
rotation of the low qubits, which hold the column's index, and a multiplexed RY. Every angle costs
one CX.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from numpy.typing import ArrayLike
from qiskit.circuit import Gate

from qfr._util.validation import as_array, qubits_for
from qfr.circuits.costs import Tally, table_tally
from qfr.circuits.gates.blocks import PhaseTable, PlacedGate, RotationTable, circuit_of
from qfr.errors import InputError

#: How far rounding may have moved the inner products of columns that are meant to be orthonormal.
ORTHONORMAL_TOL = 1e-8


class Isometry(Gate):
    """|j> -> sum_i columns[i, j] |i>, for k real orthonormal columns of d entries.

    Its inverse turns those k states into the first k basis states. Both d and k are padded to
    powers of two. Qubits: log2 d, least significant first, so that j is on the first log2 k.
    Cost: at most k d - k (k + 1) / 2 CX, which is one for each free parameter, and d - 2 more if
    k = d and the determinant is -1. Aer runs it as about 2 log2(d / k) + 1 instructions.

    Args:
        columns: A matrix of d rows and k columns.

    Examples:
        >>> from qiskit.quantum_info import Operator
        >>> from qfr.circuits import Isometry
        >>> gate = Isometry([[0.6, 0], [0, 1], [0, 0], [-0.8, 0]])
        >>> Operator(gate).data.real[:, 0].round(9) + 0, gate.cx_count()
        (array([ 0.6,  0. ,  0. , -0.8]), 5)
    """

    def __init__(self, columns: ArrayLike) -> None:
        given = as_array(columns, "columns", real=True)
        if given.ndim != 2 or not 0 < given.shape[1] <= len(given):
            raise InputError(f"columns must be a matrix no wider than tall, not {given.shape}")
        if np.abs(given.T @ given - np.eye(given.shape[1])).max() > ORTHONORMAL_TOL:
            raise InputError("the columns of an isometry must be orthonormal")
        self.columns = _padded(given)
        #: The multiplexed gates in the order that they act, each with its qubits.
        self.steps = _decompose(self.columns)
        super().__init__("isometry_tree", qubits_for(len(given)), [])

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """The gate's whole unitary times `vectors`, which are columns of d entries."""
        state = vectors.reshape(*[2] * self.num_qubits, -1)
        for gate, qubits in self.steps:
            # The controls' axes go first and the targets' next, so that each matrix has its block.
            axes = [self.num_qubits - 1 - qubit for qubit in qubits[::-1]]
            moved = np.moveaxis(state, axes, range(len(axes)))
            if isinstance(gate, PhaseTable):  # its angles are 0 or pi, so it is real
                blocks = np.cos(gate.angles).reshape(-1, 1, 1)
            else:
                blocks = gate.matrices
            turned = blocks @ moved.reshape(*blocks.shape[:2], -1)
            state = np.moveaxis(turned.reshape(moved.shape), range(len(axes)), axes)
        return state.reshape(vectors.shape)

    def inverse(self, annotated: bool = False) -> Isometry:
        """The gate that turns the columns into basis states. Its `columns` are the same."""
        other = copy.copy(self)
        other.name = "isometry_tree_dg" if self.name == "isometry_tree" else "isometry_tree"
        other.definition = None
        other.steps = [(gate.inverse(), qubits) for gate, qubits in self.steps[::-1]]
        return other

    def cx_count(self) -> int:
        """An upper bound on the CX gates in its definition."""
        rows, rank = self.columns.shape
        signs = sum(gate.cx_count() for gate, _ in self.steps if isinstance(gate, PhaseTable))
        return rank * rows - rank * (rank + 1) // 2 + signs

    def tally(self) -> Tally:
        """Its gates by kind: an arbitrary rotation beside each CX."""
        return table_tally(self.num_qubits, self.cx_count())

    def _define(self) -> None:
        self.definition = circuit_of(self.num_qubits, *self.steps)


class MultiplexedRotation(Gate):
    """|c>|t> -> |c> matrices[c] |t>, for m real k x k matrices of determinant 1.

    Qubits: the log2 k that hold t, then those that hold c. Cost: at most m k (k - 1) / 2 CX.
    """

    def __init__(self, matrices: np.ndarray) -> None:
        self.matrices = matrices
        count, side, _ = matrices.shape
        super().__init__("multiplexed_rotation", (count * side).bit_length() - 1, [])

    def inverse(self, annotated: bool = False) -> MultiplexedRotation:
        return MultiplexedRotation(self.matrices.transpose(0, 2, 1))

    def cx_count(self) -> int:
        count, side, _ = self.matrices.shape
        return count * side * (side - 1) // 2

    def _define(self) -> None:
        tables = _rotation_tables(self.matrices, self.num_qubits)
        self.definition = circuit_of(self.num_qubits, *tables)


def _padded(columns: np.ndarray) -> np.ndarray:
    """With rows of zeros and further orthonormal columns, up to powers of two."""
    rows, rank = 2 ** qubits_for(len(columns)), 1 << (columns.shape[1] - 1).bit_length()
    padded = np.pad(columns, [(0, rows - len(columns)), (0, rank - columns.shape[1])])
    # Householder QR gives orthonormal columns even for zeros, but may flip the given ones' signs.
    completed = np.linalg.qr(padded)[0]
    completed[:, : columns.shape[1]] = padded[:, : columns.shape[1]]
    return completed


def _decompose(columns: np.ndarray) -> list[PlacedGate]:
    """The tree's gates from the root down: for each level, a rotation W and a table of angles."""
    rows, rank = columns.shape
    width, low = rows.bit_length() - 1, list(range(rank.bit_length() - 1))
    steps: list[PlacedGate] = []
    if rows == rank and np.linalg.det(columns) < 0:
        # Rotations have determinant 1, so a separate gate flips the last column's sign.
        last = np.arange(rows) == rows - 1
        steps.append((PhaseTable(np.pi * last), low))
        columns = np.where(last, -columns, columns)
    # `nodes` is (count, height, k): an isometry for each value of the qubits above the target.
    nodes = columns[None]
    for target in range(width - 1, len(low) - 1, -1):
        rotations, angles, halves = map(np.array, zip(*map(_halved, nodes), strict=True))
        above = list(range(target + 1, width))
        if low:  # a single column has no index to rotate
            steps.append((MultiplexedRotation(rotations), low + above))
        # A table takes its target first, and then its controls from the least significant.
        steps.append((RotationTable(2 * angles.ravel()), [target, *low, *above]))
        # `halves` is (count, 2, height / 2, k), so the target becomes the index's lowest bit.
        nodes = halves.reshape(2 * len(nodes), -1, rank)
    if low:
        steps.append((MultiplexedRotation(nodes), list(range(width))))
    return steps


def _halved(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rotation W, the angles and the isometries A and B of columns = [A cos; B sin] W."""
    rank = columns.shape[1]
    # QR shrinks each half to a square, and SciPy's decomposition wants a whole orthogonal matrix.
    bases, triangles = np.linalg.qr(columns.reshape(2, -1, rank))
    joined = triangles.reshape(2 * rank, rank)
    square = np.hstack([joined, np.linalg.qr(joined, "complete")[0][:, rank:]])
    lefts, angles, (rotation, _) = scipy.linalg.cossin(square, rank, rank, separate=True)
    halves = bases @ np.array(lefts)
    if np.linalg.det(rotation) < 0:
        rotation[0] *= -1
        halves[:, :, 0] *= -1
    if len(columns) == 2 * rank:  # the halves are leaves of the tree, which must be rotations
        angles[0] = _absorb_reflections(halves, angles[0])
    return rotation, angles, halves


def _absorb_reflections(halves: np.ndarray, angle: float) -> float:
    """Give both halves determinant 1, in place, by negating their first columns where needed.

    Returns the new first angle, whose cosine and sine take over those two signs.
    """
    signs = np.sign(np.linalg.det(halves))
    halves[:, :, 0] *= signs[:, None]
    return float(np.arctan2(signs[1] * np.sin(angle), signs[0] * np.cos(angle)))


def _rotation_tables(matrices: np.ndarray, width: int) -> Iterator[PlacedGate]:
    """A multiplexed k x k rotation as k - 1 tables of RY angles."""
    half = matrices.shape[1] // 2
    target = half.bit_length() - 1
    qubits = [target, *range(target), *range(target + 1, width)]
    if half == 1:
        yield RotationTable(2 * np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0])), qubits
        return
    lefts, angles, rights = map(np.array, zip(*map(_cosine_sine, matrices), strict=True))
    # The reshape makes this target the lowest control of the halves, whose width is the same.
    yield from _rotation_tables(rights.reshape(-1, half, half), width)
    yield RotationTable(2 * angles.ravel()), qubits
    yield from _rotation_tables(lefts.reshape(-1, half, half), width)


def _cosine_sine(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """matrix = diag(lefts) [[cos, -sin], [sin, cos]] diag(rights), all four being rotations."""
    half = len(matrix) // 2
    lefts, angles, rights = map(np.array, scipy.linalg.cossin(matrix, half, half, separate=True))
    for block in np.flatnonzero(np.linalg.det(rights) < 0):
        # Negating this row and the matching column keeps the first cosine, and flips its sine.
        rights[block, 0] *= -1
        lefts[block, :, 0] *= -1
        angles[0] *= -1
    # The whole has determinant 1, so now both on the left are reflections or neither is.
    angles[0] = _absorb_reflections(lefts, angles[0])
    return lefts, angles, rights
