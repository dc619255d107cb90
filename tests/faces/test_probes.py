import numpy as np


def test_raw_data_is_questioned(enrol, people, rng):
    raw = [rng.integers(32, size=(500, 2)), 1000 + people[0, 3], np.ones((9, 9))]
    found = enrol().identify(raw, threshold=1e9)
    assert not found.known.any()
    for cause, note in zip(["events", "bias", "flat"], found.reasons, strict=True):
        assert cause in note
