"""Series of frames as ImageJ and cameras' own programs save them."""

import numpy as np
import pytest
import tifffile

from qfr import InputError
from qfr.imaging import read_frames, read_image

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
