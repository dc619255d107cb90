"""Square matrices, held in the form that they came in: dense, sparse, or a sum of Pauli strings.

An Operator is the classical side of a matrix. Planning uses it for bounds, and checks for their
reference. `hamiltonian.py` puts it on qubits.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from qfr._util.limits import require_memory
from qfr._util.validation import (
    as_array,
    as_choice,
    as_count,
    as_square,
    require_dense,
    square_side,
)
from qfr.circuits.operators.bounds import Bounds, bounds_from_products, norm_from_products, singular
from qfr.circuits.operators.lanczos import WHOLE_LINE
from qfr.errors import InputError

#: The most rows of a matrix that is held dense.
MAX_SIZE = 4096
# A complex entry with its index, in the matrix and in one working copy.
_BYTES_PER_SPARSE_ENTRY = 48
# Bounds move in steps of 19%, so they can treat a matrix of less asymmetry than this as Hermitian.
_NEARLY_HERMITIAN = 1e-5
# Rows that are compared at once with their columns. Transposing a large matrix whole misses the
# cache, and is 4 times slower.
_STRIP_ROWS = 32
# Factorising a band takes rows times width^2 operations. Past this many, iterating is quicker.
_MAX_FACTORISING_WORK = 2**30


class Operator(ABC):
    """A square matrix that is known by its products with vectors.

    A subclass supplies `apply`. Everything else has a default that is built on it, and nothing is
    made dense unless `dense` is called.

    Args:
        size: The number of rows.
        real: Whether every entry is real.
        asymmetry: The largest entry of A - A^H over the largest of A; 0 if A is Hermitian.
        name: What messages call the matrix.

    Examples:
        >>> import numpy as np, qfr
        >>> class Ramp(qfr.circuits.Operator):
        ...     def apply(self, vector, adjoint=False):
        ...         return np.arange(1, self.size + 1) * vector
        >>> qfr.solve(Ramp(2, real=True), [1, 1]).value.round(4)
        array([1. , 0.5])
    """

    #: The asymmetry that the precision of the given entries explains.
    rounding = 0.0

    def __init__(
        self, size: int, *, real: bool, asymmetry: float = 0.0, name: str = "the matrix"
    ) -> None:
        self.size = as_count(size, "size")
        self.real = real
        self.asymmetry = asymmetry
        self.name = name

    @abstractmethod
    def apply(self, vector: np.ndarray, adjoint: bool = False) -> np.ndarray:
        """A times a vector, or with `adjoint` A^H times it."""

    def dense(self) -> np.ndarray:
        """Every entry, as an array. Refused past 4,096 rows."""
        require_dense(self.size, self.name, MAX_SIZE)
        return np.column_stack([self.apply(unit) for unit in np.eye(self.size)])

    def in_circuits(self) -> "Operator":
        """The matrix that circuits are built from. Only a BlockEncoding's can differ from this."""
        return self

    def sparse_entries(self) -> int | None:
        """The entries that one product visits, if the matrix is held sparse."""
        return None

    def paulis(self) -> SparsePauliOp | None:
        """The matrix as a sum of Pauli strings, if it came as one."""
        return None

    def bounds(self) -> Bounds:
        """Coarse bounds on the singular values, from products alone. Refuses a singular matrix."""
        hermitian = self.asymmetry < _NEARLY_HERMITIAN
        enclosure = WHOLE_LINE if self.asymmetry else self.enclosure()
        return bounds_from_products(self.apply, self.size, hermitian, self.name, enclosure)

    def enclosure(self) -> tuple[float, float]:
        """An interval that is known, with no products, to hold a Hermitian A's eigenvalues."""
        return WHOLE_LINE

    def norm_bound(self) -> float:
        """A coarse upper bound on the spectral norm, from products alone."""
        return norm_from_products(self.apply, self.size)

    def diagonal(self) -> np.ndarray:
        """The entries on the diagonal."""
        return self.dense().diagonal()

    def slogdet(self) -> tuple[complex, float]:
        """The classical sign and log of the determinant, for checks only."""
        sign, log = np.linalg.slogdet(self.dense())
        return complex(sign), float(log)

    def solve(self, rhs: np.ndarray) -> np.ndarray:
        """The classical A^-1 rhs, for checks only. `rhs` is a vector or has columns."""
        from scipy.sparse.linalg import LinearOperator, cg, lsmr

        if rhs.ndim == 2:
            return np.column_stack([self.solve(column) for column in rhs.T])
        rhs = rhs.astype(np.result_type(rhs, float if self.real else complex))
        # Both sides are scaled to about 1, as the iteration squares them.
        scale, length = self.norm_bound(), np.abs(rhs).max() or 1.0
        scaled = LinearOperator(
            (self.size, self.size),
            lambda vector: self.apply(vector) / scale,
            lambda vector: self.apply(vector, True) / scale,
            dtype=rhs.dtype,
        )
        # The tolerances ask for full precision. The limits on steps only end a hopeless iteration.
        if not self.asymmetry:
            # Conjugate gradients take about the square root of LSMR's steps, but need a definite
            # matrix. If it is not, the residual stays large and LSMR takes over.
            with np.errstate(all="ignore"):
                found = cg(scaled, rhs / length, rtol=1e-15, maxiter=min(self.size + 20, 20_000))[0]
                residual = np.linalg.norm(scaled @ found - rhs / length) / np.linalg.norm(found)
            if residual < 1e-14:
                return found * (length / scale)
        found = lsmr(scaled, rhs / length, atol=1e-15, btol=1e-15, conlim=0, maxiter=100_000)[0]
        return found * (length / scale)


