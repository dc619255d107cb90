import json

import numpy as np
import pytest

import qfr


@pytest.mark.parametrize("descriptor", ["state", "weights"])
def test_adding_and_removing(descriptor, enrol, people, tmp_path):
    recognizer = enrol(descriptor=descriptor)
    before = recognizer.divergences(people[:, 3])
    recognizer.add([*people[6, :3], people[0, 3]], [*"@@@A"]).save(tmp_path / "g")
    recognizer = qfr.FaceRecognizer.load(tmp_path / "g")
    assert list(recognizer.predict(people[[6, 0, 4], 3])) == ["@", "A", "E"]
    np.testing.assert_allclose(recognizer.divergences(people[:, 3])[:, 2:], before[:, 1:])
    recognizer.remove(["@", "A"]).set_params(seed=0).save(tmp_path / "g")
    rest = qfr.FaceRecognizer(**recognizer.get_params())
    rest.fit(np.vstack(people[1:5, :3]), np.repeat([*"BCDE"], 3)).save(tmp_path / "never")
    removed, never = np.load(tmp_path / "g"), np.load(tmp_path / "never")
    for name in set(removed.files) - {"header"}:
        np.testing.assert_array_equal(removed[name], never[name])
    assert json.loads(str(removed["header"]))["classes"] == [*"BCDE"]


def test_adding_on_circuits_measures_only_the_new_person(lfw, tmp_path):
    recognizer = qfr.FaceRecognizer(4, poses=0, ridge=3e-3, seed=0).fit(lfw[[0, 4]], [5, 7])
    recognizer.add(lfw[2:3], [6]).save(tmp_path / "g")
    names = [check.name for check in recognizer.checks_]
    assert names == [*["qpca"] * 4, "logdet", "trace", "qpca", "logdet", "trace"]
    assert recognizer.checks_[-1].value.shape == (1,)
    found = qfr.FaceRecognizer.load(tmp_path / "g").identify(lfw[[0, 2, 4]])
    assert (list(found.nearest), found.status) == ([5, 6, 7], "passed")


def test_a_refused_change_loses_nobody(enrol, people):
    recognizer = enrol(3)
    changes = {
        "nobody called 'Z'": lambda: recognizer.remove("Z"),
        "at least two people": lambda: recognizer.remove(["A", "B"]),
        "2 pictures": lambda: recognizer.add(people[5, :2], ["F"]),
    }
    for message, change in changes.items():
        with pytest.raises(qfr.InputError, match=message):
            change()
    assert list(recognizer.predict(people[:3, 3])) == [*"ABC"]
