import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qfr

#: Written by qfr 0.1 on circuits, from the first three of scikit-image's faces at size 8.
FORMAT_1 = Path(__file__).with_name("gallery-format-1.npz")


@pytest.mark.parametrize("labels", [["Zoë", "=1+1", "<b>"], [3, 1, 2]])
@pytest.mark.parametrize("descriptor", ["state", "weights", "image"])
def test_round_trip(labels, descriptor, lfw, tmp_path):
    saved = qfr.FaceRecognizer(12, classical=True, descriptor=descriptor, threshold=np.inf)
    saved.fit(lfw[:3], labels).save(tmp_path / "gallery")
    loaded = qfr.FaceRecognizer.load(tmp_path / "gallery")
    assert (loaded.get_params(), loaded.settings_) == (saved.get_params(), saved.settings_)
    assert list(loaded.predict(lfw[:3])) == labels
    np.testing.assert_allclose(loaded.divergences(lfw[:5]), saved.divergences(lfw[:5]))
    with pytest.raises(qfr.InputError, match="enrolled classically"):
        loaded.set_params(classical=False).predict(lfw[:1])


def test_format_1_gives_the_divergences_that_it_gave(lfw, tmp_path):
    qfr.FaceRecognizer.load(FORMAT_1).save(tmp_path / "again")
    for path in (FORMAT_1, tmp_path / "again"):
        recognizer = qfr.FaceRecognizer.load(path)
        found = recognizer.identify(lfw[[1, 20]])
        assert (list(found.names), found.status) == (["bo", "unknown"], "passed")
        then = [[40.9777, 0.3411, 40.6289], [26.0802, 30.5648, 23.6206]]
        np.testing.assert_allclose(found.divergences, then, atol=5e-3)
    twin = recognizer.twin().set_params(threshold=None)
    assert list(twin.identify(lfw[[1, 20]]).names) == ["bo", "unknown"]
    with pytest.raises(qfr.InputError, match=r"format 1.*enrol again"):
        recognizer.remove("bo")


def test_a_wrong_format_1_enrolment_is_found_out(tmp_path):
    parts = dict(np.load(shutil.copy(FORMAT_1, tmp_path)))
    np.savez(tmp_path / "wrong", **parts | {"inverses": 1.3 * parts["inverses"]})
    assert qfr.FaceRecognizer.load(tmp_path / "wrong.npz").status == "failed"


def test_damaged_galleries(enrol, tmp_path):
    path = tmp_path / "g.npz"
    enrol(3).save(path)
    whole, parts = path.read_bytes(), dict(np.load(path, allow_pickle=False))
    flipped = [whole[:i] + b"\xff\0\xff" + whole[i + 3 :] for i in (100, 9000, len(whole) - 20)]
    for content in [b"", b"text", whole[: len(whole) // 2], *flipped]:
        path.write_bytes(content)
        with pytest.raises(qfr.InputError, match=r"g\.npz: .*damaged"):
            qfr.FaceRecognizer.load(path)
    newer = json.dumps(json.loads(str(parts["header"])) | {"version": 99})
    for change, message in [
        ({"header": newer}, "upgrade"),
        ({"picture_owners": np.zeros(1)}, "damaged"),
        ({"shared": np.array([{}] * 3)}, "damaged"),
    ]:
        np.savez(path, **parts | change)
        with pytest.raises(qfr.InputError, match=message):
            qfr.FaceRecognizer.load(path)
