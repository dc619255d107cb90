import numpy as np
import pytest
from skimage import data
from skimage.transform import resize

import qfr
from qfr.faces.pictures.cropping import FramingWarning, crops_to_enrol
from qfr.faces.pictures.framing import NOWHERE, WHOLE
from qfr.imaging.ghost import ghost_images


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


@pytest.mark.parametrize("photons", [None, 3000])
def test_tight_crops_and_their_ghost_images_are_left_alone(photons, lfw):
    crops = [resize(face, (80, 80)) for face in lfw[:30]]
    crops = ghost_images(crops, photons, 0) if photons else crops
    assert set(crops_to_enrol(crops, np.arange(30)).places) == {WHOLE}


@pytest.mark.parametrize("shape", [(112, 92), (400, 600)])
def test_a_cup_among_crops_is_left_out(shape, orl):
    cup = resize(data.coffee().mean(axis=2), shape)
    with pytest.warns(FramingWarning, match="any picture of cup, who was left out"):
        crops = crops_to_enrol([*orl.images[:30:5], cup, cup], np.array([*"AABBCC", "cup", "cup"]))
    assert crops.places == [WHOLE] * 6 + [NOWHERE] * 2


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


def test_pictures_of_no_face_are_enrolled_only_with_detection_off(rng):
    pictures = [data.coffee().mean(axis=2), data.rocket().mean(axis=2), rng.poisson(2, (80, 80))]
    with pytest.raises(qfr.InputError, match="in picture 0, picture 1, picture 2, which leaves"):
        qfr.FaceRecognizer(8, classical=True).fit(pictures, [*"ABC"])
    recognizer = qfr.FaceRecognizer(8, classical=True, detect=False).fit(pictures, [*"ABC"])
    assert list(recognizer.classes_) == [*"ABC"]
