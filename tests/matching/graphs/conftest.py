import numpy as np
import pytest

import qfr
from tests.point_sets import noisy_pairs


@pytest.fixture(scope="session")
def model():
    """Trained on jittered flat points. Tests must not change its parameters."""
    return qfr.KBGMw(seed=0).fit(*noisy_pairs(np.random.default_rng(1), 15, 8))
