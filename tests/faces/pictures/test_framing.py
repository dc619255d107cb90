import numpy as np
import pytest
from skimage import data
from skimage.transform import resize

import qfr
from qfr.faces.pictures.cropping import FramingWarning, crops_to_enrol
from qfr.faces.pictures.framing import WHOLE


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
    assert found.reasons == ["", "", "", "no face was found in it"]
    np.testing.assert_allclose(found.places[1].box, (130, 200, 60, 60), atol=4)
    assert not recognizer.set_params(detect=False).identify([pasted(one)]).known.any()


def test_crops_are_left_alone(orl):
    assert set(crops_to_enrol(orl.images, np.array(orl.labels)).places) == {WHOLE}
    recognizer = qfr.FaceRecognizer(16, classical=True).fit(orl.images[:50:5], orl.labels[:50:5])
    assert set(recognizer.identify(orl.images[1::20]).places) == {WHOLE}


def test_enrolment_from_photographs(people):
    walls = [pasted((people[one, 0], 40 + 20 * one, 30 * one + 30, 80)) for one in range(3)]
    walls[2] = pasted((people[2, 0], 30, 40, 100), (people[0, 1], 140, 220, 50))
    recognizer = qfr.FaceRecognizer(16, classical=True)
    with pytest.warns(FramingWarning, match="picture 2 shows 2 faces"):
        recognizer.fit(walls, [*"ABC"])
    assert list(recognizer.predict([pasted((people[1, 3], 100, 150, 70))])) == ["B"]
    with pytest.warns(FramingWarning, match="picture 0: no face was found in it, so it was left"):
        recognizer.fit([pasted(), *walls[:2]], [*"AAB"])
    assert list(recognizer.gallery_.labels) == [*"AB"]
    # The second has the shape of the enrolled crops.
    for wall in (pasted(), pasted()[:120, :100]):
        with pytest.raises(qfr.InputError, match="no face was found in picture 0"):
            recognizer.add([wall], ["D"])


def test_lining_up_finds_where_a_face_was_pasted(orl):
    faces = np.reshape(orl.images, (40, 10, 112, 92))
    twin = qfr.FaceRecognizer(16, classical=True, detect=False)
    framing = twin.fit(np.vstack(faces[:10, :5]), np.repeat(range(10), 5)).gallery_.framing
    misses = []
    for index, face in enumerate(np.vstack(faces[:10, 8:])):
        height = 60 + 4 * index
        box = framing.place(pasted((face, 20, 20, height))[:170, :170]).box
        misses.append(np.subtract(box[:3], (20, 20, height)) / height)
    # With no pull towards the mean face, it is 0.0253.
    assert np.abs(misses).mean() == pytest.approx(0.0229, abs=0.001)
