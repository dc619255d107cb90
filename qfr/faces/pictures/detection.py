"""Finding faces in a photograph, with OpenCV's Haar cascade. All classical.

The cascade slides square windows over a picture, and each window that it accepts is a vote for a
face there. A quick scan of the whole picture proposes places. Each is then scanned again, closely,
at one size and contrast. A face then gets many votes, even a dark one, and a wall gets few.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qfr.errors import InputError
from qfr.imaging.pictures import as_grey

#: A head's height over its width, in the crops that qfr makes.
USUAL_ASPECT = 1.2
# The side of the cascade's own window in pixels, and so of the smallest face that it can see.
_WINDOW = 20
# To bound its time, the quick scan shrinks a picture's longer side to at most this many pixels.
_SCAN_SIDE = 480
# In the quick scan and in the close scan, each size of window is this many times the last.
_SCAN_GROWTH, _CLOSE_GROWTH = 1.2, 1.1
# The close scan resizes a proposed face to this many pixels across, in a patch of this many.
_CLOSE_FACE, _CLOSE_PATCH = 40, 72
# A window of the close scan with fewer pixels across than this would not be the proposed face.
_MIN_CLOSE_WINDOW = 34
# The votes that make a place a face. Faces usually get 30 to 70, and the wheels, labels and
# shelves that pass the quick scan under 15.
_MIN_VOTES = 18
# The cascade knows upright faces, so the close scan also tries each place turned by these degrees.
_TILTS = (0, -15, 15)
# A head that covers this share of a picture's area is already cropped.
_MIN_FILL = 0.45
# The side of the cascade's window over that of a crop. The window is a little smaller than a crop
# of a whole head, and larger than one of only eyes, nose and mouth, such as Extended Yale B's.
_WINDOW_OVER_CROP = (0.8, 1.3)


class Box(NamedTuple):
    """A part of a picture, in pixels."""

    top: float
    left: float
    height: float
    width: float

    @classmethod
    def around(cls, row: float, column: float, height: float, width: float) -> Box:
        """The box of this size with this centre."""
        return cls(float(row - height / 2), float(column - width / 2), float(height), float(width))

    @property
    def centre(self) -> tuple[float, float]:
        return self.top + self.height / 2, self.left + self.width / 2

    def holds(self, row: float, column: float) -> bool:
        """Whether this point is inside the box."""
        return 0 <= row - self.top <= self.height and 0 <= column - self.left <= self.width

    def fills(self, picture: np.ndarray) -> bool:
        """Whether a head in this box leaves so little of the picture that it is a crop."""
        return self.height * self.width > _MIN_FILL * picture.size

    def scaled(self, factor: float) -> Box:
        """The same part, in a copy of the picture that is `factor` times as large."""
        return Box(*(factor * length for length in self))

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """This part of a picture. Past an edge, the edge is repeated."""
        rows = np.arange(round(self.top), round(self.top + self.height))
        columns = np.arange(round(self.left), round(self.left + self.width))
        height, width = picture.shape
        return picture[np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))]

    def __str__(self) -> str:
        top, left, height, width = map(round, self)
        return f"{height}x{width} at row {top}, column {left}"


def find_faces(picture: ArrayLike) -> list[Box]:
    """Where the upright, roughly frontal faces in a photograph are.

    Args:
        picture: A grey or colour picture. A face must be 20 pixels across or more, and at least
            a twentieth of the picture's longer side.

    Returns:
        A box (top, left, height, width) around each head, from the largest down. `box.cut(grey)`
        gives its pixels. A box may reach past the picture's edge.

    Examples:
        >>> from skimage.data import astronaut
        >>> from qfr.faces import find_faces
        >>> [box] = find_faces(astronaut())
        >>> box.holds(115, 225)
        True
    """
    grey = as_grey(picture, "the picture")
    if min(grey.shape) < _WINDOW or not grey.any():
        return []
    small, shrink = _shrunk(grey, _SCAN_SIDE)
    # The root lifts a face out of shadow: the cascade passes over windows of low contrast.
    small = np.sqrt(small / grey.max())
    heads: list[Box] = []
    for proposed in _quick_scan(small):
        if any(head.holds(*proposed.centre) for head in heads):
            continue
        if face := _close_scan(small, proposed, _MIN_VOTES):
            heads.append(Box.around(*face.centre, USUAL_ASPECT * face.width, face.width))
    return sorted((head.scaled(shrink) for head in heads), key=lambda head: -head.height)


def is_cropped_face(picture: np.ndarray, min_votes: int = _MIN_VOTES) -> bool:
    """Whether a grey picture, taken as a whole, gets `min_votes` for a face from the close scan."""
    small = np.sqrt(_shrunk(picture, _CLOSE_PATCH)[0])
    row, column = np.divide(small.shape, 2)
    for ratio in _WINDOW_OVER_CROP:
        side = ratio * np.sqrt(small.size)
        if _close_scan(small, Box.around(row, column, side, side), min_votes):
            return True
    return False


def _quick_scan(picture: np.ndarray) -> list[Box]:
    """The squares that may hold a face, from the largest down."""
    # The cascade needs a border around a face, which a tight crop lacks.
    border = min(min(picture.shape) // 8, _WINDOW)
    padded = np.pad((255 * picture / picture.max()).astype(np.uint8), border, mode="edge")
    found = _cascade().detectMultiScale(padded, _SCAN_GROWTH, minNeighbors=1)
    squares = [Box(top - border, left - border, side, side) for left, top, side, _ in found]
    # OpenCV's threads return them in any order, so ties are settled by position.
    return sorted(squares, key=lambda square: (-square.width, square.left, square.top))


def _close_scan(picture: np.ndarray, proposed: Box, min_votes: int) -> Box | None:
    """The mean of the windows that vote for a face near the `proposed` square, if enough do."""
    import cv2

    row, column = proposed.centre
    shrink = proposed.width / _CLOSE_FACE
    # The surround is twice the patch, so that the patch's corners are filled when it is turned.
    side = 2 * _CLOSE_PATCH
    surround = Box.around(row, column, side * shrink, side * shrink).cut(picture)
    surround = _with_face_contrast(cv2.resize(surround, (side, side), interpolation=cv2.INTER_AREA))
    centre = (side - 1) / 2
    for tilt in _TILTS:
        # Turn about the middle of the surround, and keep the patch that is centred there.
        turn = cv2.getRotationMatrix2D((centre, centre), tilt, 1)
        turn = turn - np.array([0, 0, _CLOSE_PATCH / 2])
        patch = cv2.warpAffine(surround, turn, (_CLOSE_PATCH, _CLOSE_PATCH)).astype(np.uint8)
        # The cascade is not symmetric, so the mirror image gives a second opinion. Without it,
        # more hard-lit crops are missed, and more patches of scenes are taken for crops.
        mirror_votes = _votes(np.fliplr(patch).copy())
        mirror_votes[:, 0] *= -1
        votes = np.vstack([_votes(patch), mirror_votes])
        if len(votes) >= min_votes:
            across, down, size = shrink * votes.mean(axis=0)
            across, down = turn[:, :2].T @ [across, down]  # undo the turn
            return Box.around(row + down, column + across, size, size)
    return None


def _with_face_contrast(surround: np.ndarray) -> np.ndarray:
    """A face's surround in 8-bit levels: the face at mid-grey, with two deviations each way."""
    # Only the middle of the face counts, as the corners of its square may be a bright background.
    middle, side = len(surround) / 2, 0.7 * _CLOSE_FACE
    face = Box.around(middle, middle, side, side).cut(surround)
    return np.clip(128 + 65 * (surround - face.mean()) / (face.std() + 1e-12), 0, 255)


