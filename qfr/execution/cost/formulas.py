"""Costs from formulas, for circuits that are too large to build.

A dry run uses them for its largest circuits, and `qfr.resources` for all, through `predict`.

A wide, shallow circuit of ZZ layers, such as QAOA's, has hardly a shot that is free of errors. But
its samples are judged by the means of single qubits and coupled pairs, and an error spoils only
those near it. So such a circuit also has a `local_share`.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from qfr.circuits.costs import circuit_cx
from qfr.circuits.qaoa.light_cones import Layers, neighbourhood_share
from qfr.execution.compile.compiler import Compiler
from qfr.execution.cost.estimates import CircuitCost, Estimate
from qfr.execution.device import as_device
from qfr.execution.extrapolation import NOISE_SCALES, SHOT_FACTOR
from qfr.execution.rounds import MAX_NARROW_QUBITS, Request

#: An estimate builds a circuit of up to this many CX, which takes some seconds.
MAX_BUILT_CX = 3000
# The device gates that routing typically makes of each CX of qfr's larger circuits.
_GATES_PER_CX = 1.75
# On a heavy-hex lattice, routed layers run one two-qubit gate at a time for this many qubits.
_QUBITS_PER_GATE = 6


class CircuitKind(NamedTuple):
    """The size of a circuit that is not built, and the number of `copies` of it that would run."""

    name: str
    qubits: int
    cx: int
    #: How many of its qubits are measured.
    measured: int
    shots: int
    copies: int = 1
    #: How many of its CX are in a final QFT, and are saved if that is measured qubit by qubit.
    final_fourier: int = 0
    #: If it is layers of ZZ terms, the number of terms in a layer. Each takes two CX.
    edges: int = 0


def predict(backend: Any, kinds: Sequence[CircuitKind], rounds: int) -> Estimate:
    """What circuits of these kinds would cost on a backend, leaving out readout calibration."""
    device = as_device(backend)
    compiler = device.compiler()
    options, jobs = compiler.options, 0.0
    costs: Counter[CircuitCost] = Counter()
    shot_factor, noise_scales = (SHOT_FACTOR, NOISE_SCALES) if device.zne else (1, (1,))
    for kind in kinds:
        if compiler.dynamic:
            kind = kind._replace(cx=kind.cx - kind.final_fourier)
        cost = _kind_cost(compiler, kind)
        shots = shot_factor * kind.shots
        for scale in noise_scales:
            costs[as_sent(compiler, cost, shots, scale)] += kind.copies
            if compiler.calibrated:
                # The limit that is reached first fills a job. No circuit is split between two.
                jobs += kind.copies * min(options.share_of_job(cost, shots).max(), 1)
    if device.ideal:
        rounds = 0
    # Each round takes at least one job.
    total = Estimate.of(device.name, costs, max(math.ceil(jobs), rounds), rounds)
    if total.cap and options.max_seconds:
        return replace(total, cap=min(total.cap, total.jobs * options.max_seconds))
    return total


def cost_if_large(compiler: Compiler, request: Request) -> CircuitCost | None:
    """The cost of a request's circuit, or None if that is small enough to compile."""
    circuit = request.circuit
    if (cx := circuit_cx(circuit)) <= MAX_BUILT_CX:
        return None
    kind = CircuitKind(circuit.name, circuit.num_qubits, cx, len(request.qubits), request.shots)
    if request.wide and (layers := Layers.of(circuit)):
        kind = kind._replace(cx=2 * len(layers.edges) * layers.depth, edges=len(layers.edges))
    return _kind_cost(compiler, kind)._replace(local_share=local_share(request))


def local_share(request: Request) -> float:
    """The share of a circuit's errors that matter: all, or in wide ZZ layers those near a pair."""
    if request.wide and (layers := Layers.of(request.circuit)):
        return neighbourhood_share(layers.edges, layers.size)
    return 1.0


def as_sent(compiler: Compiler, cost: CircuitCost, shots: int, noise_scale: int) -> CircuitCost:
    """An unbuilt circuit's cost with the shots that really run, and its noise amplified."""
    return cost._replace(
        two_qubit_gates=noise_scale * cost.two_qubit_gates,
        depth=noise_scale * cost.depth,
        seconds=None if cost.seconds is None else noise_scale * cost.seconds,
        shots=compiler.options.sent_shots(cost, shots),
    )


def logical_cost(name: str, qubits: int, cx: int) -> CircuitCost:
    """A circuit in CX and U gates, with no device. At worst the two kinds alternate."""
    return CircuitCost(name, qubits, cx, 2 * cx + 2, built=False)


def routed_gates(qubits: int, edges: int) -> float:
    """A heavy-hex device's two-qubit gates for one layer on a typical graph, fitted to the router.

    A term takes 2 gates, and 3 in a complete graph, where each comes with a swap. About one gate is
    saved for every two qubits at the layer's ends. Each edge beyond a tree needs swaps across the
    lattice, unless the graph is so dense that they serve many terms. The factor and the power in
    the swaps' count are the fitted numbers.
    """
    density = 2 * edges / max(qubits * (qubits - 1), 1)
    terms = (2 + density) * edges - min(qubits, edges) / 2
    swaps = max(edges - qubits, 0) * 0.18 * qubits**0.75 * (1 - density) ** 2
    return terms + swaps


def _kind_cost(compiler: Compiler, kind: CircuitKind) -> CircuitCost:
    """One circuit's cost, from the backend's typical errors and durations."""
    name, qubits, calibration = kind.name, kind.qubits, compiler.calibration
    if not compiler.calibrated:
        return logical_cost(name, qubits, kind.cx)
    # The gates run in groups of qubits, side by side. In a group they run one at a time, while the
    # other qubits wait. Any circuit but ZZ layers is taken to be one group.
    group, gates, share = qubits, round(_GATES_PER_CX * kind.cx), 1.0
    if kind.edges:
        group = min(qubits, _QUBITS_PER_GATE)
        layers = kind.cx // (2 * kind.edges)
        gates = round(layers * routed_gates(qubits, kind.edges))
    if kind.edges and qubits > MAX_NARROW_QUBITS:
        # In a random graph, a qubit is near a given pair with a chance of about degree / qubits.
        # A gate is near it if either of its qubits is.
        degree = max(2 * kind.edges / qubits, 1)
        share = 1 - (1 - degree / qubits) ** 2
    readout_error, readout_seconds = calibration.typical(1, "measure")
    pulse_error, pulse_seconds = calibration.typical(1, "sx")
    # A step is one two-qubit gate and two sx pulses, so it is three instructions deep. Twirling
    # gives those pulses to every qubit.
    steps = round(gates * group / qubits)
    step_seconds = calibration.gate_seconds + 2 * pulse_seconds
    pulses = 2 * group if compiler.options.twirl else 2
    waiting_qubits = max(group - 2, 0)
    decay = waiting_qubits * step_seconds * calibration.decay_rate
    step_error = calibration.gate_error + pulses * pulse_error + decay
    fidelity = math.exp(-gates * step_error) * (1 - readout_error) ** kind.measured
    if qubits > calibration.target.num_qubits:
        fidelity = 0.0
    seconds = steps * step_seconds + readout_seconds + compiler.seconds_between_shots
    depth = 3 * steps + 1
    return CircuitCost(
        name, qubits, gates, depth, seconds, fidelity, built=False, local_share=share
    )
