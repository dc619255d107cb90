import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import qfr
from qfr.faces import evaluate
from qfr.faces.descriptors import sparsify
from qfr.imaging.ghost import ghost_images

NAMES = ["ann", "bo", "cy"]
SMALL = {"size": 8, "n_components": 6, "matrix_size": 4, "seed": 0}


@pytest.fixture(scope="module")
def twin(lfw):
    return qfr.FaceRecognizer(classical=True).fit(lfw[:3], NAMES)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"descriptor": "image", "size": 4, "ridge": 0.01},
        {"features": "qica"},
        {"sparsity": 0.3},
    ],
)
def test_circuits_agree_with_the_twin(options, lfw):
    ours = qfr.FaceRecognizer(**SMALL | options).fit(lfw[:3], NAMES)
    classical = clone(ours).set_params(classical=True).fit(lfw[:3], NAMES)
    probes = ghost_images(lfw[:3], 1e6, 0)
    found = ours.identify(probes)
    assert list(found.names) == NAMES
    np.testing.assert_allclose(found.divergences, classical.divergences(probes), 2e-3, 2e-3)
    assert all(check.passed for check in ours.checks_)
    assert not classical.checks_


def test_every_probe_meets_every_person_on_circuits(lfw):
    recognizer = qfr.FaceRecognizer(**SMALL).fit(lfw[:3], NAMES)
    assert Counter(check.name for check in recognizer.checks_)["inv"] == 3
    encoded, logdets, traces, divergences = recognizer.identify(lfw[:2]).checks
    assert len(encoded.circuits) == 2
    assert Counter(c.name for c in logdets.circuits)["spectrum_estimation"] == 2
    assert len(traces.circuits) == 2 * 3
    assert len(divergences.circuits) == len(logdets.circuits) + 6


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarse_clock_reaches_the_divergences(lfw):
    found = qfr.FaceRecognizer(**SMALL, clock_bits=3).fit(lfw[:3], NAMES).identify(lfw[:3])
    assert found.passed is False
    assert found.checks[-1].error > 0.1


def test_two_people_from_counts_alone(lfw):
    recognizer = qfr.FaceRecognizer(4, n_components=2, matrix_size=2, shots=20_000, seed=0)
    found = recognizer.fit(lfw[[0, 4]], [7, 3]).identify(lfw[[0, 4]])
    assert list(found.names) == [7, 3]
    assert {check.provenance.readout for check in recognizer.checks_} == {"counts"}
    result = found.checks[-1]
    assert np.all(np.abs(result.value - result.reference) < 5 * result.stderr)


def test_two_people_with_one_picture_each_and_a_stranger(lfw):
    recognizer = qfr.FaceRecognizer(classical=True).fit(lfw[:2], ["a", "b"])
    recognizer.calibrate([*ghost_images(lfw[:2], 2e4, 0), *lfw[10:14]], [*"ab????"])
    probes = [*ghost_images(lfw[:2], 2e4, 1), lfw[20]]
    assert list(recognizer.predict(probes)) == ["a", "b", "unknown"]
    assert recognizer.score(probes, ["a", "b", "unknown"]) == 1


def test_calibration_without_strangers(twin, lfw):
    probes, labels = ghost_images([*lfw[:3]] * 10, 3000, 0), NAMES * 10
    recognizer = clone(twin).fit(lfw[:3], NAMES).calibrate(probes, labels, false_rejects=0.1)
    assert 0.9 <= recognizer.identify(probes).known.mean() < 1


def test_ranking_and_any_size_or_scale(twin, lfw):
    found = twin.identify([np.kron(lfw[1], np.ones((3, 2))) * 255, lfw[1]])
    np.testing.assert_allclose(*found.divergences)
    names, values = zip(*found.ranking()[0], strict=True)
    assert names[0] == "bo"
    assert list(values) == sorted(values)


