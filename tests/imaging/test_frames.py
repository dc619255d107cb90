"""A camera's files in its own units, and the raw data that must not pass for a picture."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.data import camera

from qfr import InputError, read_image
from qfr.imaging import GhostSetup, read_frames, read_picture, require_plausible, resize

STACK = np.arange(7 * 6 * 8).reshape(7, 6, 8) % 48 * 5 + np.arange(7)[:, None, None]
SCENE = resize(camera() / 255, 28, 23)


@pytest.mark.parametrize("white", [15, 100, 255, 1023, 4095, 65535])
def test_a_pgm_of_any_maxval(white, tmp_path):
    frames = (STACK[:2] * white // 255).astype("u1" if white < 256 else ">u2")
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
    tifffile.imwrite(tmp_path / "a.tif", (STACK - 120).astype(kind))
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif"), STACK - 120)


@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"truncate": True}, {"ome": True}],
)
def test_every_frame_of_a_series(kind, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK.astype(kind), **options)
    np.testing.assert_array_equal(read_frames(path), STACK)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError, match="damaged"):
        read_frames(path)


def test_short_stacks_and_animations(tmp_path):
    few = STACK[:3].astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", few, photometric="rgb", planarconfig="separate")
    first, *others = map(Image.fromarray, few)
    for name in ("a.png", "a.gif"):
        first.save(tmp_path / name, save_all=True, append_images=others)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_frames(path), few)


@pytest.mark.parametrize("kind", ["u1", "u2"])
def test_an_extra_sample_that_is_not_alpha(kind, tmp_path):
    samples = np.dstack([STACK[0]] * 3 + [0 * STACK[0]]).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif"), STACK[:1])


@pytest.mark.parametrize("count", [5, 23, 200])
@pytest.mark.parametrize("photons", [3000, 1e6])
def test_frames_on_the_last_axis_are_questioned(count, photons, tmp_path):
    frames = GhostSetup(photons).frames(SCENE, count, seed=0)
    np.save(tmp_path / "first.npy", frames)
    np.save(tmp_path / "last.npy", np.moveaxis(frames, 0, -1))
    np.testing.assert_array_equal(read_picture(tmp_path / "first.npy"), frames.sum(axis=0))
    for read in (read_picture, read_image):
        with pytest.raises(InputError, match="--frame-axis 2"):
            read(tmp_path / "last.npy")
    np.testing.assert_array_equal(read_picture(tmp_path / "last.npy", frame_axis=2), frames.sum(0))


def test_a_cameras_bias_is_questioned(tmp_path):
    frames = GhostSetup(3000).frames(SCENE, 50, seed=0)
    np.save(path := tmp_path / "a.npy", 100 + 30 * frames)
    np.save(tmp_path / "dark.npy", np.full((5, *SCENE.shape), 100))
    with pytest.raises(InputError, match=r"at 100 a frame.*--dark"):
        read_picture(path)
    for dark in (100, tmp_path / "dark.npy"):
        np.testing.assert_array_equal(read_picture(path, dark=dark), 30 * frames.sum(axis=0))
    counted = read_picture(path, dark=100, threshold=10)
    np.testing.assert_array_equal(counted, (frames > 0).sum(axis=0))


def test_a_table_of_events_is_questioned(tmp_path):
    counts = GhostSetup(3000).acquire(SCENE, seed=0)
    y, x = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0).T
    np.save(tmp_path / "a.npy", np.c_[x, y])
    np.savetxt(tmp_path / "a.csv", np.c_[x + y, y, x + 0.5], "%g", ",", header="t,y,x", comments="")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="--events"):
            read_picture(path)
        np.testing.assert_array_equal(read_picture(path, events=True, shape=SCENE.shape), counts)
        with pytest.raises(InputError, match="outside 9x9"):
            read_picture(path, events=True, shape=(9, 9))


def test_faces_are_plausible(lfw):
    assert [require_plausible(face) for face in lfw] == [None] * len(lfw)