class ExplicitOperator(Operator):
    """A matrix whose entries are at hand, in `matrix`."""

    matrix: Any

    def apply(self, vector: np.ndarray, adjoint: bool = False) -> np.ndarray:
        return (self.matrix.T @ vector.conj()).conj() if adjoint else self.matrix @ vector

    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal()

    def run_key(self) -> Any:
        return self.matrix


class DenseOperator(ExplicitOperator):
    """A matrix that came as an array."""

    def __init__(self, matrix: Any, name: str = "the matrix") -> None:
        self.matrix = as_square(matrix, name, MAX_SIZE)
        size, largest = len(self.matrix), np.abs(self.matrix).max() or 1.0
        strips = [slice(top, top + _STRIP_ROWS) for top in range(0, size, _STRIP_ROWS)]
        with np.errstate(over="ignore"):
            gap = max(np.abs(self.matrix[:, at].conj() - self.matrix[at].T).max() for at in strips)
        real = not np.iscomplexobj(self.matrix)
        super().__init__(size, real=real, asymmetry=float(gap / largest), name=name)
        self.rounding = _rounding(np.asarray(matrix).dtype)

    def dense(self) -> np.ndarray:
        return self.matrix

    def solve(self, rhs: np.ndarray) -> np.ndarray:
        try:
            return np.linalg.solve(self.matrix, rhs)
        except np.linalg.LinAlgError as error:
            raise singular(self.name) from error


class SparseOperator(ExplicitOperator):
    """A matrix that came in one of SciPy's sparse formats."""

    def __init__(self, matrix: Any, name: str = "the matrix") -> None:
        if not (size := square_side(matrix.shape, name)):
            raise InputError(f"{name} is empty")
        require_memory(_BYTES_PER_SPARSE_ENTRY * (size + matrix.nnz), name)
        given = sparse.csr_array(matrix, copy=True)
        entries = as_array(given.data, name) if given.nnz else given.data.astype(float)
        self.matrix = sparse.csr_array((entries, given.indices, given.indptr), given.shape)
        gap = abs(self.matrix - self.matrix.conj().T).max() / (abs(self.matrix).max() or 1.0)
        super().__init__(size, real=not np.iscomplexobj(entries), asymmetry=float(gap), name=name)
        self.rounding = _rounding(matrix.dtype)

    def dense(self) -> np.ndarray:
        require_dense(self.size, self.name, MAX_SIZE)
        return self.matrix.toarray()

    def sparse_entries(self) -> int:
        return int(self.matrix.nnz)

    def enclosure(self) -> tuple[float, float]:
        # Gershgorin's theorem.
        diagonal = self.matrix.diagonal().real
        radii = abs(self.matrix).sum(axis=1) - np.abs(diagonal)
        return float((diagonal - radii).min()), float((diagonal + radii).max())

    def slogdet(self) -> tuple[complex, float]:
        from scipy.sparse.csgraph import connected_components

        factors = self._factors(self.matrix.dtype)
        pivots = factors.U.diagonal()
        # A permutation is odd if its size and its number of cycles differ by an odd number.
        moves = sparse.coo_array((np.ones(self.size), (factors.perm_r, factors.perm_c)))
        parity = (-1) ** (self.size - connected_components(moves)[0])
        return complex(parity * np.sign(pivots).prod()), float(np.log(np.abs(pivots)).sum())

    def solve(self, rhs: np.ndarray) -> np.ndarray:
        entries = self.matrix.tocoo()
        band = float(np.abs(entries.row - entries.col).max(initial=0))
        # The factors fill in the whole band, which for scattered entries is the whole matrix.
        if self.size * band**2 > _MAX_FACTORISING_WORK:
            return super().solve(rhs)
        return self._factors(np.result_type(self.matrix.dtype, rhs)).solve(rhs)

    def _factors(self, dtype: np.dtype) -> Any:
        from scipy.sparse.linalg import splu

        try:
            return splu(self.matrix.astype(dtype).tocsc())
        except RuntimeError as error:
            raise singular(self.name) from error


