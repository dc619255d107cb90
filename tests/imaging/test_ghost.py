import numpy as np
import pytest
from skimage.data import camera

import qfr
from qfr.imaging import GhostSetup
from qfr.imaging.ghost import METHODS
from qfr.imaging.pictures import resize

RAMP = np.linspace(0, 1, 24).reshape(4, 6)


def test_photons_dose_and_background(lfw):
    face = lfw[0]
    assert qfr.ghost_image(face * 9, photons=1e6, seed=0).sum() == pytest.approx(1e6, rel=0.005)
    counts = qfr.ghost_image(face, dose=1e7, efficiency=0.2, background=1e5, blur=2, seed=0)
    assert counts.sum() == pytest.approx(2e6 * face.mean() + 1e5, rel=0.005)
    assert qfr.ghost_image(RAMP, photons=1e6, seed=0)[0, 0] == 0


def test_blur_has_the_stated_width():
    spot = np.pad([[1.0]], 15)
    profile = GhostSetup(1, blur=2).signal(spot).sum(axis=0)
    assert profile @ (np.arange(31) - 15) ** 2 == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("background", [0, 20_000])
def test_signal_to_noise_follows_poisson(background, lfw):
    setup = GhostSetup(5000, background=background)
    measured = [setup.measured_snr(lfw[1], setup.acquire(lfw[1], seed)) for seed in range(20)]
    assert np.mean(measured) == pytest.approx(setup.predicted_snr(lfw[1]), rel=0.03)


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (RAMP, {}, "either"),
        (RAMP, {"photons": 1, "dose": 1}, "either"),
        (RAMP, {"photons": -5}, "photons"),
        (RAMP, {"dose": 5, "efficiency": 2}, "efficiency"),
        (RAMP * 2, {"dose": 5}, "transmissions"),
        (RAMP * 0, {"photons": 5}, "all black"),
        (RAMP - 1, {"photons": 5}, "negative"),
        (RAMP * np.nan, {"photons": 5}, "NaN"),
        (RAMP[0], {"photons": 5}, "2-D"),
    ],
)
def test_ghost_refusals(image, options, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.ghost_image(image, **options)


PICTURE = resize(camera() / 255, 128, 128)
SMALL = resize(PICTURE, 8, 8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dose", [3e4, 1e7])
@pytest.mark.parametrize("lab", [{}, {"background": 1e6, "gate": 0.01, "trigger": 0.4, "blur": 1}])
def test_snr_follows_the_poisson_prediction(method, dose, lab):
    setup = GhostSetup(dose=dose, efficiency=0.7, method=method, **lab)
    measured = setup.measured_snr(PICTURE, setup.acquire(PICTURE, 0))
    assert measured == pytest.approx(setup.predicted_snr(PICTURE), rel=0.05)


def test_ghost_imaging_wins_only_against_background():
    def snr(method, **lab):
        return GhostSetup(dose=1e5, trigger=0.5, gate=1e-3, method=method, **lab).predicted_snr(
            PICTURE
        )

    assert snr("direct") == pytest.approx(snr("ghost") * 2**0.5)
    assert snr("ghost", background=1e6) > 3 * snr("direct", background=1e6)


def test_frames_add_up_to_the_exposure():
    frames = GhostSetup(1e6).frames(SMALL, 300, seed=0)
    assert frames.shape == (300, 8, 8)
    np.testing.assert_allclose(frames.sum(axis=0), GhostSetup(1e6).signal(SMALL), rtol=0.15)
