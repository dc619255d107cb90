"""Accuracy on seeded splits, beside eigenfaces and Fisherfaces."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from qfr._util.progress import Progress, batches, silent
from qfr._util.validation import as_count, as_seed
from qfr.checks import Checks
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.faces.amplitudes import as_pictures, to_amplitudes
from qfr.faces.recognizer import FaceRecognizer, Images, as_labels
from qfr.imaging.ghost import ghost_images
from qfr.io.tidy import TidyTable
from qfr.result import jsonable

BASELINE_COMPONENTS = 50


@dataclass(frozen=True)
class Evaluation:
    """Each method's accuracy on each split. Fisherfaces need two pictures of somebody.

    `people` has the recognizer's accuracy on each person who had probes, over `trials` of them.
    `agreement` counts, for each split, the probes on which circuits and the twin decide alike.
    `duplicates` lists groups of identical pictures by index; they inflate every accuracy.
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

    @property
    def accuracy(self) -> float:
        """The recognizer's mean accuracy."""
        return self.summary()["qfr"][0]

    @property
    def passed(self) -> bool | None:
        return self.checks.passed

    def summary(self) -> dict[str, tuple[float, float | None]]:
        """Each method's mean accuracy, and its standard error over splits if there are several."""
        return {
            name: (
                float(np.mean(values)),
                float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None,
            )
            for name, values in self.accuracies.items()
        }

    def table(self) -> TidyTable:
        """One row for each method."""
        return TidyTable(
            {"method": name, "accuracy": mean, "stderr": stderr}
            for name, (mean, stderr) in self.summary().items()
        )

    def __repr__(self) -> str:
        return f"<Evaluation accuracy {self.accuracy:.1%}, passed={self.passed}>"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + self.checks._repr_html_()

    def to_dict(self) -> dict[str, Any]:
        methods = {
            name: {"accuracy": mean, "stderr": stderr, "splits": self.accuracies[name]}
            for name, (mean, stderr) in self.summary().items()
        }
        fields = {name: value for name, value in vars(self).items() if name != "accuracies"}
        fields |= {"status": self.checks.status, "checks": self.checks.summary()}
        return jsonable(
            {"value": self.accuracy, "passed": self.passed, "methods": methods} | fields
        )


@resumable
def evaluate(
    images: Images,
    labels: ArrayLike,
    recognizer: FaceRecognizer | None = None,
    *,
    train: int = 5,
    splits: int = 1,
    photons: float | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Enrol `train` random pictures of each person and identify the rest, `splits` times.

    With `photons`, probes are ghost images at that dose, and the recognizer is told to expect it.
    """
    pictures = list(as_pictures(images))
    names = as_labels(labels, len(pictures))
    train, splits, seed = as_count(train, "train"), as_count(splits, "splits"), as_seed(seed)
    people, counts = np.unique(names, return_counts=True)
    if not (counts > train).any():
        raise InputError(f"nobody has more than the {train} pictures to enrol; lower train")
    model = clone(FaceRecognizer() if recognizer is None else recognizer)
    model.set_params(photons=model.photons or photons, threshold=None)
    accuracies: dict[str, list[float]] = defaultdict(list)
    hits: dict[Any, list[bool]] = defaultdict(list)
    agreement, checks = [], Checks()
    for split in batches(splits, 1, "splits", progress):
        rng = np.random.default_rng([seed, split.start])
        orders = [rng.permutation(np.flatnonzero(names == person)) for person in people]
        enrolled = np.concatenate([order[:train] for order in orders])
        held_out = np.concatenate([order[train:] for order in orders])
        gallery, probes = [pictures[i] for i in enrolled], [pictures[i] for i in held_out]
        model.set_params(seed=int(rng.integers(2**31)))
        if photons is not None:
            probes = ghost_images(probes, photons, int(rng.integers(2**31)))
        stages = silent if model.classical else progress
        answers = {
            "qfr": model.fit(gallery, names[enrolled], stages).identify(probes, stages).names
        }
        if not model.classical:
            twin = clone(model).set_params(classical=True)
            answers["classical twin"] = twin.fit(gallery, names[enrolled]).predict(probes)
            agreement.append(int(np.sum(answers["qfr"] == answers["classical twin"])))
            checks += model.checks_.merged()
        answers |= _baselines(gallery, names[enrolled], probes, model.size)
        for method, answer in answers.items():
            accuracies[method].append(float(np.mean(answer == names[held_out])))
        for person, answer in zip(names[held_out].tolist(), answers["qfr"], strict=True):
            hits[person].append(person == answer)
    shares = {person: float(np.mean(right)) for person, right in hits.items()}
    trials = {person: len(right) for person, right in hits.items()}
    unprobed, duplicates = people[counts <= train].tolist(), find_duplicates(pictures)
    sizes = len(enrolled), len(held_out)
    return Evaluation(
        dict(accuracies), shares, trials, agreement, *sizes, unprobed, duplicates, checks, seed
    )


def find_duplicates(pictures: Sequence[np.ndarray]) -> list[list[int]]:
    """The indices of pictures with the same pixels, in groups."""
    groups = defaultdict(list)
    for index, picture in enumerate(pictures):
        groups[picture.shape, hashlib.sha256(picture.tobytes()).digest()].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _baselines(
    gallery: list[np.ndarray], labels: np.ndarray, probes: list[np.ndarray], size: int
) -> dict[str, np.ndarray]:
    """Nearest neighbours in the eigenface and Fisherface spaces, on the recognizer's own input."""
    known, asked = to_amplitudes(gallery, size), to_amplitudes(probes, size)
    count = min(BASELINE_COMPONENTS, len(known) - 1, known.shape[1])
    pca = PCA(count, svd_solver="full").fit(known)
    known, asked = pca.transform(known), pca.transform(asked)
    answers = {"eigenfaces": labels[cdist(asked, known).argmin(axis=1)]}
    # Shrinkage keeps the within-person scatter invertible when people have few pictures.
    if len(known) > len(set(labels.tolist())):
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1).fit(known, labels)
        answers["Fisherfaces"] = labels[
            cdist(lda.transform(asked), lda.transform(known)).argmin(axis=1)
        ]
    return answers
