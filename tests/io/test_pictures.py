"""Pictures as cameras and programs save them."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import qfr
from qfr.imaging import read_frames, sum_frames, write_image

RAMP = np.linspace(0, 1, 48).reshape(6, 8)
DIM = np.round(RAMP * 200).astype(np.uint16)  # all black if cut to 8 bits
GREY, RGB = {"photometric": "minisblack"}, {"photometric": "rgb"}
TIFFS = {
    "float64": (RAMP * 300, {}),
    "float16": (RAMP.astype(np.float16), {}),
    "uint32": ((RAMP * 4e9).astype(np.uint32), {}),
    "int64": ((RAMP * 1e6).astype(np.int64), {}),
    "lzw": (DIM, {"compression": "lzw"}),
    "big endian": (DIM, {"byteorder": ">"}),
    "bigtiff": (DIM, {"bigtiff": True}),
    "colour": (np.dstack([DIM] * 3), RGB),
    "planar colour": (np.array([DIM] * 3), RGB | {"planarconfig": "separate"}),
    "float colour": (np.dstack([RAMP] * 3).astype(np.float32), RGB),
    "white is zero": (65535 - DIM, {"photometric": "miniswhite"}),
    "cmyk": (np.dstack([0 * DIM] * 3 + [65535 - DIM]), {"photometric": "separated"}),
    "8-bit cmyk": (
        np.dstack([0 * DIM] * 3 + [255 - DIM]).astype("u1"),
        {"photometric": "separated"},
    ),
    "turned": (np.rot90(DIM), {"extratags": [(274, "H", 1, 6)]}),
    "8-bit turned": (np.rot90(DIM).astype("u1"), {"extratags": [(274, "H", 1, 6)]}),
    "stack": (np.array([DIM * (np.arange(8) % 5 == n) for n in range(5)]), GREY),
    "8-bit stack": (np.array([DIM * (np.arange(8) % 2 == n) for n in range(2)], "u1"), GREY),
}


def assert_ramp(path):
    picture = qfr.read_image(path)
    assert 0 < picture.max() <= 1
    np.testing.assert_allclose(picture / picture.max(), RAMP, atol=3e-3)


@pytest.mark.parametrize("kind", TIFFS)
def test_tiffs_keep_their_depth(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", TIFFS[kind][0], **TIFFS[kind][1])
    assert_ramp((tmp_path / "a.tif").rename(tmp_path / "Zoë's face"))


def test_deep_colour_png_and_npy_stacks(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([DIM] * 3))
    np.save(tmp_path / "colour.npy", np.dstack([DIM] * 3))
    np.save(tmp_path / "stack.npy", TIFFS["stack"][0])
    for path in tmp_path.glob("*.*"):
        assert_ramp(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_matches_pillows(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(DIM.astype(np.uint8)).save(tmp_path / "a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / "a.png"))
    np.testing.assert_allclose(qfr.read_image(tmp_path / "a.png") * 255, upright)


def test_pngsuite_matches_libpng(data):
    import imagecodecs

    paths = sorted((data("images") / "pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        raw = imagecodecs.png_decode(path.read_bytes())
        values = np.atleast_3d(raw / np.iinfo(raw.dtype).max)
        grey = values[..., :3] @ [0.299, 0.587, 0.114] if values.shape[2] > 2 else values[..., 0]
        alpha = values[..., -1] if values.shape[2] in (2, 4) else 1
        expected = grey * alpha + 1 - alpha
        np.testing.assert_allclose(qfr.read_image(path), expected, atol=1e-9, err_msg=path.name)


def test_frames_are_read_in_camera_units_and_counted(tmp_path, rng):
    photons = rng.random((30, 6, 8)) < RAMP / 2
    stack = (100 + photons * rng.integers(50, 900, photons.shape)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(stack):
        Image.fromarray(frame).save(tmp_path / "frames" / f"frame{number}.png")
    for source in ("stack.tif", "frames"):
        np.testing.assert_array_equal(read_frames(tmp_path / source), stack)
    np.testing.assert_array_equal(sum_frames(stack, dark=100, threshold=20), photons.sum(axis=0))
    np.testing.assert_array_equal(sum_frames(stack, dark=100), stack.sum(axis=0) - 3000)


def test_a_cut_tiff_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((300, 300)))
    for length in (6, 100, 5000):
        (tmp_path / "cut.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:length])
        with pytest.raises(qfr.InputError, match="damaged"):
            qfr.read_image(tmp_path / "cut.tif")


def test_avif(tmp_path):
    Image.fromarray(DIM.astype("u1")).save(tmp_path / "a.avif", quality=100)
    np.testing.assert_allclose(qfr.read_image(tmp_path / "a.avif") * 255, DIM, atol=1)


@pytest.mark.parametrize("name", ["a.txt", "a.asc", "a.csv.gz", "frame"])
def test_a_frame_as_text(name, tmp_path):
    np.savetxt(tmp_path / name, DIM, "%d", "\t")
    assert_ramp(tmp_path / name)
    np.testing.assert_array_equal(read_frames(tmp_path / name), [DIM])


SMALL_RAMP = np.linspace(0, 1, 24).reshape(4, 6)


@pytest.mark.parametrize(
    ("name", "pixels", "step"),
    [
        ("8.PNG", np.round(SMALL_RAMP * 255).astype(np.uint8), 1 / 255),
        ("16.png", np.round(SMALL_RAMP * 65535).astype(np.uint16), 1 / 65535),
        ("16.pgm", np.round(SMALL_RAMP * 65535).astype(np.uint16), 1 / 65535),
        ("float.tif", (SMALL_RAMP * 700).astype(np.float32), 1e-6),
        ("rgb.bmp", np.round(np.dstack([SMALL_RAMP] * 3) * 255).astype(np.uint8), 1 / 255),
        (
            "alpha.png",
            np.round(np.dstack([0 * SMALL_RAMP, 1 - SMALL_RAMP]) * 255).astype(np.uint8),
            1 / 255,
        ),
    ],
)
def test_formats_keep_their_depth(name, pixels, step, tmp_path):
    Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_allclose(qfr.read_image(tmp_path / name), SMALL_RAMP, atol=step)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(SMALL_RAMP * 255).astype(np.uint8)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_allclose(qfr.read_image(tmp_path / "a.png"), SMALL_RAMP, atol=1 / 255)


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
    counts = qfr.ghost_image(SMALL_RAMP, photons=photons, seed=0)
    write_image(tmp_path / name, counts)
    read = qfr.read_image(tmp_path / name)
    np.testing.assert_allclose(read / read.max() * counts.max(), counts, atol=1e-9)
