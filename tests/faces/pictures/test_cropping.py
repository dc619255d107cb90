import numpy as np
import pytest
from skimage import data
from skimage.transform import resize

import qfr
from qfr.faces.pictures.cropping import FramingWarning, crops_to_enrol
from qfr.faces.pictures.framing import NOWHERE, WHOLE
from qfr.imaging.ghost import ghost_images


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


def test_pictures_of_no_face_are_enrolled_only_with_detection_off(rng):
    pictures = [data.coffee().mean(axis=2), data.rocket().mean(axis=2), rng.poisson(2, (80, 80))]
    with pytest.raises(qfr.InputError, match="in picture 0, picture 1, picture 2, which leaves"):
        qfr.FaceRecognizer(8, classical=True).fit(pictures, [*"ABC"])
    recognizer = qfr.FaceRecognizer(8, classical=True, detect=False).fit(pictures, [*"ABC"])
    assert list(recognizer.classes_) == [*"ABC"]


def test_notices_call_pictures_by_their_names(orl):
    pictures, twin = (
        [*orl.images[:30:10], data.coffee().mean(axis=2)],
        qfr.FaceRecognizer(8, classical=True),
    )
    with pytest.warns(FramingWarning, match="cup.png: no face was found in it, so it was left out"):
        twin.fit(pictures, [*"ABCC"], names=["a.png", "b.png", "c.png", "cup.png"])
    assert twin.places_ == [WHOLE, WHOLE, WHOLE, NOWHERE]
    with pytest.raises(qfr.InputError, match="4 pictures, and 1 names"):
        twin.fit(pictures, [*"ABCC"], names=["a.png"])
