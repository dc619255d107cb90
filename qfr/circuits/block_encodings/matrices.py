"""The classical side of a block encoding: its products with vectors, for bounds and checks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qfr._util.limits import require_qubits
from qfr._util.validation import require_dense
from qfr.circuits.operators.base import MAX_SIZE, DenseOperator, Operator
from qfr.circuits.operators.lanczos import random_unit
from qfr.errors import InputError

# Rounding leaves this much asymmetry, or imaginary part, in a matrix that has none.
_ROUNDING = 1e-12
# A circuit's block is read out whole if a state of this many qubits holds all its columns.
_WHOLE = 18


class Formula(Operator):
    """A matrix that is known by `product(columns, adjoint)`. A random vector tells its kind."""

    def __init__(self, size: int, product: Callable[[np.ndarray, bool], np.ndarray]) -> None:
        self._product = product
        probe = random_unit(size)[:, None]
        forward, backward = product(probe, False), product(probe, True)
        largest = np.abs(forward).max() or 1.0
        gap = float(np.abs(forward - backward).max() / largest)
        real = bool(np.abs(forward.imag).max() <= _ROUNDING * largest)
        super().__init__(size, real=real, asymmetry=gap if gap > _ROUNDING else 0.0)

    def apply(self, vector: np.ndarray, adjoint: bool = False) -> np.ndarray:
        found = self._product(vector.reshape(self.size, -1), adjoint).reshape(vector.shape)
        return found.real if self.real and not np.iscomplexobj(vector) else found

    def dense(self) -> np.ndarray:
        require_dense(self.size, self.name, MAX_SIZE)
        return self.apply(np.eye(self.size))


def product_of(factor: complex, adjoint: bool, *terms: Operator) -> Formula:
    """factor A B ..., or its adjoint."""
    return Formula(terms[0].size, partial(_product, factor, adjoint, terms))


def sum_of(first: Operator, second: Operator) -> Formula:
    return Formula(first.size, partial(_sum, first, second))


def kronecker_terms(high: Operator, low: Operator) -> Formula:
    """kron(A, I) + kron(I, B)."""
    return Formula(high.size * low.size, partial(_kronecker, high, low))


def dilation(matrix: Operator) -> Formula:
    """[[0, A], [A^H, 0]]."""
    return Formula(2 * matrix.size, partial(_dilation, matrix))


def circuit_block(circuit: QuantumCircuit, system: int, scale: float, size: int) -> Operator:
    """`scale` times the first `size` rows and columns of a circuit's unitary."""
    require_qubits(circuit.num_qubits, "a circuit's block can only be found by simulating it", 2)
    whole = Formula(2**system, partial(_simulated, circuit, circuit.inverse(), scale))
    if size < whole.size:
        inside = np.arange(whole.size) < size
        probe = np.random.default_rng(0).normal(size=whole.size) * inside
        if (
            max(np.abs(whole.apply(probe, way)[size:]).max() for way in (False, True))
            > 1e-9 * scale
        ):
            raise InputError(
                f"the circuit links the first {size} basis states with the others, so it is no "
                f"block encoding of a {size}x{size} matrix"
            )
        whole = Formula(size, partial(_leading, whole))
    if circuit.num_qubits + system > _WHOLE:
        return whole
    entries = whole.dense()
    return DenseOperator(entries if whole.asymmetry else entries / 2 + entries.conj().T / 2)


def is_self_inverse(circuit: QuantumCircuit) -> bool:
    state = np.random.default_rng(0).normal(size=2**circuit.num_qubits)
    twice = Statevector(state).evolve(circuit).evolve(circuit).data
    return bool(np.abs(twice - state).max() < _ROUNDING)


def _product(
    factor: complex, turned: bool, terms: tuple[Operator, ...], columns: np.ndarray, adjoint: bool
) -> np.ndarray:
    adjoint = adjoint != turned
    for term in terms if adjoint else terms[::-1]:
        columns = term.apply(columns, adjoint)
    return (np.conj(factor) if adjoint else factor) * columns


def _sum(first: Operator, second: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    return first.apply(columns, adjoint) + second.apply(columns, adjoint)


def _kronecker(high: Operator, low: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    grid = columns.reshape(high.size, low.size, -1)
    down = high.apply(grid.reshape(high.size, -1), adjoint).reshape(grid.shape)
    across = low.apply(grid.swapaxes(0, 1).reshape(low.size, -1), adjoint)
    return (down + across.reshape(low.size, high.size, -1).swapaxes(0, 1)).reshape(columns.shape)


def _dilation(matrix: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    upper, lower = columns[: matrix.size], columns[matrix.size :]
    return np.concatenate([matrix.apply(lower), matrix.apply(upper, True)])


def _leading(matrix: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    padded = np.pad(columns, [(0, matrix.size - len(columns)), (0, 0)])
    return matrix.apply(padded, adjoint)[: len(columns)]


def _simulated(
    forward: QuantumCircuit, back: QuantumCircuit, scale: float, columns: np.ndarray, adjoint: bool
) -> np.ndarray:
    rows, count = columns.shape
    width = forward.num_qubits
    # Idle qubits above the circuit's own let all the columns share one simulation.
    states = np.zeros((1 << (count - 1).bit_length(), 2**width), complex)
    states[:count, :rows] = columns.T
    found = Statevector(states.ravel()).evolve(back if adjoint else forward, list(range(width)))
    return scale * found.data.reshape(states.shape)[:count, :rows].T
