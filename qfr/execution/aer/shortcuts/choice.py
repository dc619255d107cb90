"""Choosing the shortcuts for one reading of a circuit, and taking them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.native import is_unitary
from qfr.execution.aer.shortcuts import clocks, polynomials, powers, walks
from qfr.execution.aer.shortcuts.base import LOADED, PIECE_QUBITS, Apply, Piece, Shortcut
from qfr.execution.aer.shortcuts.queries import querying_gates, require_time
from qfr.execution.aer.shortcuts.stages import Simulate, Stages, items_of

# On fewer qubits than this, Aer is quick to run an encoding's or a clock's own gates.
_WIDE = 15
_ALLOWED = ContextVar("shortcuts", default=True)


class Remainder(NamedTuple):
    """A circuit, the qubits to read and the values of others, and a factor for its amplitudes."""

    circuit: QuantumCircuit
    keep: Sequence[int]
    given: Mapping[int, int]
    factor: complex = 1.0


@contextmanager
def gate_by_gate() -> Iterator[None]:
    """Inside this block, ideal Aer runs every gate and takes every shot, with no shortcut.

    Examples:
        >>> import qfr
        >>> with qfr.execution.gate_by_gate():
        ...     result = qfr.solve([[3, 1], [1, 2]], [1, 0], solver="qsvt")
        >>> result.passed, result.provenance.shortcuts
        (True, ())
    """
    token = _ALLOWED.set(False)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def allowed() -> bool:
    """False inside `gate_by_gate`."""
    return _ALLOWED.get()


def taken(
    circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> tuple[Shortcut, ...]:
    """The shortcuts for reading `keep` where other qubits have their `given` values."""
    found = _find(circuit, keep, given)
    shortcuts = found[0] if found else []
    if allowed():
        shortcuts += powers.find(circuit)
    if gate := _loaded(circuit, bool(found)):
        return Shortcut(LOADED, gate, partial(_top_of_tree, gate)), *shortcuts
    return tuple(shortcuts)


def shortened(
    simulate: Simulate, circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> Remainder:
    """What is left for Aer to run and read, once those shortcuts have been taken."""
    if allowed():
        circuit = powers.multiplied_out(circuit)
    else:
        powers.require_few_steps(circuit)
    found = _find(circuit, keep, given)
    stages = Stages(simulate, loaded := _loaded(circuit, bool(found)))
    if found:
        items, given = found[1](stages)
    elif loaded:
        first, *items = items_of(circuit, range(circuit.num_qubits))
        stages.run([first])
    else:
        require_time(circuit)
        return Remainder(circuit, keep, given)
    rest, size = stages.resumed(items, [*keep, *given])
    require_time(rest)
    factor = size * np.exp(1j * float(circuit.global_phase))
    return Remainder(rest, range(len(keep)), dict(enumerate(given.values(), len(keep))), factor)


def _find(
    circuit: QuantumCircuit, keep: Sequence[int], given: Mapping[int, int]
) -> tuple[list[Shortcut], Apply] | None:
    if not (allowed() and is_unitary(circuit)):
        return None
    wires, read = range(circuit.num_qubits), {*keep, *given}
    if querying_gates(circuit):
        items = items_of(circuit, wires)
        return polynomials.find(items, read, given) or walks.find(items, read, given)
    if len(wires) >= _WIDE and "phase_powers" in circuit.count_ops():
        return clocks.find(items_of(circuit, wires), len(wires), read, given)
    return None


def _loaded(circuit: QuantumCircuit, beside_another: bool) -> Encoding | None:
    """The circuit's first gate, if it is the exact encoding of one wide state."""
    if circuit.num_qubits < _WIDE or not (circuit.data and allowed() and is_unitary(circuit)):
        return None
    gate = circuit.data[0].operation
    exact = isinstance(gate, Encoding) and len(gate.rows) == 1 and not gate.truncation
    # With no other shortcut, a copy of a wider circuit's state would cost more than is saved.
    least = _WIDE if beside_another else circuit.num_qubits
    return gate if exact and gate.num_qubits >= least else None


def _top_of_tree(gate: Encoding) -> Piece:
    """The first levels of an encoding's tree, which leave the norms of the parts of its state."""
    levels = min(PIECE_QUBITS, gate.num_qubits - 1)
    circuit, below = QuantumCircuit(levels), gate.num_qubits - levels
    for table, on in gate.tables()[:levels]:
        circuit.append(table, [qubit - below for qubit in on])
    norms = norm(gate.rows.reshape(2**levels, -1) / np.abs(gate.rows).max(), 1)
    return Piece("the first rotations", circuit, np.arange(2**levels), norms / norm(norms))
