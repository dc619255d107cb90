"""Circuits that begin alike, on ideal Aer, which then runs their common gates only once.

This is no shortcut. Aer applies every gate, and each circuit goes on from the state that Aer left.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.providers import BackendV2

from qfr.circuits.gates.blocks import PlacedGate, circuit_of
from qfr.execution.aer import simulator
from qfr.execution.aer.native import set_state

#: A gate, and the indices of its qubits.
Item = tuple[CircuitInstruction, list[int]]


def probabilities(
    backend: BackendV2,
    circuits: Sequence[QuantumCircuit],
    keep: Sequence[int],
    given: Mapping[int, int],
) -> list[np.ndarray]:
    """`simulator.probabilities` of each circuit. Common gates are those that are one object."""
    listed = [_items(circuit) for circuit in circuits]
    common = _common_length(listed)
    head, tails = listed[0][:common], [items[common:] for items in listed]
    if not head:
        return [simulator.probabilities(backend, circuit, keep, given) for circuit in circuits]
    used = {qubit for _, qubits in head for qubit in qubits}
    later = {qubit for tail in tails for _, qubits in tail for qubit in qubits}
    # A condition on a qubit that nothing touches again is met now, which halves the state.
    settled = {qubit: bit for qubit, bit in given.items() if qubit in used - later}
    held = sorted(used - settled.keys())
    wires = [*held, *settled]
    shared = circuit_of(len(wires), *_placed(head, wires))
    state = simulator.amplitudes(backend, shared, range(len(held)), _renumbered(settled, wires))
    weight = np.vdot(state, state).real
    if weight == 0:
        return [np.zeros(2 ** len(keep)) for _ in circuits]

    pending = {qubit: bit for qubit, bit in given.items() if qubit not in settled}
    wires = held + sorted((later | {*keep, *pending}) - used)
    # Aer takes a whole state in the order of its wires, and those that are read come first.
    order = [*keep, *pending]
    order += [qubit for qubit in wires if qubit not in order]
    state = np.pad(state / np.sqrt(weight), (0, 2 ** len(wires) - len(state)))
    axes = [len(wires) - 1 - wires.index(qubit) for qubit in order[::-1]]
    start = set_state(state.reshape([2] * len(wires)).transpose(axes).ravel())
    read, conditions, found = range(len(keep)), _renumbered(pending, order), []
    for tail in tails:
        circuit = circuit_of(len(order), (start, range(len(order))), *_placed(tail, order))
        found.append(weight * simulator.probabilities(backend, circuit, read, conditions))
    return found


def _items(circuit: QuantumCircuit) -> list[Item]:
    index = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    gates = (item for item in circuit.data if item.name != "barrier")
    return [(item, [index[qubit] for qubit in item.qubits]) for item in gates]


def _common_length(listed: Sequence[list[Item]]) -> int:
    for length, (first, *others) in enumerate(zip(*listed, strict=False)):
        if not all(_same(first, other) for other in others):
            return length
    return min(map(len, listed))


def _same(one: Item, other: Item) -> bool:
    if one[1] != other[1]:
        return False
    # Comparing two blocks would build their definitions.
    if one[0].is_standard_gate():
        return one[0].name == other[0].name and one[0].params == other[0].params
    return one[0].operation is other[0].operation


def _placed(items: Sequence[Item], wires: Sequence[int]) -> list[PlacedGate]:
    """The gates, with each qubit renumbered to its place in `wires`."""
    return [(item.operation, [wires.index(qubit) for qubit in qubits]) for item, qubits in items]


def _renumbered(bits: Mapping[int, int], wires: Sequence[int]) -> dict[int, int]:
    return {wires.index(qubit): bit for qubit, bit in bits.items()}
