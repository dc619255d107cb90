"""Comparing probes with a gallery, and deciding who they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qfr._util.progress import Progress, batches
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.enrolment import BATCH
from qfr.faces.gallery import Gallery
from qfr.io.tidy import TidyTable
from qfr.linalg.divergences import (
    PRODUCT_STEP,
    classical_divergences,
    error_growth,
    product_diagonals,
)
from qfr.linalg.options import MAX_TOL, tolerance
from qfr.result import jsonable, worst_error

UNKNOWN = "unknown"
_DESCRIPTOR_STEP = "turn each face into a matrix with the descriptor"


@dataclass(frozen=True, eq=False)
class Identification:
    """The divergence of each probe (rows) from each person in `classes`, and what follows."""

    classes: np.ndarray
    divergences: np.ndarray
    threshold: float | None
    checks: Checks
    seed: int

    @property
    def known(self) -> np.ndarray:
        """Whether each probe's best divergence is within the threshold."""
        return self.divergences.min(axis=1) <= (
            np.inf if self.threshold is None else self.threshold
        )

    @property
    def names(self) -> np.ndarray:
        """The nearest person for each probe, or "unknown" past the threshold."""
        nearest = self.classes[self.divergences.argmin(axis=1)]
        if self.threshold is None:
            return nearest
        if UNKNOWN in self.classes.tolist():
            raise InputError(f"a person called {UNKNOWN!r} cannot be told from a stranger")
        return np.where(self.known, nearest.astype(object), UNKNOWN)

    @property
    def passed(self) -> bool | None:
        return self.checks.passed

    def ranking(self, top: int | None = None) -> list[list[tuple[Any, float]]]:
        """For each probe, (person, divergence) from the nearest on."""
        people = self.classes.tolist()
        return [
            [(people[i], float(row[i])) for i in np.argsort(row, kind="stable")[:top]]
            for row in self.divergences
        ]

    def to_dict(self) -> dict[str, Any]:
        fields = ("passed", "known", "threshold", "classes", "divergences", "seed")
        return jsonable(
            {"value": self.names}
            | {name: getattr(self, name) for name in fields}
            | {"checks": self.checks.summary()}
        )

    def table(self, probes: Sequence[Any] | None = None) -> TidyTable:
        """One row for each probe, called as in `probes`: its name and its two nearest people."""
        probes = range(len(self.divergences)) if probes is None else probes
        return TidyTable(
            {"probe": probe, "name": name, "nearest": first[0], "divergence": first[1]}
            | {"runner_up": second[0], "its_divergence": second[1]}
            for probe, name, (first, second) in zip(
                probes, self.names.tolist(), self.ranking(2), strict=True
            )
        )

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + self.checks._repr_html_()

    def __repr__(self) -> str:
        return f"<Identification {np.array2string(self.names, threshold=8)}, passed={self.passed}>"


def compare(
    engine: Engine, gallery: Gallery, amplitudes: np.ndarray, progress: Progress
) -> np.ndarray:
    """Every probe against every enrolled matrix. A person's divergence is their smallest."""
    parts = batches(len(amplitudes), BATCH, "identifying", progress)
    table = np.vstack([_divergences(engine, gallery, amplitudes[part]) for part in parts])
    people = range(len(gallery.classes))
    return np.column_stack([table[:, gallery.owners == person].min(axis=1) for person in people])


def _divergences(engine: Engine, gallery: Gallery, amplitudes: np.ndarray) -> np.ndarray:
    matrices = gallery.descriptor.matrices(engine.encode(amplitudes))
    size = matrices.shape[1]
    diagonals = product_diagonals(matrices[:, None], gallery.inverses[None])
    logdets, traces = engine.together(
        [partial(engine.logdets, matrices), partial(engine.traces, diagonals)]
    )
    values = traces.value - logdets.value[:, None] + gallery.logdets - size
    if not isinstance(engine, QuantumEngine):
        return values

    variance = np.tensordot(matrices**2, gallery.inverse_errors**2, ([1, 2], [2, 1]))
    variance += traces.stderr**2 + logdets.stderr[:, None] ** 2 + gallery.logdet_errors**2
    allowed = gallery.tolerance + logdets.tolerance + traces.tolerance * error_growth(size)
    stages = engine.checks[-2:]
    result = engine.runner.fork(stages).result(
        "divergence",
        values,
        stderr=np.sqrt(variance),
        tolerance=tolerance(0 if engine.runner.ideal else MAX_TOL, allowed),
        oracle=engine.options.oracle,
        classical_steps=[
            _DESCRIPTOR_STEP,
            *(step for stage in stages for step in stage.provenance.classical_steps),
            PRODUCT_STEP,
        ],
    )
    if engine.check:
        reference = classical_divergences(matrices, gallery.templates)
        result = result.checked(reference, worst_error(values, reference, 1))
    engine.checks.append(result)
    return values


def choose_threshold(best: np.ndarray, enrolled: np.ndarray, false_rejects: float) -> float:
    """A threshold from held-out probes' best divergences, and whether each is of someone enrolled.

    With strangers among them, it minimises the sum of the two error rates. Without, it rejects
    at most the share `false_rejects` of these probes.
    """
    genuine, strangers = best[enrolled], best[~enrolled]
    if not len(genuine):
        raise InputError("calibration needs pictures of enrolled people; no label matches one")
    if not len(strangers):
        # A hair above, so that a repeat run's rounding cannot reject the probe that set it.
        return float(np.quantile(genuine, 1 - false_rejects, method="higher")) * 1.001
    levels = np.sort(best)
    cuts = np.append((levels[1:] + levels[:-1]) / 2, levels[-1] * 1.001)
    errors = (genuine > cuts[:, None]).mean(axis=1) + (strangers <= cuts[:, None]).mean(axis=1)
    return float(cuts[errors.argmin()])
