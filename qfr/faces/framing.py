"""Finding the face in a photograph, and framing it as the enrolled faces are. All classical.

scikit-image's cascade proposes places. Each is then moved and resized until it is most like the
enrolled faces as a group, and last until it lines up best with any one enrolled picture. That
sets only the crop: the name comes from the divergences.
"""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import product
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.fft import dct

from qfr.errors import InputError
from qfr.faces.amplitudes import mirrored, unit_rows
from qfr.imaging.pictures import as_grey, resize

#: A head's height over its width, in crops that qfr makes for enrolment.
USUAL_ASPECT = 1.2
# A smaller picture has no room for both a face that the cascade can see and a background.
_LEAST_SIDE = 64
_SEARCH_SIDE, _GRID = 640, 16
# A head is this many times as high as the tight crops that scikit-image bundles.
_HEAD = 1.3
# A face that fills this share of a picture's area is already cropped.
_FILLED = 0.45
_MOST_EXAMPLES = 1000
_NO_FACE = "no face was found in it"
_SHRINKAGE = 0.1
# The misfit up to which a place surely shows a face, and that up to which it may.
_SURELY, _PERHAPS = 0.7, 0.9
# The cascade's growth, stride and least votes. The close search is slow and often wrong, so it
# runs only if no place has a mismatch under _CLEARLY, and its best must be under _BARELY.
_QUICK, _CLOSE = (1.15, 1.5, 2), (1.1, 1.0, 1)
_CLEARLY, _BARELY = 0.75, 0.8
# A head's centre and height, in units of the cascade's box.
_START = np.array([0.5, 0.5, 1.15])
# Each search's steps, as shares of the height, and how many it takes each way.
_ROUGH = (0.08, 3), (0.04, 2), (0.02, 2), (0.01, 1)
_FINE = (0.04, 3), (0.02, 2), (0.01, 1)
#: How badly a place fits, and its centre and height.
Scored = tuple[float, tuple[float, ...]]


class FramingWarning(UserWarning):
    """A photograph to be enrolled shows several faces."""


class Box(NamedTuple):
    """A part of a picture, in pixels."""

    top: float
    left: float
    height: float
    width: float

    def cut(self, picture: np.ndarray) -> np.ndarray:
        """That part. Past an edge, the edge is repeated."""
        axes = zip(self[:2], self[2:], picture.shape, strict=True)
        places = [np.clip(np.arange(round(at), round(at + n)), 0, end - 1) for at, n, end in axes]
        return picture[np.ix_(*places)]


