import os
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator

import qfr
from qfr.circuits import amplitude_encoding
from qfr.execution import gate_by_gate
from qfr.execution.runner import register
from qfr.faces import evaluate, ghost_source
from qfr.faces.pictures.amplitudes import to_amplitudes, to_intensities

TINY = {"size": 4, "poses": 0, "ridge": 3e-3, "threshold": np.inf, "seed": 0}


@pytest.fixture(scope="module")
def tiny(lfw):
    return qfr.FaceRecognizer(**TINY).fit(lfw[[0, 4]], ["a", "b"])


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
        (ghost_source(np.eye(8), 8), {}, "6 qubits in its register named system"),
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


def test_orl_on_circuits(request):
    if os.environ.get("CI"):
        assert (Path(os.environ.get("QFR_DATA", "")) / "orl").is_dir(), "CI needs ORL in QFR_DATA"
    orl = request.getfixturevalue("orl")
    found = evaluate(orl.images[:30], orl.labels[:30], qfr.FaceRecognizer(16), train=2, seed=0)
    assert (found.status, found.agreement) == ("passed", [24])
    assert found.accuracy > 0.9
