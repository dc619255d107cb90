"""The shortcut for a step that an oracle repeats thousands of times, such as a Trotter step.

NumPy raises the step's matrix to each power by squaring, and Aer applies the result as one gate.
"""

from functools import partial
from typing import Any

import numpy as np

from qfr.circuits.gates.blocks import BasisChange, PlacedGate, placed_gates
from qfr.circuits.oracles.density import PartialSwaps, partial_swap
from qfr.circuits.oracles.powers import ControlledPower, RepeatedStep
from qfr.errors import InputError
from qfr.execution.aer.native import channel
from qfr.execution.aer.shortcuts.base import POWERS, Piece, Plan, Shortcut, generic_state
from qfr.execution.aer.stages import Stages

# Handing Aer this many gates takes about a minute, and a few gigabytes.
_MAX_GATES = 3e6


def find(stages: Stages) -> Plan | None:
    """One shortcut for each step that is narrow enough to have a matrix."""
    shortcuts = {}
    for gate in _powers(stages.gates).values():
        if isinstance(gate, PartialSwaps):
            shortcut = Shortcut(POWERS, gate.purification, partial(_one_swap, gate))
        else:
            shortcut = Shortcut(POWERS, gate.step, partial(_one_step, gate.step))
        shortcuts[id(shortcut.block)] = shortcut
    return Plan(list(shortcuts.values()), partial(_multiply_out, stages)) if shortcuts else None


def require_few_steps(gates: list[PlacedGate]) -> None:
    """Refuse to hand Aer more of the powers' own gates than it has room for."""
    if not (powers := list(_powers(gates).values())):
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


def _powers(gates: list[PlacedGate]) -> dict[int, Any]:
    """The powers whose step has a matrix, by their index among the gates."""
    return {
        index: gate
        for index, (gate, _) in enumerate(gates)
        if isinstance(gate, PartialSwaps)
        or (isinstance(gate, ControlledPower) and gate.matrix is not None)
    }


def _multiply_out(stages: Stages) -> None:
    """Replace each power by one matrix. Partial swaps then no longer need their copies' qubits."""
    for index, gate in _powers(stages.gates).items():
        qubits = stages.gates[index][1]
        if isinstance(gate, PartialSwaps):
            stages.gates[index] = channel(gate.superoperator()), qubits[: gate.width + 1]
        else:
            stages.gates[index] = BasisChange(gate.matrix).controlled(), qubits


def _one_step(step: RepeatedStep) -> Piece:
    """One controlled step. Its control is the last qubit."""
    gates = step.build()
    circuit, state = generic_state(gates.num_qubits, gates.num_qubits)
    idle, acted = state.reshape(2, -1)
    expected = np.concatenate([idle, step.matrix @ acted])
    return Piece("one step", circuit.compose(gates), np.arange(len(state)), expected)


def _one_swap(gate: PartialSwaps) -> Piece:
    """One partial swap, with its control read along Y, where the swap's phase shows."""
    seen, spare = gate.width + 1, gate.num_qubits
    circuit, state = generic_state(spare + 1, seen)
    # The resets at the start act on fresh qubits, and are left out.
    started = False
    for part, qubits in placed_gates(partial_swap(gate.purification, gate.angle)):
        if part.name != "reset":
            circuit.append(part, qubits)
            started = True
        elif started:  # trading the qubit for a fresh one keeps the state pure
            circuit.swap(*qubits, spare)
    circuit.rx(np.pi / 2, gate.width)
    once = PartialSwaps(gate.purification, gate.angle, 1).superoperator()
    density = (once @ np.outer(state, state).ravel()).reshape(2**seen, -1).T
    turn = np.kron([[1, -1j], [-1j, 1]], np.eye(2**gate.width)) / np.sqrt(2)
    expected = np.diag(turn @ density @ turn.conj().T).real
    return Piece("one partial swap", circuit, np.arange(2**seen), expected, marginal=True)
