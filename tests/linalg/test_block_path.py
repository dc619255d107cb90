"""The routines on block encodings: `solver="qsvt"` and `oracle="block"`."""

from unittest.mock import patch

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

import qfr
from qfr.circuits import BlockEncoding, Bounds, Hamiltonian, block_encode, tally
from qfr.errors import CheckWarning, InputError
from qfr.execution import gate_by_gate
from qfr.execution.aer.shortcuts.base import PLANES, SERIES
from tests.dead import dead_backend
from tests.replays import no_factorising, nothing_dense, replayed
from tests.structured import entries, grid, ising, line, scattered, seeded_system

ROUTES = pytest.mark.parametrize("route", [{"solver": "qsvt"}, {"oracle": "block"}], ids=str)
RNG = np.random.default_rng(0)
SQUARE = RNG.normal(size=(5, 5))


@ROUTES
@pytest.mark.parametrize("seed", range(12))
def test_seeded_systems_reach_their_tolerance(route, seed):
    A, b, tol = seeded_system(seed, most=10)
    result = qfr.solve(A, b, tol=tol, **route)
    x = np.linalg.solve(entries(A), b)
    assert result.passed
    assert np.linalg.norm(result.value - x) <= tol * np.linalg.norm(x)
    assert (result.provenance.oracle, result.provenance.shortcuts) == ("block", (SERIES,))


@ROUTES
@pytest.mark.parametrize("A", [line(8, 4), np.array([[3, 1j], [0.5, -3]]), ising(2, 5)], ids=type)
def test_circuits_built_with_no_factorising_replay_in_plain_qiskit(route, A):
    b = np.arange(1.0, len(entries(A)) + 1)
    x = np.linalg.solve(entries(A), b)
    with no_factorising():
        result = qfr.solve(A, b, tol=0.02, check=False, **route)
        found, gates = replayed(result, b)
    np.testing.assert_allclose(found, result.value, atol=1e-9)
    assert np.linalg.norm(found - x) <= 0.02 * np.linalg.norm(x)
    built = gates.count_ops()["cx"]
    assert built <= tally(result.circuits[0]).cx <= 1.15 * built


def test_banded_systems_take_few_gates():
    result = qfr.solve(line(4096), np.ones(4096), solver="qsvt", tol=1e-3)
    assert result.resources.gate_counts()["cx"] <= 5000
    assert result.resources.success_probability >= 0.5
    for route in ({"solver": "qsvt"}, {"oracle": "block"}):
        poisson = qfr.solve(line(32, 2), np.ones(32), tol=1e-2, **route)
        assert tally(poisson.circuits[0]).cx <= 30_000


@pytest.mark.parametrize(
    "A", [line(2**15), grid(64, 128), scattered(5000, 2, 0), ising(13, 30)], ids=type
)
def test_past_the_dense_limit_the_block_path_is_the_default(A):
    size = 2**A.num_qubits if isinstance(A, SparsePauliOp) else A.shape[0]
    with nothing_dense():
        result = qfr.solve(A, RNG.normal(size=size), tol=1e-3)
    assert (result.passed, result.provenance.oracle) == (True, "block")


@ROUTES
def test_counts_amplification_and_a_circuit_for_b(route):
    A, b = line(4, 3), QuantumCircuit(2)
    b.ry(1, 0)
    b.h(1)
    sampled = qfr.solve(A, b, shots=50_000, seed=0, **route)
    assert sampled.passed and sampled.error < 0.03
    assert np.all(np.abs(sampled.value - sampled.reference) < 5 * sampled.stderr)
    amplified = qfr.solve(A, [1, -1, 1, -1], tol=1e-3, amplify=True, **route)
    assert amplified.passed and amplified.details["amplification_rounds"] > 0
    with gate_by_gate():
        plain = qfr.solve(A, b, tol=1e-3, **route)
    np.testing.assert_allclose(plain.value, qfr.solve(A, b, tol=1e-3, **route).value, atol=1e-10)
    assert plain.provenance.shortcuts == ()


@ROUTES
def test_other_routines(route):
    A, b = line(4), [1, 2, 3, 4]
    assert qfr.inv(SQUARE, tol=1e-4, **route).passed
    assert qfr.linalg.overlap(A, b, [1, 0, 0, -1], **route).passed
    assert qfr.linalg.expectation(A, b, ising(2, 0), **route).passed
    twice = qfr.linalg.solution(A, b, solver="qsvt", tol=1e-7)
    assert qfr.solve(A, twice, **route).passed


