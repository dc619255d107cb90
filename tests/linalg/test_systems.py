import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from scipy import sparse

import qfr
from tests.matrices import KINDS, random_matrix, random_system, relative


def tridiagonal(size, off):
    return np.eye(size) + off * (np.eye(size, k=1) + np.eye(size, k=-1))


HARD = {
    "negative eigenvalues": (
        [[0, 0, 1.585, 0], [0, 0, -0.585, 1], [1.585, -0.585, 0, 0], [0, 1, 0, 0]],
        [1, 0, 0, 0],
        [0, 0, 1 / 1.585, 0.585 / 1.585],
    ),
    "8x8 tridiagonal": (
        tridiagonal(8, -1 / 3),
        np.eye(8)[0],
        np.array([987, 377, 144, 55, 21, 8, 3, 1]) * 3 / 2584,
    ),
    "off the clock grid": (tridiagonal(2, -0.25), [1, 0], [16 / 15, 4 / 15]),
    "negative definite": (-0.5 * np.eye(2), [2, 2], [-4, -4]),
    "tutorial": (tridiagonal(2, -1 / 3), [1, 0], [1.125, 0.375]),
}


@pytest.mark.parametrize("case", HARD)
def test_systems_that_other_tools_get_wrong(case):
    matrix, b, x = HARD[case]
    assert relative(qfr.solve(matrix, b).value, np.array(x)) < 1e-6


@pytest.mark.parametrize("seed", range(42))
def test_random_systems(seed):
    matrix, b = random_system(seed, largest=12)
    dense = matrix.toarray() if sparse.issparse(matrix) else matrix.copy()
    result = qfr.solve(matrix, b)
    assert result.value.shape == b.shape
    assert relative(result.value, np.linalg.solve(dense, b)) < 1e-6
    assert not (matrix != dense).sum()


@pytest.mark.parametrize(
    ("size", "condition", "kind", "tol"),
    [(32, 20, "definite", 1e-6), (4, 1e4, "general", 1e-3), (4, 5, "indefinite", 1e-11)],
)
def test_stated_reach(size, condition, kind, tol, rng):
    matrix, b = random_matrix(rng, size, condition, kind), rng.normal(size=size)
    assert relative(qfr.solve(matrix, b, tol=tol).value, np.linalg.solve(matrix, b)) < tol


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_inverse(kind, rng):
    matrix = random_matrix(rng, 5, 8, kind)
    assert relative(qfr.inv(matrix).value, np.linalg.inv(matrix)) < 1e-6


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("clock", ["kaiser", "flat"])
def test_a_coarser_clock_raises_the_error(clock, rng):
    matrix, b = random_matrix(rng, 8, 10), rng.normal(size=8)
    errors = [qfr.solve(matrix, b, clock_bits=bits, clock=clock).error for bits in (3, 5, 8)]
    assert errors[0] > 2 * errors[1] > 4 * errors[2] > 0


def test_replayed_circuit_gives_the_decoded_state(rng):
    matrix, b = random_matrix(rng, 4, 6), rng.normal(size=4)
    with pytest.warns(qfr.CheckWarning, match="solve"):
        result = qfr.solve(matrix, b, clock_bits=3)
    (circuit,) = result.circuits
    state = Statevector(circuit).data[2 ** (circuit.num_qubits - 1) :][:4]
    np.testing.assert_allclose(state, result.raw[0], atol=1e-10)
    np.testing.assert_allclose(state * np.linalg.norm(b) / result.details["scale"], result.value)
    assert result.passed is False
    assert result.error > 1e-3


def test_the_trotter_oracle_diagonalises_nothing(rng, monkeypatch):
    matrix, b = random_matrix(rng, 3, 4, "complex"), rng.normal(size=3)
    qfr.solve(np.eye(2), [1, 1], oracle="trotter", bounds=(1, 8))  # fits the table, by SVD
    for name in ("eigh", "eigvalsh", "eig", "svd", "solve", "inv"):
        monkeypatch.setattr(np.linalg, name, None)
    result = qfr.solve(matrix, b, oracle="trotter", bounds=(1, 8), check=False)
    assert relative(matrix @ result.value, b) < 4e-6
    assert (result.passed, result.provenance.oracle) == (None, "trotter")


def test_wrong_bounds_fail_the_check():
    with pytest.warns(qfr.CheckWarning):
        assert not qfr.solve(np.diag([0.1, 2]), [1, 1], bounds=(1, 2)).passed


@pytest.mark.parametrize(
    ("matrix", "b", "options", "message"),
    [
        ([[1, 2], [2, 4]], [1, 1], {}, "singular"),
        ([[1, 2], [0, 0]], [1, 1], {}, "singular"),
        ([[0]], [1], {}, "singular"),
        ([[1, 2, 3]], [1], {}, "square"),
        ([[1, 2], [3]], [1, 1], {}, "rectangular"),
        ([["1"]], [1], {}, "numbers"),
        ([[np.nan]], [1], {}, "NaN"),
        (np.eye(2), [np.inf, 1], {}, "infinity"),
        (np.eye(2), [1, 2, 3], {}, "2 rows"),
        (np.eye(2), [1, 1], {"tol": 0}, "tol"),
        (np.eye(2), [1, 1], {"clock": "round"}, "clock"),
        (np.eye(2), [1, 1], {"steps": 3}, "steps"),
        (np.eye(2), [1, 1], {"clock_bits": 40}, "42 qubits and .* GiB.*clock_bits"),
        (np.diag([1, 1e-12]), [1, 1], {}, "qubits and .* GiB.*condition number"),
        (np.diag([1, 1e-6]), [1, 1], {}, "clock qubits"),
        (sparse.eye(10**6), np.ones(10**6), {"oracle": "dense"}, "20 system qubits.*GiB"),
    ],
)
def test_refusals(matrix, b, options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve(matrix, b, **options)
