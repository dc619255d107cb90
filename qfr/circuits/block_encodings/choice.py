"""Choosing the cheapest block encoding that fits a matrix."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from qfr._util.validation import as_choice, qubits_for
from qfr.circuits.block_encodings import designs
from qfr.circuits.block_encodings.base import BlockEncoding, dilated
from qfr.circuits.block_encodings.designs import Design
from qfr.circuits.block_encodings.paulis import pauli_design
from qfr.circuits.block_encodings.rows import off_diagonal, row_designs
from qfr.circuits.block_encodings.sized import sized_design
from qfr.circuits.block_encodings.toeplitz import (
    constant_diagonals,
    dilated_toeplitz,
    hermitian_toeplitz,
)
from qfr.circuits.operators.base import (
    DenseOperator,
    Operator,
    PauliOperator,
    SizeOnly,
    SparseOperator,
)
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.errors import InputError

ENCODING_STEP = "choose a block encoding from the matrix's entries"


def block_encode(matrix: Any, *, shift: bool = False, adder: str = "fourier") -> BlockEncoding:
    """A block encoding made from a square matrix's entries alone: the cheapest that fits.

    It looks for constant diagonals (Toeplitz), the same but for a few columns, a Kronecker sum,
    a few varying diagonals and scattered entries. A Pauli sum is encoded string by string. Nothing
    sparse is made dense.

    Args:
        matrix: An array-like, a SciPy sparse matrix or a SparsePauliOp.
        shift: Leave a multiple of the identity out of a Hermitian matrix's circuit. That lowers
            the scale, and for a definite matrix it can save most of a solver's queries.
        adder: How constant diagonals shift the index. "fourier" needs no qubits of its own.
            "ripple" takes as many again as the system has, and far fewer T gates.

    Returns:
        The encoding. Its `circuit` is built only when it is asked for.

    Examples:
        >>> from scipy.sparse import diags_array
        >>> from qfr.circuits import block_encode
        >>> A = diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(4096, 4096))
        >>> block_encode(A, shift=True)
        <BlockEncoding of 4096x4096: constant diagonals, 2 ancillas, scale 2, shift 2.5>
    """
    return _encoded(Hamiltonian(matrix), shift, is_ripple(adder))


def hamiltonian_encoding(
    hamiltonian: Hamiltonian, shift: bool = True, adder: str = "fourier"
) -> BlockEncoding:
    """The encoding of the Hermitian matrix that stands for A on qubits: A, or its dilation."""
    encoding = _encoded(hamiltonian, shift, is_ripple(adder))
    return dilated(encoding) if hamiltonian.dilated else encoding


def is_ripple(adder: str) -> bool:
    return bool(as_choice(adder, "adder", ("fourier", "ripple")) == "ripple")


def _encoded(hamiltonian: Hamiltonian, shifted: bool, ripple: bool) -> BlockEncoding:
    given = hamiltonian.operator
    if isinstance(given, BlockEncoding):
        return given if shifted or not given.shift else given.redesigned(designs.unshifted)
    hermitian = not hamiltonian.dilated
    held: Operator
    if isinstance(given, SizeOnly):
        design, held = sized_design(given, shifted, ripple), given
    elif isinstance(given, PauliOperator):
        design = pauli_design(*hamiltonian.paulis(), shifted)
        design, held = design if hermitian else designs.corner(design), given
    else:
        held = _with_entries(given, hermitian)
        design = _cheapest(sparse.csr_array(held.matrix), hermitian, shifted, ripple)
    if not np.isfinite(design.scale + abs(design.shift)):
        raise InputError(f"{hamiltonian.name} is too large for floating point; rescale it")
    return BlockEncoding.of(design, held, (given, shifted, ripple))


def _with_entries(given: Operator, hermitian: bool) -> DenseOperator | SparseOperator:
    held = (
        given if isinstance(given, DenseOperator | SparseOperator) else DenseOperator(given.dense())
    )
    if hermitian and held.asymmetry:
        return type(held)(held.matrix / 2 + held.matrix.conj().T / 2, given.name)
    return held


def _cheapest(matrix: sparse.csr_array, hermitian: bool, shifted: bool, ripple: bool) -> Design:
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not matrix.nnz:
        return designs.constant(qubits_for(matrix.shape[0]), 0)

    def price(design: Design) -> float:
        return (design if hermitian else designs.dilated(design)).price

    with np.errstate(over="ignore"):
        return min(_candidates(matrix, hermitian, shifted, ripple), key=price)


def _candidates(
    matrix: sparse.csr_array, hermitian: bool, shifted: bool, ripple: bool
) -> Iterator[Design]:
    size, entries = matrix.shape[0], matrix.tocoo()
    if found := constant_diagonals(entries):
        if hermitian:
            yield (toeplitz := hermitian_toeplitz(size, *found, shifted, ripple))
        else:
            yield (toeplitz := designs.corner(dilated_toeplitz(size, *found, ripple)))
        # No other design then has both a cheaper query and a smaller scale.
        tight = toeplitz.scale + abs(toeplitz.shift) <= 1.001 * abs(matrix).sum(axis=0).max()
        if ripple or (toeplitz.most_cx <= size and tight):
            return
    elif factors := _kronecker_factors(matrix):
        yield designs.kronecker(*(_cheapest(part, hermitian, shifted, ripple) for part in factors))
    if not hermitian:
        yield from map(designs.corner, row_designs(_dilation(entries), False))
        return
    yield from row_designs(entries, shifted)
    if not found and (beside := constant_diagonals(off_diagonal(entries))):
        diagonal = row_designs(sparse.diags_array(entries.diagonal().real).tocoo(), shifted)[0]
        yield designs.added(
            hermitian_toeplitz(size, *beside, shifted, ripple), diagonal, "diagonals"
        )


def _kronecker_factors(
    matrix: sparse.csr_array,
) -> tuple[sparse.csr_array, sparse.csr_array] | None:
    """A and B with matrix = kron(A, I) + kron(I, B), where B's size is a power of two."""
    size = matrix.shape[0]

    def links(part: sparse.csr_array) -> int:
        return part.nnz - np.count_nonzero(part.diagonal())

    total = links(matrix)
    for step in (2**bits for bits in range(1, size.bit_length() - 1) if size % 2**bits == 0):
        high, low = matrix[::step][:, ::step], matrix[:step, :step]
        if links(high) * step + links(low) * (size // step) == total:
            high = high - matrix[0, 0] * sparse.eye_array(size // step)
            if abs(sparse.kronsum(low, high) - matrix).max() <= 1e-15 * abs(matrix).max():
                return sparse.csr_array(high), low
    return None


def _dilation(entries: sparse.coo_array) -> sparse.coo_array:
    half = 2 ** qubits_for(entries.shape[0])
    upper = sparse.coo_array((entries.data, (entries.row, entries.col + half)), (2 * half,) * 2)
    return (upper + upper.conj().T).tocoo()
