"""One circuit's cost from formulas, where it is too large to build for an estimate.

A wide, shallow circuit of ZZ layers, such as QAOA's, has hardly a shot that is free of errors. But
its samples are judged by the means of single qubits and coupled pairs, and an error spoils only
those near it.
"""

import math

from qfr.circuits.costs import circuit_cx
from qfr.circuits.qaoa.light_cones import Layers, neighbourhood_share
from qfr.execution.compile.compiler import Compiler
from qfr.execution.cost.estimates import Cost
from qfr.execution.rounds import MAX_NARROW_QUBITS, Request

#: An estimate builds a circuit of up to this many CX, which takes some seconds.
MAX_BUILT_CX = 3000
# The device gates that routing typically makes of each CX of qfr's larger circuits.
_ROUTING = 1.75
# On a heavy-hex lattice, routed layers run one two-qubit gate at a time for this many qubits.
_QUBITS_PER_GATE = 6


def unless_small(compiler: Compiler, request: Request) -> Cost | None:
    """The predicted cost of a request, or None if it is small enough to compile."""
    circuit = request.circuit
    if (cx := circuit_cx(circuit)) <= MAX_BUILT_CX:
        return None
    if request.wide and (layers := Layers.of(circuit)):
        cost = predict_layers(compiler, circuit.name, layers.size, len(layers.edges), layers.depth)
        return cost._replace(local_share=neighbourhood_share(layers.edges, layers.size))
    return predict_circuit(compiler, circuit.name, circuit.num_qubits, cx, len(request.qubits))


def local_share(request: Request) -> float:
    """The share of a circuit's errors that reach one of the quantities that it is judged by."""
    layers = Layers.of(request.circuit) if request.wide else None
    return neighbourhood_share(layers.edges, layers.size) if layers else 1.0


def logical_cost(name: str, qubits: int, cx: int) -> Cost:
    """A circuit in CX and U gates, with no device. At worst the two kinds alternate."""
    return Cost(name, qubits, cx, 2 * cx + 2, built=False)


def predict_circuit(compiler: Compiler, name: str, qubits: int, cx: int, measured: int) -> Cost:
    """The cost of any circuit with that many CX, from the backend's typical errors."""
    if not compiler.calibrated:
        return logical_cost(name, qubits, cx)
    return _serial_cost(compiler, name, qubits, round(_ROUTING * cx), measured)


def _serial_cost(compiler: Compiler, name: str, qubits: int, gates: int, measured: int) -> Cost:
    """Device gates that go one at a time, each with two pulses, while the other qubits wait."""
    known = compiler.calibration
    readout_error, readout_seconds = known.typical(1, "measure")
    pulse_error, pulse_seconds = known.typical(1, "sx")
    layer, waiting = known.gate_seconds + 2 * pulse_seconds, max(qubits - 2, 0)
    pulses = 2 * qubits if compiler.style.twirl else 2
    loss = known.gate_error + pulses * pulse_error + waiting * layer * known.decay_rate
    fidelity = math.exp(-gates * loss) * (1 - readout_error) ** measured
    if qubits > known.target.num_qubits:
        fidelity = 0.0
    seconds = gates * layer + readout_seconds + compiler.between_shots
    return Cost(name, qubits, gates, 3 * gates + 1, seconds, fidelity, built=False)


def predict_layers(compiler: Compiler, name: str, qubits: int, edges: int, depth: int) -> Cost:
    """The cost of `depth` layers on a random graph, once they are routed."""
    if not compiler.calibrated:
        return logical_cost(name, qubits, 2 * edges * depth)
    gates = round(depth * routed_gates(qubits, edges))
    # Each gate is charged for the few qubits that wait beside it, and such groups run at once.
    group = min(qubits, _QUBITS_PER_GATE)
    whole = _serial_cost(compiler, name, group, gates, qubits)
    one_group = _serial_cost(compiler, name, group, round(gates * group / qubits), qubits)
    share = 1 - (1 - max(2 * edges / qubits, 1) / qubits) ** 2
    fits = qubits <= compiler.calibration.target.num_qubits
    return one_group._replace(
        qubits=qubits,
        two_qubit_gates=gates,
        fidelity=whole.fidelity if fits else 0.0,
        local_share=share if qubits > MAX_NARROW_QUBITS else 1.0,
    )


def routed_gates(qubits: int, edges: int) -> float:
    """A heavy-hex device's two-qubit gates for one layer on a typical graph, fitted to the router.

    A term takes 2, and 3 in a complete graph, where each comes with a swap. One of each pair of
    qubits saves a gate at the layer's edge. Each edge beyond a tree needs swaps across the lattice,
    unless the graph is so dense that they serve many terms.
    """
    density = 2 * edges / max(qubits * (qubits - 1), 1)
    terms = (2 + density) * edges - min(qubits, edges) / 2
    return terms + max(edges - qubits, 0) * 0.18 * qubits**0.75 * (1 - density) ** 2
