"""How quickly oversized inputs are refused, under a cap of 4 GB."""

import os
import resource
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import benchmark, timed
from tests.matrices import random_matrix

COMMANDS = [
    "ghost huge.png --photons 1e5 --out a.png",
    "ghost large.png --photons 1e5 --out a.png",
    "match huge.png huge.png",
    "match large.png large.png",
    "ghost huge.npy --photons 1e5 --out a.png",
    "solve huge.npy b.npy",
    "solve wide.npy b.npy",
    "trace wide.csv",
    "det huge.mtx",
    "solve stiff.npy b.npy",
    "det stiff.npy",
    "solve steep.npy long.npy",
    "solve singular.npy long.npy",
    "solve a.npy b.npy --clock-bits 28",
    "solve a.npy b.npy --shots 1000000000000",
    "solve big.npy long.npy --clock-bits 19",
    "mis huge.clq",
    "mis huge.edges",
    "mis sparse.clq --qubits 29",
    "qap huge.dat",
    "graphs train points --out model.json",
    "enroll faces --out g.npz --size 5000",
    "enroll faces --out g.npz --backend fake_torino",
    "study huge.toml",
]


@benchmark
def oversized():
    """each kind of oversized input through the command line, with 4 GB of address space"""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        for line in COMMANDS:
            command = [sys.executable, "-m", "qfr", *line.split()]
            run = {"capture_output": True, "text": True, "preexec_fn": cap, "timeout": 20}
            try:
                done, seconds = timed(subprocess.run, command, **run)
                print(f"{seconds:.1f} s, status {done.returncode}: {line}")
                print(f"  {done.stderr.strip()[-230:]}")
            except subprocess.TimeoutExpired:
                print(f"NOT REFUSED: {line}")


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)


def write_inputs():
    rng = np.random.default_rng(0)
    for name, side in (("huge.png", 60_000), ("large.png", 11_000)):
        Image.new("L", (8, 8)).save(name)
        data = bytearray(Path(name).read_bytes())
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        Path(name).write_bytes(data)
    for name, side in (("huge.npy", 40_000), ("wide.npy", 8000)):
        np.lib.format.open_memmap(name, "w+", float, (side, side))
    Path("wide.csv").write_text(("1.5," * 5999 + "1\n") * 6000)
    Path("huge.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n1 1 1\n"
    )
    arrays = {"a": random_matrix(rng, 8, 5), "stiff": random_matrix(rng, 8, 1e12), "b": np.ones(8)}
    arrays |= {"singular": np.ones((4096, 4096)), "big": np.eye(4096), "long": np.ones(4096)}
    arrays["steep"] = np.fromfunction(lambda i, j: 0.99 ** np.abs(i - j), (4096, 4096))
    for name, array in arrays.items():
        np.save(name, array)
    Path("huge.clq").write_text("p edge 1000000 1\ne 1 2\n")
    Path("huge.edges").write_text("".join(f"{n} {n + 1}\n" for n in range(2_000_000)))
    Path("sparse.clq").write_text("p edge 29 1\ne 1 2\n")
    Path("huge.dat").write_text("100000\n1 2 3\n")
    for name in ("a", "b"):
        for home, array in (("points", rng.random((50_000, 2))), ("faces", rng.random((40, 40)))):
            Path(home).mkdir(exist_ok=True)
            np.save(f"{home}/{name}", array)
    Path("huge.toml").write_text(f"size = {[*range(2, 1000)]}\nseed = {[*range(1000)]}")
