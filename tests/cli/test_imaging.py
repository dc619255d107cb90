from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat
from scipy.linalg import hadamard
from skimage.data import camera

from qfr.imaging import GhostSetup, bucket_signals, hadamard_patterns, resize

SLIT = np.pad(np.ones((6, 2)), ((1, 1), (4, 6)))


@pytest.mark.parametrize(
    "line",
    [
        "scan.mat --patterns scan.mat",
        "b.csv --patterns scan.mat --variable P",
        "b.csv --patterns rows.txt --shape 8x12",
        "b.csv --patterns shown",
    ],
)
def test_reconstruct(line, qfr, rng):
    patterns = rng.integers(0, 2, (60, 8, 12))
    patterns[0] = 0
    signals = bucket_signals(SLIT, patterns)
    savemat("scan.mat", {"P": np.moveaxis(patterns, 0, -1), "y": signals, "runs": 3})
    np.savetxt("b.csv", signals, "%d")
    np.savetxt("rows.txt", patterns.reshape(60, -1), "%d")
    Path("shown").mkdir()
    for number, pattern in enumerate(patterns):
        Image.fromarray(pattern.astype("u1")).save(f"shown/{number}.png")
    assert "vector of 60" in qfr(f"reconstruct {line} --out a.npy").err
    np.testing.assert_allclose(np.load("a.npy"), SLIT, atol=0.02)


def test_whole_scans_need_no_patterns(qfr):
    np.savetxt("b.txt", bucket_signals(SLIT[:, :8], hadamard_patterns(8)))
    qfr("reconstruct b.txt --out a.png")
    np.testing.assert_array_equal(Image.open("a.png"), SLIT[:, :8] * 65535)
    Path("w.csv").write_text("4,2\n0,0\n")
    qfr("reconstruct w.csv --method haar --levels 1 --out a.npy")
    assert np.load("a.npy").tolist() == [[1, 3], [1, 3]]
    assert "--levels" in qfr("reconstruct w.csv --method haar --out a.npy", 2).err


def test_frames(qfr):
    frames = GhostSetup(300).frames(SLIT, 40, seed=0)
    np.save("stack.npy", np.moveaxis(100 + 9 * frames, 0, -1))
    assert "--frame-axis 2" in qfr("frames stack.npy --out a.npy", 2).err
    assert "--dark" in qfr("frames stack.npy --frame-axis 2 --out a.npy", 2).err
    run = qfr("frames stack.npy --frame-axis 2 --dark 100 --frame-threshold 5 --out a.npy")
    assert run.err == "read stack.npy: 8x12 picture, the sum of 40 frames\n"
    np.testing.assert_array_equal(np.load("a.npy"), (frames > 0).sum(axis=0))
    Path("events.csv").write_text("x,y\n0,1\n2,0\n2,0\n")
    qfr("frames events.csv --events --shape 2x4 --out a.npy")
    assert np.load("a.npy").tolist() == [[0, 0, 2, 0], [1, 0, 0, 0]]


def test_a_frame_as_text_with_its_rows_numbered(qfr):
    np.savetxt("a.asc", np.c_[1:9, 9 * SLIT], "%d", ",")
    assert "--index" in qfr("frames a.asc --out a.npy", 2).err
    assert "index skipped" in qfr("frames a.asc --index --out a.npy").err
    np.testing.assert_array_equal(np.load("a.npy"), 9 * SLIT)
    assert "--index" in qfr("ghost a.asc --photons 100 --out a.npy", 2).err
    assert "8x12 picture" in qfr("ghost a.asc --index --photons 100 --out a.npy").err


def test_a_tables_option_passes_over_patterns_that_are_pictures(qfr):
    patterns = hadamard_patterns(8)
    tifffile.imwrite("patterns.tif", patterns)
    np.savetxt("b.csv", bucket_signals(SLIT[:, :8], patterns), header="signal", comments="")
    qfr("reconstruct b.csv --patterns patterns.tif --header --out a.npy")
    np.testing.assert_allclose(np.load("a.npy"), SLIT[:, :8])


def test_a_scan_that_shows_no_order_says_so(qfr, rng):
    np.savetxt("b.txt", hadamard(64) @ rng.random(64))
    run = qfr("reconstruct b.txt --out a.npy --json")
    assert run.json["order"] == "natural"
    assert "natural one was assumed; give order (--order)" in run.err
    assert "assumed" not in qfr("reconstruct b.txt --order natural --out a.npy").err


@pytest.mark.parametrize("option", ["", "--order sequency"])
def test_a_table_in_sequency_order(option, qfr):
    picture = resize(camera() / 255, 32, 32)
    walsh = np.array(sorted(hadamard(32), key=lambda row: np.count_nonzero(np.diff(row))))
    np.savetxt("w.csv", walsh @ picture @ walsh.T, delimiter=",")
    run = qfr(f"reconstruct w.csv {option} --out a.npy --json")
    assert run.json["order"] == "sequency"
    assert "in sequency order" in run.err
    np.testing.assert_allclose(np.load("a.npy"), picture)
