import numpy as np
import pytest
from skimage.data import camera

from qfr import InputError, read_image
from qfr.imaging import GhostSetup, read_picture, require_plausible, resize

SCENE = resize(camera() / 255, 28, 23)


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
    for face in lfw:
        require_plausible(face)


@pytest.mark.parametrize(("frames", "share"), [(1, 0.85), (2, 0.7)])
def test_the_share_at_which_a_bias_is_suspected(frames, share):
    def picture(darkest):
        return np.tile([darkest, 2 - darkest], (4, 2))

    require_plausible(picture(share - 0.01), frames=frames)
    with pytest.raises(InputError, match="no contrast"):
        require_plausible(picture(share + 0.01), frames=frames)
