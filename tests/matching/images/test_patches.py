import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qfr.matching.images.patches import PATCH_REACH, PATCH_SIDE, align, grid

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_alignment_recovers_a_small_affine_map(seed):
    rng = np.random.default_rng(seed)
    waves = rng.normal(0, 0.5, (20, 2))
    truth = np.eye(2, 3) + rng.uniform(-1, 1, (2, 3)) * [0.1, 0.1, 0.6]
    phases = rng.uniform(0, 6, (20, 1))
    first, second = (
        np.sin(waves @ at + phases)
        .sum(axis=0)
        .reshape(1, PATCH_SIDE, PATCH_SIDE)
        .astype(np.float32)
        for at in (truth @ grid(PATCH_SIDE, PATCH_REACH), grid(PATCH_SIDE, PATCH_REACH)[:2])
    )
    np.testing.assert_allclose(align(first, 3 * second + 1)[0], truth, atol=0.06)