class PauliOperator(SparseOperator):
    """A matrix that came as a SparsePauliOp. Its entries are worked out only if they are needed."""

    def __init__(self, terms: SparsePauliOp, name: str = "the matrix") -> None:
        weights = as_array(terms.coeffs, f"{name}'s list of coefficients")
        self.terms = SparsePauliOp(terms.paulis, weights).simplify(atol=0, rtol=0)
        weights, strings = self.terms.coeffs, self.terms.paulis
        # A string with an odd number of Y has imaginary entries.
        odd = (strings.x & strings.z).sum(axis=1) % 2
        real = not (weights * 1j**odd).imag.any()
        gap = 2 * np.abs(weights.imag).max() / (np.abs(weights).max() or 1.0)
        # SparseOperator's own constructor would need the entries.
        Operator.__init__(self, 2**terms.num_qubits, real=real, asymmetry=float(gap), name=name)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        require_memory(_BYTES_PER_SPARSE_ENTRY * self.sparse_entries(), self.name)
        # Qiskit drops entries below a fixed size, so the weights are scaled to about 1 first.
        largest = 2.0 ** np.frexp(np.abs(self.terms.coeffs).max())[1]
        entries = (self.terms / largest).to_matrix(sparse=True) * largest
        return SparseOperator(entries, self.name).matrix

    def sparse_entries(self) -> int:
        return len(np.unique(self.terms.paulis.x, axis=0)) * self.size

    def paulis(self) -> SparsePauliOp:
        return self.terms

    def run_key(self) -> Any:
        return self.terms


class SizeOnly(Operator):
    """A real symmetric matrix of which only the shape is known, to count circuits that never run.

    Its eigenvalues go from 1 to `condition`. If its `structure` is "banded" or "sparse", each row
    has `per_row` entries.
    """

    def __init__(
        self, size: int, condition: float = 1, structure: str = "dense", per_row: int = 3
    ) -> None:
        super().__init__(size, real=True)
        self.condition, self.per_row = condition, as_count(per_row, "per_row", 3, 1025)
        self.structure = as_choice(structure, "structure", ("dense", "banded", "sparse"))

    def apply(self, vector: np.ndarray, adjoint: bool = False) -> np.ndarray:
        raise InputError("this choice needs the matrix's entries, and only its size was given")


Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix | SparsePauliOp | Operator


def as_operator(matrix: Any, name: str = "the matrix") -> Operator:
    """The Operator for an array-like, a SciPy sparse matrix or a SparsePauliOp."""
    if isinstance(matrix, Operator):
        return matrix
    if isinstance(matrix, SparsePauliOp):
        return PauliOperator(matrix, name)
    if sparse.issparse(matrix):
        return SparseOperator(matrix, name)
    return DenseOperator(matrix, name)


def as_diagonal(matrix: Any, name: str) -> np.ndarray:
    """The diagonal of a matrix of at most 4,096 rows, in any form."""
    if not (isinstance(matrix, Operator | SparsePauliOp) or sparse.issparse(matrix)):
        return as_square(matrix, name, MAX_SIZE).diagonal()  # with no test of its symmetry
    operator = as_operator(matrix, name)
    require_dense(operator.size, name, MAX_SIZE)
    return operator.diagonal()


def _rounding(dtype: np.dtype) -> float:
    """The asymmetry that rounding explains, in a matrix that was computed in this precision.

    That is taken to be 100 rounding errors, but at most 0.4%, as half precision would allow 10%.
    """
    return min(100 * float(np.finfo(dtype).eps), 4e-3) if dtype.kind in "fc" else 0.0
