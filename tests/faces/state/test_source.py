import numpy as np
import pytest

from qfr.faces import ghost_source
from qfr.faces.pictures.amplitudes import to_intensities, unit_rows
from qfr.faces.state.source import heralded_rows


def test_loss_and_accidentals(lfw):
    [transmission] = to_intensities(lfw[:1], 4)
    rows = heralded_rows(ghost_source(lfw[0], 4, loss=0.5, accidentals=0.2), 4)
    state, rate = unit_rows(np.sqrt(transmission)), np.sum(rows**2)
    assert rate == pytest.approx(transmission.mean() * 0.5 / 16 / 0.8, 0.01)
    mixture = 0.8 * np.outer(state, state) + 0.2 * np.eye(16) / 16
    np.testing.assert_allclose(rows.T @ rows / rate, mixture, atol=1e-9)
