"""Large studies."""

import tempfile
import time
from pathlib import Path

import qfr
from benchmarks.common import benchmark


def cheap(n, method, seed):
    return {"error": (1 + seed % 7) / (n + 1) * len(method), "gates": n * n}


@benchmark(one_thread=False)
def large_study():
    """a study of 50,000 cells, and its report"""
    for sizes, seeds in ((50, 500), (25_000, 1)):
        grid = {"task": cheap, "n": range(sizes), "method": ["a", "bb"], "seed": range(seeds)}
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            done = qfr.study(grid)
            ran = time.perf_counter()
            done.report(report := Path(folder, "report.html"))
            print(
                f"{sizes} sizes, {seeds} seeds: cells {ran - start:.1f} s, report "
                f"{time.perf_counter() - ran:.1f} s and {report.stat().st_size / 1e6:.1f} MB"
            )
