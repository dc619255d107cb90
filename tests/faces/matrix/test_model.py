from collections import Counter

import numpy as np
import pytest
from sklearn.base import clone

import qfr
from qfr.imaging.ghost import ghost_images


@pytest.mark.parametrize(
    ("options", "divergences"),
    [
        ({"descriptor": "weights"}, [12.7657, 27.6186, 11.872]),
        ({"descriptor": "weights", "photons": 1000}, [12.758, 27.7478, 11.9132]),
        ({"descriptor": "image", "sparsity": 0.3}, [4.3228, 4.1986, 8.3684]),
    ],
)
def test_the_twins_divergences_are_those_of_the_release(lfw, options, divergences):
    twin = qfr.FaceRecognizer(8, classical=True, n_components=4, seed=0, **options)
    found = twin.fit(lfw[:6], [*"AABBCC"]).divergences(lfw[6:7])
    np.testing.assert_allclose(found, [divergences], atol=1e-3)


NAMES = ["ann", "bo", "cy"]


SMALL = {"size": 8, "n_components": 6, "matrix_size": 4, "seed": 0}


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


def test_the_checks_count_each_circuit_once(lfw):
    checks = qfr.FaceRecognizer(**SMALL).fit(lfw[:3], NAMES).identify(lfw[:2]).checks
    encoded, logdets, traces, *_ = checks
    circuits = len(encoded.circuits) + len(logdets.circuits) + len(traces.circuits)
    assert sum(check.runs for check in checks.merged()) == circuits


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
