"""Choosing the cheapest block encoding that fits a matrix.

Each construction that fits offers a `Design`, which knows its cost without being built. In this
package `shifted` says that a multiple of the identity may be left out of the circuit, and `ripple`
that adders are made of Toffoli gates and not of Fourier transforms.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from qfr._util.validation import as_choice, qubits_for
from qfr.circuits.block_encodings import designs, toeplitz
from qfr.circuits.block_encodings.base import BlockEncoding, dilated
from qfr.circuits.block_encodings.columns import column_designs, columns_cx, off_diagonal
from qfr.circuits.block_encodings.designs import Design
from qfr.circuits.block_encodings.paulis import pauli_design
from qfr.circuits.gates.blocks import circuit_of
from qfr.circuits.gates.composite import Counted
from qfr.circuits.operators.base import DenseOperator, ExplicitOperator, PauliOperator, SizeOnly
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
    """Whether `adder` is "ripple". It must otherwise be "fourier"."""
    return bool(as_choice(adder, "adder", ("fourier", "ripple")) == "ripple")


@np.errstate(over="ignore")  # a scale that overflows is refused below
def _encoded(hamiltonian: Hamiltonian, shifted: bool, ripple: bool) -> BlockEncoding:
    given, hermitian = hamiltonian.operator, not hamiltonian.dilated
    if isinstance(given, BlockEncoding):
        if given.shift and not shifted:
            return given.redesigned(designs.unshifted)
        return given
    # The matrix that the circuit holds. Rounding errors in a Hermitian one are averaged away.
    held: Any = given
    if isinstance(given, SizeOnly):
        design = _design_from_size(given, shifted, ripple)
    elif isinstance(given, PauliOperator):
        design = pauli_design(*hamiltonian.paulis(), shifted)
        if not hermitian:
            design = designs.undilated(design)
    else:
        held = given if isinstance(given, ExplicitOperator) else DenseOperator(given.dense())
        if hermitian and held.asymmetry:
            held = type(held)(held.matrix / 2 + held.matrix.conj().T / 2, given.name)
        design = _cheapest(sparse.csr_array(held.matrix), hermitian, shifted, ripple)
    if not np.isfinite(design.scale + abs(design.shift)):
        raise InputError(f"{hamiltonian.name} is too large for floating point; rescale it")
    return BlockEncoding.of(design, held, (given, shifted, ripple))


def _design_from_size(matrix: SizeOnly, shifted: bool, ripple: bool) -> Design:
    """A design that can only be counted, for eigenvalues from 1 to the condition number.

    A banded or sparse matrix is taken to be diagonally dominant, so that its encoding's interval
    is no wider than that. A dense row can sum to sqrt(N) times more.
    """
    middle = (matrix.condition + 1) / 2
    radius = max(matrix.condition - 1, 0.01) / 2  # at 0 there would be no circuit to count
    width, off_diagonals = qubits_for(matrix.size), matrix.per_row - 1
    if matrix.structure == "banded":
        bands = off_diagonals // 2
        diagonals = {0: middle} | dict.fromkeys(range(1, bands + 1), -radius / (2 * bands) + 0j)
        return toeplitz.hermitian_design(
            matrix.size, diagonals, cyclic=False, shifted=shifted, ripple=ripple
        )
    # As in `columns.py`, the ancillas hold a slot for each entry of a column, and two more.
    scattered = matrix.structure == "sparse"
    if scattered:
        slots, largest_row_sum = qubits_for(off_diagonals + 2), radius
    else:
        slots, largest_row_sum = width + 1, radius * matrix.size**0.5
    shift = middle if shifted else 0.0
    scale = largest_row_sum + (middle - shift)
    query = Counted(width + slots, columns_cx(width, slots, scattered))
    build = partial(circuit_of, width + slots, (query, range(width + slots)))
    return Design(matrix.structure, width, slots, scale, build, query.cx, shift)


def _cheapest(matrix: sparse.csr_array, hermitian: bool, shifted: bool, ripple: bool) -> Design:
    """The design with which a solve would take the fewest gates."""
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not matrix.nnz:
        return designs.constant(qubits_for(matrix.shape[0]), 0)

    def solve_cost(design: Design) -> float:
        if not hermitian:
            design = designs.dilated(design)  # which is what a solver would query
        return design.solve_cost

    return min(_candidates(matrix, hermitian, shifted, ripple), key=solve_cost)


def _candidates(
    matrix: sparse.csr_array, hermitian: bool, shifted: bool, ripple: bool
) -> Iterator[Design]:
    """The designs that fit a matrix with no explicit zeros."""
    size, entries = matrix.shape[0], matrix.tocoo()
    if constant := toeplitz.constant_diagonals(entries):
        if hermitian:
            banded = toeplitz.hermitian_design(size, *constant, shifted, ripple)
        else:
            banded = designs.undilated(toeplitz.dilated_design(size, *constant, ripple))
        yield banded
        # The other designs' scale is at least the largest column sum. If this one reaches that with
        # fewer CX than there are rows, searching a large matrix's entries would only waste time.
        least_scale = abs(matrix).sum(axis=0).max()
        tight = banded.scale + abs(banded.shift) <= 1.001 * least_scale
        if ripple or (tight and banded.cx_estimate <= size):
            return
    elif factors := _kronecker_factors(matrix):
        yield designs.kronecker_sum(
            *(_cheapest(part, hermitian, shifted, ripple) for part in factors)
        )
    if not hermitian:
        yield from map(designs.undilated, column_designs(_dilation(entries), False))
        return
    yield from column_designs(entries, shifted)
    if not constant and (bands := toeplitz.constant_diagonals(off_diagonal(entries))):
        # Constant bands beside a varying diagonal, as for a particle in a potential.
        banded = toeplitz.hermitian_design(size, *bands, shifted, ripple)
        diagonal = column_designs(sparse.diags_array(entries.diagonal().real).tocoo(), shifted)[0]
        yield designs.added(banded, diagonal, "diagonals")


def _kronecker_factors(matrix: sparse.csr_array) -> list[sparse.csr_array]:
    """A and B with matrix = kron(A, I) + kron(I, B), where B's size is a power of two; or none."""
    size = matrix.shape[0]

    def off_diagonal_count(part: sparse.csr_array) -> int:
        return part.nnz - np.count_nonzero(part.diagonal())

    total = off_diagonal_count(matrix)
    for step in (2**bits for bits in range(1, size.bit_length() - 1) if size % 2**bits == 0):
        high, low = matrix[::step][:, ::step], matrix[:step, :step]
        # Counting the entries rules out most steps before any sum is formed.
        if off_diagonal_count(high) * step + off_diagonal_count(low) * (size // step) == total:
            high = high - matrix[0, 0] * sparse.eye_array(size // step)
            if abs(sparse.kronsum(low, high) - matrix).max() <= 1e-15 * abs(matrix).max():
                return [sparse.csr_array(high), low]
    return []


def _dilation(entries: sparse.coo_array) -> sparse.coo_array:
    """[[0, A], [A^H, 0]], with A padded to a power of two."""
    half = 2 ** qubits_for(entries.shape[0])
    upper = sparse.coo_array((entries.data, (entries.row, entries.col + half)), (2 * half,) * 2)
    return (upper + upper.conj().T).tocoo()
