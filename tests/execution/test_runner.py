import numpy as np
import pytest
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qfr

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -2])


def noisy(strength):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(strength, 2), "cx")
    return AerSimulator(noise_model=model)


def test_noise_moves_the_value():
    options = {"shots": 20_000, "seed": 1, "tol": 1e-2}
    clean = qfr.solve(A, B, backend=noisy(1e-9), **options)
    with pytest.warns(qfr.CheckWarning):
        damaged = qfr.solve(A, B, backend=noisy(0.05), **options)
    assert clean.passed
    assert damaged.error > 10 * clean.error


def test_a_device_gets_its_own_gates_and_default_shots():
    device = GenericBackendV2(5, coupling_map=[[i, i + 1] for i in range(4)], noise_info=False)
    result = qfr.encode([1, -2, 3, 4], backend=device, seed=0)
    assert result.passed
    assert (result.provenance.readout, result.resources.shots) == ("counts", 2 * 4096)
    assert qfr.trace(np.diag([1, -3]), backend=device, shots=10).value == -2
    with pytest.raises(qfr.InputError, match="cannot run"):
        qfr.encode(np.ones(100), backend=device)


def test_counts_readout_never_asks_the_simulator_for_its_state():
    seen = set()

    class Spy(AerSimulator):
        def run(self, circuit, **options):
            seen.update(circuit.count_ops())
            return super().run(circuit, **options)

    options = {"backend": Spy(), "shots": 5000, "seed": 0}
    qfr.divergence(A, A + 1, **options)
    qfr.eigh(A, **options)
    qfr.encode(B, **options)
    assert "measure" in seen
    assert not [name for name in seen if name.startswith("save")]


def test_a_recorded_seed_repeats_the_run():
    first = qfr.solve(A, B, shots=2000, check=False)
    again = qfr.solve(A, B, shots=2000, check=False, seed=first.provenance.seed)
    assert first.raw == again.raw
    assert qfr.solve(A, B, shots=2000, check=False).raw != first.raw


@pytest.mark.parametrize(
    "bad", [{"backend": "nowhere"}, {"shots": 0}, {"shots": 1.5}, {"seed": -1}, {"seed": "a"}]
)
def test_bad_execution_keywords(bad):
    with pytest.raises(qfr.InputError, match=next(iter(bad))):
        qfr.encode(B, **bad)


def test_gate_counts_on_request():
    assert qfr.encode(np.arange(1, 9)).resources.gate_counts()["cx"] == 6
    huge = qfr.solve(A, B, oracle="trotter", order=1)
    assert huge.resources.gate_counts()["cx"] > 2_500_000
    with pytest.raises(qfr.InputError, match="basis gates"):
        qfr.execution.synthesise(huge.circuits[0])
