"""Small calls that take `shots` and `seed`, for tests and benchmarks of standard errors."""

from functools import partial

import numpy as np

import qfr
from qfr.linalg import expectation, overlap
from tests.matrices import random_matrix

_RNG = np.random.default_rng(7)
_A, _Y = random_matrix(_RNG, 4, 4), random_matrix(_RNG, 2, 3)
_C, _B = random_matrix(_RNG, 2, 2, "complex"), np.array([1.0, -2, 0.5, 0])

CASES = {
    "encode, non-negative": partial(qfr.encode, [1, 2, 3, 4, 0.5]),
    "encode, signed": partial(qfr.encode, [1, -2, 0, 4, 0.1]),
    "encode, complex": partial(qfr.encode, [1, -2j, 0, 4 + 1j]),
    "solve": partial(qfr.solve, _A, _B),
    "solve, complex": partial(qfr.solve, _C, [1, 1j]),
    "solve, amplified": partial(qfr.solve, _A, _A @ _A @ _B, amplify=True),
    "inv": partial(qfr.inv, _Y),
    "expectation": partial(expectation, _A, _B, np.diag([1, -1, 2, 0])),
    "overlap": partial(overlap, _A, _B, [1, 1, -1, 0]),
    "det": partial(qfr.det, _A, method="histogram"),
    "divergence": partial(qfr.divergence, _A[:2, :2], _Y, method="histogram"),
    "eigh": partial(qfr.eigh, _Y),
}


def deviations(result):
    """The errors of a result's entries, and their standard errors, as flat arrays."""
    parts = result.value, result.reference, result.stderr
    if result.name == "eigh":
        parts = [np.concatenate([values, vectors.ravel()]) for values, vectors in parts]
    value, reference, stderr = map(np.ravel, parts)
    return np.abs(value - reference), stderr
