"""A matrix together with a circuit that holds it, and arithmetic on such pairs.

A `BlockEncoding` has three parts. Its `design` describes the circuit. `held` is the Operator for
the matrix that this circuit really holds, which simulation shortcuts use. The *stated* Operator is
what the user says that it holds, which checks use. The two are one object unless `matrix` is given.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Number
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import as_array, as_count, as_number, qubits_for
from qfr.circuits.block_encodings import designs, products
from qfr.circuits.block_encodings.designs import Design
from qfr.circuits.costs import circuit_cx
from qfr.circuits.gates.control import as_unitary, without_layout
from qfr.circuits.operators.base import Operator, as_operator
from qfr.circuits.states.inputs import add_register
from qfr.errors import InputError


class BlockEncoding(Operator):
    """A matrix A, held as the top left block of a unitary U: <0|U|0> = (A - shift) / scale.

    Use this class for a circuit of your own, and `block_encode` to make one from a matrix. Either
    goes wherever a matrix does. `+`, `-`, `@`, `*` by a number and `adjoint()` combine them inside
    the circuit, so no entry of the result is ever worked out.

    Args:
        circuit: U, on the system's qubits and then the ancillas.
        ancillas: How many of the last qubits are ancillas, which start and are read in |0>. Or a
            list of those qubits, or of their indices, wherever they are.
        scale: A is `scale` times the block.
        matrix: What A is meant to be. Checks then compare with this, and fail if the circuit holds
            something else. Without it they compare with the circuit's own block.

    Attributes:
        shift: A multiple of the identity that is left out of the circuit; 0 unless asked for.
        kind: The construction, such as "constant diagonals" or "Pauli sum".

    Examples:
        >>> import qfr
        >>> from qiskit import QuantumCircuit
        >>> circuit = QuantumCircuit(2)  # the block is diag(1, cos(pi / 3))
        >>> _ = circuit.cry(2.0944, 0, 1)
        >>> A = qfr.circuits.BlockEncoding(circuit, 1, 4)
        >>> qfr.solve(A, [1, 1], solver="qsvt").value.round(3)
        array([0.25, 0.5 ])
    """

    # NumPy's numbers then leave `*` to this class.
    __array_ufunc__ = None
    #: Whether `series` factorises the matrix, which the shortcut's name then says.
    series_factorises = False

    def __init__(
        self,
        circuit: QuantumCircuit,
        ancillas: int | Sequence[Any],
        scale: float = 1.0,
        *,
        matrix: Any = None,
    ) -> None:
        if not isinstance(circuit, QuantumCircuit):
            raise InputError(
                f"a BlockEncoding takes a QuantumCircuit, not {type(circuit).__name__}; "
                "qfr.circuits.block_encode makes one from a matrix"
            )
        circuit = without_layout(circuit, "a block encoding's circuit")
        unitary = as_unitary(circuit, "a block encoding's circuit")
        if not isinstance(ancillas, Number | str):  # a list of qubits, which are moved to the end
            last = _ancilla_indices(circuit.qubits, ancillas)
            order = [place for place in range(circuit.num_qubits) if place not in last] + last
            unitary = QuantumCircuit(len(order)).compose(unitary, np.argsort(order).tolist())
            ancillas = len(last)
        ancillas = as_count(ancillas, "ancillas", 0, circuit.num_qubits - 1)
        system, scale = circuit.num_qubits - ancillas, as_number(scale, "scale", above=True)
        stated = None if matrix is None else as_operator(matrix)
        if stated and qubits_for(stated.size) != system:
            raise InputError(
                f"the circuit has {system} system qubits beside its {ancillas} ancillas, so it is "
                f"no block encoding of a {stated.size}x{stated.size} matrix"
            )
        size = stated.size if stated else 2**system
        block = products.circuit_block(unitary, system, scale, size)
        design = Design("circuit", system, ancillas, scale, unitary.copy, circuit_cx(unitary))
        self._set_parts(
            replace(design, self_inverse=products.is_self_inverse(unitary)), block, stated
        )
        self._key: Any = unitary, ancillas, scale, stated

    @classmethod
    def of(cls, design: Design, held: Operator, key: Any, stated: Any = None) -> Any:
        """The constructor for qfr's own designs, whose matrix is known without simulating them.

        Args:
            design: The circuit.
            held: The matrix that it holds.
            key: What `run_key` returns.
            stated: The matrix that the user said it holds, if that may be another.
        """
        encoding = cls.__new__(cls)
        if not design.scale:
            # The block is zero, so any scale is right, and one well below the shift keeps zero far
            # from the interval. A solve then needs two queries, and not thousands.
            scale = abs(design.shift) / 64 if design.shift else 1.0
            design = replace(design, scale=scale)
        encoding._set_parts(design, held, stated)
        encoding._key = key
        return encoding

    def _set_parts(self, design: Design, held: Operator, stated: Operator | None) -> None:
        super().__init__(held.size, real=held.real, asymmetry=held.asymmetry, name=held.name)
        self.design, self.held, self._stated = design, held, stated or held
        self.kind, self.ancillas = design.kind, design.ancillas
        self.scale, self.shift = float(design.scale), float(design.shift)
        #: The basis states of the system that are not padding.
        self.support: slice | np.ndarray = slice(held.size)

    @property
    def interval(self) -> tuple[float, float]:
        """shift - scale and shift + scale. A Hermitian A has all its eigenvalues between them."""
        return self.shift - self.scale, self.shift + self.scale

    @property
    def circuit(self) -> QuantumCircuit:
        """U. Its registers are `system` and `work`, which holds the ancillas."""
        circuit = QuantumCircuit(QuantumRegister(self.design.system, "system"), name="encoding")
        add_register(circuit, self.ancillas, "work")
        circuit.append(self.design.gate, circuit.qubits)
        return circuit

    def cx_count(self) -> int:
        """The CX gates of one query, which is one use of U."""
        return self.design.gate.cx_count()

    def apply(self, vector: np.ndarray, adjoint: bool = False) -> np.ndarray:
        """A, or with `adjoint` A^H, times a vector. This is classical, for bounds and checks."""
        return self._stated.apply(vector, adjoint)

    def dense(self) -> np.ndarray:
        """Every entry of A, worked out classically. Refused past 4,096 rows."""
        return self._stated.dense()

    def in_circuits(self) -> Operator:
        """The circuit's own block, whatever `matrix` was stated."""
        return self.held

    def enclosure(self) -> tuple[float, float]:
        """The `interval`, unless a matrix was stated that the circuit may not hold."""
        return self.interval if self._stated is self.held else self._stated.enclosure()

    def solve(self, rhs: np.ndarray) -> np.ndarray:
        """The classical A^-1 rhs, for checks only."""
        return self._stated.solve(rhs)

    def run_key(self) -> Any:
        """The data that identify this encoding in the job ledger, by which a run is resumed."""
        return self._key

    def adjoint(self) -> BlockEncoding:
        """The encoding of A^H: the circuit run backwards."""
        return _combined("adjoint", designs.adjoint(self.design), products.adjoint_of, [self])

    def __matmul__(self, other: BlockEncoding) -> BlockEncoding:
        design = designs.multiplied(self.design, self._operand(other).design)
        return _combined("product", design, products.multiplied, [self, other])

    def __add__(self, other: BlockEncoding) -> BlockEncoding:
        design = designs.added(self.design, self._operand(other).design)
        return _combined("sum", design, products.added, [self, other])

    def __mul__(self, factor: complex) -> BlockEncoding:
        if not isinstance(factor, Number):
            raise InputError("* multiplies a block encoding by a number; @ multiplies two of them")
        factor = as_array(factor, "the factor").item()
        if not factor:
            raise InputError("a block encoding cannot be multiplied by 0, which leaves no scale")
        design = designs.scaled(self.design, factor)
        return _combined(factor, design, partial(products.scaled, factor), [self])

    __rmul__ = __mul__

    def __neg__(self) -> BlockEncoding:
        return self * -1

    def __sub__(self, other: BlockEncoding) -> BlockEncoding:
        return self + -self._operand(other)

    def __repr__(self) -> str:
        shift = f", shift {self.shift:.4g}" if self.shift else ""
        return (
            f"<BlockEncoding of {self.size}x{self.size}: {self.kind}, {self.ancillas} ancillas, "
            f"scale {self.scale:.4g}{shift}>"
        )

    def redesigned(self, change: Callable[[Design], Design]) -> BlockEncoding:
        """For qfr's own use: the same matrix, in a changed circuit."""
        twin = copy.copy(self)
        twin._set_parts(change(self.design), self.held, self._stated)
        twin.support = self.support
        return twin

    def series(self, coefficients: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """For simulating: sum_k coefficients[k] T_k(block) times the columns of `vectors`.

        The block is (A - shift) / scale, and the sum is Clenshaw's recurrence.
        """
        previous, current = np.zeros_like(vectors), np.zeros_like(vectors)
        for order in reversed(range(len(coefficients))):
            factor = (2 if order else 1) / self.scale
            product = (self.held.apply(current) - self.shift * current) * factor
            previous, current = current, product - previous + coefficients[order] * vectors
        return current

    @cached_property
    def eigenpairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For simulating a walk: A's eigenvalues and eigenvectors. No circuit depends on them."""
        return np.linalg.eigh(self.held.dense())

    def _operand(self, other: Any) -> BlockEncoding:
        if not isinstance(other, BlockEncoding):
            raise InputError("a block encoding combines only with another; call block_encode first")
        if other.size != self.size:
            raise InputError(f"the block encodings have {self.size} and {other.size} rows")
        return other


def kronecker_sum(first: BlockEncoding, second: BlockEncoding) -> BlockEncoding:
    """The encoding of kron(A, I) + kron(I, B), as for a grid with one operator along each axis.

    Args:
        first: The encoding of A.
        second: The encoding of B, whose size must be a power of two.

    Returns:
        An encoding whose query costs about as much as one of each.

    Examples:
        >>> from qfr.circuits import block_encode, kronecker_sum
        >>> line = block_encode([[2, -1], [-1, 2]])
        >>> kronecker_sum(line, line).dense()[0]
        array([ 4., -1., -1.,  0.])
    """
    if not isinstance(first, BlockEncoding) or not isinstance(second, BlockEncoding):
        raise InputError("kronecker_sum takes two block encodings; call block_encode first")
    if second.size.bit_count() != 1:
        raise InputError(f"the second matrix's size must be a power of two, not {second.size}")
    if first.size == second.size == 1:
        return first + second
    high, low = first.design, second.design
    # A 1x1 matrix has no index, so its one system qubit is an ancilla here.
    if first.size == 1:
        high = replace(high, system=0, ancillas=high.width)
    if second.size == 1:
        low = replace(low, system=0, ancillas=low.width)
    design, size = designs.kronecker_sum(high, low), first.size * second.size
    return _combined("Kronecker sum", design, products.kronecker_sum, [first, second], size)


def dilated(encoding: BlockEncoding) -> BlockEncoding:
    """The encoding of [[0, A], [A^H, 0]], on one more system qubit."""
    held = products.ImplicitOperator(2 * encoding.size, partial(products.dilated, encoding.held))
    whole = BlockEncoding.of(designs.dilated(encoding.design), held, ("dilation", encoding))
    rows = np.arange(encoding.size)
    whole.support = np.concatenate([rows, rows + 2**encoding.design.system])
    return whole


def _combined(
    operation: Any,
    design: Design,
    product: Callable,
    parts: list[BlockEncoding],
    size: int | None = None,
) -> BlockEncoding:
    """The encoding with this design, whose matrix is made from the parts' matrices.

    `product` is one of the functions of `products.py`. `operation` tells the result apart in the
    job ledger. `size` is needed only if it differs from the parts'.
    """
    if size is None:
        size = parts[0].size
    held = products.ImplicitOperator(size, partial(product, *(part.held for part in parts)))
    stated = None
    if any(part._stated is not part.held for part in parts):
        operands = [part._stated for part in parts]
        stated = products.ImplicitOperator(size, partial(product, *operands))
    return BlockEncoding.of(design, held, (operation, parts), stated)


def _ancilla_indices(qubits: list, ancillas: Any) -> list[int]:
    """The index of each ancilla, which may be given as one of `qubits` or as its index."""
    if np.iterable(ancillas):
        indices = [qubits.index(one) if one in qubits else one for one in ancillas]
        in_circuit = all(index in range(len(qubits)) for index in indices)
        if in_circuit and len(set(indices)) == len(indices):
            return indices
    raise InputError(f"ancillas must be a count, or qubits of the circuit, not {ancillas!r}")
