"""Comparing probes with a gallery, checking that from end to end, and deciding who they show."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qfr._util.progress import Progress
from qfr.checks import Check, Checks, Status
from qfr.errors import InputError
from qfr.faces.engines import Engine, QuantumEngine
from qfr.faces.gallery import Gallery
from qfr.faces.pictures.framing import FacePlace
from qfr.faces.probes import Comparison, Probe
from qfr.faces.strangers.rule import Rule
from qfr.faces.verdicts import check_recognition, leads
from qfr.io.tidy import TidyTable
from qfr.result import jsonable

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Identification:
    """Whom some probes show.

    Attributes:
        classes: The people enrolled.
        divergences: Of each probe (rows) from each person. Smaller is more alike.
        threshold: The recognizer's fixed threshold, if it has one.
        checks: Each stage's check, and last the whole recognition's against the classical twin.
        seed: The seed that repeats this run.
        limits: For each probe, the largest divergence at which it is named.
        reasons: For each probe, why it is unknown; empty if it is named.
        places: For each probe, the `box` of its face and how many `faces` it shows. A crop has
            no box.
        verdicts: For each probe, the status of its own check against the twin. One near tie
            makes `status` inconclusive, and this says which probe it was.
        stderr: The standard errors of `divergences`, where circuits' counts gave them.
        photons: With no camera, how many of each probe's photons went to each person.

    Examples:
        >>> from skimage.data import lfw_subset
        >>> from qfr import FaceRecognizer
        >>> faces = lfw_subset()
        >>> recognizer = FaceRecognizer(16, classical=True).fit(faces[:4], list("ABCD"))
        >>> found = recognizer.identify([faces[1], faces[150]])
        >>> found.names.tolist(), found.known.tolist(), found.ranking(1)[0][0][0]
        (['B', 'unknown'], [True, False], 'B')
    """

    classes: np.ndarray
    divergences: np.ndarray
    threshold: float | None
    checks: Checks
    seed: int
    limits: np.ndarray
    reasons: list[str]
    places: list[FacePlace]
    verdicts: list[Status | None]
    stderr: np.ndarray | None = None
    photons: np.ndarray | None = None

    @property
    def known(self) -> np.ndarray:
        """Whether each probe's smallest divergence is within its limit."""
        return self.divergences.min(axis=1) <= self.limits

    @property
    def nearest(self) -> np.ndarray:
        """The nearest person for each probe, however far."""
        return self.classes[self.divergences.argmin(axis=1)]

    @property
    def names(self) -> np.ndarray:
        """The nearest person for each probe, or "unknown" past its limit."""
        if self.known.all():
            return self.nearest
        if UNKNOWN in self.classes.tolist():
            raise InputError(
                f"a person called {UNKNOWN!r} cannot be told from a stranger; rename them, or "
                "set threshold=inf"
            )
        return np.where(self.known, self.nearest.astype(object), UNKNOWN)

    @property
    def leads(self) -> np.ndarray:
        """By how much each probe's nearest person leads the runner-up."""
        return leads(self.divergences, self.divergences)[0]

    @property
    def lead_stderr(self) -> np.ndarray | None:
        """The standard error of each of `leads`, where there is a `stderr`."""
        return None if self.stderr is None else leads(self.divergences, self.stderr)[1]

    @property
    def notes(self) -> list[str]:
        """For each probe, where its face was found and why it is unknown. Often empty."""
        pairs = zip(map(str, self.places), self.reasons, strict=True)
        return ["; ".join(filter(None, pair)) for pair in pairs]

    @property
    def status(self) -> Status | None:
        """The worst verdict, enrolment's included. None for the twin, or with `check=False`."""
        return self.checks.status

    @property
    def passed(self) -> bool | None:
        """True only if `status` is "passed"."""
        return self.checks.passed

    def ranking(self, top: int | None = None) -> list[list[tuple[Any, float]]]:
        """For each probe, the `top` pairs (person, divergence) from the nearest on."""
        people = self.classes.tolist()
        return [
            [(people[i], float(row[i])) for i in np.argsort(row, kind="stable")[:top]]
            for row in self.divergences
        ]

    def scaled(self, factors: Sequence[float]) -> Identification:
        """A copy whose `places` are in pictures that many times as large as the probes."""
        pairs = zip(self.places, factors, strict=True)
        return replace(self, places=[place.scaled(factor) for place, factor in pairs])

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON can hold. An infinite limit is None."""
        fields = ("status", "passed", "known", "threshold", "limits", "notes", "reasons", "classes")
        return jsonable(
            {"value": self.names}
            | {name: getattr(self, name) for name in (*fields, "divergences", "seed")}
            | {name: getattr(self, name) for name in ("verdicts", "leads", "lead_stderr", "stderr")}
            | {"places": [place.to_dict() for place in self.places]}
            | {"checks": self.checks.summary(), "shortcuts": self.checks.shortcuts}
        )

    def table(self, probes: Sequence[Any] | None = None) -> TidyTable:
        """One row for each probe, called as in `probes`: its name and its two nearest people."""
        probes = range(len(self.divergences)) if probes is None else probes
        first, second = zip(*self.ranking(2), strict=True)
        columns: dict[str, Any] = {"probe": probes, "name": self.names.tolist()}
        columns["nearest"], columns["divergence"] = zip(*first, strict=True)
        columns["runner_up"], columns["its_divergence"] = zip(*second, strict=True)
        if (stderr := self.lead_stderr) is not None:
            columns |= {"lead": self.leads.tolist(), "lead_stderr": stderr.tolist()}
            columns["verdict"] = self.verdicts
        if any(notes := self.notes):
            columns["note"] = notes
        rows = zip(*columns.values(), strict=True)
        return TidyTable(dict(zip(columns, row, strict=True)) for row in rows)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + self.checks._repr_html_()

    def __repr__(self) -> str:
        return f"<Identification {np.array2string(self.names, threshold=8)}, status={self.status}>"


def compare(
    engine: Engine, gallery: Gallery, probes: Sequence[Probe], progress: Progress
) -> Comparison:
    """`measure`, and then `verdicts` as if every probe were named."""
    found = measure(engine, gallery, probes, progress)
    verdicts(engine, gallery, probes, found, np.ones(len(probes), bool))
    return found


def measure(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    progress: Progress,
    budget: int | None = None,
) -> Comparison:
    """Every probe against everyone, in the order of `gallery.people`. Checks go to the engine."""
    if not isinstance(engine, QuantumEngine):
        return _by_exposure(
            partial(gallery.twin.calculate, budget=budget, rng=engine.rng), gallery, probes
        )
    if gallery.classical:
        raise InputError("this gallery was enrolled classically; enrol again to use circuits")
    if gallery.checks.passed is False:
        worst = next(one for one in gallery.checks.merged() if one.status == gallery.checks.status)
        engine.checks.append(
            Check("enrolment", worst.status, reason=f"{worst.name}: {worst.reason}")
        )
    on_circuits = partial(gallery.model.measure, engine, progress=progress, budget=budget)
    return _by_exposure(on_circuits, gallery, probes)


def verdicts(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    found: Comparison,
    named: np.ndarray,
    budget: int | None = None,
) -> Sequence[Status | None]:
    """Each probe's status against the twin; None where nothing is checked."""
    if not (isinstance(engine, QuantumEngine) and engine.check):
        return [None] * len(probes)
    twin = _by_exposure(gallery.twin.calculate, gallery, probes)
    return check_recognition(engine, gallery.model, found, twin.values, named, budget)


