import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator

import qfr
from qfr.circuits import amplitude_encoding
from qfr.execution import gate_by_gate
from qfr.execution.runner import register
from qfr.faces import evaluate, ghost_source
from qfr.faces.pictures.amplitudes import to_amplitudes, to_intensities, unit_rows
from qfr.faces.state import votes, woodbury
from qfr.faces.state.qsvt import trimmed_slices
from qfr.faces.state.source import heralded_rows

TINY = {"size": 4, "poses": 0, "ridge": 3e-3, "threshold": np.inf, "seed": 0}


@pytest.fixture(scope="module")
def tiny(lfw):
    return qfr.FaceRecognizer(**TINY).fit(lfw[[0, 4]], ["a", "b"])


@given(st.integers(1, 20), st.integers(1, 5), st.floats(-4, 0), st.booleans())
def test_the_low_rank_twin_is_the_dense_divergence(own, shared, log_ridge, complex_probe):
    rng, ridge = np.random.default_rng(own), 10**log_ridge
    rows = rng.normal(size=(own + shared, 9)) / 5
    probe = unit_rows(rng.normal(size=9) + complex_probe * 1j * rng.normal(size=9))
    flags, sums = woodbury.flags_and_sums([rows[:own]], rows[own:], ridge, probe[None])
    X, Y = np.outer(probe, probe.conj()) + ridge * np.eye(9), rows.T @ rows + ridge * np.eye(9)
    ratio = np.linalg.solve(Y, X)
    exact = np.trace(ratio).real - np.linalg.slogdet(ratio)[1] - 9
    assert flags[0, 0] / ridge + sums.offsets(ridge, ridge)[0] == pytest.approx(exact, 1e-6)


@pytest.mark.parametrize("options", [{}, {"rank": 5, "resolution": 4}, {"solver": "qsvt"}])
def test_circuits_agree_with_the_twin_at_any_size_and_dose(options, people):
    recognizer = qfr.FaceRecognizer(6, ridge=1e-4, seed=0, **options).fit(people[:2, 0], ["a", "b"])
    for dose in (None, 5000):
        found = recognizer.identify(people[:2, 1], photons=dose)
        exact = recognizer.twin().identify(people[:2, 1], photons=dose)
        assert (found.status, list(found.nearest)) == ("passed", ["a", "b"])
        np.testing.assert_allclose(found.divergences, exact.divergences, 0.02)
    stages = [check.name for check in recognizer.checks_.merged()]
    assert stages == ["qpca", "logdet", "trace", "divergence", "recognition"]


def test_counts_from_a_large_singular_value_do_not_leak_into_a_small_one():
    values, uneven = np.array([1.0, 1e-4]), np.array([0.508, 0.492])
    np.testing.assert_allclose(trimmed_slices(uneven, values, 2, 10_000), [1e-4, 1])
    np.testing.assert_allclose(trimmed_slices(np.array([0.75, 0.25]), values, 1, np.inf), 0.750025)


@pytest.mark.parametrize(("size", "poses", "ridge", "each"), [(4, 0, 1e-3, 1), (8, None, 1e-2, 3)])
def test_singular_values_below_the_ridge_keep_the_trace_right(size, poses, ridge, each, lfw):
    recognizer = qfr.FaceRecognizer(size, poses=poses, ridge=ridge, solver="qsvt")
    assert recognizer.fit(lfw[: 4 * each], np.repeat(range(4), each)).status == "passed"


def test_the_probe_is_never_read_out(tiny, lfw):
    flags = tiny.identify(lfw[:1]).checks[0]
    assert [len(raw) for raw in flags.raw] == [2] * 5 * 3
    assert not flags.provenance.shortcuts


def test_a_picture_a_circuit_and_a_source_are_one_probe(tiny, lfw):
    state = to_amplitudes(to_intensities(lfw[4:5], 4))[0]
    found = tiny.identify([lfw[4], amplitude_encoding(state), ghost_source(lfw[4], 4, loss=0.6)])
    assert (found.status, list(found.names)) == ("passed", ["b"] * 3)
    np.testing.assert_allclose(found.divergences, found.divergences[[0, 0, 0]], 1e-6)


def test_a_transpiled_source_is_the_same_probe(tiny, lfw):
    source = ghost_source(lfw[4], 4)
    line = CouplingMap.from_line(source.num_qubits)
    routed = transpile(source, basis_gates=["cx", "u"], coupling_map=line, seed_transpiler=0)
    found = tiny.identify([source, routed])
    np.testing.assert_allclose(*found.divergences, 1e-4)


def test_loss_and_accidentals(lfw):
    [transmission] = to_intensities(lfw[:1], 4)
    rows = heralded_rows(ghost_source(lfw[0], 4, loss=0.5, accidentals=0.2), 4)
    state, rate = unit_rows(np.sqrt(transmission)), np.sum(rows**2)
    assert rate == pytest.approx(transmission.mean() * 0.5 / 16 / 0.8, 0.01)
    mixture = 0.8 * np.outer(state, state) + 0.2 * np.eye(16) / 16
    np.testing.assert_allclose(rows.T @ rows / rate, mixture, atol=1e-9)


