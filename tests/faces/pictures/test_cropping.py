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


def missed_crop(orl, index):
    """A crop in which the detector sees no face, as it sees none in many under hard light."""
    return np.flipud(orl.images[index])


@pytest.mark.parametrize(("clear", "place"), [(2, WHOLE), (3, NOWHERE)])
@pytest.mark.filterwarnings("ignore::qfr.faces.pictures.cropping.FramingWarning")
def test_a_missed_crop_is_left_out_only_beside_three_clear_ones(clear, place, orl):
    pictures = [*orl.images[: 10 * clear : 10], missed_crop(orl, 50)]
    assert crops_to_enrol(pictures, range(clear + 1)).places[-1] == place


def test_missed_crops_of_different_people_that_are_alike_are_kept(orl):
    pictures = [*orl.images[:30:10], missed_crop(orl, 50), missed_crop(orl, 50) ** 2]
    assert crops_to_enrol(pictures, [*"ABCDE"]).places == [WHOLE] * 5
    with pytest.warns(FramingWarning, match="any picture of D"):
        assert crops_to_enrol(pictures, [*"ABCDD"]).places[3:] == [NOWHERE] * 2


def test_a_photograph_with_the_aspect_of_the_crops_is_cut(orl):
    photograph = data.astronaut().mean(axis=2)[:, : 512 * 92 // 112]
    *crops, place = crops_to_enrol([*orl.images[:20:10], photograph], [*"ABC"]).places
    assert crops == [WHOLE, WHOLE]
    assert place.box.centre == pytest.approx((116, 224), abs=10)
