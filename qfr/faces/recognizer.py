"""The face recognizer."""

from collections.abc import Iterable
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from qfr._util.progress import Progress, silent
from qfr._util.validation import as_choice, as_count, as_number, as_seed
from qfr.checks import Checks
from qfr.errors import InputError, NoSignalError, about
from qfr.execution.calls import resumable
from qfr.execution.device import is_noisy
from qfr.execution.runner import Runner
from qfr.faces.amplitudes import as_pictures, to_amplitudes
from qfr.faces.descriptors import RIDGES, Descriptor, discriminant
from qfr.faces.engines import ClassicalEngine, Engine, QuantumEngine
from qfr.faces.enrolment import encode_faces, enrol, find_basis
from qfr.faces.gallery import Gallery, load_gallery, save_gallery
from qfr.faces.identification import Identification, choose_threshold, compare
from qfr.imaging.ghost import ghost_images
from qfr.io.files import PathLike
from qfr.linalg.options import Options
from qfr.result import Result

MAX_SIDE = 256
# Basis faces, matrix side and ridge. A large ridge keeps the condition number, so the clock, small.
_DEVICE_SIZES = 2, 2, 0.4
_DEVICE_ADVICE = "Faces fit a device at size 2, or at size 4 with up to four pictures in all"
Images = Iterable[ArrayLike]