def test_cross_validation(lfw):
    images = np.array(ghost_images([*lfw[:3]] * 4, 2e4, 0))
    assert cross_val_score(qfr.FaceRecognizer(classical=True), images, NAMES * 4, cv=2).min() == 1


@given(st.integers(2, 9), st.floats(0.01, 1))
def test_sparsified_matrices_stay_positive(size, fraction):
    factor = np.random.default_rng(size).normal(size=(size, 2))
    matrix = sparsify(factor @ factor.T, fraction)
    assert np.linalg.eigvalsh(matrix).min() > -1e-12
    assert np.sum(matrix == 0) >= fraction * size * (size - 1) - 2


@pytest.mark.parametrize(
    ("change", "labels", "message"),
    [
        (lambda faces: [], [], "no pictures"),
        (lambda faces: faces[0], "ab", r"pass \[picture\]"),
        (lambda faces: np.dstack([faces[0]] * 3), "ab", "grey"),
        (lambda faces: [faces[0], faces[1] * 0], ["a", "b"], "picture 1 is all black"),
        (lambda faces: [faces[0] * np.nan, faces[1]], ["a", "b"], "picture 0 contains NaN"),
        (lambda faces: faces, ["a"], "2 pictures"),
        (lambda faces: faces, ["a", None], "labels"),
        (lambda faces: faces, ["a", "a"], "two people"),
        (lambda faces: [faces[0]] * 2, ["a", "b"], "all the same"),
    ],
)
def test_bad_enrolments(change, labels, message, lfw):
    with pytest.raises(qfr.InputError, match=message):
        qfr.FaceRecognizer(classical=True).fit(change(lfw[:2]), labels)


@pytest.mark.parametrize("labels", [["Zoë", "=1+1", "<b>"], [3, 1, 2]])
@pytest.mark.parametrize("descriptor", ["weights", "image"])
def test_gallery_round_trip(labels, descriptor, lfw, tmp_path):
    saved = qfr.FaceRecognizer(classical=True, descriptor=descriptor, threshold=9.0)
    saved.fit(lfw[:3], labels).save(tmp_path / "gallery")
    loaded = qfr.FaceRecognizer.load(tmp_path / "gallery")
    assert loaded.get_params() == saved.get_params()
    assert list(loaded.predict(lfw[:3])) == labels
    np.testing.assert_allclose(loaded.divergences(lfw[:5]), saved.divergences(lfw[:5]))
    with pytest.raises(qfr.InputError, match="enrolled classically"):
        loaded.set_params(classical=False).predict(lfw[:1])


def test_damaged_galleries(twin, tmp_path):
    path = tmp_path / "g.npz"
    twin.save(path)
    whole, parts = path.read_bytes(), dict(np.load(path, allow_pickle=False))
    flipped = [whole[:i] + b"\xff\0\xff" + whole[i + 3 :] for i in (100, 5000, len(whole) - 20)]
    for content in [b"", b"text", whole[: len(whole) // 2], *flipped]:
        path.write_bytes(content)
        with pytest.raises(qfr.InputError, match=r"g\.npz: .*damaged"):
            qfr.FaceRecognizer.load(path)
    newer = json.dumps(json.loads(str(parts["header"])) | {"version": 99})
    for change, message in [
        ({"header": newer}, "upgrade"),
        ({"logdets": np.zeros(1)}, "damaged"),
        ({"logdets": np.array([{}] * 3)}, "damaged"),
    ]:
        np.savez(path, **parts | change)
        with pytest.raises(qfr.InputError, match=message):
            qfr.FaceRecognizer.load(path)


@pytest.mark.parametrize(("photons", "least"), [(None, 0.98), (10_000, 0.97), (3000, 0.95)])
def test_orl_accuracy(photons, least, orl):
    recognizer = qfr.FaceRecognizer(classical=True)
    report = evaluate(orl.images, orl.labels, recognizer, splits=10, photons=photons, seed=0)
    assert report.accuracy >= least
    assert report.accuracy > report.summary()["Fisherfaces"][0] > 0.9
