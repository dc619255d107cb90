"""Operators, states, oracles and solvers: qfr's own, and a user's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, QFTGate, StatePreparation
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from scipy import sparse
from scipy.linalg import block_diag, expm

import qfr
from qfr import circuits as qc
from qfr import testing
from qfr.circuits.operators.base import PauliOperator, SparseOperator, as_operator
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.linalg import Hhl, expectation, overlap, solution
from qfr.optimize import Adiabatic, Anneal, Exact, Qaoa
from tests.matrices import KINDS, random_matrix

A = np.array([[2.0, 0.6], [0.6, 1.2]])
PAULIS = SparsePauliOp(["II", "ZX", "YY", "IZ"], [3, 0.7, -0.4, 0.5])
WIDE = random_matrix(np.random.default_rng(3), 4, 3)


def turned(angle=1.0):
    circuit = QuantumCircuit(1)
    circuit.ry(angle, 0)
    return circuit


def prepared(kind):
    circuit = QuantumCircuit(2, global_phase=0.3 * (kind == "gates"))
    if kind == "initialize":
        circuit.initialize([0.5, -0.5, 0.1, 0.7])
    elif kind == "inverse":
        circuit.append(StatePreparation([0.5, 0.5j, 0.1, 0.7]).inverse(), [0, 1])
    else:
        circuit.sx(0)
        circuit.append(QFTGate(1).control(1, annotated=True), [0, 1])
        circuit.t(1)
    return circuit


def relative(value, expected):
    return np.linalg.norm(value - expected) / np.linalg.norm(expected)


@given(st.integers(0, 10**6), st.sampled_from(KINDS), st.sampled_from([1e-200, 1, 1e200]))
def test_operators_keep_their_contract(seed, kind, scale):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(random_matrix(rng, int(rng.integers(1, 12)), 100, kind))
    testing.check_operator(as_operator(matrix.toarray()))
    testing.check_operator(as_operator(matrix))
    sizes = np.linalg.svd(matrix.toarray(), compute_uv=False) * scale
    bounds = as_operator(matrix * scale).bounds()
    assert 1 - 1e-9 <= sizes[-1] / bounds.lower < 1.2
    assert 1 - 1e-9 <= bounds.upper / sizes[0] < 1.2
    expected = np.linalg.slogdet(matrix.toarray())
    np.testing.assert_allclose(as_operator(matrix).slogdet(), expected, atol=1e-9)


@pytest.mark.parametrize("terms", [PAULIS, PAULIS + SparsePauliOp(["XY", "IY"], [0.3j, 0.2])])
def test_a_pauli_sum_is_never_made_dense_for_trotter(terms, monkeypatch):
    testing.check_operator(as_operator(terms))
    expected = np.linalg.solve(terms.to_matrix(), [1, 2, 0, 1])
    assert relative(qfr.solve(terms, [1, 2, 0, 1]).value, expected) < 1e-6
    for kind in (PauliOperator, SparseOperator):
        monkeypatch.setattr(kind, "dense", None)
    assert relative(qfr.solve(terms, [1, 2, 0, 1], oracle="trotter").value, expected) < 1e-6
    assert qfr.trace(terms).value == pytest.approx(12)
    assert qfr.det(terms, absolute=True, oracle="trotter", tol=0.01, method="histogram").passed


def test_a_large_sparse_matrix_is_bounded_from_products():
    matrix = sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(2**14, 2**14))
    bounds = qc.Hamiltonian(matrix).operator.bounds()
    assert 0.4 < bounds.lower <= 0.5001
    assert 4.5 <= bounds.upper < 5.4
    assert bounds.sign == 1


@pytest.mark.parametrize("kind", ["initialize", "inverse", "gates"])
def test_b_as_a_circuit(kind):
    circuit = prepared(kind)
    b = Statevector(circuit).data
    testing.check_state(circuit, b)
    x = np.linalg.solve(WIDE, b)
    for amplify in (False, True, 2):
        assert relative(qfr.solve(WIDE, circuit, amplify=amplify).value, x) < 1e-6
    assert overlap(WIDE, circuit, circuit).value == pytest.approx(np.vdot(b, x), abs=1e-6)
    expected = np.vdot(x, PAULIS.to_matrix() @ x).real
    assert expectation(WIDE, circuit, PAULIS).value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("kind", "amplify"), [("gates", False), ("initialize", 1)])
def test_b_as_a_circuit_from_counts(kind, amplify):
    result = qfr.solve(WIDE, prepared(kind), amplify=amplify, shots=100_000, seed=0)
    assert relative(result.value, np.linalg.solve(WIDE, Statevector(prepared(kind)).data)) < 0.03
    assert np.iscomplexobj(result.value) == (kind == "gates")


@given(st.integers(0, 10**6))
def test_any_circuit_can_be_controlled(seed):
    circuit = random_circuit(3, 2, seed=seed)
    expected = block_diag(np.eye(8), Operator(circuit).data)
    np.testing.assert_allclose(Operator(qc.controlled(circuit)).data, expected, atol=1e-9)


def test_a_heralded_state_is_solved_for_and_flagged():
    source = QuantumCircuit(2)
    source.h(0)
    source.cry(1.0, 0, 1)
    source.ry(0.8, 1)
    state, b = qc.State(source, success=[1], scale=0.5**0.5), np.sin([0.4, 0.9])
    testing.check_state(state, b)
    assert relative(qfr.solve(A, state, amplify=True).value, np.linalg.solve(A, b)) < 1e-6
    assert relative(qfr.solve(A, state, shots=20_000, seed=0).value, np.linalg.solve(A, b)) < 0.1
    raised = Statevector(state.flagged()).data[4:]
    np.testing.assert_allclose(raised, [0, 0, *(b * state.scale)], atol=1e-12)


@pytest.mark.parametrize("first", [A, np.array([[2, 1], [0, 2.0]])])
def test_a_solution_is_the_next_stages_input(first):
    state = solution(first, [1, -2], tol=0.02)
    testing.check_state(state)
    expected = np.linalg.solve(A, np.linalg.solve(first, [1, -2]))
    assert relative(qfr.solve(A, state, tol=0.02).value, expected) < 0.04
    counted = qfr.solve(A, state, tol=0.02, shots=20_000, seed=0)
    assert counted.passed
    assert counted.resources.runs == 2


def test_the_details_say_where_the_solution_is():
    result = qfr.solve(A, turned(), tol=0.01)
    row = sum(bit << qubit for qubit, bit in result.details["success"].items())
    found = Statevector(result.circuits[0]).data[row : row + 2] / result.details["scale"]
    np.testing.assert_allclose(found, result.value, atol=1e-10)


def own_unitaries():
    t, matrix = Parameter("t"), np.array([[2, 0.5], [0.5, 2]])
    free = QuantumCircuit(1, global_phase=2 * t)
    free.rx(-t, 0)
    gate = PauliEvolutionGate(SparsePauliOp(["I", "X"], [2, 0.5]), 0.4)
    return {
        "free time": qc.UnitaryOracle(matrix, free),
        "gate": qc.UnitaryOracle(matrix, gate, time=-0.4),
        "matrix": qc.UnitaryOracle(-matrix, expm(-0.9j * matrix), time=0.9),
        "indefinite": qc.UnitaryOracle(A - 1.5 * np.eye(2), expm(1j * A) / np.exp(1.5j), time=1),
        "dense": qc.DenseOracle(A),
        "trotter": qc.TrotterOracle(A, accuracy=1e-7),
    }


@pytest.mark.parametrize("name", own_unitaries())
def test_an_oracle_that_was_made_beforehand(name):
    oracle = own_unitaries()[name]
    matrix = oracle.hamiltonian.matrix
    testing.check_oracle(oracle)
    assert (
        relative(qfr.solve(matrix, [1, 2], oracle=oracle).value, np.linalg.solve(matrix, [1, 2]))
        < 1e-6
    )
    assert qfr.eigh(matrix, oracle=oracle, seed=0).passed
    assert qfr.det(matrix, oracle=oracle, method="histogram", tol=1e-3).passed
    assert fingerprint(oracle) == fingerprint(own_unitaries()[name])


def test_a_wrong_unitary_fails_the_check_and_the_contract():
    oracle = qc.UnitaryOracle(A, expm(0.5j * A), time=0.6)
    with pytest.warns(qfr.CheckWarning):
        assert qfr.solve(A, [1, 2], oracle=oracle).status == "failed"
    with pytest.raises(AssertionError, match="does not show the eigenvalue"):
        testing.check_oracle(oracle)


@pytest.mark.parametrize(
    "oracle", ["dense", "block", qc.Trotter(order=4), qc.DensityOracle([[1, 0.5]])]
)
def test_our_oracles_keep_their_contract(oracle):
    testing.check_oracle(oracle)


def test_block_encodings_keep_the_operators_contract():
    encoding = qc.block_encode(A, shift=True)
    testing.check_operator(encoding)
    testing.check_operator(encoding @ qc.block_encode([[2, 1j], [0, 2]]))


@pytest.mark.parametrize(
    ("solver", "matrix"),
    [
        ("hhl", WIDE[:3, :3]),
        ("hhl", [[2, 1j], [0, 2]]),
        (Hhl(oracle="trotter"), A),
        (Hhl(oracle="block"), A),
        ("qsvt", A),
        ("qsvt", [[2, 1j], [0, 2]]),
    ],
)
def test_our_linear_solvers_keep_their_contract(solver, matrix):
    testing.check_linear_solver(solver, matrix, tol=0.1)


@pytest.mark.parametrize("solver", [Qaoa(), Adiabatic(), Anneal(), Exact()], ids=repr)
def test_our_qubo_solvers_keep_their_contract(solver):
    testing.check_qubo_solver(solver)


def test_a_solver_with_the_wrong_scale_breaks_the_contract():
    class Boastful(Hhl):
        def plan(self, hamiltonian, goal):
            inversion = super().plan(hamiltonian, goal)
            inversion.scale *= 1.1
            return inversion

    with pytest.raises(AssertionError, match="scale times"):
        testing.check_linear_solver(Boastful())


def test_strings_are_short_for_objects():
    short = qfr.solve(A, [1, 2], oracle="trotter", order=4, clock_bits=7, bounds=(0.5, 3), tol=0.01)
    solver = Hhl(oracle=qc.Trotter(order=4), clock_bits=7)
    spelled = qfr.solve(A, [1, 2], solver=solver, bounds=qc.Bounds(0.5, 3), tol=0.01)
    np.testing.assert_array_equal(short.value, spelled.value)
    either, definite = (qfr.solve(A, [1, 2], bounds=qc.Bounds(0.5, 3, sign)) for sign in (0, 1))
    assert definite.resources.qubits == either.resources.qubits - 1


def measured():
    return turned().measure_all(inplace=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qfr.solve(A, [1, 2], order=4), "order would have no effect"),
        (lambda: qfr.eigh(A, oracle=qc.Trotter(), steps=3), "steps would have no effect"),
        (lambda: qfr.QPCA(oracle="density", order=2).fit(WIDE), "order would have no effect"),
        (lambda: qfr.inv(A, solver=Hhl(), clock_bits=5), "clock_bits would have no effect"),
        (lambda: qfr.resources("solve", 4, depth=2), "depth would have no effect"),
        (lambda: qfr.det(A, orakle="dense"), "did you mean 'oracle'.*det takes A, absolute"),
        (lambda: qfr.QPCA(shotz=5), "QPCA takes n_components"),
        (lambda: Hhl(order=4), "Hhl takes oracle, clock, clock_bits"),
        (lambda: qfr.solve(A, [1, 2], solver="newton"), "solver must be 'hhl'"),
        (lambda: qfr.solve(A, [1, 2], oracle=print), "oracle must be one of 'dense'"),
        (lambda: qfr.solve(A, [1, 2], oracle="density"), "only QPCA"),
        (lambda: qfr.solve(A, [1, 2], oracle=qc.DenseOracle(2 * A)), "another matrix"),
        (lambda: qfr.solve(A, [1, 2], bounds=(3, 1)), "upper bound"),
        (lambda: qfr.solve(A, measured()), "must be unitary, and it has a measure"),
        (lambda: qfr.solve(A, turned(Parameter("a"))), r"no value \(a\)"),
        (lambda: qfr.solve(WIDE, turned()), "b has 1 qubits, where 4 rows take 2"),
        (lambda: qfr.solve(WIDE[:3, :3], prepared("gates")), "past the 3 rows"),
        (lambda: qfr.solve(np.ones((2, 2)), [1, 2], oracle="trotter"), "singular"),
        (lambda: qc.UnitaryOracle(A, A, time=1), "not unitary"),
        (lambda: qc.UnitaryOracle(A, turned()), "fixed unitary and its time"),
        (lambda: qfr.inv(A, oracle=qc.UnitaryOracle(A, expm(9j * A), time=9)), "shorter time"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(qfr.InputError, match=message):
        call()
