"""The cost and the signal of a wide, shallow circuit of ZZ layers, such as QAOA's.

Hardly any shot of it is free of errors. But its samples are judged by the means of single qubits
and coupled pairs, and an error spoils only those near it.
"""

from qfr.circuits.light_cones import Layers, neighbourhood_share
from qfr.execution.compile.compiler import ROUTING, Compiler
from qfr.execution.cost.estimates import Cost
from qfr.execution.rounds import MOST_NARROW, Request

# On a heavy-hex lattice, routed layers run one two-qubit gate at a time for this many qubits.
_QUBITS_PER_GATE = 6


def local_share(request: Request) -> float:
    """The share of a circuit's errors that reach one of the quantities that it is judged by."""
    layers = Layers.of(request.circuit) if request.wide else None
    return neighbourhood_share(layers.edges, layers.size) if layers else 1.0


def unless_small(compiler: Compiler, request: Request) -> Cost | None:
    """The predicted cost of a request that is too large to build for an estimate."""
    circuit = request.circuit
    cost = compiler.unless_small(circuit, len(request.qubits))
    if cost and request.wide and (layers := Layers.of(circuit)):
        cost = predict_layers(compiler, circuit.name, layers.size, len(layers.edges), layers.depth)
        return cost._replace(local_share=neighbourhood_share(layers.edges, layers.size))
    return cost


def predict_layers(compiler: Compiler, name: str, qubits: int, edges: int, depth: int) -> Cost:
    """The cost of `depth` layers on a random graph, once they are routed."""
    if not compiler.calibrated:
        return compiler.predict(name, qubits, 2 * edges * depth, qubits)
    gates = round(depth * routed_gates(qubits, edges))
    # Each gate is charged for the few qubits that wait beside it, and such groups run at once.
    group = min(qubits, _QUBITS_PER_GATE)
    whole = compiler.predict(name, group, round(gates / ROUTING), qubits)
    one_group = compiler.predict(name, group, round(gates / ROUTING * group / qubits), qubits)
    share = 1 - (1 - max(2 * edges / qubits, 1) / qubits) ** 2
    fits = qubits <= compiler.calibration.target.num_qubits
    return one_group._replace(
        qubits=qubits,
        two_qubit_gates=gates,
        fidelity=whole.fidelity if fits else 0.0,
        local_share=share if qubits > MOST_NARROW else 1.0,
    )


def routed_gates(qubits: int, edges: int) -> float:
    """A heavy-hex device's two-qubit gates for one layer on a typical graph, fitted to the router.

    A term takes 2, and 3 in a complete graph, where each comes with a swap. Each edge beyond a tree
    spans a share of the lattice's width, unless the graph is so dense that swaps serve many terms.
    """
    density = 2 * edges / max(qubits * (qubits - 1), 1)
    return (2 + density) * edges + max(edges - qubits, 0) * qubits**0.5 / 2 * (1 - density) ** 2
