import numpy as np
import pytest
import tifffile
from PIL import Image

import qfr
from qfr.imaging import read_frames, read_picture, sum_frames

RAMP = np.linspace(0, 1, 48).reshape(6, 8)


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


DIM = np.round(RAMP * 200).astype(np.uint16)  # all black if cut to 8 bits


def assert_ramp(path):
    picture = qfr.read_image(path)
    assert 0 < picture.max() <= 1
    np.testing.assert_allclose(picture / picture.max(), RAMP, atol=3e-3)


@pytest.mark.parametrize("name", ["a.txt", "a.asc", "a.csv.gz", "frame"])
def test_a_frame_as_text(name, tmp_path):
    np.savetxt(tmp_path / name, DIM, "%d", "\t")
    assert_ramp(tmp_path / name)
    np.testing.assert_array_equal(read_frames(tmp_path / name), [DIM])


@pytest.mark.parametrize("read", [qfr.read_image, read_frames, read_picture])
def test_the_keywords_that_a_refusal_names_are_taken(read, tmp_path):
    np.savetxt(tmp_path / "a", np.c_[1:7, DIM], "%d", ",")
    with pytest.raises(qfr.InputError, match="index=True"):
        read(tmp_path / "a")
    found = read(tmp_path / "a", index=True, header=False, delimiter=",", decimal=".", format="csv")
    np.testing.assert_allclose(found.reshape(6, 8) / found.max(), DIM / 200)
    Image.fromarray(DIM).save(tmp_path / "a.png")
    with pytest.raises(qfr.InputError, match="picture format, to which format does not apply"):
        read(tmp_path / "a.png", format="csv")


def test_bad_files(tmp_path, lfw):
    Image.fromarray((lfw[0] * 255).astype(np.uint8)).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:200])
    (tmp_path / "text.png").write_text("hello")
    np.save(tmp_path / "cube.npy", np.ones((2, 2, 2, 2)))
    causes = {"cut.png": "truncated", "text.png": "not a picture", "cube.npy": "2-D", "no": "read"}
    for name, cause in causes.items():
        with pytest.raises(qfr.InputError, match=f"{name}: .*{cause}"):
            qfr.read_image(tmp_path / name)
