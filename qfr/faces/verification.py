"""Whether a picture shows a claimed person, or two pictures show one person."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.progress import Progress, silent
from qfr.checks import Checks, Status
from qfr.errors import InputError
from qfr.faces.engines import ClassicalEngine, Engine
from qfr.faces.gallery import Gallery
from qfr.faces.identification import Identification, compare
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.pictures.framing import NO_FACE
from qfr.faces.probes import Probe
from qfr.faces.strangers import format_2, holdout, rule
from qfr.faces.strangers.rule import cohort, without_owners
from qfr.result import jsonable

# A face that is enrolled from one picture, or not at all, leads the background model by less.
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


def paired(images: Any, claims: Any) -> tuple[list[Any], list[Any], bool]:
    """Probes and claims as lists of one length, and whether the claims are pictures."""

    def listed(given: Any) -> list[Any]:
        if isinstance(given, str | QuantumCircuit) or not np.iterable(given):
            return [given]
        items = list(given)
        rows = bool(items) and not isinstance(items[0], QuantumCircuit) and np.ndim(items[0]) == 1
        return [given] if rows else items

    probes, claimed = listed(images), listed(claims)
    if any(isinstance(claim, QuantumCircuit) for claim in claimed):
        raise InputError("a claim must be a person's label or a picture, not a circuit")
    claimed = claimed * len(probes) if len(claimed) == 1 else claimed
    if not probes or len(claimed) != len(probes):
        raise InputError(f"there are {len(probes)} pictures and {len(claimed)} claims")
    return probes, claimed, np.ndim(claimed[0]) > 0


def verify_claims(found: Identification, claimed: np.ndarray) -> Verification:
    """Whether each probe was taken for the person claimed, given as an index of `found.classes`."""
    own = found.divergences[np.arange(len(claimed)), claimed]
    rivals = without_owners(found.divergences, claimed).min(axis=1)
    reasons = [
        reason or (f"it is taken for {nearest}" if rival < value else "")
        for reason, nearest, rival, value in zip(
            found.reasons, found.nearest, rivals, own, strict=True
        )
    ]
    return Verification(own, np.minimum(found.limits, rivals), found.checks, reasons)


def verify_pairs(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    others: np.ndarray,
    threshold: float | None,
    progress: Progress,
) -> Verification:
    """Enrol each of the `others` alone for a moment, and compare it with its own probe.

    The enrolled people serve as the cohort, which says how near a stranger would come.
    """
    count = len(gallery.people)
    found = compare(engine, _with_singles(engine, gallery, others, progress), probes, progress)
    own = found.values[:, count:].diagonal()
    doubts = [""] * len(own)
    if threshold is not None:
        limits = np.full(len(own), threshold)
    else:
        exposures = {probe.exposure for probe in probes}
        factors = {exposure: _pair_factor(gallery, exposure) for exposure in exposures}
        limits = cohort(found.values[:, :count]) * [factors[probe.exposure] for probe in probes]
        # Two pictures of the same wall are not of one person.
        for index, probe in enumerate(probes):
            blank = gallery.derived_rule(probe.exposure).face_limits(found)[index]
            nearest = min(own[index], found.values[index, :count].min())
            if probe.doubt or nearest > _UNENROLLED_SLACK * blank:
                limits[index], doubts[index] = -math.inf, probe.doubt or NO_FACE
    reasons = [
        doubt or ("" if value <= limit else "the two are too unlike")
        for doubt, value, limit in zip(doubts, own, limits, strict=True)
    ]
    return Verification(own, limits, engine.checks, reasons)


def _with_singles(
    engine: Engine, gallery: Gallery, intensities: np.ndarray, progress: Progress
) -> Gallery:
    count = len(gallery.people)
    numbered = replace(gallery, people=np.arange(count))
    return numbered.added(engine, intensities, count + np.arange(len(intensities)), progress)


def _pair_factor(gallery: Gallery, exposure: Exposure) -> float:
    """The share of its cohort within which few of the gallery's own unlike pairs come."""
    fold = next(holdout.folds(gallery.intensities, gallery.owners, exposure))
    engine, count = ClassicalEngine(), len(gallery.people)
    kept = Gallery.enrol(engine, gallery.model.settings, fold.intensities, fold.owners, 1, silent)
    singles = fold.intensities[np.unique(fold.owners, return_index=True)[1]]
    table = compare(
        engine, _with_singles(engine, kept, singles, silent), fold.probes, silent
    ).values
    rules = format_2 if gallery.format_2_rules else rule
    return rules.pair_factor(table[:, count:] / cohort(table[:, :count])[:, None], fold.truths)
