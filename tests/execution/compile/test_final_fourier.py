"""The cheaper forms of a measured inverse QFT."""

import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, hellinger_fidelity
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfr
from qfr import circuits as qc
from qfr.execution import synthesise
from qfr.execution.compile import timeline
from qfr.execution.compile.final_fourier import measured_forms
from tests.matrices import random_matrix

MANILA = FakeManilaV2()


@pytest.mark.parametrize(("wait", "dynamic"), [(0, True), (1e-4, False)])
def test_the_form_of_the_qft_is_the_one_with_the_better_estimate(monkeypatch, wait, dynamic):
    monkeypatch.setattr(timeline, "FEED_FORWARD_SECONDS", wait)
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    circuit.append(qc.Fourier(3, -1), range(3))
    forms = [
        qfr.Device(MANILA, dynamic=d).compiler().compile(circuit, range(3))
        for d in (None, True, False)
    ]
    assert forms[0].cost.fidelity == max(form.cost.fidelity for form in forms)
    assert forms[0].circuit.has_control_flow_op() == dynamic


def test_the_semiclassical_transform_gives_the_same_counts_with_no_controlled_phase(rng):
    oracle = qc.DenseOracle(random_matrix(rng, 2, 3))
    circuit = qc.phase_estimation(oracle, [1, 2], qc.Clock(4, 0.13))
    qubits = [3, 0, 1, 4, 2]
    dynamic = synthesise(measured_forms(circuit, qubits, dynamic=True, gate_error=1e-3)[0][0])
    counts = AerSimulator().run(dynamic, shots=20_000, seed_simulator=0).result().get_counts()
    assert hellinger_fidelity(counts, Statevector(circuit).probabilities_dict(qubits)) > 0.998
    assert dynamic.count_ops()["cx"] == synthesise(circuit).count_ops()["cx"] - 12


def test_the_approximate_transform_saves_gates_and_keeps_the_sum():
    circuit = qc.qft_adder([200, -55, 101])
    qubits = range(circuit.num_qubits)
    cheap = synthesise(measured_forms(circuit, qubits, dynamic=False, gate_error=3e-3)[0][0])
    assert cheap.count_ops()["cx"] < 0.6 * synthesise(circuit).count_ops()["cx"]
    assert Statevector(cheap.remove_final_measurements(False)).probabilities()[246] > 0.85
