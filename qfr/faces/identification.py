"""Deciding whom some probes show, and checking that decision.

`identify` compares the probes with a gallery, and applies its rule for strangers. Small errors in
the stages can add up to a wrong name, which no stage's own check sees. So `check_recognition` then
compares the outcome with that of the classical twin, the same pipeline in NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qfr.checks import Checks, Objection, Status
from qfr.errors import InputError
from qfr.faces.comparison import Comparison, leads
from qfr.faces.engines import Engine
from qfr.faces.gallery import Gallery
from qfr.faces.labels import UNKNOWN
from qfr.faces.pictures.framing import FacePlace
from qfr.faces.probes import Probe
from qfr.faces.reduced.model import FIT_TOL, ReducedModel
from qfr.io.tidy import TidyTable
from qfr.linalg.accuracy import ErrorBudget
from qfr.result import jsonable

# The relative error allowed in a divergence, against the twin's, with no shot noise: the 2% of the
# determinants and traces, and a little for the other stages.
_RECOGNITION_TOL = 0.03
# Two people whose divergences differ by less than this share are a tie, and either name is right.
_TIE = 0.005
# On a noisy backend, a name must lead the runner-up by this many standard errors.
_CLEAR_LEAD = 2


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
        stderr, notes = self.lead_stderr, self.notes
        if stderr is not None:
            columns |= {"lead": self.leads.tolist(), "lead_stderr": stderr.tolist()}
            columns["verdict"] = self.verdicts
        if any(notes):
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
    """Name each probe that is within a fixed `threshold`. With None, the gallery's rule decides."""
    comparison = gallery.compare(engine, probes)
    limits, reasons = np.empty(len(probes)), []
    for index, probe in enumerate(probes):
        limits[index], reason = _limit(gallery, probe, comparison.take([index]), threshold)
        reasons.append("" if comparison.values[index].min() <= limits[index] else reason)
    named = comparison.values.min(axis=1) <= limits
    order = np.argsort(gallery.people)
    return Identification(
        classes=gallery.people[order],
        divergences=comparison.values[:, order],
        threshold=threshold,
        checks=engine.checks,
        seed=engine.seed,
        limits=limits,
        reasons=reasons,
        places=[probe.place for probe in probes],
        verdicts=check_recognition(engine, gallery, probes, comparison, named),
        stderr=comparison.stderr[:, order] if comparison.stderr.any() else None,
        photons=comparison.photons[:, order] if probes[0].photon_budget else None,
    )


def check_recognition(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    comparison: Comparison,
    named: np.ndarray | bool = True,
) -> list[Status | None]:
    """Add the Result "recognition" to the engine's checks, and return each probe's own status.

    `named` marks the probes that are not unknown, whose nearest person must be the twin's too.
    Where nothing is checked, there is no Result and each status is None.
    """
    if engine.classical or not engine.check:
        return [None] * len(probes)
    values, twin = comparison.values, gallery.twin.calculate(probes).values
    user_tol, no_camera = engine.user_options.tol, probes[0].photon_budget > 0
    tol = max(_RECOGNITION_TOL, user_tol or 0)
    if isinstance(gallery.model, ReducedModel):
        errors, tol = gallery.model.errors(values, twin), max(tol, FIT_TOL)
    elif no_camera:
        # The photons go to the leaders, so only the smallest divergence is precise.
        errors = _relative_errors(values.min(axis=1), twin.min(axis=1))
    else:
        errors = _relative_errors(values, twin).max(axis=1)
    # No formula carries the shot noise of eigenfaces through to a divergence.
    noise = math.inf if engine.shots or no_camera else 0
    budget = ErrorBudget(engine.runner.fork(), tol, noise, user_tol)
    advice = "allow more photons" if no_camera else budget.advice(errors.max(), budget.cap)

    # The twin's divergence from the person whom the circuits chose.
    chosen = twin[np.arange(len(twin)), values.argmin(axis=1)]
    misnamed = named & (chosen > twin.min(axis=1) + _TIE * np.maximum(chosen, 1))
    unclear = np.zeros(len(probes), bool)
    if not engine.runner.ideal:
        lead, stderr = leads(values, comparison.stderr)
        unclear = named & (lead < _CLEAR_LEAD * stderr)
    doubted, reason = misnamed | unclear, ""
    if engine.checks.passed is False:
        doubted[:] = True
        reason = "an earlier stage did not pass"
    elif misnamed.any():
        reason = f"{misnamed.sum()} of the probes got another name than the twin gives; {advice}"
    elif unclear.any():
        reason = f"{unclear.sum()} of the probes have no clear lead over the runner-up"
        reason += "; take more shots"
    objection = Objection("inconclusive", reason) if reason else None
    result = budget.result("recognition", values, classical_steps=[])
    engine.checks.append(
        result.checked(twin, float(errors.max()), noise=noise, advice=advice, objection=objection)
    )

    verdicts: list[Status | None] = []
    for error, doubt in zip(errors, doubted, strict=True):
        if error <= result.tolerance:
            verdicts.append("inconclusive" if doubt else "passed")
        else:
            verdicts.append("inconclusive" if error <= noise else "failed")
    return verdicts


def _relative_errors(values: np.ndarray, twin: np.ndarray) -> np.ndarray:
    return np.abs(values - twin) / np.maximum(np.abs(twin), 1)


def _limit(
    gallery: Gallery, probe: Probe, comparison: Comparison, threshold: float | None
) -> tuple[float, str]:
    """The largest divergence at which one probe is named, and what to say if it is past that."""
    if threshold == math.inf:
        return math.inf, ""
    if probe.refusal:
        return -math.inf, probe.refusal
    if threshold is not None:
        return threshold, f"nobody is within the threshold of {threshold:.4g}"
    rule = gallery.rule(probe.exposure)
    [limit] = rule.limits(comparison)
    # A stranger is often past the background model's limit too. So a probe is only said to show no
    # face if it is within all the other limits.
    other_limits = min(*rule.cohort_limits(comparison), rule.ceiling)
    if comparison.blank[0] or comparison.values.min() <= other_limits:
        return limit, "it is as like a blank as like anybody enrolled, and may show no face"
    return limit, f"nobody is within its limit of {limit:.4g}"