class Framing:
    """How some cropped faces look as a group, and the `aspect` of their crops."""

    def __init__(self, intensities: np.ndarray, aspect: float) -> None:
        self.intensities, self.aspect = intensities, aspect

    def crop(self, picture: np.ndarray) -> tuple[np.ndarray, str]:
        """The largest face in a photograph, or a crop as it is; and a note on what was found."""
        if min(picture.shape) < _LEAST_SIDE or isqrt(self.intensities.shape[1]) < 8:
            return picture, ""
        whole = self._misfits(_shading(resize(picture, _GRID, _GRID).reshape(1, -1)))[0]
        shaped = abs(np.log(len(picture) / picture.shape[1] / self.aspect)) < 0.1
        if whole < (_PERHAPS if shaped else _SURELY):
            return picture, ""
        boxes = self.find(picture, min(_PERHAPS, 0.85 * whole), line_up=True)
        if not boxes:
            return picture, _NO_FACE * bool(whole > 1 and not shaped)
        if shaped and boxes[0].height * boxes[0].width > _FILLED * picture.size:
            return picture, ""
        top, left, height, width = map(round, boxes[0])
        which = f"the largest of {len(boxes)} faces" if len(boxes) > 1 else "the face"
        return boxes[0].cut(picture), f"{which} is {height}x{width} at row {top}, column {left}"

    def crop_each(self, pictures: Sequence[np.ndarray], names: Sequence[Any]) -> list[np.ndarray]:
        """Faces to add to those enrolled. A photograph must show one."""
        cropped = [self.crop(picture) for picture in pictures]
        for name, (_, note) in zip(names, cropped, strict=True):
            if note == _NO_FACE:
                raise InputError(f"{name}: {note}; crop it, or turn detection off")
            if note.startswith("the largest"):
                warnings.warn(f"{name}: {note}, and was enrolled", FramingWarning, stacklevel=2)
        return [face for face, _ in cropped]

    def find(self, picture: np.ndarray, most: float = _PERHAPS, line_up: bool = False) -> list[Box]:
        """The faces whose misfit is at most `most`, from the largest down.

        `line_up` is for probes, whose own person may be among the examples.
        """
        shrink = max(1.0, max(picture.shape) / _SEARCH_SIDE)
        small = resize(picture / picture.max(), *(round(side / shrink) for side in picture.shape))
        sums = np.pad(small.cumsum(axis=0).cumsum(axis=1), [(1, 0), (1, 0)])
        found = self._places(small, sums, most, _QUICK)
        if line_up:
            found = self._lined_up(sums, found)
            if not found or found[0][0] > _CLEARLY:
                more = self._lined_up(sums, self._places(small, sums, most, _CLOSE))
                found = sorted(found + [one for one in more[:1] if one[0] < _BARELY])
            found = _apart(found[:1] + [one for one in found[1:] if one[0] < _CLEARLY])
        sides = [(shrink * np.array(at), shrink * at[2] / self.aspect) for _, at in found]
        boxes = [Box(r - h / 2, c - w / 2, h, w) for (r, c, h), w in sides]
        return sorted(boxes, key=lambda box: -box.height)

    def _places(
        self, small: np.ndarray, sums: np.ndarray, most: float, search: tuple[float, float, int]
    ) -> list[Scored]:
        """The cascade's proposals that fit the group nearly as well as the best, best first."""
        growth, stride, votes = search
        places = _cascade().detect_multi_scale(small, growth, stride, (28, 28), small.shape, votes)
        starts = [np.array([at["r"], at["c"], 0]) + at["height"] * _START for at in places]
        refined = sorted(self._refined(sums, start, self._misfits, _ROUGH) for start in starts)
        most = min(most, max(_SURELY, 1.25 * refined[0][0])) if refined else most
        return _apart([one for one in refined if one[0] <= most])

    def _lined_up(self, sums: np.ndarray, found: list[Scored]) -> list[Scored]:
        return sorted(self._refined(sums, np.array(at), self._mismatches, _FINE) for _, at in found)

    def _refined(
        self,
        sums: np.ndarray,
        best: np.ndarray,
        misfit: Callable[[np.ndarray], np.ndarray],
        steps: Sequence[tuple[float, int]],
    ) -> Scored:
        """The least `misfit` near a centre and height, and the centre and height at which it is."""
        for step, reach in steps:
            moves = step * np.array(list(product(range(-reach, reach + 1), repeat=3)))
            tried = np.column_stack(
                [best[:2] + moves[:, :2] * best[2], best[2] * np.exp(1.5 * moves[:, 2])]
            )
            misfits = misfit(_shading(self._crops(sums, tried)))
            best = tried[misfits.argmin()]
        return float(misfits.min()), tuple(best)

    def _crops(self, sums: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Each place's pixels on the grid, from the picture's running sums."""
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
        return (cells / np.diff(rows)[:, :, None] / np.diff(columns)[:, None]).reshape(
            len(places), -1
        )

    def _misfits(self, shadings: np.ndarray) -> np.ndarray:
        """Below 1 where a picture is likelier among these faces than among scenes at large."""
        mean, whitening = self._model
        evened = shadings @ _scene_whitening()
        unusual = np.sum(((evened - mean) @ whitening) ** 2, axis=1)
        return unusual / np.maximum(np.sum(evened**2, axis=1), 1e-12)

    def _mismatches(self, shadings: np.ndarray) -> np.ndarray:
        """How unlike each picture is to its nearest example, and partly to them all."""
        cosines = unit_rows(shadings @ _scene_whitening()) @ unit_rows(self._examples).T
        return 1 - cosines.max(axis=1) + 0.5 * self._misfits(shadings)

    @cached_property
    def _examples(self) -> np.ndarray:
        """The faces and their mirror images on the grid, after the whitening of scenes."""
        size = isqrt(self.intensities.shape[1])
        examples = self.intensities[:: -(-len(self.intensities) // _MOST_EXAMPLES)]
        faces = np.array(
            [resize(row.reshape(size, size), _GRID, _GRID).ravel() for row in examples]
        )
        return _shading(np.vstack([faces, mirrored(faces)])) @ _scene_whitening()

    @cached_property
    def _model(self) -> tuple[np.ndarray, np.ndarray]:
        """The examples' mean, and a whitening of determinant 1."""
        rows = self._examples
        values, axes = np.linalg.eigh(np.cov(rows.T, bias=True))
        # Few faces show little of how faces vary, so they lean more on how scenes do.
        values = np.maximum(values, 0) + (_SHRINKAGE + 20 / len(rows)) * np.mean(rows**2) + 1e-12
        return rows.mean(axis=0), axes * np.sqrt(np.exp(np.log(values).mean()) / values)


def find_faces(picture: ArrayLike) -> list[Box]:
    """Where the upright, roughly frontal faces in a photograph are.

    Args:
        picture: A grey or colour picture. A face must be 30 pixels across or more, once the
            picture's longer side has been shrunk to 640.

    Returns:
        A box (top, left, height, width) round each head, from the largest down. `box.cut(grey)`
        gives its pixels.

    Examples:
        >>> from skimage.data import astronaut
        >>> from qfr.faces import find_faces
        >>> [box] = find_faces(astronaut()[:256, 100:356])
        >>> box.top < 100 < box.top + box.height
        True
    """
    grey, boxes = as_grey(picture, "the picture"), []
    if min(grey.shape) < 28 or not grey.any():
        return []
    for top, left, side, _ in _anyone().find(grey):
        height, width = _HEAD * side, _HEAD * side / USUAL_ASPECT
        boxes.append(Box(top + side / 2 - 0.59 * height, left + (side - width) / 2, height, width))
    return [Box(*map(float, box)) for box in boxes]


def crop_for_enrolment(pictures: list[np.ndarray], names: Sequence[Any]) -> list[np.ndarray]:
    """The faces in photographs. Pictures that are already crops are left alone.

    Pictures of one shape are all photographs or all crops, as a few of them suggest.
    """
    votes: dict[tuple[int, ...], list[bool]] = {}
    heads = cache(lambda index: find_faces(pictures[index]))
    common = {shape for shape, count in Counter(p.shape for p in pictures).items() if count > 2}
    kinds = [p.shape if p.shape in common else (index,) for index, p in enumerate(pictures)]
    for index in np.random.default_rng(0).permutation(len(pictures)).tolist():
        cast, picture = votes.setdefault(kinds[index], []), pictures[index]
        if len(cast) < 5 and abs(2 * sum(cast) - len(cast)) < 3:
            found = heads(index) if min(picture.shape) >= _LEAST_SIDE else []
            cast.append(bool(found) and found[0].height * found[0].width < _FILLED * picture.size)
    cropped = list(pictures)
    for index, picture in enumerate(pictures):
        if np.mean(votes[kinds[index]]) <= 0.5:
            continue
        if not (found := heads(index)):
            raise InputError(f"{names[index]}: {_NO_FACE}; crop it, or leave it out")
        if len(found) > 1:
            message = f"{names[index]} shows {len(found)} faces, and the largest was enrolled"
            warnings.warn(message, FramingWarning, stacklevel=2)
        cropped[index] = found[0].cut(picture)
    return cropped


def _apart(places: list[Scored]) -> list[Scored]:
    """The places, less those that overlap an earlier one."""
    kept: list[Scored] = []
    for misfit, (row, column, height) in places:
        if all(np.hypot(row - r, column - c) > max(height, h) / 2 for _, (r, c, h) in kept):
            kept.append((misfit, (row, column, height)))
    return kept


def _shading(rows: np.ndarray) -> np.ndarray:
    """Amplitudes, whatever their brightness and contrast."""
    amplitudes = np.sqrt(np.maximum(rows, 0))
    return unit_rows(amplitudes - amplitudes.mean(axis=1, keepdims=True))


@cache
def _scene_whitening() -> np.ndarray:
    """In ordinary scenes, a wave's amplitude falls as its frequency rises. This evens them out."""
    waves = dct(np.eye(_GRID), axis=0, norm="ortho")
    return np.kron(waves, waves).T * np.hypot(*np.indices((_GRID, _GRID))).ravel() ** 1.3


@cache
def _anyone() -> Framing:
    from skimage.data import lfw_subset

    return Framing(lfw_subset()[:100].reshape(100, -1), 1.0)


@cache
def _cascade() -> Any:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())
