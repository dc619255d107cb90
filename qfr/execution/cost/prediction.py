"""An estimate from the shapes of circuits, for sizes that are too large to build."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from qfr.execution.batches import circuits_per_job
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import as_device


class Shape(NamedTuple):
    """`copies` of one kind of circuit. `final_fourier` of its `cx` are in a measured QFT."""

    name: str
    qubits: int
    cx: int
    measured: int
    shots: int
    copies: int = 1
    final_fourier: int = 0


def predict(backend: Any, shapes: Sequence[Shape], rounds: int) -> Estimate:
    """What circuits of these shapes would cost on a backend, leaving out readout calibration."""
    device = as_device(backend)
    compiler, runs, share = device.compiler(), [], 0.0
    for shape in shapes:
        cx = shape.cx - shape.final_fourier * compiler.dynamic
        cost = compiler.predict(shape.name, shape.qubits, cx, shape.measured)
        runs.append((cost, shape.shots, shape.copies))
        if compiler.calibrated:
            share += shape.copies / circuits_per_job(shape.shots, cost.seconds or 0, strict=False)
    rounds *= not device.ideal
    return Estimate.of(device.qiskit.name, runs, max(math.ceil(share), rounds), rounds)
