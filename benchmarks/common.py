"""Timing, data and peers, for all benchmarks."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
BENCHMARKS = {}


def benchmark(function=None, *, one_thread=False):
    """Register a benchmark. Comparisons with a peer run both sides on one thread."""
    if function is None:
        return lambda function: benchmark(function, one_thread=one_thread)
    BENCHMARKS[function.__name__.replace("_", "-")] = function, one_thread
    return function


def timed(function, *arguments, repeats=1, **keywords):
    """The last return value, and the median seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return value, statistics.median(times)


def peak_memory(reported=None):
    """Gigabytes: this process's, or from another's ru_maxrss."""
    units = 1e9 if sys.platform == "darwin" else 1e6
    return (reported or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / units


def data(name):
    if "QFR_DATA" not in os.environ:
        sys.exit("this benchmark needs QFR_DATA; see docs/data.md")
    return Path(os.environ["QFR_DATA"]) / name


def run_peer(script, name=None, **inputs):
    """Run peers/SCRIPT.py in its own environment, built on first use. JSON goes in and out.

    Each line of peers/NAME.txt holds the arguments of one `pip install`. NAME defaults to SCRIPT.
    QFR_PEER_PYTHON names the Python to build it from, for a peer that needs a later one.
    """
    name = name or script
    home = HERE / ".peers" / name
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        base = os.environ.get("QFR_PEER_PYTHON", sys.executable)
        subprocess.run([base, "-m", "venv", "--clear", home], check=True)
        for line in (HERE / "peers" / f"{name}.txt").read_text().splitlines():
            subprocess.run([python, "-m", "pip", "install", "--quiet", *line.split()], check=True)
        (home / "ready").touch()
    command = [python, "-I", "-W", "ignore", HERE / "peers" / f"{script}.py"]
    output = subprocess.check_output(command, input=json.dumps(inputs), text=True)
    return json.loads(output.splitlines()[-1])
