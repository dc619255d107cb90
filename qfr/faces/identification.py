"""Deciding whom some probes show: compare them with a gallery, apply its rule, check the whole."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfr.checks import Checks, Status
from qfr.errors import InputError
from qfr.faces.comparison import Comparison, leads
from qfr.faces.engines import Engine
from qfr.faces.gallery import Gallery
from qfr.faces.labels import UNKNOWN
from qfr.faces.pictures.framing import FacePlace
from qfr.faces.probes import Probe
from qfr.faces.verdicts import check_recognition
from qfr.io.tidy import TidyTable
from qfr.result import jsonable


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
        return leads(self.divergences, np.zeros(self.divergences.shape))[0]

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
        names = ["status", "passed", "known", "threshold", "limits", "notes", "reasons", "classes"]
        names += ["divergences", "seed", "verdicts", "leads", "lead_stderr", "stderr"]
        fields = {"value": self.names} | {name: getattr(self, name) for name in names}
        fields["places"] = [place.to_dict() for place in self.places]
        fields |= {"checks": self.checks.summary(), "shortcuts": self.checks.shortcuts}
        return jsonable(fields)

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


def identify(
    engine: Engine, gallery: Gallery, probes: list[Probe], threshold: float | None
) -> Identification:
    """Name each probe that is within a fixed `threshold`, or with none, the gallery's rule."""
    found = gallery.compare(engine, probes)
    judged = [_limit(gallery, probe, found.take([i]), threshold) for i, probe in enumerate(probes)]
    limits = np.array([limit for limit, _ in judged])
    named = found.values.min(axis=1) <= limits
    order = np.argsort(gallery.people)
    return Identification(
        classes=gallery.people[order],
        divergences=found.values[:, order],
        threshold=threshold,
        checks=engine.checks,
        seed=engine.seed,
        limits=limits,
        reasons=["" if known else why for known, (_, why) in zip(named, judged, strict=True)],
        places=[probe.place for probe in probes],
        verdicts=check_recognition(engine, gallery, probes, found, named),
        stderr=found.stderr[:, order] if found.stderr.any() else None,
        photons=found.photons[:, order] if probes[0].photon_budget else None,
    )


def _limit(
    gallery: Gallery, probe: Probe, found: Comparison, threshold: float | None
) -> tuple[float, str]:
    """The largest divergence at which one probe is named, and what to say if it is past that."""
    if threshold == math.inf:
        return math.inf, ""
    if probe.refusal:
        return -math.inf, probe.refusal
    if threshold is not None:
        return threshold, f"nobody is within the threshold of {threshold:.4g}"
    rule = gallery.rule(probe.exposure)
    [limit] = rule.limits(found)
    # A stranger is often past the background's limit too. Only a probe that is past no other is
    # said to show no face.
    if found.blank[0] or found.values.min() <= min(*rule.cohort_limits(found), rule.ceiling):
        return limit, "it is as like a blank as like anybody enrolled, and may show no face"
    return limit, f"nobody is within its limit of {limit:.4g}"
