"""Finding the face in each of the pictures to enrol, which are judged as a set. All classical.

A picture with no face must not be enrolled, yet the detector misses some faces that are already
cropped, such as dark or turned ones. So a sample first tells a set of crops from a set of
photographs, and among crops the detector's silence counts only where it sees the others clearly.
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

# So many pictures tell a set of crops from a set of photographs. Each costs the detector's time.
_SAMPLE_SIZE = 12
# A set is of crops only if the detector sees this share of them, as it does even under hard light.
# One chance sighting among scenes would otherwise have them all stored.
_MIN_CROP_SHARE = 0.15
# The detector's windows that speak for a crop, and that make it a clear one. Hardly a scene gets
# the first, and nearly every evenly lit face the second. With either number for both, 6 or 14% of
# Extended Yale B's crops are lost.
_CROP_VOTES, _CLEAR_VOTES = 2, 6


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
    """The face in each picture of a new gallery, or of one whose `enrolled` faces are so framed.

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
    places = _places_in_set(pictures)
    if enrolled:
        places = [_reframed(*pair, enrolled) for pair in zip(pictures, places, strict=True)]
    _warn_or_refuse(places, labels.tolist(), names, least_people=1 if enrolled else 2)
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


def _reframed(picture: np.ndarray, place: FacePlace, enrolled: Framing) -> FacePlace:
    """A face's place for a gallery that exists, whose pictures can speak for a missed crop."""
    if not place.faces:
        return WHOLE if enrolled.resembles(picture) else NOWHERE
    framed = WHOLE if _is_dim(picture) else enrolled.place(picture)
    return framed if framed.faces else place


def _places_in_set(pictures: Sequence[np.ndarray]) -> list[FacePlace]:
    """Photographs are all cut to the head, and in a set that is mostly crops those stay whole."""
    if all(map(_is_unreadable, pictures)):
        return [WHOLE] * len(pictures)

    @cache
    def detected(index: int) -> FacePlace:
        heads = find_faces(pictures[index])
        return FacePlace(heads[0], len(heads)) if heads else NOWHERE

    @cache
    def looks_cropped(index: int) -> bool:
        return is_cropped_face(pictures[index], _CROP_VOTES)

    def is_crop(index: int) -> bool:
        if _is_unreadable(pictures[index]):
            return True
        head = detected(index).box
        return head.fills(pictures[index]) if head else looks_cropped(index)

    everyone = range(len(pictures))
    sample = np.random.default_rng(0).permutation(everyone)[:_SAMPLE_SIZE].tolist()
    crops = [pictures[index] for index in sample if is_crop(index)]
    photographs = [index for index in sample if not is_crop(index) and detected(index).faces]
    if len(crops) < max(len(photographs), _MIN_CROP_SHARE * len(sample)):
        return [detected(index) for index in everyone]

    aspects = {len(crop) / crop.shape[1] for crop in crops}
    seen_clearly = all(is_cropped_face(crop, _CLEAR_VOTES) for crop in crops)
    patterns = framing.patterns(np.array([framing.thumbnail(picture) for picture in pictures]))

    def stays_whole(index: int) -> bool:
        if not any(framing.has_aspect(pictures[index], aspect) for aspect in aspects):
            return is_crop(index)
        if not seen_clearly or _is_unreadable(pictures[index]):
            return True
        # It is a face if the detector takes it for one, or takes any picture that is like it.
        alike = np.flatnonzero(patterns @ patterns[index] >= framing.MIN_LIKENESS)
        return any(map(looks_cropped, alike.tolist()))

    return [WHOLE if stays_whole(index) else detected(index) for index in everyone]


def _is_unreadable(picture: np.ndarray) -> bool:
    """The detector misses too many small or dim faces to judge them, so they count as crops."""
    return min(picture.shape) < framing.MIN_PHOTOGRAPH_SIDE or _is_dim(picture)


def _is_dim(picture: np.ndarray) -> bool:
    """Whether a picture shows photon noise, and something besides."""
    photons = counted_photons(picture, None)
    if photons is None:
        return False
    # Noise alone would give a thumbnail's counts a variance that equals their mean. For 256
    # cells, 1.5 times that is five standard deviations more.
    cells = framing.thumbnail(picture)
    counts = photons * cells / cells.sum()
    return bool(counts.var() > 1.5 * counts.mean())
