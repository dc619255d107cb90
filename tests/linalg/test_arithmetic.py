import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfr.execution.runner import Runner
from qfr.linalg.arithmetic import log_products


@given(st.lists(st.floats(-600, 600), min_size=1, max_size=6))
def test_products_cannot_overflow(logs):
    found = log_products(Runner(), np.array([logs]), 1e-2)[0]
    assert found == pytest.approx(sum(logs), abs=1e-2)
