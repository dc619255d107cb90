import numpy as np
import pytest
from skimage import data
from skimage.transform import resize

import qfr
from qfr.faces.framing import FramingWarning


def pasted(*faces):
    """A wall with faces on it, each given with its top, left and height."""
    wall = data.brick()[:220, :300] / 255
    for face, top, left, height in faces:
        patch = resize(face, (height, round(height * face.shape[1] / len(face))))
        wall[top : top + height, left : left + patch.shape[1]] = patch
    return wall


def test_faces_in_photographs_are_named_and_reported(enrol, people):
    recognizer = enrol()
    one, two = (people[0, 3], 30, 40, 90), (people[2, 3], 130, 200, 60)
    found = recognizer.identify([pasted(one), pasted(two), pasted(one, two), pasted()])
    assert list(found.names) == ["A", "C", "A", "unknown"]
    assert "the largest of 2 faces" in found.notes[2]
    assert "no face was found" in found.notes[3]
    assert not recognizer.set_params(detect=False).identify([pasted(one)]).known.any()


def test_crops_are_left_alone(orl):
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(orl.images[:50:5], orl.labels[:50:5])
    probes = orl.images[1:100:7]
    detected = recognizer.divergences(probes)
    recognizer.set_params(detect=False).fit(orl.images[:50:5], orl.labels[:50:5])
    np.testing.assert_array_equal(detected, recognizer.divergences(probes))


def test_enrolment_from_photographs(people):
    walls = [pasted((people[one, 0], 40 + 20 * one, 30 * one + 30, 80)) for one in range(3)]
    walls[2] = pasted((people[2, 0], 30, 40, 100), (people[0, 1], 140, 220, 50))
    recognizer = qfr.FaceRecognizer(16, classical=True)
    with pytest.warns(FramingWarning, match="picture 2 shows 2 faces"):
        recognizer.fit(walls, [*"ABC"])
    assert list(recognizer.predict([pasted((people[1, 3], 100, 150, 70))])) == ["B"]
    with pytest.warns(FramingWarning, match="picture 3: no face was found"):
        recognizer.fit([*walls[:2], walls[0], pasted()], [*"ABAD"])
    with pytest.raises(qfr.InputError, match="no face was found in picture 0"):
        recognizer.add([pasted()], ["D"])
