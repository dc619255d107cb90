import pytest
from skimage.data import brick

import qfr


def test_a_claimed_name(enrol, people):
    recognizer = enrol()
    assert recognizer.verify(people[1, 3], "B")
    found = recognizer.verify(people[[0, 1, 7], 3], "A")
    assert list(found) == [True, False, False]
    assert found.margins[0] > 0.1 * found.divergences[0]
    assert (found.margins[1:] < 0).all()
    assert found.reasons[:2] == ["", "it is taken for B"]
    assert found.reasons[2].startswith("nobody is within its limit")
    with pytest.raises(qfr.InputError, match="nobody called 'Z'"):
        recognizer.verify(people[0, 0], "Z")


def test_two_pictures(enrol, people):
    recognizer = enrol()
    pairs = recognizer.verify(people[[6, 6, 0, 0], 0], people[[6, 7, 0, 1], 3])
    assert list(pairs) == [True, False, True, False]
    assert list(pairs.margins > 0) == [not reason for reason in pairs.reasons] == list(pairs)
    assert list(recognizer.classes_) == [*"ABCDE"]
    wall = brick()[:100, :150]
    assert not recognizer.verify(wall, wall)
