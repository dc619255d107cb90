"""An estimate from the shapes of circuits, for sizes that are too large to build."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from qfr.execution.compile.batches import share_of_job
from qfr.execution.cost.estimates import Estimate
from qfr.execution.cost.formulas import predict_circuit, predict_layers
from qfr.execution.device import as_device
from qfr.execution.extrapolation import NOISE_SCALES, SHOT_FACTOR


class CircuitKind(NamedTuple):
    """`copies` of one kind of circuit. `final_fourier` of its `cx` are in a measured QFT.

    If it has `edges`, its `cx` are layers of ZZ terms on that many pairs.
    """

    name: str
    qubits: int
    cx: int
    measured: int
    shots: int
    copies: int = 1
    final_fourier: int = 0
    edges: int = 0


def predict(backend: Any, shapes: Sequence[CircuitKind], rounds: int) -> Estimate:
    """What circuits of these shapes would cost on a backend, leaving out readout calibration."""
    device = as_device(backend)
    compiler, runs, share = device.compiler(), [], 0.0
    for shape in shapes:
        if shape.edges:
            depth = shape.cx // (2 * shape.edges)
            cost = predict_layers(compiler, shape.name, shape.qubits, shape.edges, depth)
        else:
            cx = shape.cx - shape.final_fourier if compiler.dynamic else shape.cx
            cost = predict_circuit(compiler, shape.name, shape.qubits, cx, shape.measured)
        shots = shape.shots * (SHOT_FACTOR if device.zne else 1)
        sent = compiler.style.sent_shots(cost, shots)
        for scale in NOISE_SCALES if device.zne else (1,):
            runs.append((cost.amplified(scale), sent, shape.copies))
            if compiler.calibrated:
                share += shape.copies * min(share_of_job(cost, shots, compiler.style).max(), 1)
    if device.ideal:
        rounds = 0
    total = Estimate.of(device.name, runs, max(math.ceil(share), rounds), rounds)
    if total.cap and (most := compiler.style.most_seconds):
        return replace(total, cap=min(total.cap, total.jobs * most))
    return total
