from pathlib import Path

import numpy as np
import pytest

import qfr


@pytest.mark.parametrize(
    ("photons", "limits"),
    [(None, [213.8184, 189.8441, 193.629]), (3000, [49.3652, 73.8455, 71.5723])],
)
def test_format_2_keeps_the_limits_that_it_gave(photons, limits, people, tmp_path):
    # The file holds a rule for 3,000 photons, and none for clean pictures.
    stored = qfr.FaceRecognizer.load(Path(__file__).with_name("gallery-format-2-rules.npz"))
    stored.save(tmp_path / "again")
    for recognizer in (stored, qfr.FaceRecognizer.load(tmp_path / "again")):
        found = recognizer.set_params(seed=0).identify(people[[0, 1, 6], 3], photons=photons)
        np.testing.assert_allclose(found.limits, limits, rtol=1e-5)
    assert "%" not in str(stored.rule(3000))
    assert "95% interval" in str(stored.add(people[4, :3], [*"EEE"]).rule())


def test_format_2_keeps_the_limits_that_it_gave_two_pictures(lfw):
    stored = qfr.FaceRecognizer.load(Path(__file__).with_name("gallery-format-2-rules.npz"))
    found = stored.verify(lfw[[0, 6]], lfw[[0, 7]])
    np.testing.assert_allclose(found.limits, [339.8455, 310.6158], rtol=1e-5)
