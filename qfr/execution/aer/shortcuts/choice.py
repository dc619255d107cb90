"""Choosing the shortcuts for one reading of a circuit, and taking them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.native import STATEVECTOR
from qfr.execution.aer.shortcuts import clocks, polynomials, powers, walks
from qfr.execution.aer.shortcuts.base import LOADED, PIECE_QUBITS, Piece, Plan, Shortcut
from qfr.execution.aer.shortcuts.queries import require_time
from qfr.execution.aer.stages import Stages, touched

# On fewer qubits than this, Aer runs an encoding's or a clock's own gates in milliseconds, and a
# shortcut with its piece would take longer.
_MIN_QUBITS = 15
_ALLOWED = ContextVar("shortcuts", default=True)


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
    """The shortcuts that `take` would take to read `keep`, post-selected on `given`."""
    plans = _plans(Stages(None, circuit, keep, given))
    return tuple(shortcut for plan in plans for shortcut in plan.shortcuts)


def take(stages: Stages) -> None:
    """Advance a new simulation by its shortcuts, and refuse it if Aer would still take too long."""
    for plan in _plans(stages):
        plan.run()
    powers.require_few_steps(stages.remaining)
    require_time(stages)


def _plans(stages: Stages) -> list[Plan]:
    """What can be done for a simulation that has not started, in the order that it is done."""
    if not allowed():
        return []
    if stages.method != STATEVECTOR:
        plan = powers.find(stages)  # the others work on state vectors only
        return [plan] if plan else []
    width = len(touched(stages.gates))
    main = polynomials.find(stages) or walks.find(stages)
    if main is None and width >= _MIN_QUBITS:
        main = clocks.find(stages)
    # If Aer does all the rest, writing the first state down pays only if it has all the qubits.
    # Otherwise Aer needs a wider copy of it.
    loading = _find_loading(stages, _MIN_QUBITS if main else max(width, _MIN_QUBITS))
    return [plan for plan in (loading, powers.find(stages), main) if plan]


def _find_loading(stages: Stages, min_qubits: int) -> Plan | None:
    """The shortcut for a first gate that is the exact encoding of one wide state."""
    if not stages.gates:
        return None
    gate, qubits = stages.gates[0]
    if not isinstance(gate, Encoding) or len(qubits) < min_qubits:
        return None
    if len(gate.rows) > 1 or gate.truncation:
        return None

    def write_down() -> None:
        (row,) = gate.rows / np.abs(gate.rows).max()
        stages.wires, stages.state = list(qubits), (row / np.linalg.norm(row)).astype(complex)
        stages.done = 1

    return Plan([Shortcut(LOADED, gate, partial(_top_of_tree, gate))], write_down)


def _top_of_tree(gate: Encoding) -> Piece:
    """The first levels of an encoding's tree, which leave the norms of the parts of its state."""
    levels = min(PIECE_QUBITS, gate.num_qubits - 1)
    circuit, below = QuantumCircuit(levels), gate.num_qubits - levels
    for table, qubits in gate.tables()[:levels]:
        circuit.append(table, [qubit - below for qubit in qubits])
    norms = norm(gate.rows.reshape(2**levels, -1) / np.abs(gate.rows).max(), 1)
    return Piece("the first rotations", circuit, np.arange(2**levels), norms / norm(norms))
