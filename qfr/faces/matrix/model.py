"""The people of a "weights" or "image" gallery, and how probes are compared with them.

Each face is read out and made a small matrix by a `Descriptor`. At enrolment, HHL inverts each
person's matrix Y. For a probe's matrix X, circuits then give the terms of

    D(X, Y) = Tr(X Y^-1) - log det X + log det Y - n.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qfr._util.progress import batches
from qfr.errors import BackendError
from qfr.faces.comparison import Comparison
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.matrix.descriptors import Descriptor, MatrixSettings
from qfr.faces.pictures.amplitudes import SMOOTHING, Pictures, to_amplitudes, unit_rows
from qfr.faces.pictures.framing import MIN_FACE_SIZE
from qfr.faces.probes import Probe
from qfr.linalg import divergences
from qfr.linalg.accuracy import ErrorBudget

#: What a MatrixModel holds for each enrolled matrix.
PER_MATRIX = ("templates", "owners", "inverses", "inverse_errors", "logdets", "logdet_errors")
# The pictures or matrices between two reports of progress. On a device they share its jobs.
_BATCH = 25
# Below this correlation with the mean face, a picture is taken to show no face. Without this test,
# small galleries name up to four times as many walls.
_MIN_FACE_CORRELATION = 0.2
# There is no background model, so its divergence is one that never limits a rule for strangers.
_NO_BACKGROUND = 1e12
_DESCRIPTOR_STEP = "turn each face into a matrix with the descriptor"


@dataclass(frozen=True, eq=False)
class MatrixModel:
    """The model of "weights" and "image". See `qfr.faces.models` for its methods.

    It holds the enrolled matrices Y, or `templates`, each with its owner, Y^-1 and log det Y and
    their standard errors. `tolerance` is what enrolment adds to a divergence's tolerance.
    """

    descriptor: Descriptor
    templates: np.ndarray
    owners: np.ndarray
    inverses: np.ndarray
    inverse_errors: np.ndarray
    logdets: np.ndarray
    logdet_errors: np.ndarray
    tolerance: float

    @classmethod
    def enrol(cls, engine: Engine, settings: MatrixSettings, pictures: Pictures) -> "MatrixModel":
        """Find the descriptor, and then each matrix's inverse and determinant."""
        amplitudes = _encoded(engine, pictures)
        if not np.ptp(amplitudes, axis=0).any():
            raise BackendError("every picture was read back as the same state; take more shots")
        engine.progress("eigenfaces", 0, 1)
        descriptor = Descriptor.fit(engine, settings, amplitudes, pictures.owners)
        engine.progress("eigenfaces", 1, 1)
        return _model_of(engine, descriptor, amplitudes, pictures.owners)

    def extended(self, engine: Engine, pictures: Pictures, changed: np.ndarray) -> "MatrixModel":
        """The descriptor stays, so only the matrices of the people who changed are made."""
        theirs = pictures.take(np.isin(pictures.owners, changed))
        kept = ~np.isin(self.owners, changed)
        amplitudes = _encoded(engine, theirs)
        new = _model_of(engine, self.descriptor, amplitudes, theirs.owners)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name)[kept], getattr(new, name)])
            for name in PER_MATRIX
        }
        return replace(self, tolerance=max(self.tolerance, new.tolerance), **joined)

    @property
    def settings(self) -> MatrixSettings:
        return self.descriptor.settings

    @property
    def eigenfaces(self) -> np.ndarray:
        return self.descriptor.faces

    def measure(self, engine: QuantumEngine, probes: Sequence[Probe]) -> Comparison:
        amplitudes = to_amplitudes(np.array([probe.intensity for probe in probes]), SMOOTHING)
        parts = batches(len(amplitudes), _BATCH, "identifying", engine.progress)
        return Comparison.concatenate(
            self._measure_batch(engine, amplitudes[part]) for part in parts
        )

    def calculate(self, probes: Sequence[Probe]) -> Comparison:
        amplitudes = to_amplitudes(np.array([probe.intensity for probe in probes]), SMOOTHING)
        table = divergences.classical_divergences(
            self.descriptor.matrices(amplitudes), self.templates
        )
        return self._by_person(amplitudes, table, np.zeros(table.shape))

    def _measure_batch(self, engine: QuantumEngine, amplitudes: np.ndarray) -> Comparison:
        matrices = self.descriptor.matrices(engine.encode(amplitudes))
        size = matrices.shape[1]
        diagonals = divergences.product_diagonals(matrices[:, None], self.inverses[None])
        logdets, traces = engine.run_together(
            [partial(engine.logdets, matrices), partial(engine.traces, diagonals)]
        )
        values = divergences.combine(traces.value, logdets.value[:, None], self.logdets, size)
        variance = divergences.trace_errors(matrices, self.inverse_errors) ** 2
        variance += traces.stderr**2 + logdets.stderr[:, None] ** 2 + self.logdet_errors**2

        stages = engine.checks[-2:]  # the Results of the determinants and the traces
        tol = divergences.error_bound(size, logdets=logdets.tolerance, trace=traces.tolerance)
        # The stages' tolerances are capped, so they do not bound what shot noise can do here.
        noise = math.inf if engine.shots or self.inverse_errors.any() else 0
        budget = ErrorBudget(
            engine.runner.fork(stages), self.tolerance + tol, noise, engine.user_options.tol
        )
        steps = [step for stage in stages for step in stage.provenance.classical_steps]
        result = budget.result(
            "divergence",
            values,
            stderr=np.sqrt(variance),
            oracle=stages[0].provenance.oracle,
            classical_steps=[_DESCRIPTOR_STEP, *steps, divergences.PRODUCT_STEP],
        )
        if engine.check:
            reference = divergences.classical_divergences(matrices, self.templates)
            result = divergences.check_divergences(budget, result, reference)
        # It is decoded from the stages' circuits, which their own Results already count.
        uncounted = replace(result.resources, runs=0, shots=None)
        engine.checks.append(replace(result, resources=uncounted))
        return self._by_person(amplitudes, values, np.sqrt(variance))

    def _by_person(
        self, amplitudes: np.ndarray, table: np.ndarray, errors: np.ndarray
    ) -> Comparison:
        """The Comparison for a `table` with a column for each template. A person's best counts."""
        columns = [np.flatnonzero(self.owners == person) for person in np.unique(self.owners)]
        best = np.column_stack([own[table[:, own].argmin(axis=1)] for own in columns])
        values, stderr = (np.take_along_axis(part, best, axis=1) for part in (table, errors))
        return Comparison.of(values, _NO_BACKGROUND, stderr, blank=self._is_blank(amplitudes))

    def _is_blank(self, amplitudes: np.ndarray) -> np.ndarray:
        """Whether each picture is too unlike the mean face to be a face. A tiny one cannot tell."""
        mean_face = self.descriptor.origin
        if len(mean_face) < MIN_FACE_SIZE**2:
            return np.zeros(len(amplitudes), bool)
        centred = unit_rows(amplitudes - amplitudes.mean(axis=1, keepdims=True))
        return centred @ unit_rows(mean_face - mean_face.mean()) <= _MIN_FACE_CORRELATION