def decide(
    gallery: Gallery, probes: Sequence[Probe], found: Comparison, threshold: float | None
) -> tuple[np.ndarray, list[str]]:
    """Each probe's limit, by a fixed `threshold` or else the gallery's rules; and its reason."""
    limits, reasons = [], []
    for index, probe in enumerate(probes):
        one = Comparison(*(part[index : index + 1] for part in found))
        if threshold == math.inf:
            limit, reason = math.inf, ""
        elif probe.doubt:
            limit, reason = -math.inf, probe.doubt
        elif threshold is not None:
            limit, reason = threshold, f"nobody is within the threshold of {threshold:.4g}"
        else:
            limit, reason = _judged(gallery.rule(probe.exposure), one)
        limits.append(limit)
        reasons.append("" if one.values.min() <= limit else reason)
    return np.array(limits), reasons


def _judged(rule: Rule, one: Comparison) -> tuple[float, str]:
    """One probe's limit, and what to say if it is past it."""
    limit = float(rule.limits(one)[0])
    # A stranger is often as far from everybody as from the background, and is no blank.
    if one.blank[0] or one.values.min() <= min(rule.cohort_limits(one)[0], rule.ceiling):
        return limit, "it is as like a blank as like anybody enrolled, and may show no face"
    return limit, f"nobody is within its limit of {limit:.4g}"


def _by_exposure(
    compare: Callable[[Sequence[Probe]], Comparison], gallery: Gallery, probes: Sequence[Probe]
) -> Comparison:
    """Compare the probes in groups that share a dose, and so a ridge."""
    if gallery.model.kind == "reduced":
        # Its circuits are the same at any dose, so all probes share a device's jobs.
        return compare(probes)
    groups: dict[Any, list[int]] = {}
    for index, probe in enumerate(probes):
        groups.setdefault(probe.exposure, []).append(index)
    parts = [compare([probes[i] for i in group]) for group in groups.values()]
    order = np.argsort(np.concatenate(list(groups.values())))
    return Comparison(*(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)))
