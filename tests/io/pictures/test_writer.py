import numpy as np
import pytest

import qfr
from qfr.imaging import write_image

SMALL_RAMP = np.linspace(0, 1, 24).reshape(4, 6)


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("photons", [300, 1e5])
def test_saved_counts_stay_in_proportion(name, photons, tmp_path):
    counts = qfr.ghost_image(SMALL_RAMP, photons=photons, seed=0)
    write_image(tmp_path / name, counts)
    read = qfr.read_image(tmp_path / name)
    np.testing.assert_allclose(read / read.max() * counts.max(), counts, atol=1e-9)
