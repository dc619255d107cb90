"""descriptor="reduced": its whitening, its circuits, and identification under a device's noise."""

import logging

import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.execution import depolarizing
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.imaging import resize
from tests.dead import KINDS, dead_backend, heavy_noise, no_gates


@pytest.fixture(scope="module")
def gallery(people):
    """Four people, on the 4 qubits that are quicker to fit and to simulate."""
    recognizer = qfr.FaceRecognizer(16, descriptor="reduced", n_components=16, seed=0)
    return recognizer.fit(np.vstack(people[:4, :3]), np.repeat([*"ABCD"], 3))


@pytest.fixture
def on(gallery):
    yield lambda backend, shots=None: gallery.set_params(backend=backend, shots=shots)
    gallery.set_params(backend=None, shots=None)


def divergence(found):
    return next(check for check in found.checks if check.name == "divergence")


@pytest.mark.parametrize("count", [2, 3, 5])
def test_few_people_are_told_apart_and_from_strangers(enrol, people, count):
    twin = enrol(count, descriptor="reduced")
    found = twin.identify([*people[:, 3], resize(bundled.brick(), 25, 25), np.tri(25) + 1])
    assert found.nearest[:count].tolist() == [*"ABCDE"[:count]]
    assert found.known[:count].all()
    assert found.known[count:8].sum() <= 1
    assert not found.known[8:].any()
    assert found.verdicts == [None] * 10


def test_photon_noise_does_not_make_a_stranger(enrol, people):
    twin = enrol(2, descriptor="reduced", photons=20_000)
    assert twin.identify(people[:3, 3], photons=20_000).names.tolist() == ["A", "B", "unknown"]


def test_ideal_circuits_give_the_twins_divergences(gallery, people):
    found = gallery.identify(people[:2, 3])
    assert (found.verdicts, found.stderr) == (["passed"] * 2, None)
    np.testing.assert_allclose(found.divergences, gallery.twin().divergences(people[:2, 3]), 0, 0.3)


def test_a_heron_names_people_and_not_a_stranger(on, people):
    found = on("fake_torino").identify(people[[0, 1, 7], 3])
    assert found.names.tolist() == ["A", "B", "unknown"]
    assert (found.status, found.verdicts) == ("passed", ["passed"] * 3)
    assert np.all(found.leads[:2] > 10 * found.lead_stderr[:2])
    assert list(found.table()["verdict"]) == found.to_dict()["verdicts"] == found.verdicts
    result = divergence(found)
    assert all(0.6 < contrast < 0.95 for contrast in result.details["contrast"])
    assert "ideal Aer" in result.provenance.classical_steps[0]
    assert max(circuit.count_ops()["cz"] for circuit in result.circuits.compiled) <= 27


def test_the_loss_of_contrast_is_corrected_and_the_errors_match_the_scatter(on, people):
    recognizer = on(depolarizing(0.02), 20_000)
    first, second = (divergence(recognizer.identify(people[a:b, 3])) for a, b in ((0, 3), (1, 4)))
    assert max(first.details["contrast"]) < 0.75
    # Uncorrected, a match would be off by a quarter of the range of 20.
    assert np.abs(first.value - first.reference).max() < 1
    spread = np.hypot(first.stderr[1:], second.stderr[:-1])
    assert 0.4 < np.std((first.value[1:] - second.value[:-1]) / spread) < 2


@pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
@pytest.mark.parametrize("kind", [*KINDS, "no gates", "heavy noise"])
def test_no_probe_passes_on_a_dead_backend(on, people, kind):
    recognizer = on(heavy_noise() if kind == "heavy noise" else depolarizing(1e-3), 128)
    if kind == "heavy noise":
        found = recognizer.identify(people[[0, 7], 3])
    else:
        with no_gates() if kind == "no gates" else dead_backend(kind):
            found = recognizer.identify(people[[0, 7], 3])
    assert "passed" not in [found.status, *found.verdicts]


@pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
def test_a_tie_is_inconclusive_for_its_own_probe_alone(people):
    pictures = np.vstack([people[0, :3], people[0, :3], people[1, :3]])
    recognizer = qfr.FaceRecognizer(16, descriptor="reduced", n_components=16, seed=0)
    recognizer.set_params(backend=depolarizing(1e-3)).fit(pictures, np.repeat([*"ABC"], 3))
    found = recognizer.identify(people[:2, 3], threshold=np.inf)
    assert (found.status, found.verdicts) == ("inconclusive", ["inconclusive", "passed"])


def test_a_gallery_from_ideal_aer_goes_to_a_device_as_it_is(enrol, people, caplog, tmp_path):
    enrol(4, size=8, classical=False, threshold=1e6, rank=2).save(tmp_path / "state.npz")
    device = qfr.Device("ibm:fake_torino", budget=30)
    recognizer = qfr.FaceRecognizer.load(tmp_path / "state.npz").set_params(backend=device)
    probes = people[[2, 7], 3]
    cost = qfr.estimate(recognizer.identify, probes)
    assert (cost.rounds, cost.qubits, cost.two_qubit_gates) == (2, 6, 50)
    with caplog.at_level(logging.WARNING, "qfr"):
        found = recognizer.identify(probes)
    assert found.names.tolist() == ["C", "unknown"]
    assert device.spent == pytest.approx(cost.seconds, rel=0.05)
    assert "ideal Aer" in caplog.text
    assert "threshold of 1e+06 is for another descriptor" in caplog.text
    assert recognizer.descriptor_ == "state"


def test_it_is_saved_loaded_and_added_to(gallery, people, tmp_path):
    gallery.save(tmp_path / "reduced.npz")
    loaded = qfr.FaceRecognizer.load(tmp_path / "reduced.npz")
    # A run that was sent before saving must be found in the ledger after loading.
    assert fingerprint(loaded.gallery_) == fingerprint(gallery.gallery_)
    np.testing.assert_array_equal(
        loaded.divergences(people[:1, 3]), gallery.divergences(people[:1, 3])
    )
    assert loaded.add(people[4, :3], ["E"] * 3).twin().predict(people[3:5, 3]).tolist() == [
        "D",
        "E",
    ]


def test_what_it_cannot_do_is_refused(gallery, people):
    with pytest.raises(qfr.InputError, match="camera=False"):
        gallery.identify(people[0, 3:], photons=1000, camera=False)
    with pytest.raises(qfr.InputError, match="two pictures"):
        gallery.verify(people[0, 3], people[0, 2])
    with pytest.raises(qfr.InputError, match="n_components"):
        qfr.FaceRecognizer(descriptor="reduced", n_components=5).fit(people[:2, 0], [1, 2])
