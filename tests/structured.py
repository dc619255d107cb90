"""Matrices of each structure that a block encoding looks for."""

import numpy as np
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse


def toeplitz(size, diagonals):
    """`diagonals` maps column minus row to a value."""
    values = np.array(list(diagonals.values())) + 0.0
    return sparse.diags_array(list(values), offsets=list(diagonals), shape=(size, size)).tocsr()


def line(size, middle=2.5):
    return toeplitz(size, {-1: -1, 0: middle, 1: -1})


def grid(rows, columns, shift=0.5):
    return sparse.csr_array(sparse.kronsum(line(columns, 2 + shift), line(rows, 2)))


def scattered(size, per_row, seed, hermitian=True, dtype=float):
    """Random entries in random places, beside a diagonal that keeps the matrix invertible."""
    rng = np.random.default_rng(seed)
    places = (
        np.tile(np.arange(size), per_row),
        np.concatenate([rng.permutation(size) for _ in range(per_row)]),
    )
    values = rng.uniform(-1, 1, size * per_row)
    if dtype is complex:
        values = values * np.exp(2j * np.pi * rng.random(len(values)))
    matrix = sparse.coo_array((values, places), (size, size)).tocsr()
    matrix = matrix + matrix.conj().T if hermitian else matrix
    return sparse.csr_array(matrix + (2 * per_row + 0.5) * sparse.eye_array(size))


def ising(qubits, offset):
    pairs = [("ZZ", [q, q + 1], 1.0) for q in range(qubits - 1)]
    fields = [("X", [q], 0.7) for q in range(qubits)]
    return SparsePauliOp.from_sparse_list([*pairs, *fields, ("", [], offset)], qubits)


def entries(matrix):
    if isinstance(matrix, SparsePauliOp):
        return matrix.to_matrix()
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
