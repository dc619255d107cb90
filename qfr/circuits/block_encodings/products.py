"""The classical side of a block encoding: its products with vectors, for bounds and checks.

A function whose last parameters are `columns, adjoint` multiplies columns by a matrix that is made
from others, or by its adjoint. With the other arguments bound, it defines an ImplicitOperator.
"""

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
# A circuit's block is read out whole if a state of this many qubits holds all its columns. Each
# product is then one with an array, and not another simulation.
_MAX_DENSE_QUBITS = 18


class ImplicitOperator(Operator):
    """A matrix that is known by `product(columns, adjoint)`.

    Its products with one random vector tell whether it is real, and whether it is Hermitian.
    """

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


def scaled(factor: complex, matrix: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """factor A."""
    return (np.conj(factor) if adjoint else factor) * matrix.apply(columns, adjoint)


def adjoint_of(matrix: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """A^H."""
    return matrix.apply(columns, not adjoint)


def multiplied(first: Operator, second: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """A B."""
    if adjoint:
        return second.apply(first.apply(columns, True), True)
    return first.apply(second.apply(columns))


def added(first: Operator, second: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """A + B."""
    return first.apply(columns, adjoint) + second.apply(columns, adjoint)


def kronecker_sum(high: Operator, low: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """kron(A, I) + kron(I, B)."""
    grid = columns.reshape(high.size, low.size, -1)
    down = high.apply(grid.reshape(high.size, -1), adjoint).reshape(grid.shape)
    across = low.apply(grid.swapaxes(0, 1).reshape(low.size, -1), adjoint)
    return (down + across.reshape(low.size, high.size, -1).swapaxes(0, 1)).reshape(columns.shape)


def dilated(matrix: Operator, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """[[0, A], [A^H, 0]]."""
    upper, lower = columns[: matrix.size], columns[matrix.size :]
    return np.concatenate([matrix.apply(lower), matrix.apply(upper, True)])


def gram(rows: np.ndarray, columns: np.ndarray, adjoint: bool) -> np.ndarray:
    """Z^H Z, for the table Z of these `rows`."""
    return rows.conj().T @ (rows @ columns)


def circuit_block(circuit: QuantumCircuit, system_qubits: int, scale: float, size: int) -> Operator:
    """`scale` times the first `size` rows and columns of a circuit's unitary."""
    require_qubits(
        circuit.num_qubits, "a circuit's block can only be found by simulating it", copies=2
    )
    product = partial(_simulated, circuit, circuit.inverse(), scale)
    if size < 2**system_qubits:
        # The other basis states are padding, which the circuit must keep apart from the matrix.
        probe = np.zeros((2**system_qubits, 1))
        probe[:size, 0] = random_unit(size)
        leak = max(np.abs(product(probe, adjoint)[size:]).max() for adjoint in (False, True))
        if leak > 1e-9 * scale:
            raise InputError(
                f"the circuit links the first {size} basis states with the others, so it is no "
                f"block encoding of a {size}x{size} matrix"
            )
    block = ImplicitOperator(size, product)
    if circuit.num_qubits + system_qubits > _MAX_DENSE_QUBITS:
        return block
    entries = block.dense()
    return DenseOperator(entries if block.asymmetry else entries / 2 + entries.conj().T / 2)


def is_self_inverse(circuit: QuantumCircuit) -> bool:
    """Whether running the circuit twice gives a random state back."""
    state = np.random.default_rng(0).normal(size=2**circuit.num_qubits)
    twice = Statevector(state).evolve(circuit).evolve(circuit).data
    return bool(np.abs(twice - state).max() < _ROUNDING)


def _simulated(
    forward: QuantumCircuit, back: QuantumCircuit, scale: float, columns: np.ndarray, adjoint: bool
) -> np.ndarray:
    """`scale` times the top left block of a circuit's unitary."""
    rows, count = columns.shape
    width = forward.num_qubits
    # Idle qubits above the circuit's own let all the columns share one simulation.
    states = np.zeros((1 << (count - 1).bit_length(), 2**width), complex)
    states[:count, :rows] = columns.T
    found = Statevector(states.ravel()).evolve(back if adjoint else forward, list(range(width)))
    return scale * found.data.reshape(states.shape)[:count, :rows].T
