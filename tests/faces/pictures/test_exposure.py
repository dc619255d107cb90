import numpy as np
import pytest

from qfr.faces.pictures.exposure import counted_photons
from qfr.imaging.ghost import ghost_images


def test_counts_give_away_their_dose(lfw):
    [ghost] = ghost_images(lfw[:1], 3000, 0)
    for picture in (ghost, 7 * ghost, ghost / ghost.max()):
        assert counted_photons(picture, None) == pytest.approx(ghost.sum())
    assert counted_photons(np.rint(255 * lfw[0]), None) is counted_photons(lfw[0], 1000) is None
    for picture in (ghost + 0.3 * lfw[0], np.random.default_rng(0).gamma(8 * ghost + 1e-9)):
        assert counted_photons(picture, None) == pytest.approx(3000, rel=0.25)


def test_a_dark_photograph_with_a_few_edges_is_not_counts():
    dark = np.ones((32, 32))
    dark[5:12, 5:12] = dark[21:28, 15:22] = 40
    assert counted_photons(dark, None) is None
