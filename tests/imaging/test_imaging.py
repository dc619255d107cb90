import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import qfr
from qfr.imaging import GhostSetup, write_image
from qfr.imaging.pictures import resize

RAMP = np.linspace(0, 1, 24).reshape(4, 6)


@pytest.mark.parametrize(
    ("name", "pixels", "step"),
    [
        ("8.PNG", np.round(RAMP * 255).astype(np.uint8), 1 / 255),
        ("16.png", np.round(RAMP * 65535).astype(np.uint16), 1 / 65535),
        ("16.pgm", np.round(RAMP * 65535).astype(np.uint16), 1 / 65535),
        ("float.tif", (RAMP * 700).astype(np.float32), 1e-6),
        ("rgb.bmp", np.round(np.dstack([RAMP] * 3) * 255).astype(np.uint8), 1 / 255),
        ("alpha.png", np.round(np.dstack([0 * RAMP, 1 - RAMP]) * 255).astype(np.uint8), 1 / 255),
    ],
)
def test_formats_keep_their_depth(name, pixels, step, tmp_path):
    Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_allclose(qfr.read_image(tmp_path / name), RAMP, atol=step)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP * 255).astype(np.uint8)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_allclose(qfr.read_image(tmp_path / "a.png"), RAMP, atol=1 / 255)


def test_public_format_suites(data):
    for path in (data("images") / "pngsuite").glob("*.png"):
        picture = qfr.read_image(path)
        assert picture.ndim == 2
        assert 0 <= picture.min() <= picture.max() <= 1
    first, *others = map(qfr.read_image, sorted(data("images").glob("exif*/Landscape_*.jpg")))
    assert all(np.abs(other - first).mean() < 0.02 for other in others)


def test_bad_files(tmp_path, lfw):
    Image.fromarray((lfw[0] * 255).astype(np.uint8)).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:200])
    (tmp_path / "text.png").write_text("hello")
    np.save(tmp_path / "cube.npy", np.ones((2, 2, 2, 2)))
    causes = {"cut.png": "truncated", "text.png": "not a picture", "cube.npy": "2-D", "no": "read"}
    for name, cause in causes.items():
        with pytest.raises(qfr.InputError, match=f"{name}: .*{cause}"):
            qfr.read_image(tmp_path / name)


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("photons", [300, 1e5])
def test_saved_counts_stay_in_proportion(name, photons, tmp_path):
    counts = qfr.ghost_image(RAMP, photons=photons, seed=0)
    write_image(tmp_path / name, counts)
    read = qfr.read_image(tmp_path / name)
    np.testing.assert_allclose(read / read.max() * counts.max(), counts, atol=1e-9)


@given(*[st.integers(1, 40)] * 4)
def test_resizing_keeps_the_mean(height, width, new_height, new_width):
    picture = np.random.default_rng(0).random((height, width))
    assert resize(picture, new_height, new_width).mean() == pytest.approx(picture.mean())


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
