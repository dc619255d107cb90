"""QOKit's C simulator, with central differences for the gradient."""

import json
import sys
import sysconfig
import timeit
from importlib import import_module
from pathlib import Path

import numpy as np

# The wheel puts its compiled simulator where its own loader does not look.
packages = Path(sysconfig.get_path("platlib"))
library = packages / "qokit/fur/c/csim/libcsim.so"
if not library.exists():
    library.symlink_to(next(packages.glob("simulator.*.so")))

inputs = json.load(sys.stdin)
matrix, angles = np.array(inputs["matrix"]), np.array(inputs["angles"])
size, depth = len(matrix), len(angles) // 2
bits = np.arange(2**size)[:, None] >> np.arange(size) & 1
costs = np.sum((bits @ matrix) * bits, axis=1)
simulator = import_module("qokit.fur").choose_simulator(name="c")(size, costs=costs)


def energy(at):
    # QOKit applies half of the gamma that it is given.
    return simulator.get_expectation(simulator.simulate_qaoa(2 * at[:depth], at[depth:]))


def gradient():
    return [(energy(angles + h) - energy(angles - h)) / 2e-5 for h in 1e-5 * np.eye(2 * depth)]


alone = min(timeit.repeat(lambda: energy(angles), number=1, repeat=5))
both = min(timeit.repeat(gradient, number=1, repeat=2))
print(json.dumps({"alone": alone, "both": both, "energy": float(energy(angles))}))
