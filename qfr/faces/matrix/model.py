"""The people of a "weights" or "image" gallery, where each face is read out into a matrix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from qfr._util.progress import Progress, batches, silent
from qfr.errors import BackendError, InputError
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.matrix.descriptors import Basis, Descriptor, discriminant
from qfr.faces.pictures.amplitudes import poses, roots, unit_rows
from qfr.faces.probes import MIN_SIZE_FOR_BLANKS, Comparison, Probe
from qfr.linalg.accuracy import ErrorBudget
from qfr.linalg.divergences import (
    PRODUCT_STEP,
    check_divergences,
    classical_divergences,
    combine,
    error_budget,
    product_diagonals,
    trace_errors,
)
from qfr.linalg.qica import estimate_mixing
from qfr.linalg.qpca import NULL_VARIANCE

# The pictures or matrices between two reports of progress. On a device they share its jobs.
BATCH = 25
#: What a MatrixModel holds for each enrolled matrix.
PER_MATRIX = ("templates", "owners", "inverses", "inverse_errors", "logdets", "logdet_errors")
_DESCRIPTOR_STEP = "turn each face into a matrix with the descriptor"
# Below this correlation with the mean face, a picture is taken to show no face.
_MIN_FACE_CORRELATION = 0.2
# There is no background model, so its divergence is one that never limits a rule for strangers.
_NO_BACKGROUND = 1e12


@dataclass(frozen=True)
class MatrixSettings:
    """How a gallery turns pictures into matrices. The fields are FaceRecognizer's parameters."""

    descriptor: str
    features: str
    components: int
    matrix_size: int
    ridge: float
    sparsity: float
    photons: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class MatrixModel:
    """The enrolled matrices Y, each with its owner, Y^-1 and log det Y.

    `tolerance` is what enrolment adds to a divergence's tolerance, and `pictures` how many
    pictures the matrices stand for.
    """

    settings: MatrixSettings
    descriptor: Descriptor
    templates: np.ndarray
    owners: np.ndarray
    inverses: np.ndarray
    inverse_errors: np.ndarray
    logdets: np.ndarray
    logdet_errors: np.ndarray
    tolerance: float
    pictures: int

    @classmethod
    def enrol(
        cls,
        engine: Engine,
        settings: MatrixSettings,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "MatrixModel":
        """Find the descriptor, and then each matrix's inverse and determinant."""
        amplitudes = _encoded(engine, intensities, progress)
        if not np.ptp(amplitudes, axis=0).any():
            raise BackendError("every picture was read back as the same state; take more shots")
        basis = _find_basis(engine, amplitudes, settings, progress)
        origin, projection = basis.mean, basis.analysis.T
        if settings.descriptor == "weights":
            most = settings.matrix_size - 1
            origin, projection = discriminant(basis, amplitudes, owners, settings.photons, most)
        descriptor = Descriptor(
            settings.descriptor, origin, projection, basis.faces, settings.ridge, settings.sparsity
        )
        return cls._with_matrices(engine, settings, descriptor, amplitudes, owners, progress)

    def extended(
        self,
        engine: Engine,
        intensities: np.ndarray,
        owners: np.ndarray,
        progress: Progress = silent,
    ) -> "MatrixModel":
        """The model of these pictures, which begin with its own. Only the new ones cost."""
        changed = np.unique(owners[self.pictures :])
        theirs, others = np.isin(owners, changed), ~np.isin(self.owners, changed)
        amplitudes = _encoded(engine, intensities[theirs], progress)
        new = self._with_matrices(
            engine, self.settings, self.descriptor, amplitudes, owners[theirs], progress
        )
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name)[others], getattr(new, name)])
            for name in PER_MATRIX
        }
        tolerance = max(self.tolerance, new.tolerance)
        return replace(self, tolerance=tolerance, pictures=len(owners), **joined)

    @property
    def kind(self) -> str:
        return self.descriptor.kind

    @property
    def faces(self) -> np.ndarray:
        return self.descriptor.faces

    @property
    def size(self) -> int:
        return math.isqrt(len(self.descriptor.origin))

    def exact(self) -> "MatrixModel":
        """The same matrices, with NumPy's inverses and determinants."""
        inverses, logdets = np.linalg.inv(self.templates), np.linalg.slogdet(self.templates)[1]
        return replace(self, inverses=inverses, logdets=logdets)

    def measure(
        self,
        engine: QuantumEngine,
        probes: Sequence[Probe],
        progress: Progress = silent,
        budget: int | None = None,
    ) -> Comparison:
        """On circuits, every probe against every enrolled matrix."""
        return self._compare(partial(self._measured, engine), probes, progress, budget)

    def calculate(
        self,
        probes: Sequence[Probe],
        budget: int | None = None,
        rng: np.random.Generator | None = None,
    ) -> Comparison:
        """The same by NumPy."""
        return self._compare(self._calculated, probes, silent, budget)

    def _compare(
        self,
        divergences: Callable[[np.ndarray], np.ndarray],
        probes: Sequence[Probe],
        progress: Progress,
        budget: int | None,
    ) -> Comparison:
        """A person's divergence is the smallest of their matrices'."""
        if budget or any(probe.intensity is None for probe in probes):
            raise InputError(
                f'descriptor="{self.kind}" reads each probe\'s picture, so it takes neither a '
                'circuit nor camera=False; enrol with descriptor="state"'
            )
        amplitudes = roots(np.array([probe.intensity for probe in probes]))
        parts = batches(len(amplitudes), BATCH, "identifying", progress)
        table, errors = np.hstack([divergences(amplitudes[part]) for part in parts])
        people = [np.flatnonzero(self.owners == one) for one in np.unique(self.owners)]
        best = np.column_stack([own[table[:, own].argmin(axis=1)] for own in people])
        values, stderr = (np.take_along_axis(part, best, axis=1) for part in (table, errors))
        background = np.full(len(probes), _NO_BACKGROUND)
        photons = np.zeros(values.shape, int)
        return Comparison(values, background, photons, stderr, self._blanks(amplitudes))

    def _blanks(self, amplitudes: np.ndarray) -> np.ndarray:
        """Which pictures are too unlike the mean face to show one."""
        if self.size < MIN_SIZE_FOR_BLANKS:
            return np.zeros(len(amplitudes), bool)
        shading = unit_rows(amplitudes - amplitudes.mean(axis=1, keepdims=True))
        mean_face = self.descriptor.origin
        return shading @ unit_rows(mean_face - mean_face.mean()) <= _MIN_FACE_CORRELATION

    @classmethod
    def _with_matrices(
        cls,
        engine: Engine,
        settings: MatrixSettings,
        descriptor: Descriptor,
        amplitudes: np.ndarray,
        owners: np.ndarray,
        progress: Progress,
    ) -> "MatrixModel":
        """The model of these pictures' matrices, inverted and with determinants, by `engine`."""
        templates, owners = descriptor.templates(amplitudes, owners)
        inverses, logdets = [], []
        for part in batches(len(templates), BATCH, "inverses and determinants", progress):
            stages = [partial(engine.inverse, template) for template in templates[part]]
            *found, logdet = engine.together([*stages, partial(engine.logdets, templates[part])])
            inverses += found
            logdets.append(logdet)
        return cls(
            settings,
            descriptor,
            templates,
            owners,
            inverses=np.array([inverse.value for inverse in inverses]),
            inverse_errors=np.array([inverse.stderr for inverse in inverses]),
            logdets=np.concatenate([part.value for part in logdets]),
            logdet_errors=np.concatenate([part.stderr for part in logdets]),
            tolerance=error_budget(
                templates.shape[1],
                inverse=max(inverse.tolerance for inverse in inverses),
                logdets=max(part.tolerance for part in logdets),
            ),
            pictures=len(amplitudes),
        )

    def _calculated(self, amplitudes: np.ndarray) -> np.ndarray:
        """As `_measured`, with no error."""
        matrices = self.descriptor.matrices(amplitudes)
        traces = product_diagonals(matrices[:, None], self.inverses[None]).sum(axis=-1)
        logdets = np.linalg.slogdet(matrices)[1]
        values = combine(traces, logdets[:, None], self.logdets, matrices.shape[1])
        return np.array([values, np.zeros(values.shape)])

    def _measured(self, engine: QuantumEngine, amplitudes: np.ndarray) -> np.ndarray:
        """Two tables: each probe's divergence from each matrix, and its standard error."""
        matrices = self.descriptor.matrices(engine.encode(amplitudes))
        size = matrices.shape[1]
        diagonals = product_diagonals(matrices[:, None], self.inverses[None])
        logdets, traces = engine.together(
            [partial(engine.logdets, matrices), partial(engine.traces, diagonals)]
        )
        values = combine(traces.value, logdets.value[:, None], self.logdets, size)

        variance = trace_errors(matrices, self.inverse_errors) ** 2
        variance += traces.stderr**2 + logdets.stderr[:, None] ** 2 + self.logdet_errors**2
        stages = engine.checks[-2:]
        budget = error_budget(size, logdets=logdets.tolerance, trace=traces.tolerance)
        # The stages' tolerances are capped, so they do not bound what shot noise can do here.
        noise = math.inf if engine.runner.shots or self.inverse_errors.any() else 0
        allowance = ErrorBudget(
            engine.runner.fork(stages), self.tolerance + budget, noise, engine.asked
        )
        steps = (step for stage in stages for step in stage.provenance.classical_steps)
        result = allowance.result(
            "divergence",
            values,
            stderr=np.sqrt(variance),
            oracle=stages[0].provenance.oracle,
            classical_steps=[_DESCRIPTOR_STEP, *steps, PRODUCT_STEP],
        )
        if engine.check:
            reference = classical_divergences(matrices, self.templates)
            result = check_divergences(allowance, result, reference)
        engine.checks.append(result)
        return np.array([values, np.sqrt(variance)])


