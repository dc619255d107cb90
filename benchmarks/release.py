"""Speed beside the last release, which is checked out of git into a temporary folder."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import HERE, benchmark
from tests.matrices import random_matrix

RELEASE = "1ab2a98"
# It runs in the folder of the code under test, and so imports that qfr.
TIMER = """
import json, statistics, sys, time, warnings
import numpy as np, qfr
warnings.simplefilter("ignore")
qfr.QPCA(shots=100, check=False).fit(np.eye(2)), qfr.det([[2]], tol=0.1)  # pays for imports
for call, inputs, figures in map(json.loads, sys.stdin):
    names, times = dict(np.load(inputs), qfr=qfr), []
    while sum(times) < 0.5:
        start = time.process_time()
        names["result"] = eval(call, names)
        times.append(time.process_time() - start)
    print(json.dumps([statistics.median(times), *eval(figures, names)]), flush=True)
"""


@contextmanager
def released_code():
    """The folder that holds the release's `qfr`."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        subprocess.run(
            ["git", "archive", "-o", archive, RELEASE, "qfr"], cwd=HERE.parent, check=True
        )
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


@contextmanager
def timer(folder):
    """Gives a call's median CPU seconds on the code in `folder`, then `figures` of its `result`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TIMER], cwd=folder, **pipes) as worker:

        def time(call, inputs, figures):
            print(json.dumps([f"qfr.{call}", str(inputs), figures]), file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        yield time


def compare(cases):
    """Time each (call, size, condition) on both, in CPU seconds. QFR_ONLY picks by text."""
    print("| Call | N | Condition | Release, s | Its error | Now, s | Error | Passed | Faster by |")
    print("|---" * 9 + "|")
    with released_code() as release, timer(release) as old, timer(HERE.parent) as new:
        for call, size, condition in cases:
            if not any(text in f"{call} {size}" for text in os.getenv("QFR_ONLY", "").split(",")):
                continue
            rng, inputs = np.random.default_rng(size), release / "inputs.npz"
            matrix = random_matrix(rng, size, condition)
            samples = rng.normal(size=(100, size)) @ matrix
            np.savez(inputs, A=matrix, b=rng.normal(size=size), X=samples)
            checked = call + ".checks_[0]" * call.startswith("QPCA")
            rounds = []
            # The machine's speed drifts, so quick calls take turns, and each side's best counts.
            while len(rounds) < 4 and sum(pair[0][0] for pair in rounds) < 8:
                figures = "float(result.error), result.passed"
                rounds.append([time(checked, inputs, figures) for time in (old, new)])
            (before, old_error, _), (now, error, passed) = map(min, zip(*rounds, strict=True))
            print(
                f"| `{call}` | {size} | {condition:g} | {before:.3g} | {old_error:.1e} | "
                f"{now:.3g} | {error:.1e} | {passed} | {before / now:.2f}x |"
            )


@benchmark(one_thread=True)
def release_linalg():
    """linear algebra, small and large, beside the release"""
    sizes = {
        "solve(A, b)": (2, 30, 1000),
        "inv(A)": (12, 120),
        "eigh(A, seed=0)": (24,),
        "trace(A)": (30, 1000),
        "det(A)": (12, 120),
        "logdet(A, method='histogram')": (30, 1000),
        "divergence(A @ A, A)": (6, 60),
        "solve(A, b, shots=1000, seed=0)": (2, 30),
        "QPCA(2, shots=4000, seed=0).fit(X)": (8,),
        "QPCA(2, shots=10_000, seed=0).fit(X)": (8,),
    }
    compare([(call, size, 15) for call in sizes for size in sizes[call]])
