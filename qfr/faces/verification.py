"""Verification: whether a picture shows a claimed person, or two pictures show one person."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr.checks import Checks, Status
from qfr.errors import InputError
from qfr.faces.comparison import without_owners
from qfr.faces.engines import ClassicalEngine, Engine
from qfr.faces.gallery import Gallery
from qfr.faces.identification import Identification, check_recognition
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.pictures.framing import NO_FACE
from qfr.faces.probes import Probe
from qfr.faces.strangers import derivation, format_2, holdout
from qfr.faces.strangers.rule import cohort
from qfr.result import jsonable

# The limit past which a probe shows no face is this many times as high for pairs. A face that is
# enrolled from one picture, or not at all, leads the background model by less.
_UNENROLLED_SLACK = 1.3


@dataclass(frozen=True, eq=False)
class Verification:
    """Whether each claim holds. It is true, as a whole, if all of them do.

    Attributes:
        same: For each claim, whether the picture shows that person.
        divergences: Of each picture from the person claimed.
        limits: The largest divergence at which each claim holds.
        checks: The checks of the circuits behind it.
        reasons: For each claim, why it does not hold; empty if it does.

    Examples:
        >>> from skimage.data import lfw_subset
        >>> from qfr import FaceRecognizer
        >>> faces = lfw_subset()
        >>> recognizer = FaceRecognizer(16, classical=True).fit(faces[:4], list("ABCD"))
        >>> recognizer.verify([faces[0], faces[1]], ["A", "C"]).same.tolist()
        [True, False]
    """

    divergences: np.ndarray
    limits: np.ndarray
    checks: Checks
    reasons: list[str]

    @property
    def same(self) -> np.ndarray:
        """For each claim, whether it holds."""
        return self.divergences <= self.limits

    @property
    def margins(self) -> np.ndarray:
        """How far each divergence is under its limit. It is negative if the claim does not hold."""
        return self.limits - self.divergences

    @property
    def status(self) -> Status | None:
        """The worst verdict of the checks. It is about the circuits, and not about the claims."""
        return self.checks.status

    @property
    def passed(self) -> bool | None:
        """True only if `status` is "passed"."""
        return self.checks.passed

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON can hold."""
        names = ("status", "passed", "divergences", "limits", "margins", "reasons")
        fields = {name: getattr(self, name) for name in names}
        checks = {"checks": self.checks.summary(), "shortcuts": self.checks.shortcuts}
        return jsonable({"value": self.same} | fields | checks)

    def __bool__(self) -> bool:
        return bool(self.same.all())

    def __len__(self) -> int:
        return len(self.divergences)

    def __getitem__(self, index: int) -> bool:
        return self.same.tolist()[index]

    def __iter__(self) -> Iterator[bool]:
        return iter(self.same.tolist())

    def __repr__(self) -> str:
        return f"<Verification {self.same.tolist()}, status={self.status}>"


def pair_up(images: Any, claims: Any) -> tuple[list[Any], list[Any]]:
    """Probes and claims as lists of one length. A single claim stands for every probe's."""
    probes, claimed = _as_list(images), _as_list(claims)
    if any(isinstance(claim, QuantumCircuit) for claim in claimed):
        raise InputError("a claim must be a person's label or a picture, not a circuit")
    if len(claimed) == 1:
        claimed *= len(probes)
    if not probes or len(claimed) != len(probes):
        raise InputError(f"there are {len(probes)} pictures and {len(claimed)} claims")
    return probes, claimed


def verify_claims(found: Identification, claimed: np.ndarray) -> Verification:
    """Whether each probe was taken for the person claimed, given as an index of `found.classes`."""
    own = found.divergences[np.arange(len(claimed)), claimed]
    rivals = without_owners(found.divergences, claimed).min(axis=1)
    reasons = list(found.reasons)
    for index in np.flatnonzero(found.known & (rivals < own)):
        reasons[index] = f"it is taken for {found.nearest[index]}"
    return Verification(own, np.minimum(found.limits, rivals), found.checks, reasons)


def verify_pairs(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    others: Sequence[Probe],
    threshold: float | None,
) -> Verification:
    """Whether each probe shows the person of its picture in `others`.

    Each of those pictures is enrolled as a new person, in a copy of the gallery. The people who
    were already there are the cohort: their divergences say how near a stranger would come.
    """
    count = len(gallery.people)
    intensities = np.array([other.intensity for other in others])
    wider = _with_each_as_a_person(engine, gallery, intensities)
    comparison = wider.compare(engine, probes)
    check_recognition(engine, wider, probes, comparison)
    own, enrolled = comparison.values[:, count:].diagonal(), comparison.values[:, :count]
    reasons = np.full(len(own), "the two are too unlike", object)
    if threshold is not None:
        limits = np.full(len(own), threshold)
    else:
        exposures = {probe.exposure for probe in probes}
        factors = {exposure: _pair_factor(gallery, exposure) for exposure in exposures}
        limits = cohort(enrolled) * [factors[probe.exposure] for probe in probes]
        # A probe shows no face if neither the other picture nor anybody enrolled explains it much
        # better than the background model does. Two near copies of one wall get past this.
        for index, probe in enumerate(probes):
            face_limit = gallery.derived_rule(probe.exposure).face_limits(comparison)[index]
            if probe.refusal or min(own[index], *enrolled[index]) > _UNENROLLED_SLACK * face_limit:
                limits[index], reasons[index] = -math.inf, probe.refusal or NO_FACE
    reasons[own <= limits] = ""
    return Verification(own, limits, engine.checks, reasons.tolist())


def _as_list(given: Any) -> list[Any]:
    """A list of labels, pictures or circuits, from one or from several."""
    if isinstance(given, str | QuantumCircuit) or not np.iterable(given):
        return [given]
    items = list(given)
    if items and not isinstance(items[0], QuantumCircuit) and np.ndim(items[0]) == 1:
        return [given]  # the items are the rows of one picture
    return items


def _with_each_as_a_person(engine: Engine, gallery: Gallery, intensities: np.ndarray) -> Gallery:
    """The gallery, and after its people one more for each of these pictures."""
    count = len(gallery.people)
    numbered = replace(gallery, people=np.arange(count))
    return numbered.added(engine, intensities, count + np.arange(len(intensities)))


def _pair_factor(gallery: Gallery, exposure: Exposure) -> float:
    """The limit on a pair's divergence, as a multiple of its probe's cohort.

    Few pairs of two different people come within it, in a trial on the gallery's own pictures.
    """
    kept, probes, owners = next(holdout.folds(gallery.pictures, exposure))
    engine = ClassicalEngine()
    trial = Gallery.enrol(engine, gallery.model.settings, gallery.people, kept, aspect=1)
    _, first_of_each = np.unique(kept.owners, return_index=True)
    trial = _with_each_as_a_person(engine, trial, kept.intensities[first_of_each])
    enrolled, singles = np.hsplit(trial.model.calculate(probes).values, 2)
    pair_factor = format_2.pair_factor if gallery.format_2_rules else derivation.pair_factor
    return pair_factor(singles / cohort(enrolled)[:, None], owners)