def _encoded(engine: Engine, intensities: np.ndarray, progress: Progress) -> np.ndarray:
    """The pictures' amplitudes, as their encoding circuits give them back."""
    amplitudes = roots(intensities)
    parts = batches(len(amplitudes), BATCH, "encoding", progress)
    return np.vstack([engine.encode(amplitudes[part]) for part in parts])


def _find_basis(
    engine: Engine, amplitudes: np.ndarray, settings: MatrixSettings, progress: Progress
) -> Basis:
    """The eigenfaces, or with features="qica" the independent faces that they span."""
    progress("eigenfaces", 0, 1)
    # A handful of pictures spans too few directions, so their other poses join them.
    copies = math.ceil(1.5 * settings.components / len(amplitudes))
    rows = np.vstack(list(islice(poses(amplitudes), copies)))
    count = min(settings.components, len(rows) - 1, rows.shape[1])
    variances, faces = engine.principal(rows, count)
    real = variances > NULL_VARIANCE * variances[0]
    basis = Basis(rows.mean(axis=0), faces[real], faces[real])
    if settings.features == "qica":
        mixing = estimate_mixing(basis.weights(rows), variances[real], settings.seed)
        # Unit-norm independent faces keep the weights in the units of the amplitudes.
        mixing = mixing / np.linalg.norm(mixing, axis=0)
        basis = Basis(basis.mean, mixing.T @ basis.faces, engine.unmixing(mixing) @ basis.faces)
    progress("eigenfaces", 1, 1)
    return basis