def _votes(patch: np.ndarray) -> np.ndarray:
    """A row for each window accepted: its centre's x and y from the patch's middle, and side."""
    smallest = _MIN_CLOSE_WINDOW, _MIN_CLOSE_WINDOW
    found = _cascade().detectMultiScale(patch, _CLOSE_GROWTH, minNeighbors=0, minSize=smallest)
    left, top, side, _ = np.reshape(found, (-1, 4)).T
    to_centre = (side - len(patch)) / 2
    return np.column_stack([left + to_centre, top + to_centre, side])


def _shrunk(picture: np.ndarray, max_side: int) -> tuple[np.ndarray, float]:
    """The picture with no side over `max_side`, and how many times smaller that makes it."""
    import cv2

    shrink = max(1.0, max(picture.shape) / max_side)
    height, width = (max(round(side / shrink), 1) for side in picture.shape)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), shrink


@cache
def _cascade() -> Any:
    """OpenCV's detector of frontal faces, loaded on first use."""
    cv2: Any = import_module("cv2")

    # All of OpenCV's wheels install as cv2, so one overwrites or removes another's files.
    if hasattr(cv2, "CascadeClassifier") and hasattr(cv2, "data"):
        path = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt.xml")
        if path.is_file():
            return cv2.CascadeClassifier(str(path))
    raise InputError(
        "this OpenCV has no face detector, as another of its wheels is installed over the one "
        "that qfr needs. Run: pip uninstall -y opencv-python opencv-python-headless && "
        "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
    )
