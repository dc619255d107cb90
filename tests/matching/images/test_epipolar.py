import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfr.matching.images import epipolar
from qfr.matching.images.geometry import Poses, rotations

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_the_epipolar_test_allows_any_depth_and_slant_but_no_other_change(seed):
    rng = np.random.default_rng(seed)
    sideways = np.array([[0, 0, 0], [0, 0, -1], [0, 1, 0.0]])
    starts, frames = rng.uniform(0, 500, (9, 2)), rotations(rng.uniform(0, 6, 9))
    slant = np.array([[rng.uniform(0.5, 2), rng.uniform(-1, 1)], [0, 1]])
    poses = Poses(
        starts, starts + np.outer(rng.uniform(-90, 90, 9), [1, 0]), frames, slant @ frames
    )
    assert epipolar.on_epipolar_lines(sideways, poses).all()
    assert not epipolar.on_epipolar_lines(sideways, poses._replace(ends=poses.ends + 3)).any()
    zoomed = poses._replace(end_frames=1.6 * poses.end_frames)
    assert not epipolar.on_epipolar_lines(sideways, zoomed).any()


@pytest.mark.parametrize("places", [np.zeros((0, 2)), np.ones((9, 2)), np.eye(3, 2)])
def test_degenerate_matches_have_no_plane(places):
    frames = np.tile(np.eye(2), (len(places), 1, 1))
    assert epipolar.homography(Poses(places, places, frames, frames)) is None
