"""The simulation of a fake device."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import hellinger_fidelity
from qiskit.transpiler import PassManager, generate_preset_pass_manager
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfr
from qfr import circuits as qc
from qfr.execution.aer import local
from qfr.execution.compile.folding import folded
from qfr.execution.compile.timeline import FEED_FORWARD_SECONDS
from qfr.execution.rounds import measured
from qfr.execution.runner import Runner

MANILA = FakeManilaV2()


def _as_it_is(circuit, shots=50_000):
    device = qfr.Device(MANILA, pass_manager=PassManager(), force=True)
    return local.simulate(MANILA, device.compiler().assess(circuit), shots, 0, False)


def test_the_merged_channels_equal_aers_model_of_a_scheduled_circuit():
    """Aer's own model lets qubits decay in delays, so Qiskit's scheduler gives a second opinion."""
    logical = measured(qc.amplitude_encoding([1, 0, 0, 0, 0, 0, 0.5, 1]), range(3))
    compiled = generate_preset_pass_manager(1, MANILA, seed_transpiler=0).run(logical)
    long = folded(folded(compiled, 3), 3)
    scheduling = generate_preset_pass_manager(0, MANILA, scheduling_method="alap").scheduling

    def aers(circuit):
        job = MANILA.run(circuit, shots=50_000, seed_simulator=0, method="density_matrix")
        return job.result().get_counts().int_outcomes()

    ours = _as_it_is(long)
    assert hellinger_fidelity(ours, aers(scheduling.run(long))) > 0.9998
    assert hellinger_fidelity(ours, aers(long)) < 0.998


def test_a_qubit_decays_while_it_waits_for_a_measurement():
    circuit = QuantumCircuit(2, 2)
    circuit.x([0, 1])
    circuit.barrier()
    circuit.measure(0, 0)
    with circuit.if_test((0, 0)):
        circuit.rz(1, 1)
    circuit.x(0)  # so that the bit needs a wire of its own
    circuit.measure(1, 1)
    wait = MANILA.target["measure"][(0,)].duration + FEED_FORWARD_SECONDS
    known = MANILA.properties().qubit_property(1)
    alive = np.exp(-wait / known["T1"][0])
    ones = alive * (1 - known["prob_meas0_prep1"][0]) + (1 - alive) * known["prob_meas1_prep0"][0]
    counts = _as_it_is(circuit)
    assert (counts[2] + counts[3]) / 50_000 == pytest.approx(ones, abs=0.003)
    assert counts[3] > 10 * counts[2]


def test_trajectories_agree_with_the_density_matrix(monkeypatch):
    circuit = qc.qft_adder([3, 2])
    qubits = range(circuit.num_qubits)
    exact = Runner(MANILA, seed=0).counts(circuit, qubits, 20_000)
    monkeypatch.setattr(local, "_ALWAYS_DENSITY_QUBITS", 0)
    monkeypatch.setattr(local, "_MAX_DENSITY_QUBITS", 0)
    assert hellinger_fidelity(exact, Runner(MANILA, seed=0).counts(circuit, qubits, 4000)) > 0.995