def test_every_query_and_plain_qiskit_give_the_same_flag(lfw):
    recognizer = qfr.FaceRecognizer(
        **TINY | {"ridge": 0.5, "n_components": 1, "tol": 0.01}, solver="qsvt"
    )
    recognizer.fit(lfw[[0, 4]], ["a", "b"])
    quick = recognizer.identify(lfw[4:5])
    with gate_by_gate():
        slow = recognizer.identify(lfw[4:5])
    assert "NumPy" in " ".join(quick.checks.shortcuts)
    assert not slow.checks[0].provenance.shortcuts
    np.testing.assert_allclose(slow.divergences, quick.divergences, 1e-8, 1e-8)
    result = recognizer.identify([ghost_source(lfw[4], 4)]).checks[0]
    whole = result.circuits[1]
    plain = transpile(whole, basis_gates=["cx", "u"], optimization_level=0)
    outcomes = AerSimulator().run(_saved(plain)).result().get_statevector()
    read = [*register(whole, "flag"), *register(whole, "herald"), *register(whole, "lens")]
    np.testing.assert_allclose(Statevector(outcomes).probabilities(read)[2:4], result.raw[1], 1e-6)


def _saved(circuit):
    circuit.save_statevector()
    return circuit


def test_no_camera_spends_its_budget_on_the_likely_people(enrol, people):
    found = enrol().identify(people[:5, 3], photons=200_000, camera=False)
    assert list(found.names) == [*"ABCDE"]
    assert found.photons.argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert found.photons.sum(axis=1).max() <= 200_000


@given(st.integers(2, 30), st.integers(0, 10**6))
def test_the_leaders_get_exactly_the_photons_left(count, photons):
    by_votes = np.random.default_rng(count).random((3, count))
    sent = votes.flag_photons(by_votes, photons)
    assert sent.sum(axis=1).tolist() == [photons - votes.voting_photons(photons)] * 3
    behind = by_votes > np.sort(by_votes)[:, :4][:, -1:]
    assert not sent[:, 1:][behind].any()
    values, _ = votes.join_flags(by_votes, sent, 0 * sent, 1, np.ones(count + 1))
    assert np.isfinite(values).all()


def test_no_camera_on_circuits(tiny, lfw):
    found = tiny.identify([lfw[0]], photons=1_000_000, camera=False)
    assert (found.status, list(found.names)) == ("passed", ["a"])
    flags = found.checks[-2]
    assert (flags.resources.shots, flags.provenance.readout) == (1_000_000, "counts")
    assert np.all(np.abs(flags.value - flags.reference) < 5 * flags.stderr)
    assert {circuit.name for circuit in flags.circuits} == {"photon_vote", "photon_flag"}
    with pytest.warns(qfr.CheckWarning, match="more photons"):
        assert tiny.identify([lfw[0]] * 3, photons=30, camera=False).status == "inconclusive"


@pytest.mark.parametrize(
    ("probe", "keywords", "message"),
    [
        (QuantumCircuit(3), {}, "needs 4 first qubits"),
        (QuantumCircuit(6), {}, "beside a register named herald"),
        (QuantumCircuit(4), {"photons": 100}, "pass camera=False"),
        (np.eye(4), {"camera": False}, "needs photons"),
        (np.eye(4), {"camera": False, "photons": 0}, "photons must be"),
    ],
)
def test_bad_probes(probe, keywords, message, tiny):
    with pytest.raises(qfr.InputError, match=message):
        tiny.twin().identify([probe], **keywords)


def test_only_the_state_descriptor_takes_photons_unread(enrol):
    with pytest.raises(qfr.InputError, match='descriptor="state"'):
        enrol(descriptor="weights").identify([QuantumCircuit(8)])


def test_a_gallery_chooses_settings_for_its_own_pictures(enrol):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:16j, -1:1:16j]
    marks = 1 + 0.03 * rng.normal(size=(6, 1, 16, 16))
    lights = np.exp(np.tensordot(rng.normal(size=(6, 5, 4)), [x, y, x > 0, x * y], 1))
    aligned = qfr.FaceRecognizer(16, classical=True).fit(
        np.vstack(marks * lights), np.repeat(range(6), 5)
    )
    assert aligned.settings_["name"] == "relit"
    assert enrol().settings_["name"] == "loose"
    fixed = enrol(poses=0.5, n_components=3)
    assert (fixed.settings_["poses"], len(fixed.eigenfaces_)) == (0.5, 3)


def test_orl_on_circuits(request):
    if os.environ.get("CI"):
        assert (Path(os.environ.get("QFR_DATA", "")) / "orl").is_dir(), "CI needs ORL in QFR_DATA"
    orl = request.getfixturevalue("orl")
    found = evaluate(orl.images[:30], orl.labels[:30], qfr.FaceRecognizer(16), train=2, seed=0)
    assert (found.status, found.agreement) == ("passed", [24])
    assert found.accuracy > 0.9
