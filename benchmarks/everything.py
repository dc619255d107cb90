"""Timing every case, and how costs grow with the gallery and with the workers."""

import multiprocessing
import os
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from qiskit_aer import AerSimulator

import qfr
from benchmarks.cases import CASES, people
from benchmarks.common import benchmark, peak_memory, timed


@benchmark
def everything():
    """every public function and command, small and large (QFR_ONLY=TEXT picks by name)"""
    print("| Call | Size | Seconds | In Aer | Peak GB | Baseline | Its seconds | Ratio |")
    print("|---" * 8 + "|")
    for name, (_, baseline, sizes) in CASES.items():
        for size in (
            sizes if any(text in name for text in os.getenv("QFR_ONLY", "").split(",")) else ()
        ):
            # A process for each case keeps its peak memory and its caches its own.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                ours, in_aer, peak, theirs = pool.submit(measure, name, size).result()
            share = f"{in_aer / ours:.0%}" if in_aer else ""
            print(
                f"| `{name}` | {size} | {ours:.3g} | {share} | {peak:.2f} | {baseline} | "
                f"{theirs:.2g} | {ours / theirs:,.1f} |"
            )


def measure(name, size):
    """Seconds after a first call on the smallest size, as that one pays for imports."""
    make, _, sizes = CASES[name]
    execute, spent = AerSimulator._execute_circuits_job, []

    def counted(*arguments, **keywords):
        output, seconds = timed(execute, *arguments, **keywords)
        spent.append(seconds)
        return output

    AerSimulator._execute_circuits_job = counted
    command = name.startswith("qfr ")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for call in () if command else make(sizes[0]):
            call()
        ours, theirs = make(size)
        spent.clear()
        value, seconds = timed(ours)
        return seconds, sum(spent), peak_memory(value if command else None), timed(theirs)[1]


@benchmark
def growth():
    """time and memory of identifying ten probes, with 20 people enrolled and with 200"""
    for count in (20, 200):
        faces, labels = people(count, 2)
        model = qfr.FaceRecognizer(seed=0).fit(faces[::2], labels[::2])
        model.predict(faces[1:2])
        names, seconds = timed(model.predict, faces[1:20:2])
        tracemalloc.start()
        model.predict(faces[1:20:2])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{count} people: {seconds:.2f} s, {peak / 1e6:.0f} MB allocated, "
            f"{peak_memory():.2f} GB in all, {sum(names == labels[1:20:2])} right"
        )


@benchmark
def workers():
    """a study of 48 cells on one worker and on two, start-up and report included"""
    grid = {"task": "faces", "people": [3, 4], "size": 16, "photons": [1e3, 1e4], "seed": range(12)}
    seconds = []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            seconds.append(timed(qfr.study, grid, folder, workers=count)[1])
    print("{:.1f} s and {:.1f} s: {:.2f}x".format(*seconds, seconds[0] / seconds[1]))
