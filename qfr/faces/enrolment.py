"""The half of the recognizer that makes, changes and stores its gallery."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_seed
from qfr.checks import Checks, Status
from qfr.errors import InputError, NoSignalError, about
from qfr.execution.calls import resumable
from qfr.faces import parameters
from qfr.faces.amplitudes import as_pictures, to_intensities
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.framing import crops_to_enrol
from qfr.faces.gallery import Gallery
from qfr.faces.gallery_file import load_gallery, save_gallery
from qfr.faces.labels import as_labels, enrolled_places
from qfr.io.files import PathLike
from qfr.linalg.options import Options

_DEVICE_ADVICE = (
    'descriptor="weights" fits a device at size 2, or at size 4 with up to four pictures in all, '
    'and "reduced" at any size'
)
Images = Iterable[ArrayLike]


class Enroller(BaseEstimator):
    """The base of `FaceRecognizer`, which sets and explains these parameters."""

    size: int
    classical: bool
    descriptor: str | None
    threshold: float | None
    detect: bool
    tol: float | None
    clock_bits: int | None
    backend: Any
    shots: int | None
    seed: int | None
    check: bool
    checks_: Checks

    @resumable
    def fit(self, images: Images, labels: ArrayLike, progress: Progress = silent) -> Self:
        """Enrol a gallery, in place of any earlier one.

        Args:
            images: 2-D arrays of intensities or counts, of any size. A photograph with no face
                is left out, with a warning.
            labels: Whose each picture is. At least two people need one picture each.
            progress: Called with a stage's name, the items done and the items in all.

        Returns:
            The recognizer itself.
        """
        engine = self._engine()
        faces, names = self._cropped(images, labels)
        intensities = to_intensities(faces, int(self.size))
        aspect = float(np.median([len(face) / face.shape[1] for face in faces]))
        return self._enrol(engine, intensities, names, aspect, progress)

    @resumable
    def add(self, images: Images, labels: ArrayLike, progress: Progress = silent) -> Self:
        """Enrol more people, or more pictures of those enrolled.

        Only their own matrices are made. Once the gallery has twice the pictures that its shared
        directions came from, everyone is enrolled afresh.

        Args:
            images: The new pictures.
            labels: Whose each is.
            progress: As for `fit`.

        Returns:
            The recognizer itself.

        Examples:
            >>> from skimage.data import lfw_subset
            >>> from qfr import FaceRecognizer
            >>> faces = lfw_subset()
            >>> recognizer = FaceRecognizer(8, classical=True).fit(faces[:2], ["Al", "Bo"])
            >>> recognizer.add([faces[2]], ["Cy"]).remove("Al").classes_.tolist()
            ['Bo', 'Cy']
        """
        engine, gallery = self._engine(), self._changeable()
        faces, names = self._cropped(images, labels, gallery)
        new = to_intensities(faces, gallery.model.size)
        every = as_labels([*gallery.labels, *names], len(gallery.owners) + len(new))
        if every.dtype.kind != gallery.people.dtype.kind:
            raise InputError("the new labels must be like the gallery's: all names or all numbers")
        if len(every) >= 2 * gallery.founders:
            intensities = np.vstack([gallery.intensities, new])
            return self._enrol(engine, intensities, every, gallery.aspect, progress, gallery)
        return self._adopt(gallery.added(engine, new, every[-len(new) :], progress))

    @resumable
    def remove(self, labels: Any, progress: Progress = silent) -> Self:
        """Forget people. The rest are enrolled afresh, as the shared directions mix everyone.

        Args:
            labels: One person's label, or several.
            progress: As for `fit`.

        Returns:
            The recognizer itself.
        """
        engine, gallery = self._engine(), self._changeable()
        names = np.atleast_1d(np.asarray(labels, dtype=object))
        kept = ~np.isin(
            gallery.owners, enrolled_places(as_labels(names, len(names)), gallery.people)
        )
        left = gallery.intensities[kept], np.array(gallery.labels[kept].tolist())
        return self._enrol(engine, *left, gallery.aspect, progress, gallery)

    def twin(self) -> Self:
        """The classical twin: these parameters and this gallery's pictures, with no circuits."""
        twin = clone(self).set_params(classical=True, tol=None, clock_bits=None)
        if hasattr(self, "gallery_"):
            gallery = self.gallery_
            twin._adopt(replace(gallery, model=gallery.twin, classical=True, checks=Checks()))
        return twin

    @property
    def status(self) -> Status | None:
        """The worst verdict in `checks_`. None for the twin, or with `check=False`."""
        return self.checks_.status

    def save(self, path: PathLike) -> None:
        """Write the gallery, its verdict and the parameters, but for how circuits are run."""
        check_is_fitted(self)
        unsaved = ("backend", "shots", "seed", "check")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in unsaved}
        save_gallery(path, self.gallery_, settings)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """A fitted recognizer from a file that `save` wrote, in this or an earlier version."""
        gallery, settings = load_gallery(path)
        with about(path):
            if settings.keys() - cls().get_params().keys():
                raise InputError("is a damaged gallery: it has settings that qfr does not know")
            recognizer = cls(**settings)
            parameters.validate(recognizer.get_params(deep=False))
        return recognizer._adopt(gallery)

    def _enrol(
        self,
        engine: Engine,
        intensities: np.ndarray,
        labels: np.ndarray,
        aspect: float,
        progress: Progress,
        earlier: Gallery | None = None,
    ) -> Self:
        if len(np.unique(labels)) < 2:
            raise InputError("a gallery needs at least two people")
        if np.ptp(intensities / intensities.sum(axis=1)[:, None], axis=0).max() < 1e-14:
            raise InputError("the pictures are all the same, so nobody can be told apart")
        given = self.get_params(deep=False)
        given["descriptor"] = earlier.model.kind if earlier else self.descriptor
        progress("settings", 0, 1)
        settings = parameters.settings_for(given, intensities, labels, engine.seed)
        progress("settings", 1, 1)
        try:
            gallery = Gallery.enrol(engine, settings, intensities, labels, aspect, progress)
        except NoSignalError as error:
            raise NoSignalError(f"{error}. {_DEVICE_ADVICE}") from error
        if hasattr(self, "gallery_") and self._fixed_threshold(None) is None:
            self.threshold = None  # a calibration does not outlive its gallery
        return self._adopt(gallery)

    def _adopt(self, gallery: Gallery) -> Self:
        model = gallery.model
        self.gallery_ = gallery
        self.classes_ = np.sort(gallery.people)
        self.descriptor_, self.settings_ = model.kind, asdict(model.settings)
        self.eigenfaces_ = model.faces.reshape(-1, model.size, model.size)
        self.checks_ = Checks(gallery.checks)
        return self

    def _changeable(self) -> Gallery:
        check_is_fitted(self)
        self.gallery_.require_pictures()
        if self.gallery_.classical != bool(self.classical):
            made = "classically" if self.gallery_.classical else "on circuits"
            raise InputError(f"this gallery was enrolled {made}, and can only be changed that way")
        return self.gallery_

    def _cropped(
        self, images: Images, labels: ArrayLike, gallery: Gallery | None = None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The faces to enrol, and their labels."""
        pictures = list(as_pictures(images))
        if not pictures:
            raise InputError("there are no pictures")
        names = as_labels(labels, len(pictures))
        if not self.detect:
            return pictures, names
        return crops_to_enrol(pictures, names, framing=gallery.framing if gallery else None)[:2]

    def _fixed_threshold(self, given: float | None) -> float | None:
        """The threshold on the divergence alone, which a calibration's ceiling is not."""
        calibration = self.gallery_.calibration
        if given is not None:
            return parameters.as_threshold(given)
        return None if calibration and calibration[1].ceiling == self.threshold else self.threshold

    def _engine(self) -> Engine:
        parameters.validate(self.get_params(deep=False))
        seed = as_seed(self.seed)
        if self.classical:
            return ClassicalEngine(seed)
        options = Options(self.tol, self.clock_bits)
        return QuantumEngine(self.backend, self.shots, seed, options, self.check)