def _encoded(engine: Engine, pictures: Pictures) -> np.ndarray:
    """The pictures' amplitudes, as read back from their encoding circuits."""
    amplitudes = to_amplitudes(pictures.intensities, SMOOTHING)
    parts = batches(len(amplitudes), _BATCH, "encoding", engine.progress)
    return np.vstack([engine.encode(amplitudes[part]) for part in parts])


def _model_of(
    engine: Engine, descriptor: Descriptor, amplitudes: np.ndarray, owners: np.ndarray
) -> MatrixModel:
    """The model of these faces' matrices, with their inverses and determinants by `engine`."""
    templates, owners = descriptor.templates(amplitudes, owners)
    inverses, logdets = [], []
    for part in batches(len(templates), _BATCH, "inverses and determinants", engine.progress):
        stages = [partial(engine.inverse, template) for template in templates[part]]
        stages.append(partial(engine.logdets, templates[part]))
        outputs = engine.run_together(stages)
        inverses += outputs[:-1]
        logdets.append(outputs[-1])
    return MatrixModel(
        descriptor,
        templates,
        owners,
        inverses=np.array([inverse.value for inverse in inverses]),
        inverse_errors=np.array([inverse.stderr for inverse in inverses]),
        logdets=np.concatenate([part.value for part in logdets]),
        logdet_errors=np.concatenate([part.stderr for part in logdets]),
        tolerance=divergences.error_bound(
            templates.shape[1],
            inverse=max(inverse.tolerance for inverse in inverses),
            logdets=max(part.tolerance for part in logdets),
        ),
    )
