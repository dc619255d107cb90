import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import special_ortho_group

from qfr.matching.graphs import (
    INVARIANT_CHANNELS,
    keypoint_graph,
)


@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_invariant_channels(seed, dimensions):
    rng = np.random.default_rng(seed)
    points, order = rng.random((9, dimensions)), rng.permutation(9)
    turn = special_ortho_group.rvs(dimensions, random_state=rng)
    moved = keypoint_graph(40 * points[order] @ turn + 7, INVARIANT_CHANNELS)
    expected = keypoint_graph(points, INVARIANT_CHANNELS).subgraph(order)
    np.testing.assert_allclose(moved.channels, expected.channels, atol=1e-9)
