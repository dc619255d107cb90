"""The face recognizer: the scikit-learn estimator in front of a gallery.

Each public call checks the parameters, makes an `Engine` that runs its circuits, and hands the work
to the `Gallery`. The twin is the same recognizer with NumPy in place of every circuit.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from statistics import mode
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from qfr._util.keywords import explicit
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_number, as_seed
from qfr.checks import Checks, Status
from qfr.errors import InputError, NoSignalError, about
from qfr.execution.calls import is_dry_run
from qfr.execution.submissions import resumable
from qfr.faces import parameters
from qfr.faces.choosing import choose_settings
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.gallery import Gallery
from qfr.faces.gallery_file import load_gallery, save_gallery
from qfr.faces.identification import Identification, check_recognition, identify
from qfr.faces.labels import UNKNOWN, as_labels, enrolled_indices, indices_of
from qfr.faces.pictures.amplitudes import Pictures, as_pictures, to_intensities
from qfr.faces.pictures.cropping import crops_to_enrol
from qfr.faces.pictures.exposure import Exposure, counted_photons
from qfr.faces.pictures.framing import FacePlace
from qfr.faces.probes import Probe, as_probes
from qfr.faces.strangers.derivation import calibrated_rule
from qfr.faces.strangers.rule import Rule
from qfr.faces.verification import Verification, pair_up, verify_claims, verify_pairs
from qfr.io.files import PathLike
from qfr.linalg.options import Options

Images = Iterable[ArrayLike]
Probes = Iterable[ArrayLike | QuantumCircuit]
#: What to call each picture in notices.
Names = Sequence[Any] | None
_LOG = logging.getLogger("qfr")


class FaceRecognizer(ClassifierMixin, BaseEstimator):
    """Names faces by the log-determinant divergence, as a scikit-learn classifier.

    `fit` enrols pictures of known people, who make up the gallery. `identify` compares new
    pictures, the probes, with them.

    Args:
        size: Pictures are resampled to size x size pixels.
        photons: The dose that probes are expected to have. It adds no noise.
        classical: Run the twin: the same pipeline, with NumPy in place of each circuit. It takes
            the sizes and settings that `backend` and `shots` would give.
        descriptor: "state", where the probe's state is never read out; "reduced", the same on
            five qubits, for a device; or "weights" or "image", which read it and make a small
            matrix. By default "state", or "reduced" on a noisy backend. It is "weights" with
            `features`, `matrix_size` or `sparsity`, and under noise with `n_components`.
        features: For "weights" and "image": "qpca" or "qica".
        n_components: How many directions QPCA finds. By default "state" chooses, and "weights"
            and "image" take 64 (2 on a noisy backend). For "reduced", the state's 32 or 16 entries.
        matrix_size: The largest side of a "weights" matrix: 32, or 2 on a noisy backend.
        ridge: What is added to each matrix's diagonal.
        sparsity: For "weights" and "image", the share of off-diagonal entries set to zero.
        poses: For "state" and "reduced", the weight of each mirrored or moved copy of a picture,
            where the picture's own is 1. By default the gallery chooses.
        solver: For "state", how a circuit applies a person's Y^-1. "eigenbasis" compiles it from
            the eigenpairs that QPCA finds at enrolment. "qsvt" queries the person's rows hundreds
            of times for each photon, and NumPy then stands in for Aer.
        rank: For "eigenbasis", how many of each person's eigenvectors are kept. By default, as
            many as the gallery's spectra need.
        resolution: For "eigenbasis", how many of the lowest frequencies on each axis the lens
            passes: a power of two, or `size`. By default, likewise.
        threshold: A probe with no divergence this small is "unknown", and `inf` names everyone.
            By default `identify` uses a rule that the gallery derives from its own pictures.
        detect: Find and crop the face in a photograph. A crop is left alone either way.
        tol: The relative error that each stage is built for.
        clock_bits: The qubits of each phase estimation's clock, in place of what `tol` needs.
        backend: Where circuits run. By default, ideal Aer.
        shots: Counts for each circuit. By default, amplitudes are read. "reduced" gives this many
            to each probe's three nearest people, 2,048 under noise, and fewer to the others.
        seed: Makes a run repeatable.
        check: Compare each stage with NumPy, and the whole with the twin.

    Attributes:
        classes_: The people enrolled, sorted.
        descriptor_: The descriptor in use.
        settings_: What the gallery chose or was given, as a dictionary.
        eigenfaces_: The directions that QPCA found, as pictures.
        checks_: The checks of enrolment, then those of the latest identification.

    Examples:
        >>> from skimage.data import lfw_subset
        >>> import qfr
        >>> faces = lfw_subset()
        >>> recognizer = qfr.FaceRecognizer(16, classical=True).fit(faces[:3], ["Al", "Bo", "Cy"])
        >>> recognizer.identify([faces[1], faces[150]], photons=20_000).names.tolist()
        ['Bo', 'unknown']
    """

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
        solver: str = "eigenbasis",
        rank: int | None = None,
        resolution: int | None = None,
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
        self.solver = solver
        self.rank = rank
        self.resolution = resolution
        self.threshold = threshold
        self.detect = detect
        self.tol = tol
        self.clock_bits = clock_bits
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(
        self, images: Images, labels: ArrayLike, progress: Progress = silent, *, names: Names = None
    ) -> Self:
        """Enrol a gallery, in place of any earlier one.

        Args:
            images: 2-D arrays of intensities or counts, of any size. A photograph with no face
                is left out, with a warning.
            labels: Whose each picture is. At least two people need one picture each.
            progress: Called with a stage's name, the items done and the items in all.
            names: What to call each picture in notices, such as its file. By default, its index.

        Returns:
            The recognizer itself.
        """
        engine = self._engine(progress)
        faces, labels, self._places = crops_to_enrol(images, labels, names, detect=self.detect)
        aspect = float(np.median([len(face) / face.shape[1] for face in faces]))
        return self._enrol(engine, to_intensities(faces, int(self.size)), labels, aspect)

    @resumable
    def add(
        self, images: Images, labels: ArrayLike, progress: Progress = silent, *, names: Names = None
    ) -> Self:
        """Enrol more people, or more pictures of those enrolled.

        Only their own matrices are made. Once the gallery has twice the pictures that its shared
        directions came from, everyone is enrolled afresh.

        Args:
            images: The new pictures.
            labels: Whose each is.
            progress: As for `fit`.
            names: Likewise.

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
        engine, gallery = self._engine(progress), self._editable_gallery()
        crops = crops_to_enrol(images, labels, names, gallery.framing, self.detect)
        faces, labels, self._places = crops
        new = to_intensities(faces, gallery.size)
        all_labels = as_labels([*gallery.labels, *labels], len(gallery.owners) + len(new))
        if all_labels.dtype.kind != gallery.people.dtype.kind:
            raise InputError("the new labels must be like the gallery's: all names or all numbers")
        if len(all_labels) >= 2 * gallery.initial_count:
            intensities = np.vstack([gallery.intensities, new])
            return self._enrol(engine, intensities, all_labels, gallery.aspect, gallery.descriptor)
        return self._set_gallery(gallery.added(engine, new, all_labels[-len(new) :]))

    @resumable
    def remove(self, labels: Any, progress: Progress = silent) -> Self:
        """Forget people. The rest are enrolled afresh, as the shared directions mix everyone.

        Args:
            labels: One person's label, or several.
            progress: As for `fit`.

        Returns:
            The recognizer itself.
        """
        engine, gallery = self._engine(progress), self._editable_gallery()
        labels = np.atleast_1d(np.asarray(labels, dtype=object))
        kept = ~np.isin(gallery.owners, enrolled_indices(labels, len(labels), gallery.people))
        intensities, labels = gallery.intensities[kept], np.array(gallery.labels[kept].tolist())
        return self._enrol(engine, intensities, labels, gallery.aspect, gallery.descriptor)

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
                one to a shot. Some vote among all the people, and the rest test the leaders.
            threshold: For this call, in place of the recognizer's own. `inf` names everyone.

        Returns:
            The names, with the divergences, the ranking and the checks.
        """
        engine, applied = self._engine(progress), parameters.as_threshold(threshold)
        probes = self._probes(engine, images, photons, camera)
        gallery = self._gallery_in_use(engine)
        if threshold is None:
            # A finite threshold means nothing to a gallery enrolled anew with another descriptor.
            if gallery is self.gallery_ or self.threshold == math.inf:
                threshold, applied = self.threshold, self._fixed_threshold()
            elif self._fixed_threshold() is not None:
                message = "The threshold of %g is for another descriptor, so it is not used."
                _LOG.warning(message, self.threshold)
        identification = identify(engine, gallery, probes, applied)
        self.checks_ = Checks(gallery.checks + engine.checks)
        return replace(identification, threshold=threshold)

    def predict(self, images: Probes) -> np.ndarray:
        """The nearest of `classes_` for each probe; "unknown" only if a threshold was set."""
        if self.threshold is None:
            return self.identify(images, threshold=math.inf).names
        return self.identify(images).names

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
        answers = np.array([*self.classes_.tolist(), UNKNOWN], dtype=object)
        right = indices_of(names, answers) == indices_of(as_labels(labels, len(names)), answers)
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
        images, claims = pair_up(images, claims)
        check_is_fitted(self)
        if np.ndim(claims[0]) == 0:  # the claims are labels, and not pictures
            claimed = enrolled_indices(claims, len(images), self.classes_)
            return verify_claims(self.identify(images, progress, photons=photons), claimed)
        engine = self._engine(progress)
        if self._gallery_in_use(engine).descriptor == "reduced":
            raise InputError(
                'descriptor="reduced", which noisy backends use, keeps only what tells the '
                "enrolled people apart, so it cannot compare two pictures of anybody; claim a "
                "name, or use ideal Aer"
            )
        gallery, others = self._editable_gallery(), self._probes(engine, claims)
        probes = self._probes(engine, images, photons)
        return verify_pairs(engine, gallery, probes, others, self._fixed_threshold())

    @resumable
    def calibrate(
        self,
        images: Images,
        labels: ArrayLike,
        false_rejects: float | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Refit the rule for strangers to pictures that were not enrolled, and log its error rates.

        If the recognizer expects `photons`, clean pictures get a ghost image at that dose first.
        A picture that no rule would name, such as one with no face, is left out.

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
        engine, pictures = self._engine(progress), list(as_pictures(images))
        probes, gallery = self._probes(engine, pictures), self._gallery_in_use(engine)
        if gallery is not self.gallery_:
            raise InputError('to calibrate on a noisy backend, enrol with descriptor="reduced"')
        if self.photons:
            # A picture with clearly less noise than probes will have is exposed as they are.
            for index, ghost in enumerate(self._probes(engine, pictures, self.photons)):
                if counted_photons(pictures[index], self.photons / 2) is None:
                    probes[index] = ghost
        usable = [not probe.refusal for probe in probes]
        labels = as_labels(labels, len(probes))[usable]
        probes = [probe for probe in probes if not probe.refusal]
        enrolled = indices_of(labels, self.classes_) >= 0
        if not enrolled.any():
            raise InputError("calibration needs faces of enrolled people; no label matches one")
        comparison = gallery.compare(engine, probes)
        check_recognition(engine, gallery, probes, comparison)
        exposure = mode(probe.exposure for probe in probes)
        derived = gallery.derived_rule(exposure)
        rule = calibrated_rule(derived, comparison, labels, enrolled, false_rejects)
        self._set_gallery(replace(gallery, calibration=(exposure, rule)))
        self.checks_ += engine.checks
        self.threshold = rule.ceiling
        _LOG.info("On its %d pictures, the calibration %s.", len(probes), rule)
        return self

    def rule(self, photons: float | None = None) -> Rule:
        """The rule for strangers at a dose, by default the expected one, with its error rates."""
        gallery = self._gallery_in_use(ClassicalEngine())
        if gallery.calibration and photons is None:
            _, rule = gallery.calibration
            return rule
        return gallery.rule(Exposure.of(photons or self.photons))

    def twin(self) -> Self:
        """The classical twin: these parameters and this gallery's pictures, with no circuits."""
        twin = clone(self).set_params(classical=True, tol=None, clock_bits=None)
        if hasattr(self, "gallery_"):
            gallery = self.gallery_
            twin._set_gallery(replace(gallery, model=gallery.twin, classical=True, checks=Checks()))
        return twin

    @property
    def status(self) -> Status | None:
        """The worst verdict in `checks_`. None for the twin, or with `check=False`."""
        return self.checks_.status

    @property
    def places_(self) -> list[FacePlace]:
        """Where the face was, in each picture that the latest `fit` or `add` was given."""
        return self._places

    def save(self, path: PathLike) -> None:
        """Write the gallery, its verdict and the parameters, but for how circuits are run."""
        check_is_fitted(self)
        saved = self.get_params(deep=False)
        for name in ("backend", "shots", "seed", "check"):
            del saved[name]
        save_gallery(path, self.gallery_, saved)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """A fitted recognizer from a file that `save` wrote, in this or an earlier version."""
        gallery, settings = load_gallery(path)
        with about(path):
            if settings.keys() - cls().get_params().keys():
                raise InputError("is a damaged gallery: it has settings that qfr does not know")
            recognizer = cls(**settings)
            parameters.validate(recognizer.get_params(deep=False))
        return recognizer._set_gallery(gallery)

    def _engine(self, progress: Progress) -> Engine:
        """A new engine for one call, once the parameters have been checked."""
        parameters.validate(self.get_params(deep=False))
        seed = as_seed(self.seed)
        if self.classical:
            return ClassicalEngine(seed, progress)
        options = Options(self.tol, self.clock_bits)
        return QuantumEngine(self.backend, self.shots, seed, options, self.check, progress)

    def _probes(
        self, engine: Engine, images: Probes, photons: float | None = None, camera: bool = True
    ) -> list[Probe]:
        """The user's pictures or circuits, checked, cropped and resized for this gallery."""
        check_is_fitted(self)
        size = self.gallery_.size
        framing = self.gallery_.framing if self.detect else None
        return as_probes(images, size, framing, self.photons, photons, camera, engine.seed)

    def _enrol(
        self,
        engine: Engine,
        intensities: np.ndarray,
        labels: np.ndarray,
        aspect: float,
        descriptor: str | None = None,
    ) -> Self:
        """Make a new gallery, by default with the descriptor that the parameters mean."""
        people, owners = np.unique(labels, return_inverse=True)
        if len(people) < 2:
            raise InputError("a gallery needs at least two people")
        normalised = intensities / intensities.sum(axis=1, keepdims=True)
        if np.ptp(normalised, axis=0).max() < 1e-14:
            raise InputError("the pictures are all the same, so nobody can be told apart")
        params, pictures = self.get_params(deep=False), Pictures(intensities, owners)
        descriptor = descriptor or parameters.descriptor_for(params)
        engine.progress("settings", 0, 1)
        settings = choose_settings(descriptor, params, pictures, engine.seed)
        engine.progress("settings", 1, 1)
        try:
            gallery = Gallery.enrol(engine, settings, people, pictures, aspect)
        except NoSignalError as error:
            raise NoSignalError(
                f'{error}. descriptor="weights" fits a device at size 2, or at size 4 with up to '
                'four pictures in all, and "reduced" at any size'
            ) from error
        if hasattr(self, "gallery_"):
            self.threshold = self._fixed_threshold()  # a calibration does not outlive its gallery
        return self._set_gallery(gallery)

    def _set_gallery(self, gallery: Gallery) -> Self:
        """Take this gallery, and set the fitted attributes from it."""
        self.gallery_ = gallery
        self.classes_ = np.sort(gallery.people)
        self.descriptor_, self.settings_ = gallery.descriptor, asdict(gallery.model.settings)
        self.eigenfaces_ = gallery.model.eigenfaces.reshape(-1, gallery.size, gallery.size)
        self.checks_ = Checks(gallery.checks)
        return self

    def _gallery_in_use(self, engine: Engine) -> Gallery:
        """The gallery or, if the backend cannot run its circuits, its pictures as "reduced"."""
        check_is_fitted(self)
        gallery = self.gallery_
        if not gallery.has_pictures or parameters.can_run(self.get_params(deep=False), gallery):
            return gallery
        if not (engine.classical or is_dry_run()):
            _LOG.warning(
                "For this backend the gallery is enrolled anew from its pictures, with descriptor="
                '"reduced". That runs on ideal Aer, and only identification on the backend.'
            )
        return gallery.reduced(engine)

    def _editable_gallery(self) -> Gallery:
        """The gallery, if this recognizer can add people to it."""
        check_is_fitted(self)
        if not self.gallery_.has_pictures:
            raise InputError(
                "this gallery is of format 1, which kept no pictures, only eigenfaces that mix "
                "everyone's; enrol again from the pictures"
            )
        if self.gallery_.classical != bool(self.classical):
            made = "classically" if self.gallery_.classical else "on circuits"
            raise InputError(f"this gallery was enrolled {made}, and can only be changed that way")
        return self.gallery_

    def _fixed_threshold(self) -> float | None:
        """The user's own `threshold`, or None if a rule for strangers applies.

        `calibrate` also sets `threshold`, to its rule's ceiling. While it has that value, the whole
        calibrated rule applies.
        """
        if self.gallery_.calibration:
            _, rule = self.gallery_.calibration
            if rule.ceiling == self.threshold:
                return None
        return self.threshold
