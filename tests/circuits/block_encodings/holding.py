"""Whether an encoding's gates, in plain Qiskit, hold the matrix that it claims."""

import numpy as np
from qiskit.quantum_info import Statevector

from qfr.execution import synthesise

DENSE = np.tensordot([1, 1j], np.random.default_rng(0).normal(size=(2, 3, 3)), 1)


def held(encoding, vector):
    """A times a vector, by plain Qiskit on the encoding's CX and U gates."""
    circuit, places = synthesise(encoding.circuit), np.arange(2**encoding.design.system)
    state = np.zeros(2**circuit.num_qubits, complex)
    state[places[encoding.support]] = vector
    block = Statevector(state).evolve(circuit).data[places]
    assert np.abs(np.delete(block, encoding.support)).max(initial=0) < 1e-12
    return encoding.scale * block[encoding.support] + encoding.shift * vector


def assert_holds(encoding, matrix):
    vector = [1, 1j] @ np.random.default_rng(1).normal(size=(2, len(matrix)))
    np.testing.assert_allclose(held(encoding, vector), matrix @ vector, atol=1e-10)
    np.testing.assert_allclose(encoding.apply(vector), matrix @ vector, atol=1e-10)
    np.testing.assert_allclose(encoding.apply(vector, True), matrix.conj().T @ vector, atol=1e-10)
