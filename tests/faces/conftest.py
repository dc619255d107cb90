import numpy as np
import pytest

import qfr
from qfr.faces.strangers.holdout import altered


@pytest.fixture(scope="session")
def people(lfw):
    """Eight people by four pictures, each moved and relit at random."""
    rng = np.random.default_rng(0)
    rows = [[altered(face.ravel(), rng, 0.4) for _ in range(4)] for face in lfw[:8]]
    return np.reshape(rows, (8, 4, 25, 25))


@pytest.fixture
def enrol(people):
    """Enrols three pictures of each of the first people, as A, B and so on, in the twin."""

    def fit(count=5, **options):
        recognizer = qfr.FaceRecognizer(**{"size": 16, "classical": True, "seed": 0} | options)
        return recognizer.fit(np.vstack(people[:count, :3]), np.repeat([*"ABCDEFGH"[:count]], 3))

    return fit