class FaceRecognizer(ClassifierMixin, BaseEstimator):
    """Names faces by the log-determinant divergence between matrices that describe them.

    size: pictures are resampled to size x size.
    photons: the dose that probes are expected to have. It adds no noise.
    classical: the same pipeline with NumPy in place of each circuit.
    descriptor: "weights" (one matrix per person) or "image" (per picture; closest to the paper).
    features: "qpca" or "qica", with up to `n_components` basis faces (64).
    matrix_size: the largest side of a "weights" matrix (32).
    ridge: added to each matrix's diagonal (0.02 for "weights", 0.001 for "image").
        On a noisy backend these three default to 2, 2 and 0.4, for circuits that a device can run.
    sparsity: the share of off-diagonal entries that are set to zero.
    threshold: a probe with no divergence this small is "unknown". `calibrate` sets it.

    `checks_` holds the Results of enrolment, then those of the latest identification.
    """

    checks_: Checks
    _enrolment_checks: int

    def __init__(
        self,
        size: int = 32,
        photons: float | None = None,
        classical: bool = False,
        *,
        descriptor: str = "weights",
        features: str = "qpca",
        n_components: int | None = None,
        matrix_size: int | None = None,
        ridge: float | None = None,
        sparsity: float = 0.0,
        threshold: float | None = None,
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
        self.threshold = threshold
        self.tol = tol
        self.clock_bits = clock_bits
        self.backend = backend
        self.shots = shots
        self.seed = seed
        self.check = check

    @resumable
    def fit(
        self, images: Images, labels: ArrayLike, progress: Progress = silent
    ) -> "FaceRecognizer":
        """Enrol 2-D intensity or count arrays of any size, at least one each of two people."""
        self._validate()
        seed = as_seed(self.seed)
        engine = self._engine(seed)
        amplitudes = to_amplitudes(images, int(self.size))
        classes, owners = np.unique(as_labels(labels, len(amplitudes)), return_inverse=True)
        if len(classes) < 2:
            raise InputError("enrolment needs at least two people")
        try:
            return self._enrol(engine, amplitudes, classes, owners, seed, progress)
        except NoSignalError as error:
            raise NoSignalError(f"{error}. {_DEVICE_ADVICE}") from error

    def _enrol(
        self,
        engine: Engine,
        amplitudes: np.ndarray,
        classes: np.ndarray,
        owners: np.ndarray,
        seed: int,
        progress: Progress,
    ) -> "FaceRecognizer":
        amplitudes = encode_faces(engine, amplitudes, progress)
        count, side, ridge = _DEVICE_SIZES if is_noisy(self.backend) else (64, 32, None)
        count = int(self.n_components or count)
        basis = find_basis(engine, amplitudes, count, self.features, seed, progress)
        origin, projection = basis.mean, basis.analysis.T
        if self.descriptor == "weights":
            most = int(self.matrix_size or side) - 1
            origin, projection = discriminant(basis, amplitudes, owners, self.photons, most)
        ridge = self.ridge or ridge or RIDGES[self.descriptor]
        descriptor = Descriptor(
            self.descriptor, origin, projection, basis.faces, ridge, self.sparsity
        )
        self._adopt(enrol(engine, descriptor, amplitudes, classes, owners, progress), engine.checks)
        return self

    @resumable
    def identify(
        self, images: Images, progress: Progress = silent, *, photons: float | None = None
    ) -> Identification:
        """Compare each picture with everyone enrolled: names, ranking, divergences and checks.

        With `photons`, a ghost image of each picture is taken first.
        """
        check_is_fitted(self)
        self._validate()
        if self.gallery_.classical and not self.classical:
            raise InputError("this gallery was enrolled classically; enrol again to use circuits")
        seed = as_seed(self.seed)
        engine = self._engine(seed)
        if photons is not None:
            images = ghost_images(as_pictures(images), photons, seed)
        amplitudes = to_amplitudes(images, self.eigenfaces_.shape[-1])
        divergences = compare(engine, self.gallery_, amplitudes, progress)
        self.checks_ = Checks(self.checks_[: self._enrolment_checks] + engine.checks)
        return Identification(self.classes_, divergences, self.threshold, engine.checks, seed)

    def predict(self, images: Images) -> np.ndarray:
        """The nearest person for each picture, or "unknown" past the threshold."""
        return self.identify(images).names

    def divergences(self, images: Images) -> np.ndarray:
        """Probes by `classes_`. Smaller is more alike."""
        return self.identify(images).divergences

    def score(self, images: Images, labels: ArrayLike, sample_weight: Any = None) -> float:
        """The share of pictures that are named rightly."""
        names = self.predict(images).astype(object)
        right = names == as_labels(labels, len(names)).astype(object)
        return float(np.average(right, weights=sample_weight))

    def calibrate(
        self,
        images: Images,
        labels: ArrayLike,
        false_rejects: float = 0.05,
        progress: Progress = silent,
    ) -> "FaceRecognizer":
        """Set `threshold` from pictures that were not enrolled.

        Labels that are not in `classes_` mark strangers. With strangers, the threshold minimises
        the sum of the two error rates; without, it rejects the share `false_rejects` at most.
        """
        as_number(false_rejects, "false_rejects", 0, 1)
        best = self.identify(images, progress).divergences
        people = set(self.classes_.tolist())
        enrolled = np.array([label in people for label in as_labels(labels, len(best)).tolist()])
        self.threshold = choose_threshold(best.min(axis=1), enrolled, false_rejects)
        return self

    def save(self, path: PathLike) -> None:
        """Write the gallery and the settings. How circuits are run is not saved."""
        check_is_fitted(self)
        unsaved = ("backend", "shots", "seed", "check")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in unsaved}
        save_gallery(path, self.gallery_, settings)

    @classmethod
    def load(cls, path: PathLike) -> "FaceRecognizer":
        """A fitted recognizer from a file that `save` wrote."""
        gallery, settings = load_gallery(path)
        with about(path):
            if settings.keys() - cls().get_params().keys():
                raise InputError("is a damaged gallery: it has settings that qfr does not know")
            recognizer = cls(**settings)
            recognizer._validate()
        recognizer._adopt(gallery, [])
        return recognizer

    def _adopt(self, gallery: Gallery, checks: list[Result]) -> None:
        side = isqrt(len(gallery.descriptor.origin))
        self.gallery_ = gallery
        self.classes_ = gallery.classes
        self.eigenfaces_ = gallery.descriptor.faces.reshape(-1, side, side)
        self.checks_ = Checks(checks)
        self._enrolment_checks = len(checks)

    def _engine(self, seed: int) -> Engine:
        if self.classical:
            return ClassicalEngine()
        runner = Runner(self.backend, self.shots, seed)
        return QuantumEngine(runner, Options(self.tol, self.clock_bits), self.check, self.backend)

    def _validate(self) -> None:
        as_count(self.size, "size", 2, MAX_SIDE)
        for name, least in (("n_components", 1), ("matrix_size", 2)):
            if getattr(self, name) is not None:
                as_count(getattr(self, name), name, least)
        as_choice(self.descriptor, "descriptor", RIDGES)
        as_choice(self.features, "features", ("qpca", "qica"))
        as_number(self.sparsity, "sparsity", 0, 1)
        for name in ("photons", "ridge", "threshold"):
            if getattr(self, name) is not None:
                as_number(getattr(self, name), name, above=name != "threshold")


def as_labels(labels: ArrayLike, count: int) -> np.ndarray:
    """One name or number for each of `count` pictures."""
    array = np.array(np.asarray(labels, dtype=object).tolist())
    if array.shape != (count,):
        raise InputError(f"there are {count} pictures, and labels of shape {array.shape}")
    if array.dtype.kind not in "biufU" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise InputError("labels must be names or numbers, with none missing")
    return array
