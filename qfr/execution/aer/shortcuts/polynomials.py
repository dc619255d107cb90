"""The shortcut for a `PolynomialGate` (QSVT, or HHL on a walk) that is read only on success.

All that such a gate then does is apply a polynomial of the matrix. That polynomial is worked out
from the circuit's own angles, and NumPy applies it to a state that has no work qubits.
"""

from functools import partial

import numpy as np

from qfr.circuits.gates.blocks import PlacedGate
from qfr.circuits.qsvt.transform import PolynomialGate
from qfr.execution.aer.shortcuts.base import FACTORISED_SERIES, SERIES, Plan, Shortcut
from qfr.execution.aer.shortcuts.queries import on_support, query_piece, system_of, too_long
from qfr.execution.aer.stages import Stages, touched

# Queries times amplitudes. This many take about twenty minutes on one core.
_MAX_PRODUCTS = 1e11


def find(stages: Stages) -> Plan | None:
    """The shortcut for the gates that are read on success, or for a last one read by its flag."""
    gates = stages.gates
    candidates = [index for index in range(len(gates)) if _has_own_work(gates, index)]
    if not candidates:
        return None
    post_selected = [index for index in candidates if stages.is_given(_success_bits(gates[index]))]
    if post_selected:
        shortcuts = [_shortcut(gates[index][0]) for index in post_selected]
        return Plan(shortcuts, partial(_run_to_success, stages, post_selected))
    last = candidates[-1]
    gate, qubits = gates[last]
    only_flag_read = stages.read.isdisjoint(qubits[:-1])
    if gate.flag and only_flag_read and touched(gates[last + 1 :]).isdisjoint(qubits):
        return Plan([_shortcut(gate)], partial(_run_to_flag, stages, last))
    return None


def _shortcut(gate: PolynomialGate) -> Shortcut:
    encoding = gate.encoding
    block = partial(encoding.series, np.array([0.0, 1.0]))  # T_1, which is the block itself
    name = FACTORISED_SERIES if encoding.series_factorises else SERIES
    return Shortcut(name, encoding.design, partial(query_piece, encoding, block))


def _run_to_success(stages: Stages, chosen: list[int]) -> None:
    """Apply the PolynomialGates at these indices, keeping only the part in which they succeed."""
    for index in chosen:
        stages.run_to(index)
        gate, qubits = placed = stages.gates[index]
        control = qubits[-1:] if gate.has_control else []
        # The part in which the control, if there is one, is 1.
        state = stages.arranged(control, system_of(placed))[:, -1]
        state[:, gate.encoding.support] = _on_success(gate, state)
        stages.drop_conditions(_success_bits(placed))
        stages.done += 1


def _run_to_flag(stages: Stages, index: int) -> None:
    """Nothing reads the system or the work qubits, so only the flag's two weights are kept."""
    # The later gates are on other qubits, so they can go first.
    gate, qubits = placed = stages.gates.pop(index)
    stages.gates.append(placed)
    stages.run_to(len(stages.gates) - 1)
    state = stages.arranged(qubits[-1:], system_of(placed))[:, 0]
    whole, passed = np.linalg.norm(state, axis=1), np.linalg.norm(_on_success(gate, state), axis=1)
    failed = np.sqrt(np.maximum(whole**2 - passed**2, 0))
    # The system's qubits leave the state, and the flag becomes its lowest.
    stages.wires = stages.wires[len(system_of(placed)) :]
    stages.state = np.column_stack([failed, passed]).ravel().astype(complex)
    stages.done += 1


def _on_success(gate: PolynomialGate, rows: np.ndarray) -> np.ndarray:
    """The gate's polynomial applied to each of these states of the system, without padding."""
    inside = on_support(gate.encoding, rows)
    if gate.queries * inside.size > _MAX_PRODUCTS:
        raise too_long(gate.queries, f"{inside.size:,} amplitudes")
    if not inside.imag.any():
        inside = inside.real  # which halves the work
    return gate.on_success(np.ascontiguousarray(inside.T)).T


def _success_bits(placed: PlacedGate) -> dict[int, int]:
    """A PolynomialGate's work qubits, and their bits on success."""
    gate, qubits = placed
    return dict(zip(qubits[len(system_of(placed)) :], gate.success, strict=False))


def _has_own_work(gates: list[PlacedGate], index: int) -> bool:
    """Whether this gate is a PolynomialGate whose work qubits no other gate touches."""
    if not isinstance(gates[index][0], PolynomialGate):
        return False
    return touched(gates[:index] + gates[index + 1 :]).isdisjoint(_success_bits(gates[index]))
