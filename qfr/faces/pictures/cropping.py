"""Finding the face in each of the pictures to enrol, which are judged as a set. All classical.

A picture is either a *crop*, which shows only a face and is stored whole, or a *photograph*, from
which the face is cut. One with no face must not be enrolled, yet the detector misses many crops,
such as dark or turned ones. So a sample first tells a set of crops from a set of photographs. Among
crops, a picture is left out only if the detector sees the sampled ones clearly, and sees neither it
nor any picture like it.
"""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qfr.errors import InputError
from qfr.faces.labels import as_labels
from qfr.faces.pictures import framing
from qfr.faces.pictures.amplitudes import as_pictures
from qfr.faces.pictures.detection import find_faces, is_cropped_face
from qfr.faces.pictures.exposure import counted_photons
from qfr.faces.pictures.framing import NO_FACE, NOWHERE, WHOLE, FacePlace, Framing

# This many pictures tell a set of crops from a set of photographs. Each costs the detector's time.
_SAMPLE_SIZE = 12
# A set is of crops only if the detector sees this share of them, as it does even under hard light.
# One chance sighting among scenes would otherwise have them all stored.
_MIN_CROP_SHARE = 0.15
# The detector's votes that make a picture a crop. Hardly any scene gets as many.
_CROP_VOTES = 3
# The votes that make it a clear crop. Nearly every evenly lit face gets as many.
_CLEAR_VOTES = 12
# Fewer clear crops than this may be luck, and do not show that the detector would see the rest.
_MIN_CLEAR_CROPS = 3
# The heights of one set's crops are within this factor. A photograph can share their aspect.
_MAX_HEIGHT_RATIO = 2
# Photon noise alone gives a thumbnail's counts a variance that equals their mean. For 256 cells,
# this many times the mean is five standard deviations more.
_MAX_BLANK_DISPERSION = 1.5


class FramingWarning(UserWarning):
    """A photograph to be enrolled shows several faces, or none and was left out."""


class Crops(NamedTuple):
    """The `faces` to enrol and their `labels`; and the `places` of all the pictures given."""

    faces: list[np.ndarray]
    labels: np.ndarray
    places: list[FacePlace]


def crops_to_enrol(
    images: Iterable[ArrayLike],
    labels: ArrayLike,
    names: Sequence[Any] | None = None,
    enrolled: Framing | None = None,
    detect: bool = True,
) -> Crops:
    """The face in each picture to enrol, or with `detect` off the whole of each.

    A picture with no face is left out. A warning calls it, and each that shows several, by its
    entry in `names`. If the pictures are added to a gallery, `enrolled` is that gallery's framing.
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
    if enrolled:
        pairs = zip(pictures, places, strict=True)
        places = [_reframed(picture, place, enrolled) for picture, place in pairs]
    _warn_or_refuse(places, labels.tolist(), names, min_people=1 if enrolled else 2)
    kept = [index for index, place in enumerate(places) if place.faces]
    return Crops([places[index].cut(pictures[index]) for index in kept], labels[kept], places)


def _warn_or_refuse(
    places: list[FacePlace], labels: list[Any], names: Sequence[Any], min_people: int
) -> None:
    """Warn of each picture with no face or several. Refuse if too few people are left."""
    people = {label for label, place in zip(labels, places, strict=True) if place.faces}
    if NOWHERE in places and len(people) < min_people:
        missed = [str(name) for name, place in zip(names, places, strict=True) if not place.faces]
        if len(missed) > 4:
            missed = [*missed[:3], f"{len(missed) - 3} more"]
        raise InputError(
            f"no face was found in {', '.join(missed)}, which leaves too few people to enrol; "
            "if these are cropped faces, turn detection off"
        )
    for name, label, place in zip(names, labels, places, strict=True):
        if place.faces == 1:
            continue
        if place.faces > 1:
            message = f"{name} shows {place.faces} faces, and the largest was enrolled"
        elif label in people:
            message = f"{name}: {NO_FACE}, so it was left out"
        else:
            message = f"{name}: {NO_FACE} or in any picture of {label}, who was left out"
        warnings.warn(message, FramingWarning, stacklevel=3)


def _reframed(picture: np.ndarray, place: FacePlace, enrolled: Framing) -> FacePlace:
    """The `place` that a picture's own set gave it, revised for the gallery that it joins."""
    if not place.faces:
        # A picture that is like an enrolled one is a crop that the detector missed.
        return WHOLE if enrolled.resembles(picture) else NOWHERE
    if _is_ghost_image(picture):
        return WHOLE
    framed = enrolled.place(picture)
    return framed if framed.faces else place


