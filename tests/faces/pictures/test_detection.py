import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from skimage import data
from skimage.transform import resize

import qfr
from qfr.faces import find_faces
from qfr.faces.pictures import detection
from qfr.faces.pictures.detection import is_cropped_face

#: The astronaut's head, in her picture of 512 pixels.
HEAD = 51, 170, 130, 108


@pytest.mark.parametrize("side", [200, 512, 768, 2000])
def test_the_box_is_in_the_pictures_own_pixels(side):
    [box] = find_faces(cv2.resize(data.astronaut(), (side, side), interpolation=cv2.INTER_AREA))
    np.testing.assert_allclose(box.scaled(512 / side), HEAD, atol=6)


@pytest.mark.parametrize(
    "change",
    [
        lambda grey: grey * 1e-6,
        lambda grey: np.where(np.arange(512) < 400, grey / 12, 255),
        lambda grey: cv2.warpAffine(grey, cv2.getRotationMatrix2D((224, 122), 15, 1), (512, 512)),
    ],
    ids=["other units", "backlit", "tilted"],
)
def test_a_harder_portrait(change):
    [box] = find_faces(change(data.astronaut().mean(axis=2)))
    assert box.centre == pytest.approx((116, 224), abs=10)


def test_faces_come_from_the_largest_down():
    with get_sample_data("grace_hopper.jpg") as file:
        both = np.hstack([data.astronaut(), np.asarray(Image.open(file))[:512]])
    larger, smaller = find_faces(both)
    assert larger.holds(220, 512 + 265)
    assert smaller.holds(122, 224)


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "coins", "clock", "page"])
def test_a_scene_has_no_face(name):
    assert find_faces(getattr(data, name)()) == []


@pytest.mark.parametrize("picture", [np.zeros((99, 99)), np.ones((99, 99)), np.ones((25, 9000))])
def test_a_blank_has_no_face(picture):
    assert find_faces(picture) == []


def test_another_wheel_of_opencv_gets_the_upgrade_step(monkeypatch):
    monkeypatch.setattr(detection, "_cascade", detection._cascade.__wrapped__)
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with pytest.raises(qfr.InputError, match=r"pip uninstall .* opencv-contrib-python-headless"):
        find_faces(data.astronaut())


def test_crops_of_only_eyes_nose_and_mouth_are_seen(lfw):
    crops = [resize(face[5:23, 5:20], (80, 80)) for face in lfw[:20]]
    # A window of the size that suits a whole head sees 12.
    assert sum(is_cropped_face(crop, 3) for crop in crops) == pytest.approx(16, abs=1)


def test_a_crop_and_its_mirror_image_are_judged_alike(lfw):
    crops = [resize(face, (72, 72)) for face in lfw[:10]]
    seen = [is_cropped_face(crop, 40) for crop in crops]
    assert 0 < sum(seen) < len(crops)
    assert [is_cropped_face(np.fliplr(crop), 40) for crop in crops] == seen
