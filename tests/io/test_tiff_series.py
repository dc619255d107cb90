"""Series of frames as ImageJ and cameras' own programs save them."""

import numpy as np
import pytest
import tifffile

from qfr import InputError
from qfr.imaging import read_frames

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
