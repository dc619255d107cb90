import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import qfr
from qfr import InputError
from qfr.imaging import (
    read_frames,
    read_image,
)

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


def test_a_cut_tiff_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((300, 300)))
    for length in (6, 100, 5000):
        (tmp_path / "cut.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:length])
        with pytest.raises(qfr.InputError, match="damaged"):
            qfr.read_image(tmp_path / "cut.tif")


def test_avif(tmp_path):
    Image.fromarray(DIM.astype("u1")).save(tmp_path / "a.avif", quality=100)
    np.testing.assert_allclose(qfr.read_image(tmp_path / "a.avif") * 255, DIM, atol=1)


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


STACK = np.arange(5)[:, None, None] + 4 * np.arange(48).reshape(6, 8)
RED = np.array([np.arange(256) << 8, np.zeros(256), np.zeros(256)], "u2")


@pytest.mark.parametrize("truncate", [False, True])
def test_imagejs_colour_table_leaves_the_counts_alone(truncate, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK.astype("u1"), imagej=True, colormap=RED, truncate=truncate)
    np.testing.assert_array_equal(read_frames(path), STACK)


def test_imagejs_signed_counts_keep_their_sign(tmp_path):
    path, offset = tmp_path / "a.tif", {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(path, (STACK - 9 + 2**15).astype("u2"), imagej=True, metadata=offset)
    np.testing.assert_array_equal(read_frames(path), STACK - 9)


def test_a_preview_is_never_taken_for_the_series(tmp_path):
    for name, marked in (("a.tif", 1), ("b.tif", 0)):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(STACK[0, :5, :5].astype("u2"), subfiletype=marked)
            tiff.write(STACK.astype("u2"))
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif"), STACK)
    with pytest.raises(InputError, match="a page of shape"):
        read_frames(tmp_path / "b.tif")


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("axes", ["TCYX", "CYX"])
def test_channels_are_never_added_up(axes, options, tmp_path):
    channels = np.stack([STACK, 200 - STACK], 1).astype("u1")
    frames = channels if axes == "TCYX" else channels[:1]
    stored = frames.reshape(frames.shape[-len(axes) :])
    tifffile.imwrite(path := tmp_path / "a.tif", stored, metadata={"axes": axes}, **options)
    for read in (read_frames, read_image):
        with pytest.raises(InputError, match=r"has 2 channels.*--channel"):
            read(path)
    np.testing.assert_array_equal(read_frames(path, channel=1), frames[:, 1])
    with pytest.raises(InputError, match="channel must be a whole number from 0 to 1"):
        read_frames(path, channel=2)
    if axes == "CYX":
        np.testing.assert_array_equal(read_frames(path, frame_axis=0), stored)


def test_separate_images_are_never_added_up(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as tiff:
        for frame in STACK[:2]:
            tiff.write(frame.astype("u2"))
    with pytest.raises(InputError, match="2 separate images"):
        read_frames(tmp_path / "a.tif")


SERIES = np.arange(7 * 6 * 8).reshape(7, 6, 8) % 48 * 5 + np.arange(7)[:, None, None]


@pytest.mark.parametrize("white", [15, 100, 255, 1023, 4095, 65535])
def test_a_pgm_of_any_maxval(white, tmp_path):
    frames = (SERIES[:2] * white // 255).astype("u1" if white < 256 else ">u2")
    header = b"P5\n# a camera\n8 6\n%d\n" % white
    (tmp_path / "a.pgm").write_bytes(b"".join(header + frame.tobytes() for frame in frames))
    np.testing.assert_array_equal(read_frames(tmp_path / "a.pgm"), frames)
    np.testing.assert_allclose(read_image(tmp_path / "a.pgm"), frames.mean(axis=0) / white)


@pytest.mark.parametrize("content", [b"P5 2 2 255\n123", b"P2 2 1 9\n1 2 3", b"P2 2 1 9\n1 10"])
def test_a_pgm_has_the_values_that_it_promises(content, tmp_path):
    (tmp_path / "a.pgm").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_frames(tmp_path / "a.pgm")


@pytest.mark.parametrize("kind", ["i1", "i2", "i4"])
def test_a_signed_tiff(kind, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", (SERIES - 120).astype(kind))
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif"), SERIES - 120)


@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"truncate": True}, {"ome": True}],
)
def test_every_frame_of_a_series(kind, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", SERIES.astype(kind), **options)
    np.testing.assert_array_equal(read_frames(path), SERIES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError, match="damaged"):
        read_frames(path)


def test_short_stacks_and_animations(tmp_path):
    few = SERIES[:3].astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", few, photometric="rgb", planarconfig="separate")
    first, *others = map(Image.fromarray, few)
    for name in ("a.png", "a.gif"):
        first.save(tmp_path / name, save_all=True, append_images=others)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_frames(path), few)


@pytest.mark.parametrize("kind", ["u1", "u2"])
def test_an_extra_sample_that_is_not_alpha(kind, tmp_path):
    samples = np.dstack([SERIES[0]] * 3 + [0 * SERIES[0]]).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif"), SERIES[:1])


@pytest.mark.parametrize(("kind", "grey"), [("unassalpha", 100), ("assocalpha", 20)])
def test_a_tiffs_transparency_is_white(kind, grey, tmp_path):
    samples = np.full((6, 8, 4), [grey] * 3 + [51], "u1")
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=[kind])
    np.testing.assert_allclose(read_frames(tmp_path / "a.tif"), 0.2 * 100 + 0.8 * 255)


def test_a_pgm_whose_header_ends_in_cr_lf(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 255\r\n\1\2")
    assert read_frames(tmp_path / "a.pgm").tolist() == [[[1, 2]]]


def test_only_a_stack_has_channels(tmp_path):
    np.save(tmp_path / "a.npy", STACK)
    with pytest.raises(InputError, match="channel does not apply"):
        read_frames(tmp_path / "a.npy", channel=0)


def test_a_palette_that_describes_a_whole_series(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK.astype("u1"), colormap=RED, truncate=True)
    np.testing.assert_allclose(read_frames(path), 0.299 * STACK)
