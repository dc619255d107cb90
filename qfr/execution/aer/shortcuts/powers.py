"""A step that an oracle repeats thousands of times, multiplied out by squaring its matrix."""

from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.gates.blocks import BasisChange
from qfr.circuits.oracles.density import PartialSwaps, partial_swap
from qfr.circuits.oracles.powers import ControlledPower, RepeatedStep
from qfr.errors import InputError
from qfr.execution.aer.native import channel
from qfr.execution.aer.shortcuts.base import POWERS, Piece, Shortcut, generic_state

# Handing Aer this many gates takes about a minute, and a few gigabytes.
_MAX_GATES = 3e6


def find(circuit: QuantumCircuit) -> list[Shortcut]:
    """One shortcut for each step whose powers `multiplied_out` replaces."""
    found = {}
    for gate in _powers(circuit).values():
        if isinstance(gate, PartialSwaps):
            shortcut = Shortcut(POWERS, gate.purification, partial(_one_swap, gate))
        else:
            shortcut = Shortcut(POWERS, gate.step, partial(_one_step, gate.step))
        found[id(shortcut.block)] = shortcut
    return list(found.values())


def multiplied_out(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with each power as one matrix."""
    if not (powers := _powers(circuit)):
        return circuit
    short = circuit.copy_empty_like()
    for place, item in enumerate(circuit.data):
        gate = powers.get(place)
        if isinstance(gate, PartialSwaps):
            short.append(channel(gate.superoperator()), item.qubits[: gate.width + 1], copy=False)
        elif gate is not None and gate.matrix is not None:
            short.append(BasisChange(gate.matrix).controlled(), item.qubits, copy=False)
        else:
            short._append(item)
    return short


def require_few_steps(circuit: QuantumCircuit) -> None:
    """Refuse to hand Aer more of the powers' own gates than it has room for."""
    if not (powers := list(_powers(circuit).values())):
        return
    steps, first = sum(abs(gate.count) for gate in powers), powers[0]
    if isinstance(first, PartialSwaps):
        step = partial_swap(first.purification, first.angle)
    else:
        step = first.step.build()
    if steps * len(step) > _MAX_GATES:
        raise InputError(
            f"simulating the oracle's {steps:,} steps gate by gate would take too long; relax tol, "
            "or give fewer steps or clock_bits"
        )


def _powers(circuit: QuantumCircuit) -> dict[int, ControlledPower | PartialSwaps]:
    """The powers whose step is narrow enough to have a matrix, by their place in the circuit."""
    if not {"controlled_power", "partial_swaps"} & circuit.count_ops().keys():
        return {}
    return {
        place: gate
        for place, gate in enumerate(item.operation for item in circuit.data)
        if isinstance(gate, PartialSwaps)
        or (isinstance(gate, ControlledPower) and gate.matrix is not None)
    }


def _one_step(step: RepeatedStep) -> Piece:
    gates = step.build()
    circuit, state = generic_state(gates.num_qubits, gates.num_qubits)
    idle, acted = state.reshape(2, -1)
    expected = np.concatenate([idle, step.matrix @ acted])
    return Piece("one step", circuit.compose(gates), np.arange(len(state)), expected)


def _one_swap(gate: PartialSwaps) -> Piece:
    """One swap, read with its control along Y, where the swap's phase shows."""
    seen, spare = gate.width + 1, gate.num_qubits
    circuit, state = generic_state(spare + 1, seen)
    gates, used = partial_swap(gate.purification, gate.angle), False
    for item in gates.data:
        on = [gates.find_bit(qubit).index for qubit in item.qubits]
        if item.name != "reset":
            circuit.append(item.operation, on)
            used = True
        elif used:  # trading the qubit for a fresh one keeps the state pure
            circuit.swap(*on, spare)
    circuit.rx(np.pi / 2, gate.width)
    once = PartialSwaps(gate.purification, gate.angle, 1).superoperator()
    density = (once @ np.outer(state, state).ravel()).reshape(2**seen, -1).T
    turn = np.kron([[1, -1j], [-1j, 1]], np.eye(2**gate.width)) / np.sqrt(2)
    expected = np.diag(turn @ density @ turn.conj().T).real
    return Piece("one partial swap", circuit, np.arange(2**seen), expected, marginal=True)
