"""A simulation in stages gives what one whole run of plain Qiskit does."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, random_unitary
from qiskit_aer import AerSimulator

from qfr.circuits import amplitude_encoding
from qfr.circuits.gates.blocks import BasisChange
from qfr.execution.aer import simulator


class Counting(AerSimulator):
    """Notes the width of each circuit that it runs."""

    def __init__(self):
        super().__init__()
        self.widths = []

    def run(self, circuit, **options):
        self.widths.append(circuit.num_qubits)
        return super().run(circuit, **options)


def branches(vector, angles):
    """Circuits that begin with one state on qubits 0 to 2, and then turn qubit 3."""
    head = QuantumCircuit(4).compose(amplitude_encoding(vector), range(3))
    head.cz(0, 2)
    head.barrier()
    for angle in angles:
        circuit = head.copy_empty_like()
        circuit.compose(head, inplace=True, copy=False)
        circuit.cry(angle, 0, 3)
        yield circuit


@pytest.mark.parametrize("vector", [np.arange(1, 9), [1, 2, 3, 4, 0]], ids=["some", "no weight"])
def test_circuits_that_begin_alike_share_their_first_stage(vector):
    backend = Counting()
    for circuit in branches(vector, [0.3, 1.1, 2.0]):
        found = simulator.probabilities(backend, circuit, [3, 1], {2: 1})
        np.testing.assert_allclose(
            found, Statevector(circuit).probabilities([3, 1, 2])[4:], atol=1e-12
        )
    # Qubit 2 has been selected and let go by the time that qubit 3 joins.
    assert backend.widths == [3, 3, 3, 3]


def test_a_first_stage_is_not_shared_between_conditions_or_backends():
    (circuit,), backend, other = branches(np.arange(1, 9), [0.3]), Counting(), Counting()
    wanted = Statevector(circuit).probabilities([3, 2]).reshape(2, 2)
    for bit in (0, 1):
        found = simulator.probabilities(backend, circuit, [3], {2: bit})
        np.testing.assert_allclose(found, wanted[bit], atol=1e-12)
    simulator.probabilities(other, circuit, [3], {2: 1})
    assert len(other.widths) == 2


def test_a_first_stage_whose_qubits_are_all_selected_leaves_its_weight():
    circuit = QuantumCircuit(2)
    circuit.ry(1, 0)
    circuit.barrier()
    circuit.h(1)
    found = simulator.probabilities(Counting(), circuit, [1], {0: 1})
    np.testing.assert_allclose(found, [np.sin(0.5) ** 2 / 2] * 2)


@pytest.mark.parametrize("extra", [1, 4], ids=["padded", "initialised"])
def test_wide_unitaries_at_the_ends_run_on_their_own_qubits(extra):
    circuit, backend = QuantumCircuit(6 + extra, global_phase=0.4), Counting()
    first, last = (BasisChange(random_unitary(64, seed).data) for seed in (0, 1))
    circuit.append(first, range(6))
    for qubit in range(extra):
        circuit.cry(1.5, 0, 6 + qubit)
    circuit.append(last, range(6))
    found = simulator.amplitudes(backend, circuit, range(6), dict.fromkeys(range(6, 6 + extra), 1))
    np.testing.assert_allclose(found, Statevector(circuit).data[-64:], atol=1e-12)
    assert backend.widths == [6, 6 + extra, 6]
