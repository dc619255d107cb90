"""Commands as whole processes: interrupted, short of disk or memory, and on any number of cores."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.data import coins

from qfr._util.parallel import ONE_THREAD
from qfr.studies import datasets

EARLIER = b"an earlier output"
WRITERS = {
    "g.npz": "enroll faces --out g.npz --replace --classical",
    "a.png": "ghost a.pgm --photons 1e6 --out a.png",
    "a.npy": "ghost a.pgm --photons 1e6 --out a.npy",
    "a.html": "evaluate faces --train 1 --classical --report a.html",
    "a.qpy": "solve a.txt a.txt --export a.qpy",
    "a.json": "graphs train points --out a.json --pairs 3",
    "a.svg": "match a.pgm b.pgm --solver anneal --limit 50 --out a.svg",
}
SEEDED = [
    "ghost a.pgm --photons 1e4 --out a.npy",
    "demo --people 2",
    "enroll faces --out g.npz --replace --size 16",
    "identify g.npz faces/0/0.npy --photons 1e4",
    "evaluate faces --train 1 --size 16 --photons 1e4",
    "solve big.txt big.txt",
    "solve a.txt a.txt --shots 1000",
    "trace a.txt --backend fake_torino",
    "det big.txt",
    "divergence a.txt a.txt --shots 5000",
    "match a.pgm b.pgm",
    "mis graph.npy",
    "qap a.dat --solver qaoa",
    "graphs train points --out a.json --pairs 5",
    "graphs match a.json points/0.npy points/1.npy",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, lfw):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(coins()).save("a.pgm")
    Image.fromarray(np.rot90(coins())).save("b.pgm")
    np.savetxt("a.txt", datasets.matrix(2))
    np.savetxt("big.txt", datasets.matrix(64))
    np.save("graph.npy", datasets.conflicts(40))
    Path("a.dat").write_text("3\n0 1 2 1 0 5 2 5 0\n0 4 1 4 0 2 1 2 0")
    Path("points").mkdir()
    for index in range(3):
        np.save(f"points/{index}", datasets.keypoints(jitter=0.02)[index])
        Path(f"faces/{index}").mkdir(parents=True)
        for shift in (0, 1):
            np.save(f"faces/{index}/{shift}", np.roll(lfw[index], shift, 0))


def command(line):
    return [sys.executable, "-m", "qfr", *line.split()]


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_output_whole(name):
    subprocess.run(command(WRITERS[name]), check=True)  # fills any caches while there is room
    Path(name).write_bytes(EARLIER)
    before = set(Path().iterdir())

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    done = subprocess.run(command(WRITERS[name]), capture_output=True, preexec_fn=little_room)
    assert done.returncode == 1
    assert name in done.stderr.decode().splitlines()[-1]
    assert b"Traceback" not in done.stderr
    assert Path(name).read_bytes() == EARLIER
    assert set(Path().iterdir()) == before


def test_ctrl_c_leaves_the_earlier_output_whole():
    Path("g.npz").write_bytes(EARLIER)
    line = "enroll faces --out g.npz --replace"
    screen, terminal = os.openpty()

    def listen():  # a shell's background job inherits SIGINT as ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    child = subprocess.Popen(command(line), stderr=terminal, preexec_fn=listen)
    os.close(terminal)
    shown = b""
    while b"settings" not in shown:  # the first stage's bar
        shown += os.read(screen, 4096)
    child.send_signal(signal.SIGINT)
    with suppress(OSError), os.fdopen(screen, "rb", 0) as rest:  # it fails once the child is gone
        while more := rest.read(4096):
            shown += more
    child.wait()
    assert b"Traceback" not in shown
    assert child.returncode == 130
    assert Path("g.npz").read_bytes() == EARLIER


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trace huge.npy", "needs 6.7 GiB of memory"),
        ("solve a.txt a.txt --shots 100000000 --backend fake_manila", "shots needs .* of memory"),
        ("solve big.txt big.txt --clock-bits 20", "27 qubits"),
    ],
)
def test_what_would_not_fit_in_four_gigabytes_is_refused(line, cause):
    np.lib.format.open_memmap("huge.npy", "w+", float, (30_000, 30_000))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)

    done = subprocess.run(command(line), capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2
    assert re.search(cause, done.stderr)


def test_a_seed_gives_the_same_json_on_any_number_of_threads():
    script = """
import contextlib, sys
from qfr.cli import main
for line in sys.argv[1:]:
    sys.argv[1:] = [*line.split(), "--seed", "3", "--json"]
    with contextlib.suppress(SystemExit):
        main()
"""
    outputs = []
    for threads in "12":
        environment = os.environ | dict.fromkeys(ONE_THREAD, threads)
        printed = subprocess.check_output([sys.executable, "-c", script, *SEEDED], env=environment)
        outputs.append(dict(zip(SEEDED, map(json.loads, printed.splitlines()), strict=True)))
    assert [line for line in SEEDED if outputs[0][line] != outputs[1][line]] == []
