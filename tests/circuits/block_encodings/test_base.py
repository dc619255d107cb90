import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator

import qfr
from qfr.circuits import BlockEncoding, block_encode, kronecker_sum
from qfr.circuits.block_encodings import designs
from qfr.circuits.block_encodings.base import dilated
from qfr.errors import InputError
from tests.circuits.block_encodings.holding import DENSE, assert_holds
from tests.structured import line


def test_encodings_combine_inside_the_circuit():
    A, B = line(3).toarray(), DENSE
    first, second = block_encode(A, shift=True), block_encode(B)
    assert_holds(first @ second, A @ B)
    assert_holds(np.float64(2) * first - second.adjoint() * 1j, 2 * A - 1j * B.conj().T)
    assert_holds(-first, -A)
    C = np.array([[1, 2], [0, 1j]])
    assert_holds(
        kronecker_sum(first, block_encode(C)), np.kron(A, np.eye(2)) + np.kron(np.eye(3), C)
    )
    zero = np.zeros((3, 3))
    for encoding, matrix in [(second, B), (first + second, A + B)]:
        assert_holds(dilated(encoding), np.block([[zero, matrix], [matrix.conj().T, zero]]))


def test_a_walk_gets_a_design_that_is_its_own_inverse():
    single = block_encode([[1.0, 2], [2, -1]])
    square = (single @ single).redesigned(designs.involution)
    assert_holds(square, 5 * np.eye(2))
    unitary = Operator(square.circuit).data
    np.testing.assert_allclose(unitary, unitary.conj().T, atol=1e-10)


def test_a_users_ancillas_can_be_anywhere():
    circuit = QuantumCircuit(3)
    circuit.cry(2, 1, 0)
    circuit.x(2)
    wanted = np.kron([[0, 1], [1, 0]], np.diag([1, np.cos(1)]))
    for ancillas in ([0], circuit.qubits[:1]):
        assert_holds(BlockEncoding(circuit, ancillas, 2), 2 * wanted)


def test_what_is_no_block_encoding_is_refused():
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    for arguments, options, cause in [
        ((circuit, 3, 1), {}, "ancillas"),
        ((circuit, [0, 7], 1), {}, "ancillas"),
        ((circuit, 1, 0), {}, "scale"),
        ((np.eye(2), 1, 1), {}, "block_encode"),
        ((circuit.measure_all(inplace=False), 1, 1), {}, "unitary"),
        ((circuit, 1, 1), {"matrix": np.eye(8)}, "no block encoding of a 8x8"),
        ((circuit, 1, 1), {"matrix": np.eye(3)}, "no block encoding of a 3x3"),
        ((QuantumCircuit(40), 1, 1), {}, "40 qubits"),
    ]:
        with pytest.raises(InputError, match=cause):
            BlockEncoding(*arguments, **options)
    with pytest.raises(InputError, match="2 and 3 rows"):
        block_encode(np.eye(2)) + block_encode(np.eye(3))


@pytest.mark.parametrize("idle", [0, 15], ids=["read out whole", "by products"])
def test_a_users_circuit_can_hold_fewer_rows_than_its_register(idle):
    circuit = QuantumCircuit(3 + idle)
    circuit.cry(2, 0, 2)
    wanted = np.diag([1, np.cos(1), 1])
    encoding = BlockEncoding(circuit, 1 + idle, matrix=wanted)
    np.testing.assert_allclose(encoding.in_circuits().apply(np.ones(3)), wanted.diagonal())


@pytest.mark.parametrize("route", [{"solver": "qsvt"}, {"oracle": "block"}], ids=str)
def test_a_unitary_needs_no_ancillas(route):
    circuit = QuantumCircuit(1)
    circuit.h(0)
    result = qfr.solve(BlockEncoding(circuit, 0, 2**0.5), [3, 1], tol=1e-3, **route)
    np.testing.assert_allclose(result.value, [2, 1], atol=5e-3)


@pytest.mark.parametrize(
    ("combine", "cause"),
    [
        (lambda a: a * a, "@ multiplies two"),
        (lambda a: a * 0, "multiplied by 0"),
        (lambda a: a + np.eye(3), "call block_encode first"),
        (lambda a: kronecker_sum(a, np.eye(2)), "call block_encode first"),
        (lambda a: kronecker_sum(a, a), "power of two"),
    ],
)
def test_bad_arithmetic_is_refused(combine, cause):
    with pytest.raises(InputError, match=cause):
        combine(block_encode(line(3)))
