"""Accuracy on seeded splits, beside eigenfaces and Fisherfaces."""

from __future__ import annotations

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from qfr._util.progress import Progress, silent, tracked
from qfr._util.validation import as_count, as_seed
from qfr.checks import Checks, Status
from qfr.errors import InputError
from qfr.execution.submissions import resumable
from qfr.faces.evaluation.baselines import baseline_answers
from qfr.faces.evaluation.curves import NEAREST_FEW, Trials
from qfr.faces.pictures.amplitudes import as_pictures, to_intensities
from qfr.faces.pictures.cropping import crops_to_enrol
from qfr.faces.recognizer import FaceRecognizer, Images, Names
from qfr.faces.strangers.rates import binomial_error
from qfr.imaging.ghost import ghost_images
from qfr.io.tidy import TidyTable
from qfr.result import jsonable


@dataclass(frozen=True)
class Evaluation:
    """How well faces were named, over some random splits.

    Attributes:
        accuracies: For each method and split, the share of enrolled people's probes whose nearest
            person is the right one. Plain Fisherfaces need two pictures of somebody.
        people: The recognizer's accuracy on each person who had probes.
        trials: How many probes each of them had.
        agreement: For each split, the probes on which circuits and the twin decide alike.
        enrolled: The pictures enrolled in a split.
        probes: The enrolled people's probes in a split.
        unprobed: The people who had no picture left to be a probe.
        duplicates: Groups of identical pictures, by index. They inflate every accuracy.
        checks: The checks of all the splits.
        seed: The seed that repeats the splits.
        settings: What the gallery of each split chose.
        curves: Every probe's outcome, with `roc()`, `equal_error_rate`, `rank_curve()`,
            `confusion()`, and with strangers `named_rightly` and `strangers_accepted`.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> measured.accuracy, measured.probes
        (1.0, 3)
    """

    accuracies: dict[str, list[float]]
    people: dict[Any, float]
    trials: dict[Any, int]
    agreement: list[int]
    enrolled: int
    probes: int
    unprobed: list[Any]
    duplicates: list[list[int]]
    checks: Checks
    seed: int
    settings: list[dict[str, Any]]
    curves: Trials

    @property
    def accuracy(self) -> float:
        """The recognizer's mean accuracy."""
        return self.summary()["qfr"][0]

    @property
    def status(self) -> Status | None:
        """The worst verdict of any check. None for the twin."""
        return self.checks.status

    @property
    def passed(self) -> bool | None:
        """True only if `status` is "passed"."""
        return self.checks.passed

    def summary(self) -> dict[str, tuple[float, float | None]]:
        """Each method's mean accuracy, and its standard error over splits if there are several."""
        summary = {}
        for name, values in self.accuracies.items():
            stderr = float(np.std(values, ddof=1) / len(values) ** 0.5) if len(values) > 1 else None
            summary[name] = float(np.mean(values)), stderr
        return summary

    def standard_errors(self) -> dict[str, float]:
        """Each accuracy's standard error: over the splits, or for one split the binomial one."""
        return {
            name: binomial_error(mean, self.probes) if stderr is None else stderr
            for name, (mean, stderr) in self.summary().items()
        }

    def table(self) -> TidyTable:
        """One row for each method."""
        errors = self.standard_errors()
        return TidyTable(
            {"method": name, "accuracy": mean, "stderr": errors[name]}
            for name, (mean, _) in self.summary().items()
        )

    def remarks(self) -> list[str]:
        """Sentences on the splits, the agreement with the twin, the curves and any strangers."""
        splits, rates = len(self.settings), self.curves.rates()
        lines = [f"{self.enrolled} enrolled, {self.probes} probes, splits: {splits}"]
        chosen = Counter(settings["name"] for settings in self.settings if "name" in settings)
        if chosen:
            listed = ", ".join(f"{name} in {count}" for name, count in chosen.items())
            lines[0] += f"; settings chosen: {listed}"
        if self.agreement:
            total = sum(self.trials.values())
            lines.append(f"Circuits and twin agree on {sum(self.agreement)} of {total} probes.")
        if len(self.people) > NEAREST_FEW:
            among = rates["among_nearest"]
            lines.append(f"The right person is among the nearest {NEAREST_FEW} for {among}.")
        lines.append(f"Against strangers, the equal error rate is {rates['equal_error_rate']}.")
        if "strangers_accepted" in rates:
            lines.append(
                f"The gallery's own rule names {rates['named_rightly']} of enrolled people's "
                f"probes rightly, and accepts {rates['strangers_accepted']} of strangers'."
            )
        return lines

    def __repr__(self) -> str:
        return f"<Evaluation accuracy {self.accuracy:.1%}, status={self.status}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + self.checks._repr_html_()

    def to_dict(self) -> dict[str, Any]:
        """Everything, in types that JSON can hold."""
        methods = {
            name: {"accuracy": mean, "stderr": stderr, "splits": self.accuracies[name]}
            for name, (mean, stderr) in self.summary().items()
        }
        fields = {k: v for k, v in vars(self).items() if k not in ("accuracies", "curves")}
        fields |= {"checks": self.checks.summary(), "shortcuts": self.checks.shortcuts}
        fields |= self.curves.to_dict()
        verdict = {"value": self.accuracy, "status": self.status, "passed": self.passed}
        return jsonable(verdict | {"methods": methods} | fields)


