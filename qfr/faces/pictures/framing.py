"""Which part of each picture is the face: all of a crop, part of a photograph, or none. Classical.

The detector misses some crops, such as dark or turned faces, so a crop is judged with the help of
its set. A face in a photograph is moved until it lines up with the enrolled pictures. That sets
only the crop: the name comes from the divergences.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.fft import dct

from qfr.errors import InputError
from qfr.faces.labels import as_labels
from qfr.faces.pictures.amplitudes import as_pictures, unit_rows
from qfr.faces.pictures.detection import Box, find_faces, is_cropped_face
from qfr.faces.pictures.exposure import counted_photons
from qfr.faces.pictures.poses import mirrored
from qfr.imaging.pictures import resize

NO_FACE = "no face was found in it"
# A smaller picture has no room for both a face that the detector can see and a background.
_MIN_PHOTOGRAPH_SIDE = 64
# A head that fills this share of a picture's area is already cropped.
_MIN_FILL = 0.45
# So many pictures tell a set of crops from a set of photographs.
_SAMPLE = 12
# Even under hard light, the detector sees this share of a set's crops.
_MIN_SEEN = 0.15
# The detector's windows that speak for a crop, and that make it a clear one. Hardly a scene gets
# the first, and nearly every evenly lit face the second.
_CROP_VOTES, _CLEAR_VOTES = 3, 12
# Pictures are compared at this many pixels a side.
_GRID = 16
# Two pictures are alike from this correlation on. Between unrelated scenes its standard
# deviation is about 0.08, so this is five of them.
_MIN_LIKENESS = 0.4
# Crops are alike only if the logs of their aspects differ by less than this.
_MAX_ASPECT_GAP = 0.1
# Lining up is as good with this many of the enrolled pictures as with more.
_MAX_EXAMPLES = 1000
# The steps of lining up, as shares of the head's height, and how many are taken each way.
_SEARCH_STEPS = (0.06, 3), (0.03, 1), (0.015, 1), (0.007, 1)


class FramingWarning(UserWarning):
    """A photograph to be enrolled shows several faces, or none and was left out."""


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

    def place(self, picture: np.ndarray) -> FacePlace:
        """The face in one more picture, framed as the enrolled ones are."""
        if min(picture.shape) < _MIN_PHOTOGRAPH_SIDE or isqrt(self.intensities.shape[1]) < 8:
            return WHOLE
        alike = self.resembles(picture)
        shaped = abs(np.log(_aspect(picture) / self.aspect)) < _MAX_ASPECT_GAP
        if alike and shaped:
            return WHOLE
        heads = find_faces(picture)
        if not heads:
            return WHOLE if alike or shaped or is_cropped_face(picture) else NOWHERE
        if _fills(heads[0], picture) and (alike or shaped):
            return WHOLE
        return FacePlace(self._lined_up(picture, heads[0]), len(heads))

    def resembles(self, picture: np.ndarray) -> bool:
        """Whether a picture, as a whole, is like one of the enrolled ones."""
        return self._likeness(_patterns(_thumbnail(picture)[None]))[0] >= _MIN_LIKENESS

    def _lined_up(self, picture: np.ndarray, head: Box) -> Box:
        """The box near `head` that is most like one enrolled face, and partly like their mean."""
        sums = np.pad(picture.cumsum(axis=0).cumsum(axis=1), [(1, 0), (1, 0)])
        mean = unit_rows(self._examples.mean(axis=0))
        row, column, height = *head.centre, head.height
        for step, reach in _SEARCH_STEPS:
            down, across, zoom = step * (np.indices((2 * reach + 1,) * 3).reshape(3, -1) - reach)
            # A zoom moves the edges only half as far as a shift does, so its steps are longer.
            tried = np.column_stack(
                [row + down * height, column + across * height, height * np.exp(1.5 * zoom)]
            )
            patterns = _patterns(self._thumbnails(sums, tried))
            row, column, height = tried[np.argmax(self._likeness(patterns) + patterns @ mean / 2)]
        return Box.around(row, column, height, height / self.aspect)

    def _thumbnails(self, sums: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The thumbnail at each row, column and height, from the picture's running sums."""
        edges = places[:, 2:] * np.linspace(-0.5, 0.5, _GRID + 1)
        rows, columns = places[:, :1] + edges, places[:, 1:2] + edges / self.aspect
        # A cell that lies past an edge shrinks to a sliver inside it.
        sliver = 1e-3 * np.arange(_GRID + 1)
        rows, columns = (
            np.clip(at, sliver, end - 1 - sliver[::-1])
            for at, end in zip((rows, columns), sums.shape, strict=True)
        )
        corners = np.broadcast_arrays(rows[:, :, None], columns[:, None])
        cells = np.diff(np.diff(ndimage.map_coordinates(sums, corners, order=1), axis=1), axis=2)
        areas = np.diff(rows)[:, :, None] * np.diff(columns)[:, None]
        return (cells / areas).reshape(len(places), -1)

    def _likeness(self, patterns: np.ndarray) -> np.ndarray:
        """Each pattern's correlation with the enrolled face that is most like it."""
        return (patterns @ self._examples.T).max(axis=1)

    @cached_property
    def _examples(self) -> np.ndarray:
        """The patterns of the enrolled faces and of their mirror images."""
        size = isqrt(self.intensities.shape[1])
        examples = self.intensities[:: -(-len(self.intensities) // _MAX_EXAMPLES)]
        faces = np.array([_thumbnail(row.reshape(size, size)) for row in examples])
        return _patterns(np.vstack([faces, mirrored(faces)]))


class Crops(NamedTuple):
    """The `faces` to enrol and their `labels`; and the `places` of all the pictures given."""

    faces: list[np.ndarray]
    labels: np.ndarray
    places: list[FacePlace]


def crops_to_enrol(
    images: Iterable[ArrayLike],
    labels: ArrayLike,
    names: Sequence[Any] | None = None,
    framing: Framing | None = None,
    detect: bool = True,
) -> Crops:
    """The face in each picture of a new gallery, or of one with this `framing`.

    A picture with no face is left out. A warning names it, and each that shows several.
    """
    pictures = list(as_pictures(images))
    if not pictures:
        raise InputError("there are no pictures")
    labels = as_labels(labels, len(pictures))
    if names is None:
        names = [f"picture {index}" for index in range(len(pictures))]
    if len(names) != len(pictures):
        raise InputError(f"there are {len(pictures)} pictures, and {len(names)} names for them")
    if not detect:
        return Crops(pictures, labels, [WHOLE] * len(pictures))
    places = _places_in_set(pictures, labels)
    if framing:
        places = [_reframed(*pair, framing) for pair in zip(pictures, places, strict=True)]
    _warn_or_refuse(places, labels.tolist(), names, least_people=1 if framing else 2)
    kept = [index for index, place in enumerate(places) if place.faces]
    return Crops([places[index].cut(pictures[index]) for index in kept], labels[kept], places)


def _warn_or_refuse(
    places: list[FacePlace], labels: list[Any], names: Sequence[Any], least_people: int
) -> None:
    people = {label for label, place in zip(labels, places, strict=True) if place.faces}
    if NOWHERE in places and len(people) < least_people:
        missed = [str(name) for name, place in zip(names, places, strict=True) if not place.faces]
        listed = ", ".join(missed if len(missed) <= 4 else [*missed[:3], f"{len(missed) - 3} more"])
        raise InputError(
            f"no face was found in {listed}, which leaves too few people to enrol; "
            "if these are cropped faces, turn detection off"
        )
    for name, label, place in zip(names, labels, places, strict=True):
        if place.faces > 1:
            message = f"{name} shows {place.faces} faces, and the largest was enrolled"
        elif place.faces:
            continue
        elif label in people:
            message = f"{name}: {NO_FACE}, so it was left out"
        else:
            message = f"{name}: {NO_FACE} or in any picture of {label}, who was left out"
        warnings.warn(message, FramingWarning, stacklevel=3)


def _reframed(picture: np.ndarray, place: FacePlace, framing: Framing) -> FacePlace:
    """A face's place for a gallery that exists, whose pictures can speak for a missed crop."""
    if not place.faces:
        return WHOLE if framing.resembles(picture) else NOWHERE
    framed = WHOLE if _is_dim(picture) else framing.place(picture)
    return framed if framed.faces else place


def _places_in_set(pictures: Sequence[np.ndarray], labels: np.ndarray) -> list[FacePlace]:
    """Photographs are all cut to the head, and in a set that is mostly crops those stay whole."""

    @cache
    def detected(index: int) -> FacePlace:
        heads = find_faces(pictures[index])
        return FacePlace(heads[0], len(heads)) if heads else NOWHERE

    @cache
    def is_crop(index: int) -> bool:
        picture = pictures[index]
        if _is_unreadable(picture):
            return True
        if head := detected(index).box:
            return _fills(head, picture)
        return is_cropped_face(picture, _CROP_VOTES)

    if all(map(_is_unreadable, pictures)):
        return [WHOLE] * len(pictures)
    everyone = range(len(pictures))
    sample = np.random.default_rng(0).permutation(everyone)[:_SAMPLE].tolist()
    crops = [index for index in sample if is_crop(index)]
    photographs = [index for index in sample if not is_crop(index) and detected(index).faces]
    if len(crops) < max(len(photographs), _MIN_SEEN * len(sample)):
        return [detected(index) for index in everyone]

    shapes = np.log([picture.shape for picture in pictures])
    gaps = shapes[:, None] - shapes[crops]
    # Crops of one set have about one aspect, and sizes within a factor of two.
    shaped = (np.ptp(gaps, axis=2) < _MAX_ASPECT_GAP) & (np.abs(gaps[..., 0]) < np.log(2))
    shaped = shaped.any(axis=1)
    # The detector's silence about one crop means something only if it sees the others clearly.
    can_judge = len(crops) > 2 and all(is_cropped_face(pictures[i], _CLEAR_VOTES) for i in crops)
    patterns = cache(lambda: _patterns(np.array([_thumbnail(picture) for picture in pictures])))

    def stays_whole(index: int) -> bool:
        if _is_unreadable(pictures[index]):
            return True
        if not shaped[index]:
            return is_crop(index)
        if not can_judge:
            return True
        alike = np.flatnonzero(patterns() @ patterns()[index] >= _MIN_LIKENESS)
        # Pictures of one wall are alike too, but they are not given as different people.
        if (labels[alike] != labels[index]).any():
            return True
        return any(is_cropped_face(pictures[one], _CROP_VOTES) for one in alike.tolist())

    return [WHOLE if stays_whole(index) else detected(index) for index in everyone]


def _is_unreadable(picture: np.ndarray) -> bool:
    """The detector misses too many small or dim faces to judge them, so they count as crops."""
    return min(picture.shape) < _MIN_PHOTOGRAPH_SIDE or _is_dim(picture)


def _is_dim(picture: np.ndarray) -> bool:
    """Whether a picture shows photon noise, and something besides."""
    photons = counted_photons(picture, None)
    if photons is None:
        return False
    # Noise alone would give cells of a thumbnail a variance that equals their mean count.
    cells = _thumbnail(picture) * photons / picture.mean() / _GRID**2
    return bool(cells.var() > 1.5 * cells.mean())


def _fills(head: Box, picture: np.ndarray) -> bool:
    return head.height * head.width > _MIN_FILL * picture.size


def _aspect(picture: np.ndarray) -> float:
    return len(picture) / picture.shape[1]


def _thumbnail(picture: np.ndarray) -> np.ndarray:
    return resize(picture, _GRID, _GRID).ravel()


def _patterns(thumbnails: np.ndarray) -> np.ndarray:
    """Unit vectors whose products are correlations, whatever the brightness and contrast."""
    return unit_rows(np.sqrt(np.maximum(thumbnails, 0)) @ _scene_whitening())


@cache
def _scene_whitening() -> np.ndarray:
    """In ordinary scenes, a wave's amplitude falls as its frequency rises. This evens them out."""
    waves = dct(np.eye(_GRID), axis=0, norm="ortho")
    return np.kron(waves, waves).T * np.hypot(*np.indices((_GRID, _GRID))).ravel() ** 1.3