@ROUTES
def test_the_divergence_multiplies_inside_the_circuit(route):
    X = np.array([[2, 1j, 0], [-1j, 3, 1], [0, 1, 4]])
    with patch.object(Hamiltonian, "matrix", None):  # X's entries are not at hand
        result = qfr.divergence(X, line(3), method="histogram", check=False, **route)
    assert result.value == pytest.approx(qfr.divergence(X, line(3), tol=1e-3).reference, rel=1e-6)
    assert not any(
        "multiply X" in step or "diagonalise" in step for step in result.provenance.classical_steps
    )
    with pytest.raises(InputError, match="X is not positive definite"):
        qfr.divergence(-X, line(3), **route)


def test_a_fake_device_and_an_estimate():
    A, b = [[3, 1], [1, 3]], [1, 0]
    result = qfr.solve(A, b, solver="qsvt", tol=0.2, backend="fake_manila", seed=0)
    assert result.passed and not result.provenance.shortcuts
    for route in ({"solver": "qsvt"}, {"oracle": "block"}):
        assert qfr.estimate(
            qfr.solve, line(64), np.ones(64), backend="fake_torino", **route
        ).only_noise


@ROUTES
@pytest.mark.parametrize("kind", ["uniform", "zeros"])
def test_a_dead_backend_does_not_pass(route, kind):
    with dead_backend(kind), pytest.warns(CheckWarning):
        assert not qfr.solve(line(2), [1, 2], shots=4000, seed=0, **route).passed


@pytest.mark.parametrize(
    "A",
    [SQUARE + SQUARE.T, np.diag([1, 1 + 1e-4, 1, -2]), line(8, 2), ising(2, 0), np.eye(2)],
    ids=type,
)
def test_eigenpairs_from_the_walk(A):
    result = qfr.eigh(A, oracle="block", seed=0)
    assert result.passed and result.provenance.shortcuts == (PLANES,)


def test_eigenpairs_from_counts():
    result = qfr.eigh([[2, 1], [1, -1]], oracle="block", shots=20_000, seed=0)
    assert result.passed
    np.testing.assert_allclose(result.value[0], result.reference[0], atol=3e-3)


@pytest.mark.parametrize("shape", [(6, 20), (20, 3)])
def test_principal_components_from_the_samples_own_circuits(shape):
    (result,) = qfr.QPCA(2, oracle="block", seed=0).fit(RNG.normal(size=shape)).checks_
    assert result.passed
    assert not any("form the covariance" in step for step in result.provenance.classical_steps)


def test_determinants_from_the_walk():
    indefinite = SQUARE + SQUARE.T + np.eye(5)
    assert qfr.det(indefinite, oracle="block", method="histogram").passed
    assert qfr.det(SQUARE, absolute=True, oracle="block", method="histogram").passed
    assert qfr.logdet(line(4), oracle="block", tol=1e-2, shots=10**5, seed=0).passed


@ROUTES
def test_a_users_own_circuit_and_a_product_of_encodings(route):
    circuit = QuantumCircuit(3)
    circuit.cry(1, 0, 2)
    circuit.ry(0.5, 1)
    circuit.cx(1, 0)
    own, b = BlockEncoding(circuit, 1, 3), [1, 2, 3, 4]
    result = qfr.solve(own, b, **route)
    block = 3 * qfr.circuits.BlockEncoding(circuit, 1).dense()
    np.testing.assert_allclose(block @ result.value, b, atol=1e-4)
    assert qfr.solve(block_encode(line(4)) @ own + own, b, tol=1e-3, **route).passed
    with pytest.warns(CheckWarning):
        assert (
            qfr.solve(BlockEncoding(circuit, 1, 3, matrix=line(4)), b, **route).status == "failed"
        )
    with pytest.raises(InputError, match="4 rows"):
        qfr.solve(own, [1, 2], **route)


@ROUTES
def test_a_matrix_outside_its_bounds_is_refused_or_fails(route):
    for bounds in [(1, 5), (0.5, 4), Bounds(0.5, 5, -1)]:
        with pytest.raises(InputError, match="widen or drop the bounds"):
            qfr.solve(line(16), np.ones(16), bounds=bounds, **route)
    # A few products cannot show that this lower bound is wrong.
    with pytest.warns(CheckWarning):
        result = qfr.solve(line(512, 2), np.ones(512), bounds=Bounds(1e-3, 4, 1), tol=0.1, **route)
    assert result.status == "failed"


