import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector

import qfr
from qfr import circuits as qc
from qfr import testing
from qfr.linalg import expectation, overlap, solution
from tests.matrices import random_matrix, relative
from tests.preparations import prepared, turned

A = np.array([[2.0, 0.6], [0.6, 1.2]])
PAULIS = SparsePauliOp(["II", "ZX", "YY", "IZ"], [3, 0.7, -0.4, 0.5])
WIDE = random_matrix(np.random.default_rng(3), 4, 3)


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
