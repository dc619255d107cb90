import numpy as np
import pytest

import qfr
from qfr.matching import interest_points


def test_blobs_have_their_place_and_scale_in_every_view():
    y, x = np.indices((120, 160))
    spot = np.exp(-((x - 100.3) ** 2 + (y - 40.6) ** 2) / (2 * 5**2))
    points = interest_points(spot, 2, tilts=5)
    middle = np.hypot(*(points.positions - [100.3, 40.6]).T)
    assert np.median(middle) < 0.2
    assert points.scales[0] == pytest.approx(5, rel=0.1)


def test_a_bad_count_is_refused_by_its_own_name():
    with pytest.raises(qfr.InputError, match=r"^count must"):
        interest_points(np.eye(20), count=0)
