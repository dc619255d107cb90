"""Which part of one picture is the face: all of a crop, part of a photograph, or none. Classical.

A gallery's `Framing` knows how its own faces are cropped. A face that the detector finds in a
photograph is moved until it lines up with them. That sets only the crop: the name comes from the
divergences.
"""

from __future__ import annotations

from functools import cached_property
from math import ceil, isqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from qfr.faces.pictures.amplitudes import cosine_matrix, separable, unit_rows
from qfr.faces.pictures.detection import Box, find_faces, is_cropped_face
from qfr.faces.pictures.poses import mirrored
from qfr.imaging.pictures import resize

NO_FACE = "no face was found in it"
#: A smaller picture has no room for both a face that the detector can see and a background.
MIN_PHOTOGRAPH_SIDE = 64
#: With fewer pixels a side, a face is itself nearly blank, and no picture can be told from one.
MIN_FACE_SIZE = 8
#: Pictures are compared as thumbnails of this many pixels a side.
THUMBNAIL_SIDE = 16
#: Two pictures are alike from this correlation on. Between unrelated scenes its standard
#: deviation is about 0.08, so this is five of them.
MIN_LIKENESS = 0.4
# Two pictures are of one shape if the logs of their aspects differ by less than this.
_MAX_ASPECT_GAP = 0.1
# To bound its time, lining up uses at most this many of the enrolled pictures.
_MAX_EXAMPLES = 1000
# The steps of lining up, as shares of the head's height, and how many are taken each way. Of ORL
# faces pasted on scenes, 28% are named with no lining up, and a finer step adds nothing.
_SEARCH_STEPS = (0.06, 3), (0.03, 1), (0.015, 1)


class FacePlace(NamedTuple):
    """Where a picture's face is.

    Attributes:
        box: The largest face. None for a crop, which is used whole, and if there is no face.
        faces: How many faces the picture shows.
    """

    box: Box | None = None
    faces: int = 1

    def cut(self, picture: np.ndarray) -> np.ndarray:
        return self.box.cut(picture) if self.box else picture

    def scaled(self, factor: float) -> FacePlace:
        """The same place, in a copy of the picture that is `factor` times as large."""
        return FacePlace(self.box.scaled(factor) if self.box else None, self.faces)

    def to_dict(self) -> dict[str, Any]:
        return {"box": self.box._asdict() if self.box else None, "faces": self.faces}

    def __str__(self) -> str:
        if self.faces > 1:
            return f"the largest of {self.faces} faces is {self.box}"
        return f"the face is {self.box}" if self.box else ""


WHOLE, NOWHERE = FacePlace(), FacePlace(None, 0)


class Framing:
    """How the enrolled faces are cropped: their `intensities`, and their height over width."""

    def __init__(self, intensities: np.ndarray, aspect: float) -> None:
        self.intensities, self.aspect = intensities, aspect
        self.size = isqrt(intensities.shape[1])

    def place(self, picture: np.ndarray) -> FacePlace:
        """The face in one more picture, framed as the enrolled ones are."""
        if min(picture.shape) < MIN_PHOTOGRAPH_SIDE or self.size < MIN_FACE_SIZE:
            return WHOLE
        alike, shaped = self.resembles(picture), has_aspect(picture, self.aspect)
        if alike and shaped:
            return WHOLE
        heads = find_faces(picture)
        if not heads:
            return WHOLE if alike or shaped or is_cropped_face(picture) else NOWHERE
        if heads[0].fills(picture) and (alike or shaped):
            return WHOLE
        return FacePlace(self._lined_up(picture, heads[0]), len(heads))

    def resembles(self, picture: np.ndarray) -> bool:
        """Whether a picture, as a whole, is like one of the enrolled ones."""
        return bool(np.max(self._examples @ patterns(thumbnail(picture))) >= MIN_LIKENESS)

    def _lined_up(self, picture: np.ndarray, head: Box) -> Box:
        """The box near `head` that is most like an enrolled face, sought from coarse to fine."""
        # After this blur, one point stands for the mean of a thumbnail's cell.
        blurred = ndimage.uniform_filter(picture, 2 * int(head.height / THUMBNAIL_SIDE / 2) + 1)
        cells = (np.indices((THUMBNAIL_SIDE,) * 2).reshape(2, 1, -1) + 0.5) / THUMBNAIL_SIDE - 0.5
        row, column, height = *head.centre, head.height
        for step, reach in _SEARCH_STEPS:
            down, across, zoom = step * (np.indices((2 * reach + 1,) * 3).reshape(3, -1, 1) - reach)
            rows, columns = row + down * height, column + across * height
            # A zoom moves the edges only half as far as a shift does, so its steps are longer.
            heights = height * np.exp(1.5 * zoom)
            points = np.array(
                [rows + heights * cells[0], columns + heights / self.aspect * cells[1]]
            )
            tried = ndimage.map_coordinates(blurred, points - 0.5, order=1, mode="nearest")
            best = (patterns(tried) @ self._examples.T).max(axis=1).argmax()
            row, column, height = rows[best, 0], columns[best, 0], heights[best, 0]
        return Box.around(row, column, height, height / self.aspect)

    @cached_property
    def _examples(self) -> np.ndarray:
        """The patterns of the enrolled faces and of their mirror images."""
        examples = self.intensities[:: ceil(len(self.intensities) / _MAX_EXAMPLES)]
        faces = np.array([thumbnail(row.reshape(self.size, self.size)) for row in examples])
        return patterns(np.vstack([faces, mirrored(faces)]))


def has_aspect(picture: np.ndarray, aspect: float) -> bool:
    """Whether a picture's height over its width is about `aspect`."""
    return bool(abs(np.log(len(picture) / picture.shape[1] / aspect)) < _MAX_ASPECT_GAP)


def thumbnail(picture: np.ndarray) -> np.ndarray:
    return resize(picture, THUMBNAIL_SIDE, THUMBNAIL_SIDE).ravel()


def patterns(thumbnails: np.ndarray) -> np.ndarray:
    """Unit vectors whose products are correlations, whatever the brightness and contrast.

    In ordinary scenes a wave's amplitude falls as one over its frequency, so any two look alike.
    Weighting each wave by its frequency evens that out.
    """
    waves = cosine_matrix(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    spectra = separable(waves, waves, np.sqrt(np.maximum(thumbnails, 0)))
    return unit_rows(spectra * np.hypot(*np.indices(waves.shape)).ravel())
