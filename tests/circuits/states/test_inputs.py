import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qfr import InputError
from qfr.circuits import Reference, State, amplitude_encoding
from qfr.circuits.states.inputs import as_prepared


@pytest.mark.parametrize("state", [np.array([3, -4]), amplitude_encoding([3, -4])], ids=type)
@pytest.mark.parametrize("beside", [np.array([0.8, 0.6]), amplitude_encoding([4, 3])], ids=type)
def test_vectors_and_circuits_load_alike_beside_a_reference(state, beside):
    circuit = QuantumCircuit(1)
    as_prepared(state, "b", 2).load(circuit, circuit.qubits[:], [], Reference(beside, 0.36))
    np.testing.assert_allclose(Statevector(circuit).data, [0.64, 0.48, 0.36, -0.48], atol=1e-12)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: State(QuantumCircuit(1), success=[1]), "leaves none"),
        (lambda: State(QuantumCircuit(1), scale=0), "must not be zero"),
        (lambda: as_prepared([1, 2], "b", 3, exactly=True), "must have 3 entries"),
        (lambda: as_prepared([1, 2, 3], "b", 2), "room for 2"),
        (lambda: as_prepared(QuantumCircuit(2), "b", 2), "has 2 qubits"),
    ],
)
def test_bad_states_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
