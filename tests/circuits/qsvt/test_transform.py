import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from qfr.circuits import Polynomial, Transform, block_encode
from qfr.errors import InputError

A = np.array([[1, 2j], [-2j, -0.5]])
VECTOR = np.array([0.6, 0.8j])


def block(gate, start=0):
    """What a gate makes of VECTOR, among the two basis states from `start`."""
    state = np.zeros(2**gate.num_qubits, complex)
    state[start : start + 2] = VECTOR
    return Statevector(state).evolve(gate).data[start : start + 2]


@pytest.mark.parametrize("self_inverse", [True, False])
@pytest.mark.parametrize(
    "terms", [[0.5], [0, 2], [1, 1], [1, 0, -3], [1, -2, 3], [0, 1, 0, 1], [3, 1, -1, 2]]
)
def test_a_transform_applies_its_polynomial_and_its_controlled_form_can_idle(terms, self_inverse):
    encoding = block_encode(A, shift=True)
    if not self_inverse:
        encoding = block_encode(A * 1j) * -1j
    polynomial = Polynomial(terms, encoding.interval)
    values, vectors = np.linalg.eigh(A)
    gate = Transform(encoding, polynomial)
    wanted = gate.gain * (vectors * polynomial(values)) @ vectors.conj().T
    np.testing.assert_allclose(block(gate), wanted @ VECTOR, atol=1e-10)
    np.testing.assert_allclose(gate.on_success(np.eye(2)), wanted, atol=1e-10)
    np.testing.assert_allclose(block(gate.controlled()), VECTOR, atol=1e-10)
    raised = block(gate.controlled(), 2**gate.num_qubits)
    np.testing.assert_allclose(raised, wanted @ VECTOR, atol=1e-10)


def test_a_transform_that_would_be_wrong_is_refused():
    with pytest.raises(InputError, match="interval"):
        Transform(block_encode(A), Polynomial([0, 1], (0, 1)))
    skewed = block_encode([[1, 1], [0, 1]])
    with pytest.raises(InputError, match="Hermitian"):
        Transform(skewed, Polynomial([0, 1], skewed.interval))


def test_a_flag_is_raised_on_success_and_can_be_controlled():
    encoding = block_encode(A, shift=True)
    polynomial = Polynomial([1, -2, 3], encoding.interval)
    gate = Transform(encoding, polynomial, flag=True)
    flag, control = 2 ** (gate.num_qubits - 1), 2**gate.num_qubits
    state = np.zeros(2 * control, complex)
    state[[0, 1, control, control + 1]] = np.tile(VECTOR, 2)
    found = Statevector(state).evolve(gate.controlled()).data
    np.testing.assert_allclose(found[:2], VECTOR, atol=1e-10)
    wanted = block(Transform(encoding, polynomial))
    np.testing.assert_allclose(found[control + flag :][:2], wanted, atol=1e-10)
    with pytest.raises(InputError, match="rules out a pointer"):
        Transform(encoding, polynomial, flag=True, pointer=True)
