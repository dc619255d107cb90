from unittest.mock import patch

import numpy as np
import pytest
from sklearn.base import clone

import qfr
from qfr.linalg import Hhl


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


def test_only_a_stage_that_inverts_a_matrix_builds_a_linear_solver(lfw):
    state = qfr.FaceRecognizer(4, poses=0)
    weights = qfr.FaceRecognizer(4, n_components=2, matrix_size=2)
    with patch.object(Hhl, "__init__", autospec=True, side_effect=Hhl.__init__) as built:
        weights.fit(lfw[:2], ["a", "b"])
        assert built.called
        built.reset_mock()
        state.fit(lfw[:2], ["a", "b"]).identify(lfw[:1])
        weights.identify(lfw[:1])
        assert not built.called
