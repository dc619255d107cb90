import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfr.imaging import resize


@given(*[st.integers(1, 40)] * 4)
def test_resizing_keeps_the_mean(height, width, new_height, new_width):
    picture = np.random.default_rng(0).random((height, width))
    assert resize(picture, new_height, new_width).mean() == pytest.approx(picture.mean())
