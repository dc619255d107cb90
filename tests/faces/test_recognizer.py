from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import qfr
from qfr.faces.matrix.descriptors import sparsify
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
        {"descriptor": "image", "size": 4, "ridge": 0.01, "matrix_size": None},
        {"features": "qica"},
        {"sparsity": 0.3},
    ],
)
def test_circuits_agree_with_the_twin(options, lfw):
    ours = qfr.FaceRecognizer(**SMALL | options).fit(lfw[:3], NAMES)
    classical = clone(ours).twin().fit(lfw[:3], NAMES)
    probes = ghost_images(lfw[:3], 1e6, 0)
    found = ours.identify(probes, threshold=np.inf)
    assert list(found.names) == NAMES
    np.testing.assert_allclose(found.divergences, classical.divergences(probes), 2e-3, 2e-3)
    assert all(check.passed for check in ours.checks_)
    assert not classical.checks_


def test_every_probe_meets_every_person_on_circuits(lfw):
    recognizer = qfr.FaceRecognizer(**SMALL).fit(lfw[:3], NAMES)
    assert Counter(check.name for check in recognizer.checks_)["inv"] == 3
    encoded, logdets, traces, divergences, whole = recognizer.identify(lfw[:2]).checks
    assert len(encoded.circuits) == 2
    assert Counter(c.name for c in logdets.circuits)["spectrum_estimation"] == 2
    assert len(traces.circuits) == 2 * 3
    assert len(divergences.circuits) == len(logdets.circuits) + 6
    assert whole.name == "recognition"


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarse_clock_reaches_the_divergences(lfw):
    found = qfr.FaceRecognizer(**SMALL, clock_bits=3).fit(lfw[:3], NAMES).identify(lfw[:3])
    assert found.passed is False
    assert found.checks[-1].error > 0.1


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_two_people_from_counts_alone(lfw):
    recognizer = qfr.FaceRecognizer(4, n_components=2, matrix_size=2, shots=20_000, seed=0)
    found = recognizer.fit(lfw[[0, 4]], [7, 3]).identify(lfw[[0, 4]])
    assert list(found.nearest) == [7, 3]
    assert {check.provenance.readout for check in recognizer.gallery_.checks} == {"counts"}
    result = found.checks[-2]
    assert np.all(np.abs(result.value - result.reference) < 5 * result.stderr)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("seed", range(2))
def test_noise_that_adds_up_over_the_stages_does_not_pass(seed, lfw, tmp_path):
    recognizer = qfr.FaceRecognizer(8, n_components=4, matrix_size=4, shots=1000, seed=seed)
    found = recognizer.fit(lfw[:2], ["a", "b"]).identify(lfw[:2])
    twin = clone(recognizer).set_params(classical=True).fit(lfw[:2], ["a", "b"])
    np.testing.assert_allclose(found.checks[-1].reference, twin.divergences(lfw[:2]))
    assert found.checks[-1].error > 0.1
    assert found.status == found.checks[-1].status == "inconclusive"
    recognizer.save(tmp_path / "g")
    exact = qfr.FaceRecognizer.load(tmp_path / "g").identify(lfw[:1])
    assert (exact.checks[0].name, exact.checks[0].passed) == ("enrolment", False)
    assert exact.to_dict()["status"] != "passed"


def test_ranking_and_any_size_or_scale(twin, lfw):
    found = twin.identify([np.kron(lfw[1], np.ones((3, 2))) * 255, lfw[1]])
    np.testing.assert_allclose(*found.divergences)
    names, values = zip(*found.ranking()[0], strict=True)
    assert names[0] == "bo"
    assert list(values) == sorted(values)


def test_cross_validation(lfw):
    images = np.array(ghost_images([*lfw[:3]] * 4, 2e4, 0))
    twin = qfr.FaceRecognizer(8, classical=True)
    assert cross_val_score(twin, images, NAMES * 4, cv=2).min() == 1
    pair = images[np.arange(12) % 3 < 2]
    assert cross_val_score(twin, pair, NAMES[:2] * 4, cv=2, scoring="roc_auc").min() == 1
    scores = twin.fit(lfw[:3], NAMES).decision_function(images[:3])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"descriptor": "state", "matrix_size": 4}, 'matrix_size is for descriptor="weights"'),
        ({"descriptor": "image", "matrix_size": 4}, "matrix_size is for"),
        ({"descriptor": "state", "features": "qica"}, "features is for"),
        ({"descriptor": "state", "sparsity": 0.5}, "sparsity is for"),
        ({"descriptor": "weights", "poses": 1}, "poses is for"),
        ({"tol": 0.01}, "tol is for circuits"),
        ({"clock_bits": 5}, "clock_bits is for circuits"),
        ({"threshold": -1}, "threshold must be"),
        ({"shotz": 5}, "did you mean 'shots'.*takes size, photons"),
    ],
)
def test_every_parameter_is_used_or_refused(options, message, lfw):
    with pytest.raises(qfr.InputError, match=message):
        qfr.FaceRecognizer(classical=True, **options).fit(lfw[:2], ["a", "b"])


@pytest.mark.parametrize(
    ("options", "descriptor"),
    [({}, "state"), ({"matrix_size": 4}, "weights"), ({"backend": "fake_torino"}, "reduced")],
)
def test_the_default_descriptor(options, descriptor, lfw):
    twin = qfr.FaceRecognizer(8, classical=True, **options).fit(lfw[:2], ["a", "b"])
    assert twin.descriptor_ == descriptor
