"""Trajectories on a matrix product state give what the exact noisy simulation does."""

from unittest.mock import patch

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit.transpiler import PassManager
from qiskit_aer import AerSimulator

from qfr.circuits import qaoa
from qfr.execution import Device
from qfr.execution.aer import local, wide
from qfr.execution.backends import ideal_aer
from qfr.execution.rounds import measured

MATRIX = np.triu(np.random.default_rng(0).normal(size=(5, 5)))
CIRCUIT = qaoa(MATRIX, [0.5, 0.9, -0.5, -0.25])
READ = [3, 0, 4, 1, 2]


def distance(counts, exact):
    found = np.bincount(list(counts), list(counts.values()), len(exact))
    return np.abs(found / found.sum() - exact).sum() / 2


def test_ideal_counts_follow_the_state_vector():
    counts = wide.ideal_counts(ideal_aer(), CIRCUIT, READ, 8000, 0)
    assert distance(counts, Statevector(CIRCUIT).probabilities(READ)) < 0.03


def test_a_circuit_whose_exact_state_would_fill_any_memory():
    ladder = np.eye(64, k=1) + np.eye(64, k=8)
    counts = wide.ideal_counts(ideal_aer(), qaoa(ladder, [1e-3] * 8), range(64), 10, 0)
    assert len(counts) == 10


@pytest.mark.parametrize("most_noisy", [0, wide.MAX_NOISY_QUBITS])
def test_trajectories_of_a_routed_circuit_follow_its_density_matrix(most_noisy):
    device = Device("fake_manila")
    compiled = device.compiler().compile(CIRCUIT, READ)
    counts = local.simulate(device.qiskit, compiled, 50_000, 0, False)
    noisy = np.bincount(list(counts), list(counts.values()), 32) / 50_000
    with patch.multiple(wide, MAX_NOISY_QUBITS=most_noisy, _MAX_TRAJECTORIES=200):
        found = wide.noisy_counts(device.qiskit, compiled, 8000, 0)
    assert distance(found, noisy) < 0.07
    assert distance(found, Statevector(CIRCUIT).probabilities(READ)) > 0.12


def test_trajectories_follow_a_noise_model_of_the_users():
    backend = AerSimulator.from_backend(Device("fake_manila").qiskit)
    compiled = Device(backend).compiler().compile(CIRCUIT, READ)
    counts = backend.run(compiled.circuit, shots=50_000, seed_simulator=0).result().get_counts()
    noisy = np.bincount([int(bits, 2) for bits in counts], list(counts.values()), 32) / 50_000
    with patch.object(wide, "_MAX_TRAJECTORIES", 200):
        assert distance(wide.noisy_counts(backend, compiled, 8000, 0), noisy) < 0.06


def test_a_devices_simulator_with_no_noise_model_gives_ideal_counts():
    backend = AerSimulator.from_backend(Device("fake_manila").qiskit, noise_model=None)
    counts = wide.noisy_counts(backend, Device(backend).compiler().compile(CIRCUIT, READ), 4000, 0)
    assert distance(counts, Statevector(CIRCUIT).probabilities(READ)) < 0.04


def test_a_swap_becomes_a_renaming_that_keeps_its_errors():
    circuit = QuantumCircuit(4)
    circuit.x([0, 3])
    for control, target in [(0, 1), (1, 0), (0, 1), (1, 2), (2, 1), (1, 2)]:
        circuit.cx(control, target)
    device = Device("fake_manila", pass_manager=PassManager())
    compiled = device.compiler().assess(measured(circuit, [2, 3]))
    counts = local.simulate(device.qiskit, compiled, 50_000, 0, False)
    noisy = np.bincount(list(counts), list(counts.values()), 4) / 50_000
    with patch.object(wide, "_MAX_TRAJECTORIES", 200):
        assert distance(wide.noisy_counts(device.qiskit, compiled, 4000, 0), noisy) < 0.03
    assert 0.7 < noisy[3] < 0.9
