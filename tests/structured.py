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


def seeded_system(seed, most=100):
    """(A, b, tol) of every kind in turn, with a condition number of up to `most`."""
    rng = np.random.default_rng(seed)
    kind, dtype = seed % 6, complex if seed % 5 < 2 else float
    size, condition = int(rng.integers(2, 17)), most ** rng.uniform(0.2, 1)

    def normal(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)

    if kind < 3:  # dense: definite, indefinite, not Hermitian
        left, right = (np.linalg.qr(normal(size, size))[0] for _ in range(2))
        signs = rng.choice([-1, 1], size) if kind else (-1) ** (seed // 6)
        A = (
            left
            * (signs * np.geomspace(1, condition, size))
            @ (right if kind == 2 else left).conj().T
        )
        A = A if kind == 2 else (A + A.conj().T) / 2
    else:  # banded, scattered or a Pauli sum, moved along the diagonal until the condition fits
        width = int(rng.integers(2, 6))
        size = 2**width if kind == 5 else int(rng.integers(5, 70))
        labels = ["".join(rng.choice(list("IXYZ"), width)) for _ in range(6)]
        bands = toeplitz(size, dict(zip([-2, -1, 1, 3], normal(4), strict=True)))
        base, identity = [
            (bands + bands.conj().T if seed % 4 < 2 else bands, sparse.eye_array(size)),
            (scattered(size, 2, seed, seed % 4 < 2, dtype), sparse.eye_array(size)),
            (SparsePauliOp(labels, normal(6)), SparsePauliOp("I" * width)),
        ][kind - 3]
        moves = np.linalg.norm(entries(base), 2) * np.append(rng.uniform(-1.2, 1.2, 12), 3)
        tries = (base + identity * float(move) for move in moves)
        A = next(A for A in tries if np.linalg.cond(entries(A)) <= max(condition, 2))
    return A * 10.0 ** rng.integers(-3, 4), normal(size), 10.0 ** -rng.integers(2, 9)


def free_ends(size):
    """`line` with Neumann boundary conditions: each row has the same sum."""
    return line(size) - sparse.diags_array(1.0 * np.isin(np.arange(size), [0, size - 1]))
