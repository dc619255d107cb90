"""A Device's choices, and the simulation and estimate of a fake device."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_circuit
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.quantum_info import Operator, hellinger_fidelity
from qiskit.transpiler import PassManager, generate_preset_pass_manager
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfr
from qfr import circuits as qc
from qfr.execution import depolarizing
from qfr.execution.aer import local
from qfr.execution.compile import timeline
from qfr.execution.compile.folding import folded
from qfr.execution.compile.timeline import FEED_FORWARD_SECONDS
from qfr.execution.extrapolation import NOISE_SCALES, SHOT_FACTOR, extrapolate
from qfr.execution.rounds import Sample, measured
from qfr.execution.runner import Runner

MANILA = FakeManilaV2()


@pytest.mark.parametrize(
    ("backend", "choices", "message"),
    [
        ("fake_manila", {"mitigate": "zne"}, "pass zne=True"),
        ("fake_manila", {"twirl": 1}, "True or False"),
        ("fake_manila", {"zen": True}, "did you mean 'zne'"),
        ("fake_manila", {"timeout": 5}, "only IBM's service"),
        ("fake_manila", {"pass_manager": 3}, "a Qiskit pass manager"),
        ("fake_manila", {"zne": True, "dynamic": True}, "cannot amplify"),
        ("ibm:fake_manila", {"confirm": True}, "a function"),
        ("aer", {"mitigate": True}, "ideal Aer"),
        ("aer", {"budget": 0}, "ideal Aer"),
        (depolarizing(0.01), {"twirl": True}, "IBM's devices"),
        (depolarizing(0.01), {"budget": 5}, "no calibration"),
        (StatevectorSampler(), {"decouple": True}, "sampler's own options"),
    ],
)
def test_a_choice_that_would_be_ignored_is_refused(backend, choices, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.Device(backend, **choices)


def test_a_fake_keeps_to_its_budget():
    device = qfr.Device("fake_manila", budget=7)
    qfr.encode([3, 4], backend=device, seed=0)
    with pytest.raises(qfr.RefusedError, match="1 s left"):
        qfr.encode([3, 4], backend=device)


@pytest.mark.parametrize(
    "sampler", [StatevectorSampler(seed=0), SamplerV2(seed=0), BackendSamplerV2(backend=MANILA)]
)
def test_a_sampler_is_a_backend(sampler):
    result = qfr.encode([3, -4], backend=sampler, check=False)
    assert result.value == pytest.approx([0.6, -0.8], abs=0.1)
    assert result.provenance.backend.startswith(type(sampler).__name__)


def test_the_users_pass_manager_is_used_and_its_output_checked():
    own = generate_preset_pass_manager(1, MANILA, initial_layout=[4, 3], scheduling_method="alap")
    result = qfr.encode([1, 2, 3, 4], backend=qfr.Device(MANILA, pass_manager=own), seed=0)
    assert result.circuits.compiled[0].layout.final_index_layout() == [4, 3]
    assert result.passed
    with pytest.raises(qfr.InputError, match="has no u on qubits"):
        qfr.encode([1, 2], backend=qfr.Device(MANILA, pass_manager=PassManager()))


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
    monkeypatch.setattr(local, "_ALWAYS_DENSITY", 0)
    monkeypatch.setattr(local, "_MAX_DENSITY_QUBITS", 0)
    assert hellinger_fidelity(exact, Runner(MANILA, seed=0).counts(circuit, qubits, 4000)) > 0.995


@pytest.mark.parametrize("choices", [{"dynamic": True}, {"dynamic": False, "twirl": True}])
def test_the_estimate_foretells_how_often_a_sum_is_right(choices):
    matrix, device = np.diag([50, 77, 33, 66]), qfr.Device("fake_torino", **choices)
    cost = qfr.estimate(qfr.trace, matrix, backend=device)
    (counts,) = qfr.trace(matrix, backend=device, seed=0).raw
    assert max(counts.values()) / sum(counts.values()) == pytest.approx(cost.fidelity, rel=0.3)
    # The measurements of a dynamic circuit come one after another.
    made = device.compiler().compile(qc.qft_adder([500, 200]), range(11))
    assert (made.timeline.seconds > 11 * 1.56e-6 + 10 * FEED_FORWARD_SECONDS) == choices["dynamic"]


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


@given(st.integers(0, 999), st.sampled_from([["cz", "sx", "x"], ["rzz", "rx", "x"], ["cx", "u"]]))
def test_folding_keeps_the_operation_and_the_gate_set(seed, basis):
    translate = generate_preset_pass_manager(0, basis_gates=[*basis, "rz"])
    circuit = translate.run(random_circuit(2, 4, seed=seed))
    for scale in (2, 3):
        longer = folded(circuit, scale)
        assert Operator(longer).equiv(Operator(circuit))
        assert {*longer.count_ops()} <= {*basis, "rz"}
    assert longer.num_nonlocal_gates() == 3 * circuit.num_nonlocal_gates()


def test_extrapolated_errors_are_as_large_as_they_say(rng):
    true, shots, misses = np.array([0.7, 0.2, 0.1, 0]), 30_000, []
    for _ in range(200):
        noisy = [
            0.25 + (true - 0.25) * np.exp(-np.array([5, 4, 4, 6]) * s / 10) for s in NOISE_SCALES
        ]
        drawn = [
            Sample.unmitigated(dict(enumerate(rng.multinomial(shots, p / p.sum())))) for p in noisy
        ]
        found = extrapolate(drawn, 2)
        misses += [(found.frequencies[k] - true[k]) / found.variances[k] ** 0.5 for k in range(3)]
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.3


def test_extrapolation_removes_most_of_the_error_and_is_paid_for():
    x, run = np.arange(8) ** 2.0, {"tol": 1e-3, "seed": 0, "check": False}
    plain, device = qfr.Device(depolarizing(0.04)), qfr.Device(depolarizing(0.04), zne=True)
    raw, better = (qfr.encode(x, backend=one, **run) for one in (plain, device))
    raw_error, error = (np.linalg.norm(r.value - x / np.linalg.norm(x)) for r in (raw, better))
    assert error < raw_error / 3
    assert (better.stderr > raw.stderr).any()
    assert list(better.circuits.amplified[0]) == [2, 3]
    cost = qfr.estimate(qfr.encode, x, backend=device, **run)
    assert cost.shots == better.resources.shots == 3 * SHOT_FACTOR * raw.resources.shots
