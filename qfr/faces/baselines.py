"""Classical methods that get the same pictures as the recognizer."""

import numpy as np
from scipy.spatial.distance import cdist

from qfr.faces.amplitudes import SMOOTHING, poses, roots, unit_rows
from qfr.faces.engines import ClassicalEngine

# The principal components that each method keeps, as is usual for these face sets.
EIGENFACES, FISHER_COMPONENTS = 50, 150


def baseline_answers(
    enrolled: np.ndarray, labels: np.ndarray, probes: np.ndarray, noisy: bool
) -> dict[str, np.ndarray]:
    """Each method's name for each probe, from rows of intensities.

    Fisherfaces do best on sharp pictures, so theirs are smoothed only against photon noise.
    """
    known, asked = _projected(roots(enrolled), roots(probes), EIGENFACES)
    answers = {"eigenfaces": labels[cdist(asked, known).argmin(axis=1)]}
    known, asked = (roots(rows, SMOOTHING if noisy else 0) for rows in (enrolled, probes))
    if len(known) > len(np.unique(labels)):
        answers["Fisherfaces"] = _fisherfaces(known, labels, asked)
    posed = list(poses(known))
    every = np.vstack(posed), np.tile(labels, len(posed))
    return answers | {"Fisherfaces with poses": _fisherfaces(*every, asked)}


def _fisherfaces(known: np.ndarray, labels: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """PCA, then LDA with 10% shrinkage, then the nearest neighbour by cosine."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    people = len(np.unique(labels))
    known, asked = _projected(known, asked, min(FISHER_COMPONENTS, len(known) - people))
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    try:
        lda.fit(known, labels)
    except np.linalg.LinAlgError:  # nobody's pictures differ, so there is nothing to discount
        return labels[cdist(asked, known).argmin(axis=1)]
    known, asked = (unit_rows(lda.transform(rows)) for rows in (known, asked))
    return labels[(asked @ known.T).argmax(axis=1)]


def _projected(known: np.ndarray, asked: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    _, axes = ClassicalEngine().principal(known, min(count, len(known) - 1, known.shape[1]))
    return (known - known.mean(axis=0)) @ axes.T, (asked - known.mean(axis=0)) @ axes.T
