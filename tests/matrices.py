"""Seeded matrices with a chosen spectrum, for tests and benchmarks."""

import numpy as np
from scipy import sparse

KINDS = ("definite", "negative", "indefinite", "hermitian", "general", "complex", "sparse")


def unitary(rng, size, real=True):
    parts = rng.standard_normal((2, size, size))
    return np.linalg.qr(parts[0] if real else parts[0] + 1j * parts[1])[0]


def with_spectrum(rng, eigenvalues, real=True):
    basis = unitary(rng, len(eigenvalues), real)
    matrix = (basis * eigenvalues) @ basis.conj().T
    return (matrix + matrix.conj().T) / 2


def random_matrix(rng, size, condition, kind="definite"):
    """Singular values from 1 to `condition`, times a random factor that keeps them off any grid."""
    values = condition ** np.concatenate([[0, 1], rng.random(size)])[:size] * rng.uniform(1, 2)
    signs = rng.choice([-1, 1], size)
    if kind in ("definite", "negative"):
        return with_spectrum(rng, values if kind == "definite" else -values)
    if kind in ("indefinite", "hermitian"):
        return with_spectrum(rng, values * signs, real=kind == "indefinite")
    if kind == "sparse":
        return sparse.csr_array(np.diag(values * signs)[rng.permutation(size)])
    real = kind == "general"
    return (unitary(rng, size, real) * values) @ unitary(rng, size, real)


def random_system(seed, largest=32, condition=1000):
    """Any kind, size, condition number and scale, with one or several right-hand sides."""
    rng = np.random.default_rng(seed)
    size, kind = int(rng.integers(1, largest + 1)), KINDS[seed % len(KINDS)]
    matrix = random_matrix(rng, size, condition ** rng.random(), kind) * 10 ** rng.uniform(-8, 8)
    b = rng.standard_normal((size, 2) if seed % 5 == 0 else size) * 10 ** rng.uniform(-8, 8)
    return matrix, b * np.exp(1j * rng.uniform(0, 6, b.shape)) if seed % 3 == 0 else b


def relative(value, expected):
    """The relative error of a vector, or of a matrix's worst column."""
    return np.max(np.linalg.norm(value - expected, axis=0) / np.linalg.norm(expected, axis=0))
