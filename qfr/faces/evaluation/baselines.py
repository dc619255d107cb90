"""Classical methods that get the same pictures as the recognizer."""

import numpy as np
from scipy.spatial.distance import cdist

from qfr.faces.engines import ClassicalEngine
from qfr.faces.pictures.amplitudes import SMOOTHING, poses, roots, unit_rows

# The principal components that each method keeps, as is usual for these face sets.
EIGENFACES, FISHER_COMPONENTS = 50, 150


def baseline_answers(
    enrolled: np.ndarray, labels: np.ndarray, probes: np.ndarray, noisy: bool
) -> dict[str, np.ndarray]:
    """For each method, the label that it gives each probe. Pictures are rows of intensities.

    Fisherfaces do best on sharp pictures, so theirs are smoothed only against photon noise.
    """
    train, test = _projected(roots(enrolled), roots(probes), EIGENFACES)
    answers = {"eigenfaces": labels[cdist(test, train).argmin(axis=1)]}
    train, test = (roots(rows, SMOOTHING if noisy else 0) for rows in (enrolled, probes))
    if len(train) > len(np.unique(labels)):  # LDA needs a second picture of someone
        answers["Fisherfaces"] = _fisherfaces(train, labels, test)
    posed = list(poses(train))
    posed_labels = np.tile(labels, len(posed))
    return answers | {"Fisherfaces with poses": _fisherfaces(np.vstack(posed), posed_labels, test)}


def _fisherfaces(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """PCA, then LDA with 10% shrinkage, then the nearest neighbour by cosine."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    people = len(np.unique(labels))
    train, test = _projected(train, test, min(FISHER_COMPONENTS, len(train) - people))
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    try:
        lda.fit(train, labels)
    except np.linalg.LinAlgError:  # no person's pictures differ, so LDA has no scatter to use
        return labels[cdist(test, train).argmin(axis=1)]
    train, test = (unit_rows(lda.transform(rows)) for rows in (train, test))
    return labels[(test @ train.T).argmax(axis=1)]


def _projected(train: np.ndarray, test: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    _, axes = ClassicalEngine().principal(train, min(count, len(train) - 1, train.shape[1]))
    return (train - train.mean(axis=0)) @ axes.T, (test - train.mean(axis=0)) @ axes.T
