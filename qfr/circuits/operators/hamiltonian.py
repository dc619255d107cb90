"""An operator as it sits on qubits: Hermitian, and padded to a power of two."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import qubits_for, require_dense
from qfr.circuits.operators.base import MAX_SIZE, Matrix, SizeOnly, as_operator
from qfr.circuits.operators.bounds import (
    Bounds,
    require_within,
    round_up,
    rounded_outward,
    singular,
)


class Hamiltonian:
    """The Hermitian matrix that an oracle evolves under, padded with zeros to a power of two.

    Any other square matrix A is dilated to [[0, A], [A^H, 0]] on one more qubit. Nothing is made
    dense until `matrix`, or something that needs it, is asked for.

    Args:
        matrix: An array-like, a SciPy sparse matrix, a SparsePauliOp or an Operator.
        name: What messages call it.
        slack: A matrix counts as Hermitian if its asymmetry, relative to its largest entry, is at
            most this.

    Attributes:
        operator: The matrix in the form that it came in.
        size: Its number of rows.
        num_qubits: The width of the system register.
        dilated: Whether it took the extra qubit.

    Examples:
        >>> from qfr.circuits import Hamiltonian
        >>> hamiltonian = Hamiltonian([[1, 2], [0, 1]])
        >>> hamiltonian.dilated, hamiltonian.num_qubits
        (True, 2)
    """

    def __init__(self, matrix: Matrix, name: str = "the matrix", slack: float = 1e-14) -> None:
        self.name = name
        self.operator = as_operator(matrix, name)
        self.size, self.real = self.operator.size, self.operator.real
        self.asymmetry = self.operator.asymmetry
        self.dilated = self.asymmetry > slack
        self.num_qubits = qubits_for(self.size) + (1 if self.dilated else 0)

    @property
    def inputs(self) -> np.ndarray:
        """The basis states that hold a right-hand side."""
        return np.arange(self.size)

    @property
    def outputs(self) -> np.ndarray:
        """The basis states that hold its solution."""
        return self.inputs + (2 ** (self.num_qubits - 1) if self.dilated else 0)

    @cached_property
    def support(self) -> np.ndarray:
        """The basis states that are not padding."""
        return np.union1d(self.inputs, self.outputs)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The dense matrix that circuits are built from, neither dilated nor padded."""
        require_dense(self.size, self.name, MAX_SIZE)
        if self.dilated:
            require_dense(self.size, f"{self.name}, which is not Hermitian,", MAX_SIZE // 2)
        return self._symmetrised(self.operator.in_circuits().dense())

    def reference(self) -> np.ndarray:
        """The dense matrix that checks compare with.

        It is `matrix`, unless the user stated one for a block encoding whose circuit may differ.
        """
        if self.operator.in_circuits() is self.operator:
            return self.matrix
        return self._symmetrised(self.operator.dense())

    def _symmetrised(self, dense: np.ndarray) -> np.ndarray:
        """The matrix without the slight asymmetry that `slack` allowed."""
        if self.dilated or not self.asymmetry:
            return dense
        return dense / 2 + dense.conj().T / 2

    def padded(self) -> np.ndarray:
        """The Hermitian matrix on all 2^num_qubits basis states."""
        full = np.zeros((2**self.num_qubits,) * 2, dtype=self.matrix.dtype)
        full[np.ix_(self.outputs, self.inputs)] = self.matrix.conj().T
        full[np.ix_(self.inputs, self.outputs)] = self.matrix
        return full

    def paulis(self) -> tuple[SparsePauliOp, float]:
        """The padded matrix as Pauli strings with real weights of about 1, and their factor."""
        terms = self.operator.paulis()
        if terms is None:
            matrix = self.padded()
            scale = float(np.abs(matrix).max()) or 1.0
            terms = SparsePauliOp.from_operator(matrix / scale, atol=1e-15, rtol=1e-15)
        else:
            scale = float(np.abs(terms.coeffs).max()) or 1.0
            terms = terms / scale
            if self.dilated:
                # The dilation is the Hermitian part of kron(X + iY, A): its weights' real parts.
                terms = SparsePauliOp(["X", "Y"], [1, 1j]).tensor(terms)
        return SparsePauliOp(terms.paulis, terms.coeffs.real), scale

    @cached_property
    def eigenbasis(self) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues and eigenvectors of the padded matrix. Only for synthesis and bounds."""
        if self.dilated:
            left, sizes, right = np.linalg.svd(self.matrix)
            right = right.conj().T
            values = np.concatenate([sizes, -sizes])
            vectors = np.block([[left, left], [right, -right]]) / np.sqrt(2)
        else:
            values, vectors = np.linalg.eigh(self.matrix)
        padded_values = np.zeros(2**self.num_qubits)
        padded_values[self.support] = values
        basis = np.eye(2**self.num_qubits, dtype=vectors.dtype)
        basis[np.ix_(self.support, self.support)] = vectors
        return padded_values, basis

    def norm_bound(self) -> float:
        """The spectral norm by diagonalising, rounded up to a power of 2^(1/4); 1 for zero."""
        return round_up(float(np.abs(self.eigenbasis[0]).max()) or 1.0)

    def bounds(self) -> Bounds:
        """The spectrum's extent by diagonalising, rounded outward. Refuses a singular matrix."""
        values = self.eigenbasis[0][self.support]
        smallest, largest = float(np.abs(values).min()), float(np.abs(values).max())
        if smallest <= largest * np.finfo(float).eps * self.size:
            raise singular(self.name)
        definite = values.min() > 0 or values.max() < 0
        sign = int(np.sign(values[0])) if definite else 0
        return rounded_outward(smallest, largest, sign)

    def bounds_by_products(self, given: Bounds | None) -> Bounds:
        """The `given` bounds, unless a few products disprove them; without any, the operator's."""
        if given is None:
            return self.operator.bounds()
        if not isinstance(self.operator, SizeOnly):
            require_within(given, self.operator.apply, self.size, not self.dilated, self.name)
        return given

    def least_condition(self) -> float:
        """A close lower bound on the condition number, at a fifth of the cost of diagonalising.

        Three steps of the power method estimate the norm of A, and three more that of its inverse.
        """
        from scipy.linalg import lu_factor, lu_solve

        matrix = self.matrix / (np.abs(self.matrix).max() or 1)
        # These turn towards the singular vectors of the largest and the smallest singular value.
        largest = smallest = np.random.default_rng(0).normal(size=self.size)
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for _ in range(3):
                largest = (matrix @ _unit(largest)).conj()
                largest = (_unit(largest) @ matrix).conj()
            factors = lu_factor(matrix.T, overwrite_a=True, check_finite=False)
            for _ in range(3):
                smallest = lu_solve(factors, _unit(smallest), check_finite=False)
                # SciPy's code 2 solves with the adjoint.
                smallest = lu_solve(factors, _unit(smallest), trans=2, check_finite=False)
            condition = float(np.linalg.norm(largest) * np.linalg.norm(smallest))
        if np.isnan(condition) or condition * self.size * np.finfo(float).eps >= 1:
            raise singular(self.name)
        return max(condition, 1)

    def run_key(self) -> Any:
        """The data that identify this matrix in the job ledger, by which a run is resumed."""
        return self.operator, self.dilated


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
