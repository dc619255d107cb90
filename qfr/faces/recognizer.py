"""The face recognizer."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from qfr._util.keywords import explicit
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count, as_number, as_seed
from qfr.checks import Checks, Status
from qfr.errors import InputError, NoSignalError, about
from qfr.execution.calls import resumable
from qfr.execution.runner import MAX_SHOTS, Runner
from qfr.faces import parameters, strangers
from qfr.faces.amplitudes import as_pictures, to_intensities
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.exposure import Exposure, counted_photons
from qfr.faces.framing import crop_for_enrolment
from qfr.faces.gallery import Gallery
from qfr.faces.gallery_file import load_gallery, save_gallery
from qfr.faces.identification import Identification, compare, decide
from qfr.faces.labels import as_labels, enrolled_places, places
from qfr.faces.probes import Probe, prepare
from qfr.faces.verification import Verification, paired, verify_pairs
from qfr.io.files import PathLike
from qfr.linalg.options import Options

_DEVICE_ADVICE = "Faces fit a device at size 2, or at size 4 with up to four pictures in all"
Images = Iterable[ArrayLike]
Probes = Iterable[ArrayLike | QuantumCircuit]


class FaceRecognizer(ClassifierMixin, BaseEstimator):
    """Names faces by the log-determinant divergence, as a scikit-learn classifier.

    `fit` enrols pictures of known people, who make up the gallery. `identify` compares new
    pictures, the probes, with them.

    Args:
        size: Pictures are resampled to size x size pixels.
        photons: The dose that probes are expected to have. It adds no noise.
        classical: Run the twin: the same pipeline, with NumPy in place of each circuit. It takes
            the sizes and settings that `backend` and `shots` would give.
        descriptor: "state", where the probe's state is never read out; or "weights" or "image",
            which read it and make a small matrix. By default "state", but "weights" on a noisy
            backend or with `features`, `matrix_size` or `sparsity`.
        features: For "weights" and "image": "qpca" or "qica".
        n_components: How many directions QPCA finds. By default "state" chooses, and the others
            take 64 (2 on a noisy backend).
        matrix_size: The largest side of a "weights" matrix: 32, or 2 on a noisy backend.
        ridge: What is added to each matrix's diagonal.
        sparsity: For "weights" and "image", the share of off-diagonal entries set to zero.
        poses: For "state", the weight of each mirrored or moved copy of a picture, where the
            picture's own is 1. By default the gallery chooses.
        threshold: A probe with no divergence this small is "unknown", and `inf` names everyone.
            By default `identify` uses a rule that the gallery derives from its own pictures.
        detect: Find and crop the face in a photograph. A crop is left alone either way.
        tol: The relative error that each stage is built for.
        clock_bits: The qubits of each phase estimation's clock, in place of what `tol` needs.
        backend: Where circuits run. By default, ideal Aer.
        shots: Counts for each circuit. By default, amplitudes are read.
        seed: Makes a run repeatable.
        check: Compare each stage with NumPy, and the whole with the twin.

    Attributes:
        classes_: The people enrolled, sorted.
        descriptor_: The descriptor in use.
        settings_: What the gallery chose or was given, as a dictionary.
        eigenfaces_: The directions that QPCA found, as pictures.
        checks_: The checks of enrolment, then those of the latest identification.

    Example:
        >>> from skimage.data import lfw_subset
        >>> import qfr
        >>> faces = lfw_subset()
        >>> recognizer = qfr.FaceRecognizer(16, classical=True).fit(faces[:3], ["Al", "Bo", "Cy"])
        >>> recognizer.identify([faces[1], faces[150]], photons=20_000).names.tolist()
        ['Bo', 'unknown']
    """

    checks_: Checks

    @explicit
    def __init__(
        self,
        size: int = 32,
        photons: float | None = None,
        classical: bool = False,
        *,
        descriptor: str | None = None,
        features: str = "qpca",
        n_components: int | None = None,
        matrix_size: int | None = None,
        ridge: float | None = None,
        sparsity: float = 0.0,
        poses: float | None = None,
        threshold: float | None = None,
        detect: bool = True,
        tol: float | None = None,
        clock_bits: int | None = None,
        backend: Any = None,
        shots: int | None = None,
        seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.size = size
        self.photons = photons
        self.classical = classical
        self.descriptor = descriptor
        self.features = features
        self.n_components = n_components
        self.matrix_size = matrix_size
        self.ridge = ridge
        self.sparsity = sparsity
        self.poses = poses
        self.threshold = threshold
        self.detect = detect
        self.tol = tol
        self.clock_bits = clock_bits
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(self, images: Images, labels: ArrayLike, progress: Progress = silent) -> FaceRecognizer:
        """Enrol a gallery, in place of any earlier one.

        Args:
            images: 2-D arrays of intensities or counts, of any size.
            labels: Whose each picture is. At least two people need one picture each.
            progress: Called with a stage's name, the items done and the items in all.

        Returns:
            The recognizer itself.
        """
        engine = self._engine()
        faces = self._cropped(images)
        intensities = to_intensities(faces, int(self.size))
        aspect = float(np.median([len(face) / face.shape[1] for face in faces]))
        return self._enrol(engine, intensities, as_labels(labels, len(faces)), aspect, progress)

    @resumable
    def add(self, images: Images, labels: ArrayLike, progress: Progress = silent) -> FaceRecognizer:
        """Enrol more people, or more pictures of those enrolled.

        Only their own matrices are made. Once the gallery has twice the pictures that its shared
        directions came from, everyone is enrolled afresh.

        Args:
            images: The new pictures.
            labels: Whose each is.
            progress: As for `fit`.

        Returns:
            The recognizer itself.

        Example:
            >>> from skimage.data import lfw_subset
            >>> faces = lfw_subset()
            >>> recognizer = FaceRecognizer(8, classical=True).fit(faces[:2], ["Al", "Bo"])
            >>> recognizer.add([faces[2]], ["Cy"]).remove("Al").classes_.tolist()
            ['Bo', 'Cy']
        """
        engine, gallery = self._engine(), self._changeable()
        new = to_intensities(self._cropped(images, gallery), gallery.model.size)
        every = as_labels(
            [*gallery.labels, *as_labels(labels, len(new))], len(gallery.owners) + len(new)
        )
        if every.dtype.kind != gallery.people.dtype.kind:
            raise InputError("the new labels must be like the gallery's: all names or all numbers")
        if len(every) >= 2 * gallery.founders:
            intensities = np.vstack([gallery.intensities, new])
            return self._enrol(engine, intensities, every, gallery.aspect, progress, gallery)
        return self._adopt(gallery.added(engine, new, every[-len(new) :], progress))

    @resumable
    def remove(self, labels: Any, progress: Progress = silent) -> FaceRecognizer:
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

    @resumable
    def identify(
        self,
        images: Probes,
        progress: Progress = silent,
        *,
        photons: float | None = None,
        camera: bool = True,
        threshold: float | None = None,
    ) -> Identification:
        """Name each probe, or call it "unknown".

        Args:
            images: Pictures or photon counts, or circuits that prepare a photon's state, such as
                `qfr.faces.ghost_source` makes.
            progress: As for `fit`.
            photons: Take a ghost image of each picture first, from this many photons.
            camera: If false, no picture is formed. Each probe's `photons` go into the circuits,
                one to a shot, and mostly to the people who are still in the running.
            threshold: For this call, in place of the recognizer's own. `inf` names everyone.

        Returns:
            The names, with the divergences, the ranking and the checks.
        """
        engine = self._engine()
        probes = self._probes(engine, images, photons, camera)
        budget = None if camera else as_count(photons, "photons", 1, MAX_SHOTS)
        found = compare(engine, self.gallery_, probes, progress, budget)
        self.checks_ = Checks(self.gallery_.checks + engine.checks)
        fixed = self._fixed_threshold(threshold)
        limits, notes = decide(self.gallery_, probes, found, fixed)
        order = np.argsort(self.gallery_.people)
        table, spent = found.values[:, order], None if camera else found.photons[:, order]
        shown = self.threshold if threshold is None else threshold
        return Identification(
            self.classes_, table, shown, engine.checks, engine.seed, limits, notes, spent
        )

    def predict(self, images: Probes) -> np.ndarray:
        """The nearest of `classes_` for each probe; "unknown" only if a threshold was set."""
        return self.identify(images, threshold=math.inf if self.threshold is None else None).names

    def divergences(self, images: Probes) -> np.ndarray:
        """The divergence of each probe (rows) from each of `classes_`. Smaller is more alike."""
        return self.identify(images, threshold=math.inf).divergences

    def decision_function(self, images: Probes) -> np.ndarray:
        """Minus the divergences; for two people, how much nearer the second is than the first."""
        table = self.divergences(images)
        return table[:, 0] - table[:, 1] if table.shape[1] == 2 else -table

    def score(self, images: Probes, labels: ArrayLike, sample_weight: Any = None) -> float:
        """The share of probes for which `predict` gives the label, which may be "unknown"."""
        names = self.predict(images)
        answers = np.array([*self.classes_.tolist(), "unknown"], dtype=object)
        right = places(names, answers) == places(as_labels(labels, len(names)), answers)
        return float(np.average(right, weights=sample_weight))

    @resumable
    def verify(
        self, images: Any, claims: Any, progress: Progress = silent, *, photons: float | None = None
    ) -> Verification:
        """Say whether a picture shows a claimed person, or the same person as another picture.

        Args:
            images: One probe, or a sequence of them.
            claims: For each, an enrolled person's label, or a picture of anybody.
            progress: As for `fit`.
            photons: As for `identify`.

        Returns:
            The verdicts, which are true as a whole if every claim holds.
        """
        images, claims, by_picture = paired(images, claims)
        if by_picture:
            engine, gallery = self._engine(), self._changeable()
            others = np.array(
                [probe.intensity for probe in self._probes(engine, claims, None, True)]
            )
            probes = self._probes(engine, images, photons, True)
            return verify_pairs(
                engine, gallery, probes, others, self._fixed_threshold(None), progress
            )
        check_is_fitted(self)
        claimed = enrolled_places(as_labels(claims, len(images)), self.classes_)
        found = self.identify(images, progress, photons=photons)
        own = found.divergences[np.arange(len(claimed)), claimed]
        return Verification(
            own, np.minimum(found.limits, found.divergences.min(axis=1)), found.checks
        )

    @resumable
    def calibrate(
        self,
        images: Images,
        labels: ArrayLike,
        false_rejects: float | None = None,
        progress: Progress = silent,
    ) -> FaceRecognizer:
        """Refit the rule for strangers to pictures that were not enrolled, and log its error rates.

        If the recognizer expects `photons`, clean pictures get a ghost image at that dose first.

        Args:
            images: New pictures of enrolled people and, if possible, of strangers.
            labels: Whose each is. A label that is not in `classes_` marks a stranger.
            false_rejects: The largest share of enrolled people's pictures to reject. By default
                the sum of the two error rates is minimised, or with no strangers this is 5%.
            progress: As for `fit`.

        Returns:
            The recognizer itself. `rule()` has the error rates, and `threshold` its ceiling.
        """
        if false_rejects is not None:
            as_number(false_rejects, "false_rejects", 0, 1)
        engine, pictures = self._engine(), list(as_pictures(images))
        probes = self._probes(engine, pictures, None, True)
        if self.photons:
            exposed = self._probes(engine, pictures, self.photons, True)
            clean = [counted_photons(picture, self.photons / 2) is None for picture in pictures]
            probes = [pair[kind] for *pair, kind in zip(probes, exposed, clean, strict=True)]
        enrolled = places(as_labels(labels, len(probes)), self.classes_) >= 0
        found, gallery = compare(engine, self.gallery_, probes, progress), self.gallery_
        [(exposure, _)] = Counter(probe.exposure for probe in probes).most_common(1)
        rule = strangers.calibrated(gallery.derived_rule(exposure), found, enrolled, false_rejects)
        self._adopt(replace(gallery, calibration=(exposure, rule)))
        self.checks_ += engine.checks
        self.threshold = rule.ceiling
        logging.getLogger("qfr").info("On its %d pictures, the calibration %s.", len(probes), rule)
        return self

    def rule(self, photons: float | None = None) -> strangers.Rule:
        """The rule for strangers at a dose, by default the expected one, with its error rates."""
        check_is_fitted(self)
        calibration = self.gallery_.calibration
        if calibration and photons is None:
            return calibration[1]
        return self.gallery_.rule(Exposure.of(photons or self.photons))

    def twin(self) -> FaceRecognizer:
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
    def load(cls, path: PathLike) -> FaceRecognizer:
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
    ) -> FaceRecognizer:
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

    def _adopt(self, gallery: Gallery) -> FaceRecognizer:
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

    def _cropped(self, images: Images, gallery: Gallery | None = None) -> list[np.ndarray]:
        pictures = list(as_pictures(images))
        names = [f"picture {index}" for index in range(len(pictures))]
        crop = gallery.framing.crop_each if gallery else crop_for_enrolment
        return crop(pictures, names) if self.detect else pictures

    def _probes(self, engine: Engine, images: Probes, photons: Any, camera: bool) -> list[Probe]:
        check_is_fitted(self)
        framing = self.gallery_.framing if self.detect else None
        light: dict[str, Any] = {"expected": self.photons, "photons": photons, "camera": camera}
        return prepare(images, self.gallery_.model.size, framing, **light, seed=engine.seed)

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
        runner = Runner(self.backend, self.shots, seed)
        return QuantumEngine(runner, Options(self.tol, self.clock_bits), self.check, self.backend)