@ROUTES
def test_what_cannot_run_is_refused_with_what_to_relax(route):
    with pytest.raises(InputError, match=r"degree .* relax tol"):
        qfr.solve(np.diag([1, -1, 1e-6]), [1, 1, 1], **route)
    with pytest.raises(InputError, match="relax tol"):
        qfr.solve(line(2**16, 2), np.ones(2**16), bounds=(1e-7, 4), shots=100, tol=0.3, **route)
    with pytest.raises(InputError, match="singular"):
        qfr.solve(np.ones((2, 2)), [1, 1], **route)


WITH_A_STATED_MATRIX = {
    "trace": qfr.trace,
    "solve": lambda A: qfr.solve(A, [1, 2], oracle="dense", tol=1e-3),
    "trotter": lambda A: qfr.solve(A, [1, 2], oracle="trotter", tol=1e-3),
    "eigh": lambda A: qfr.eigh(A, oracle="dense", seed=0),
    "det": lambda A: qfr.det(A, oracle="dense", method="histogram"),
    "X of a divergence": lambda A: qfr.divergence(A, line(2), oracle="dense", method="histogram"),
    "Y of a divergence": lambda A: qfr.divergence(line(2), A, oracle="dense", method="histogram"),
    "observable": lambda A: qfr.linalg.expectation(line(2), [1, 2], A),
    "a sum": lambda A: qfr.trace(A + A),
}


@pytest.mark.parametrize("routine", WITH_A_STATED_MATRIX.values(), ids=WITH_A_STATED_MATRIX)
def test_a_stated_matrix_only_checks(routine):
    circuit = QuantumCircuit(2)
    circuit.cry(2 * np.pi / 3, 0, 1)
    right = routine(BlockEncoding(circuit, 1, 4, matrix=np.diag([4, 2])))
    with pytest.warns(CheckWarning):
        wrong = routine(BlockEncoding(circuit, 1, 4, matrix=np.diag([4, 1.5])))
    assert (right.status, wrong.status) == ("passed", "failed")


@pytest.mark.parametrize("b", [[1, 2], [1, 2j]], ids=["real", "complex"])
@pytest.mark.parametrize("factor", [1j, 1])
def test_a_formula_and_a_vector_may_each_be_complex(factor, b):
    A = np.array([[2, 1], [0.5, 3]])
    result = qfr.solve(factor * block_encode(A), b)
    np.testing.assert_allclose(result.reference, np.linalg.solve(factor * A, b))
    assert result.passed


@pytest.mark.parametrize("sizes", [(1, 2), (3, 1), (1, 1)])
def test_a_kronecker_sum_with_a_1x1_factor(sizes):
    first, second = (line(size).toarray() if size > 1 else np.array([[-0.7]]) for size in sizes)
    A = qfr.circuits.kronecker_sum(block_encode(first), block_encode(second))
    whole = np.kron(first, np.eye(sizes[1])) + np.kron(np.eye(sizes[0]), second)
    result = qfr.eigh(A, seed=0)
    np.testing.assert_allclose(result.value[0], np.linalg.eigvalsh(whole), atol=1e-5)
    assert result.passed


@pytest.mark.parametrize(
    "routine",
    [
        qfr.solve,
        qfr.linalg.solution,
        lambda A, b: qfr.solve(A, b, solver="qsvt", bounds=(1, 200), check=False),
        lambda A, b: qfr.linalg.overlap(A, b, b),
        lambda A, b: qfr.divergence(A, A),
        lambda A, b: block_encode(A) * 2,
    ],
)
def test_a_pauli_sum_past_any_memory_is_refused(routine):
    with pytest.raises(InputError, match="GiB of memory"):
        routine(ising(40, 100), QuantumCircuit(40))


def test_a_large_sparse_matrix_stays_sparse_where_that_is_quicker():
    def oracle(A, **keywords):
        return qfr.solve(A, np.ones(A.shape[0]), tol=1e-3, **keywords).provenance.oracle

    with nothing_dense():
        assert oracle(line(3000)) == "block"
    assert oracle(line(100)) == oracle(line(300).toarray()) == "dense"
    assert oracle(line(300), oracle="dense") == "dense"
    # The walk's polynomial would be long, and then past its limit.
    for smallest in (1e-3, 1e-4):
        assert oracle(sparse.diags_array(np.resize([1, -1, smallest], 258))) == "dense"