def _places_in_set(pictures: Sequence[np.ndarray], labels: np.ndarray) -> list[FacePlace]:
    """Where the face is in each picture. In a set that is mostly crops, those stay whole."""
    if all(map(_is_beyond_detector, pictures)):
        return [WHOLE] * len(pictures)

    # These take a picture's index, so that the detector's slow answers can be cached.
    @cache
    def detected(index: int) -> FacePlace:
        heads = find_faces(pictures[index])
        return FacePlace(heads[0], len(heads)) if heads else NOWHERE

    @cache
    def has_crop_votes(index: int) -> bool:
        return is_cropped_face(pictures[index], _CROP_VOTES)

    def is_crop(index: int) -> bool:
        """Whether the picture is a crop, judged alone."""
        if _is_beyond_detector(pictures[index]):
            return True
        head = detected(index).box
        return head.fills(pictures[index]) if head else has_crop_votes(index)

    indices = range(len(pictures))
    sample = np.random.default_rng(0).permutation(indices)[:_SAMPLE_SIZE].tolist()
    crops = [pictures[index] for index in sample if is_crop(index)]
    photographs = [index for index in sample if not is_crop(index) and detected(index).faces]
    if len(crops) < max(len(photographs), _MIN_CROP_SHARE * len(sample)):
        return [detected(index) for index in indices]

    detector_sees_crops = len(crops) >= _MIN_CLEAR_CROPS and all(
        is_cropped_face(crop, _CLEAR_VOTES) for crop in crops
    )
    patterns = framing.patterns(np.array([framing.thumbnail(picture) for picture in pictures]))

    def stays_whole(index: int) -> bool:
        """Whether the picture is a crop, judged with the help of the others."""
        picture = pictures[index]
        if not any(_is_shaped_like(picture, crop) for crop in crops):
            return is_crop(index)
        if not detector_sees_crops or _is_beyond_detector(picture):
            return True
        alike = np.flatnonzero(patterns @ patterns[index] >= framing.MIN_LIKENESS)
        # Faces in the same hard light are alike. So are pictures of one wall, but those are not
        # given as different people.
        if (labels[alike] != labels[index]).any():
            return True
        return any(map(has_crop_votes, alike.tolist()))  # the picture itself is among them

    return [WHOLE if stays_whole(index) else detected(index) for index in indices]


def _is_shaped_like(picture: np.ndarray, crop: np.ndarray) -> bool:
    """Whether a picture has about the aspect and the size of a crop."""
    height, width = crop.shape
    near_in_size = height / _MAX_HEIGHT_RATIO < len(picture) < height * _MAX_HEIGHT_RATIO
    return near_in_size and framing.has_aspect(picture, height / width)


def _is_beyond_detector(picture: np.ndarray) -> bool:
    """Whether a picture is too small or too noisy for the detector, and so counts as a crop."""
    return min(picture.shape) < framing.MIN_PHOTOGRAPH_SIDE or _is_ghost_image(picture)


def _is_ghost_image(picture: np.ndarray) -> bool:
    """Whether a picture holds photon counts, and shows more than their noise."""
    photons = counted_photons(picture, None)
    if photons is None:
        return False
    cells = framing.thumbnail(picture)
    counts = photons * cells / cells.sum()
    return bool(counts.var() > _MAX_BLANK_DISPERSION * counts.mean())