@resumable
def evaluate(
    images: Images,
    labels: ArrayLike,
    recognizer: FaceRecognizer | None = None,
    *,
    train: int = 5,
    splits: int = 1,
    strangers: int = 0,
    photons: float | None = None,
    camera: bool = True,
    baselines: bool = True,
    seed: int | None = None,
    progress: Progress = silent,
    names: Names = None,
) -> Evaluation:
    """Enrol some pictures of each person, identify the rest, and count the errors.

    Args:
        images: The pictures.
        labels: Whose each is.
        recognizer: The parameters to try. By default, `FaceRecognizer()`.
        train: How many random pictures of each person to enrol.
        splits: How often to repeat that, with another choice.
        strangers: How many random people to leave out of each gallery. Their probes should be
            called "unknown".
        photons: The probes are ghost images at this dose, which the recognizer is told to expect.
        camera: If false, the photons go straight into the circuits. The baselines, which need a
            picture, still get a camera's.
        baselines: Also run eigenfaces and Fisherfaces on the same pictures.
        seed: Fixes the splits and the photon noise.
        progress: Called with a stage's name, the items done and the items in all.
        names: What to call each picture in notices, such as its file. By default, its index.

    Returns:
        The accuracies, the curves and the checks.

    Examples:
        >>> import numpy as np
        >>> from skimage.data import lfw_subset
        >>> import qfr
        >>> faces, names = np.repeat(lfw_subset()[:4], 2, axis=0), list("AABBCCDD")
        >>> twin = qfr.FaceRecognizer(16, classical=True)
        >>> qfr.faces.evaluate(faces, names, twin, train=1, photons=10_000, seed=0).accuracy
        1.0
    """
    given, model = list(as_pictures(images)), clone(recognizer or FaceRecognizer())
    pictures, labels, _ = crops_to_enrol(given, labels, names, detect=model.detect)
    train, splits, seed = as_count(train, "train"), as_count(splits, "splits"), as_seed(seed)
    people, owners, counts = np.unique(labels, return_inverse=True, return_counts=True)
    strangers = as_count(strangers, "strangers", 0, max(len(people) - 2, 0))
    if np.sum(counts > train) <= strangers:
        raise InputError(
            f"too few people have more than the {train} pictures to enrol; lower train"
        )
    model.set_params(detect=False)  # the pictures are now crops
    if camera and not model.photons:
        model.set_params(photons=photons)
    # The twin is quick, so only its splits are reported.
    stage_progress = silent if model.classical else progress
    accuracies: dict[str, list[float]] = defaultdict(list)
    agreement, checks, settings, outcomes = [], Checks(), [], []
    for split in tracked(range(splits), "splits", progress):
        rng = np.random.default_rng([seed, split])
        orders = [rng.permutation(np.flatnonzero(owners == one)) for one in range(len(people))]
        enrolled = np.concatenate([order[:train] for order in orders])
        held_out = np.concatenate([order[train:] for order in orders])
        model.set_params(seed=int(rng.integers(2**31)))
        clean = photographed = [pictures[i] for i in held_out]
        if photons is not None:
            photographed = ghost_images(clean, photons, int(rng.integers(2**31)))
        left_out = rng.permutation(len(people))[:strangers]
        enrolled = enrolled[~np.isin(owners[enrolled], left_out)]
        gallery, genuine = [pictures[i] for i in enrolled], ~np.isin(owners[held_out], left_out)

        if camera:
            probes, dose = photographed, None
        else:
            probes, dose = clean, photons  # the recognizer draws these photons itself
        threshold = None if strangers else math.inf
        model.fit(gallery, owners[enrolled], stage_progress)
        found = model.identify(
            probes, stage_progress, photons=dose, camera=camera, threshold=threshold
        )
        answers = {"qfr": found.nearest}
        if not model.classical:
            twin = model.twin().identify(probes, photons=dose, camera=camera, threshold=math.inf)
            answers["classical twin"] = twin.nearest
            agreement.append(int(np.sum((found.nearest == twin.nearest)[genuine])))
            checks += model.checks_.merged()
        if baselines:
            known = to_intensities(gallery, int(model.size))
            asked = to_intensities(photographed, int(model.size))
            answers |= baseline_answers(known, owners[enrolled], asked, photons is not None)
        for method, answer in answers.items():
            accuracies[method].append(float(np.mean((answer == owners[held_out])[genuine])))
        settings.append(model.settings_)
        outcomes.append((found, owners[held_out]))
    curves = Trials.of(people, outcomes)
    return Evaluation(
        dict(accuracies),
        *curves.by_person(),
        agreement=agreement,
        enrolled=len(enrolled),
        probes=int(genuine.sum()),
        unprobed=people[counts <= train].tolist(),
        duplicates=find_duplicates(given),
        checks=checks,
        seed=seed,
        settings=settings,
        curves=curves,
    )


def find_duplicates(pictures: Sequence[np.ndarray]) -> list[list[int]]:
    """The indices of pictures with the same pixels, in groups."""
    groups = defaultdict(list)
    for index, picture in enumerate(pictures):
        groups[picture.shape, hashlib.sha256(picture.tobytes()).digest()].append(index)
    return [group for group in groups.values() if len(group) > 1]
