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
# Pictures are scanned with their longer side at most this, for faces of at least the cascade's
# own window. Each further size of window is this many times the last.
_SCAN_SIDE, _WINDOW, _SCAN_GROWTH = 480, 20, 1.2
# The close scan sees a place at this many pixels across, in a patch of this many.
_CLOSE_FACE, _CLOSE_PATCH = 40, 72
# The close scan's windows that must accept a place. Faces usually get 15 to 35, and the wheels,
# labels and shelves that pass the quick scan under 8.
_MIN_VOTES = 9
# The cascade knows upright faces, so the close scan also tries each place turned by these degrees.
_TILTS = (0, -15, 15)
# A head that covers this share of a picture's area is already cropped.
_MIN_FILL = 0.45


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
        return 0 <= row - self.top <= self.height and 0 <= column - self.left <= self.width

    def fills(self, picture: np.ndarray) -> bool:
        """Whether a head in this box leaves so little of the picture that it is a crop."""
        return self.height * self.width > _MIN_FILL * picture.size

    def scaled(self, factor: float) -> Box:
        """The same part, in a copy of the picture that is `factor` times as large."""
        return Box(*(factor * length for length in self))

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """That part. Past an edge, the edge is repeated."""
        axes = zip(self[:2], self[2:], picture.shape, strict=True)
        indices = [np.clip(np.arange(round(at), round(at + n)), 0, end - 1) for at, n, end in axes]
        return picture[np.ix_(*indices)]

    def __str__(self) -> str:
        top, left, height, width = map(round, self)
        return f"{height}x{width} at row {top}, column {left}"


def find_faces(picture: ArrayLike) -> list[Box]:
    """Where the upright, roughly frontal faces in a photograph are.

    Args:
        picture: A grey or colour picture. A face must be 20 pixels across or more, and at least
            a twentieth of the picture's longer side.

    Returns:
        A box (top, left, height, width) round each head, from the largest down. `box.cut(grey)`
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
    shrink = max(1.0, max(grey.shape) / _SCAN_SIDE)
    # The root lifts a face out of shadow: the cascade passes over windows of low contrast.
    small = np.sqrt(_shrunk(grey, shrink) / grey.max())
    # The cascade needs a border round a face, which a tight crop lacks.
    border = min(min(small.shape) // 8, _WINDOW)
    padded = np.pad((255 * small / small.max()).astype(np.uint8), border, mode="edge")
    squares = _cascade().detectMultiScale(padded, _SCAN_GROWTH, minNeighbors=1)
    heads: list[Box] = []
    for left, top, side, _ in sorted(squares, key=lambda square: (-square[2], *square)):
        row, column = top - border + side / 2, left - border + side / 2
        if any(head.holds(row, column) for head in heads):
            continue
        if face := _confirmed(small, row, column, side, _MIN_VOTES):
            heads.append(Box.around(*face[:2], USUAL_ASPECT * face[2], face[2]))
    return sorted((head.scaled(shrink) for head in heads), key=lambda head: -head.height)


def is_cropped_face(picture: np.ndarray, votes: int = _MIN_VOTES) -> bool:
    """Whether so many of the close scan's windows accept a grey picture, as a whole, as a face."""
    small = np.sqrt(_shrunk(picture, max(1.0, max(picture.shape) / _CLOSE_PATCH)))
    row, column = np.divide(small.shape, 2)
    # The cascade's window is a little smaller than a whole head.
    return _confirmed(small, row, column, 0.8 * np.sqrt(small.size), votes) is not None


def _confirmed(
    picture: np.ndarray, row: float, column: float, side: float, votes: int
) -> tuple[float, float, float] | None:
    """The centre and side of the face near a proposed one, if so many windows accept it."""
    import cv2

    shrink, middle = side / _CLOSE_FACE, _CLOSE_PATCH / 2
    # Twice the patch, so that its corners are still filled when it is turned.
    reach = 2 * _CLOSE_PATCH * shrink
    surround = Box.around(row, column, reach, reach).cut(picture)
    surround = cv2.resize(surround, (2 * _CLOSE_PATCH,) * 2, interpolation=cv2.INTER_AREA)
    # The middle of the face sets the contrast, as the corners may be a bright background.
    # It gets a mean of mid-grey, and two standard deviations each way span the 8 bits.
    face = Box.around(_CLOSE_PATCH, _CLOSE_PATCH, *[0.7 * _CLOSE_FACE] * 2).cut(surround)
    surround = np.clip(128 + 65 * (surround - face.mean()) / (face.std() + 1e-12), 0, 255)
    least = round(0.85 * _CLOSE_FACE)  # a smaller window would not be the proposed face
    for tilt in _TILTS:
        # Turn about the middle of the surround, and keep the patch that is centred there.
        turn = cv2.getRotationMatrix2D((_CLOSE_PATCH - 0.5,) * 2, tilt, 1)
        turn = turn - np.array([0, 0, middle])
        patch = cv2.warpAffine(surround, turn, (_CLOSE_PATCH,) * 2).astype(np.uint8)
        found = _cascade().detectMultiScale(patch, 1.1, minNeighbors=0, minSize=(least, least))
        if len(found) >= votes:
            left, top, size, _ = np.mean(found, axis=0)
            across, down = turn[:, :2].T @ (np.array([left, top]) + size / 2 - middle)
            return row + shrink * down, column + shrink * across, shrink * size
    return None


def _shrunk(picture: np.ndarray, shrink: float) -> np.ndarray:
    import cv2

    height, width = (max(round(side / shrink), 1) for side in picture.shape)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


@cache
def _cascade() -> Any:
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
