"""Classical methods that get the same pictures as the recognizer."""

import numpy as np
from scipy.spatial.distance import cdist

from qfr.faces.engines import ClassicalEngine
from qfr.faces.pictures.amplitudes import SMOOTHING, to_amplitudes, unit_rows
from qfr.faces.pictures.poses import poses

# The principal components that each method keeps, as is usual for these face sets.
_EIGENFACES, _FISHER_COMPONENTS = 50, 150


def baseline_answers(
    enrolled: np.ndarray, labels: np.ndarray, probes: np.ndarray, noisy: bool
) -> dict[str, np.ndarray]:
    """For each method, the label that it gives each probe. Pictures are rows of intensities.

    Fisherfaces do best on sharp pictures, so theirs are smoothed only against photon noise.
    """
    train, test = to_amplitudes(enrolled, SMOOTHING), to_amplitudes(probes, SMOOTHING)
    known, asked = _projected(train, test, _EIGENFACES)
    answers = {"eigenfaces": labels[cdist(asked, known).argmin(axis=1)]}
    if not noisy:
        train, test = to_amplitudes(enrolled), to_amplitudes(probes)
    if len(train) > len(np.unique(labels)):  # LDA needs a second picture of someone
        answers["Fisherfaces"] = _fisherfaces(train, labels, test)
    posed = list(poses(train))
    posed_labels = np.tile(labels, len(posed))
    return answers | {"Fisherfaces with poses": _fisherfaces(np.vstack(posed), posed_labels, test)}


def _fisherfaces(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """PCA, then LDA with 10% shrinkage, then the nearest neighbour by cosine."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    people = len(np.unique(labels))
    train, test = _projected(train, test, min(_FISHER_COMPONENTS, len(train) - people))
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    try:
        lda.fit(train, labels)
    except np.linalg.LinAlgError:  # no person's pictures differ, so LDA has no scatter to use
        return labels[cdist(test, train).argmin(axis=1)]
    train, test = (unit_rows(lda.transform(rows)) for rows in (train, test))
    return labels[(test @ train.T).argmax(axis=1)]


def _projected(train: np.ndarray, test: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of rows, on at most `count` principal components of the first."""
    _, axes = ClassicalEngine().pca(train, min(count, len(train) - 1, train.shape[1]), center=True)
    return (train - train.mean(axis=0)) @ axes.T, (test - train.mean(axis=0)) @ axes.T
