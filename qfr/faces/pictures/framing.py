"""Which part of one picture is the face: all of a crop, part of a photograph, or none. Classical.

A gallery's `Framing` knows how its own faces are cropped. A face that the detector finds in a
photograph is moved until it lines up with them, as judged by the correlation of small thumbnails.
That sets only the crop: the name comes from the divergences.
"""

from __future__ import annotations

from functools import cached_property
from itertools import product
from math import ceil, isqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from qfr.faces.pictures.amplitudes import cosine_matrix, separable, unit_rows
from qfr.faces.pictures.detection import Box, find_faces, is_cropped_face
from qfr.faces.pictures.poses import mirrored
from qfr.imaging.pictures import resize

#: The reason that is given for a picture in which the detector sees no face.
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
# The passes of lining up: each one's step, as a share of the head's height, and how many steps it
# tries each way. Of ORL faces pasted on scenes, only 28% are named with no lining up.
_SEARCH_STEPS = (0.06, 3), (0.03, 1), (0.015, 1), (0.007, 1)
# A zoom moves a box's edges only half as far as a shift does, so its steps are longer.
_ZOOM_PER_SHIFT = 1.5
# The weight of the mean face in lining up, beside the most alike face. A wrong box can happen to
# suit one face of many, but not their mean. Without it, Georgia Tech's pasted faces lose 3 points.
_MEAN_FACE_WEIGHT = 0.5


class FacePlace(NamedTuple):
    """Where a picture's face is.

    Attributes:
        box: The largest face. None for a crop, which is used whole, and if there is no face.
        faces: How many faces the picture shows.
    """

    box: Box | None = None
    faces: int = 1

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """The face's pixels, or the whole picture if there is no box."""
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


#: The place of a crop's face, and of a face that is not there.
WHOLE = FacePlace()
NOWHERE = FacePlace(faces=0)


class Framing:
    """How the enrolled faces are cropped: their `intensities`, and their height over width."""

    def __init__(self, intensities: np.ndarray, aspect: float) -> None:
        self.intensities, self.aspect = intensities, aspect
        self.size = isqrt(intensities.shape[1])

    def place(self, picture: np.ndarray) -> FacePlace:
        """Where the face is in a new picture, framed as the enrolled ones are."""
        if min(picture.shape) < MIN_PHOTOGRAPH_SIDE or self.size < MIN_FACE_SIZE:
            return WHOLE
        # Two signs that it is a crop. Both together settle it, and the detector settles one alone.
        alike, same_aspect = self.resembles(picture), has_aspect(picture, self.aspect)
        if alike and same_aspect:
            return WHOLE
        heads = find_faces(picture)
        if not heads:
            return WHOLE if alike or same_aspect or is_cropped_face(picture) else NOWHERE
        if heads[0].fills(picture) and (alike or same_aspect):
            return WHOLE
        return FacePlace(self._lined_up(picture, heads[0]), len(heads))

    def resembles(self, picture: np.ndarray) -> bool:
        """Whether a picture, as a whole, is like one of the enrolled ones."""
        return bool(np.max(self._examples @ patterns(thumbnail(picture))) >= MIN_LIKENESS)

    def _lined_up(self, picture: np.ndarray, head: Box) -> Box:
        """The box near `head` that is most like the enrolled faces, sought from coarse to fine."""
        integral = np.pad(picture.cumsum(axis=0).cumsum(axis=1), [(1, 0), (1, 0)])
        mean_face = unit_rows(self._examples.mean(axis=0))
        (row, column), height = head.centre, head.height
        for step, reach in _SEARCH_STEPS:
            # Every combination of a shift down, a shift across and a zoom is tried.
            offsets = step * np.arange(-reach, reach + 1)
            down, across, zoom = np.array(list(product(offsets, repeat=3))).T
            rows, columns = row + down * height, column + across * height
            heights = height * np.exp(_ZOOM_PER_SHIFT * zoom)
            row_edges = _cell_edges(rows, heights, len(picture))
            column_edges = _cell_edges(columns, heights / self.aspect, picture.shape[1])
            tried = patterns(_cell_means(integral, row_edges, column_edges))
            to_nearest = (tried @ self._examples.T).max(axis=1)
            best = np.argmax(to_nearest + _MEAN_FACE_WEIGHT * (tried @ mean_face))
            row, column, height = rows[best], columns[best], heights[best]
        return Box.around(row, column, height, height / self.aspect)

    @cached_property
    def _examples(self) -> np.ndarray:
        """The patterns of the enrolled faces and of their mirror images."""
        stride = ceil(len(self.intensities) / _MAX_EXAMPLES)
        examples = self.intensities[::stride]
        faces = np.array([thumbnail(row.reshape(self.size, self.size)) for row in examples])
        return patterns(np.vstack([faces, mirrored(faces)]))


def has_aspect(picture: np.ndarray, aspect: float) -> bool:
    """Whether a picture's height over its width is about `aspect`."""
    return bool(abs(np.log(len(picture) / picture.shape[1] / aspect)) < _MAX_ASPECT_GAP)


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """A small square copy of a picture, as one row."""
    return resize(picture, THUMBNAIL_SIDE, THUMBNAIL_SIDE).ravel()


def patterns(thumbnails: np.ndarray) -> np.ndarray:
    """Each thumbnail's *pattern*: a unit vector whose product with another is their correlation.

    It is the cosine transform of the thumbnail's root, with each wave weighted by its frequency.
    Without the weights any two scenes would correlate, as their slowest waves are by far the
    strongest. The constant wave gets weight 0, so brightness and contrast do not matter.
    """
    waves = cosine_matrix(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    spectra = separable(waves, waves, np.sqrt(np.maximum(thumbnails, 0)))
    frequencies = np.hypot(*np.indices(waves.shape)).ravel()
    return unit_rows(spectra * frequencies)


def _cell_edges(centres: np.ndarray, lengths: np.ndarray, end: int) -> np.ndarray:
    """Along one axis of a picture, where the cells of each box's thumbnail begin and end."""
    edges = centres[:, None] + lengths[:, None] * np.linspace(-0.5, 0.5, THUMBNAIL_SIDE + 1)
    # A cell outside the picture becomes a sliver just inside it, and so repeats the edge's pixels.
    slivers = 1e-3 * np.arange(THUMBNAIL_SIDE + 1)
    return np.clip(edges, slivers, end - slivers[::-1])


def _cell_means(integral: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The thumbnail of each box whose cells have these edges, from the picture's integral image.

    Each cell is its exact mean. Points of a blurred picture line faces up less closely.
    """
    corners = np.broadcast_arrays(rows[:, :, None], columns[:, None, :])
    at_corners = ndimage.map_coordinates(integral, corners, order=1)
    sums = np.diff(np.diff(at_corners, axis=1), axis=2)
    areas = np.diff(rows)[:, :, None] * np.diff(columns)[:, None, :]
    return (sums / areas).reshape(len(rows), -1)
