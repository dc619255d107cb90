"""The default solver: circuits that Aer runs whole, and a check that sees them go wrong."""

from unittest.mock import patch

import numpy as np
import pytest
from qiskit import qpy
from qiskit.quantum_info import Statevector

import qfr
from qfr.circuits import tally
from qfr.execution.runner import register
from tests.dead import no_gates

LABELS = np.repeat([*"ABC"], 3)


@pytest.fixture(scope="module")
def recognizer(people):
    options = {"rank": 10, "resolution": 8, "threshold": np.inf, "seed": 0}
    return qfr.FaceRecognizer(16, **options).fit(np.vstack(people[:3, :3]), LABELS)


def flag_chances(circuit):
    """The chances that the photon arrives with the flag down and up, at 16 pixels cut to 8."""
    read = [*register(circuit, "flag"), 3, 7, *register(circuit, "lens")]
    return Statevector(circuit).probabilities(read)[:2]


@pytest.mark.parametrize("light", [{}, {"photons": 5000}, {"photons": 300_000, "camera": False}])
@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_an_identification_takes_no_shortcut(light, recognizer, people):
    found = recognizer.identify(people[:3, 3], **light)
    assert found.names.tolist() == [*"ABC"]
    assert found.status != "failed"
    assert not found.checks.shortcuts


def test_an_export_replays_in_plain_qiskit(recognizer, people, tmp_path):
    result = recognizer.identify(people[:1, 3]).checks[0]
    [path] = qfr.export(result.circuits[6], tmp_path / "one.qpy")
    with path.open("rb") as file:
        [circuit] = qpy.load(file)
    assert set(circuit.count_ops()) == {"cx", "u", "barrier"}
    assert circuit.count_ops()["cx"] <= tally(result.circuits[6]).cx < 1500
    np.testing.assert_allclose(flag_chances(circuit), result.raw[6], 1e-6)


def test_a_result_is_saved_with_its_circuits(recognizer, people, tmp_path):
    result = recognizer.identify(people[:1, 3]).checks[0]
    # The 20 circuits have more gates than this, but share their blocks.
    with patch("qfr.circuits.storage.MAX_STORED_CX", 10_000):
        result.save(tmp_path / "found.qfr")
    loaded = qfr.Result.load(tmp_path / "found.qfr")
    assert len(loaded.circuits) == 20
    np.testing.assert_allclose(flag_chances(loaded.circuits[5:][1]), result.raw[6], 1e-6)


@pytest.mark.parametrize("fault", ["another person's", "no isometry", "no table", "one level"])
def test_a_wrong_circuit_does_not_pass(fault, recognizer, people):
    model = recognizer.gallery_.model
    filters = list(model.filters(model.settings.ridge))
    circuit = filters[1].circuit.copy()
    if fault == "another person's":
        circuit = filters[2].circuit
    elif fault == "one level":
        circuit = circuit.decompose("isometry_tree_dg")
        del circuit.data[1]
    else:
        del circuit.data[0 if fault == "no isometry" else 1]
    filters[1] = filters[1]._replace(circuit=circuit)
    with patch.object(type(model), "filters", lambda *_: filters), pytest.warns(qfr.CheckWarning):
        assert recognizer.identify(people[:1, 3]).status == "failed"


@pytest.mark.parametrize("solver", ["eigenbasis", "qsvt"])
@pytest.mark.parametrize("shots", [None, 100_000])
@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_backend_that_applies_no_gates_does_not_pass(solver, shots, lfw):
    options = {"poses": 0, "ridge": 0.01, "n_components": 1, "shots": shots, "seed": 0}
    recognizer = qfr.FaceRecognizer(4, solver=solver, **options).fit(lfw[[0, 4]], ["a", "b"])
    assert recognizer.identify(lfw[2:3]).status == "passed"
    with no_gates():
        assert recognizer.identify(lfw[2:3]).status != "passed"


def test_at_full_size_the_divergences_are_those_of_qsvt(people):
    pictures, options = np.vstack(people[:3, :3]), {"size": 8, "classical": True}
    whole = qfr.FaceRecognizer(**options, solver="qsvt").fit(pictures, LABELS)
    compiled = qfr.FaceRecognizer(**options, rank=64, resolution=8).fit(pictures, LABELS)
    probes = people[:3, 3]
    np.testing.assert_allclose(compiled.divergences(probes), whole.divergences(probes), 1e-5)


def test_a_saved_gallery_keeps_its_eigenvectors(recognizer, people, tmp_path):
    recognizer.save(tmp_path / "gallery.npz")
    loaded = qfr.FaceRecognizer.load(tmp_path / "gallery.npz")
    assert (loaded.settings_["rank"], loaded.settings_["resolution"]) == (10, 8)
    np.testing.assert_allclose(*(one.divergences(people[:2, 3]) for one in (loaded, recognizer)))
